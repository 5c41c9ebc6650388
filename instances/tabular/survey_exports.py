"""Recognize the metadata columns and the extra header rows that survey tools export."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from relagg.instances.tabular.cell_text import normalize_text
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.header_keywords import NamePattern, normalize_name

_TIMESTAMP_WORDS = "timestamp|zeitstempel|horodateur|marca temporal|tijdstempel"
_TIMESTAMP = NamePattern(_TIMESTAMP_WORDS)
# These names identify an export of Qualtrics, SurveyMonkey, Microsoft Forms, Google Forms,
# LimeSurvey, Typeform or KoboToolbox.
_DISTINCTIVE_METADATA = NamePattern(
    "(start|end|recorded|submit|stage) ?date( utc)?|(start|completion|last modified) time",
    "(response|respondent|collector|network) id|ip ?address|duration in seconds",
    "recipient (first name|last name|email)|external (data )?reference|response type",
    "location (lat|long)itude|distribution channel|user language|custom data( \\d+)?",
    "last ?page|start ?language|datestamp|date (submitted|started|last action)|ipaddr|uuid",
    "submission time|submitted by",
    "startzeit|fertigstellungszeit|heure de (debut|fin)|hora de (inicio|finalizacion)",
    _TIMESTAMP_WORDS,
)
# These names are metadata next to a distinctive name. Elsewhere they may be survey questions.
_GENERIC_METADATA = NamePattern(
    "id|#|status|progress|finished|e ?mail( address| adresse)?|(first |last |user ?)?name|seed",
    "start|end|q recaptcha score|q total duration|validation status|index",
    "total points|quiz feedback",
)
# These are the names that pandas and polars give to a column with an empty header cell.
_PLACEHOLDER_NAME = re.compile(r"|Unnamed: \d+|_duplicated_\d+")
_SINGLE_ANSWER_SUBHEADERS = ("response", "open ended response")


def is_survey_export(names: Iterable[str]) -> bool:
    """Return whether `names` are the header of a survey tool's export."""
    distinctive_names = [name for name in names if name in _DISTINCTIVE_METADATA]
    return len(distinctive_names) > 1 or any(name in _TIMESTAMP for name in distinctive_names)


def find_metadata_columns(columns: Sequence[Column]) -> list[Column]:
    """Return the columns that the survey tool filled in, as opposed to the respondents."""
    if not is_survey_export(column.name for column in columns):
        return []
    distinctive = {column for column in columns if column.name in _DISTINCTIVE_METADATA}
    # Google Forms adds one timestamp, and at most the respondent's address.
    is_google_forms = len(distinctive) == 1
    metadata_columns = []
    # The metadata columns come first, so a `Status` after a question is a question too.
    in_leading_block = True
    for column in columns:
        if column in distinctive:
            metadata_columns.append(column)
        elif column.name not in _GENERIC_METADATA:
            in_leading_block = False
        elif is_google_forms and not re.search("mail|user", column.name.casefold()):
            continue
        elif in_leading_block or column.name.startswith("_"):  # KoboToolbox puts `_id` last.
            metadata_columns.append(column)
    return metadata_columns


def merge_header_rows(columns: list[Column], notes: list[str]) -> list[Column]:
    """Move a second and a third header row out of the data, and into the columns' titles."""
    if not columns or len(columns[0]) < 2:
        return columns
    second_row = [normalize_text(column.values[column.codes[0]]) for column in columns]
    third_row = [normalize_text(column.values[column.codes[1]]) for column in columns]
    names = ["" if _PLACEHOLDER_NAME.fullmatch(column.name) else column.name for column in columns]
    metadata_cells = [
        (name, cell)
        for name, cell in zip(names, second_row, strict=True)
        if name in _DISTINCTIVE_METADATA
    ]
    repeats_metadata_name = any(
        normalize_name(name).replace(" ", "") == normalize_name(cell).replace(" ", "")
        for name, cell in metadata_cells
    )
    extra_row_count = 2 if _are_import_ids(third_row) else 1
    if extra_row_count == 2 or repeats_metadata_name:
        titles = second_row
        names = [column.name for column in columns]
    elif _are_import_ids(second_row):
        titles = [""] * len(columns)
    elif _is_subheader_row(names, second_row, [cell for _, cell in metadata_cells]):
        titles = _join_subheaders(names, second_row)
        names = [title or name for title, name in zip(titles, names, strict=True)]
    else:
        return columns
    notes.append(f"The header has {extra_row_count + 1} rows.")
    data_rows = np.arange(extra_row_count, len(columns[0]))
    return [
        replace(column.take(data_rows), name=name, title=title)
        for column, name, title in zip(columns, names, titles, strict=True)
    ]


def _are_import_ids(row: list[str]) -> bool:
    """Return whether `row` is the last header row of a Qualtrics export."""
    return all(cell.startswith('{"ImportId"') for cell in row)


def _join_subheaders(names: list[str], subheaders: list[str]) -> list[str]:
    """Return the titles `Question - Subheader`. Only a question's first column has its name."""
    titles = []
    current_name = ""
    for name, subheader in zip(names, subheaders, strict=True):
        current_name = name or current_name
        if normalize_name(subheader) in ("", *_SINGLE_ANSWER_SUBHEADERS):
            titles.append("")
        else:
            titles.append(f"{current_name} - {subheader}")
    return titles


def _is_subheader_row(names: list[str], row: list[str], metadata_cells: list[str]) -> bool:
    """Return whether `row` holds the options of each question, or the word `Response`."""
    if len(metadata_cells) > 1:
        return any(row) and not any(metadata_cells)
    unnamed_cells = [cell for name, cell in zip(names[1:], row[1:], strict=True) if not name]
    return (
        bool(names[0] and unnamed_cells)
        and all(re.search(r"[^\W\d]", cell) for cell in unnamed_cells)
        and (not row[0] or normalize_name(row[0]) in _SINGLE_ANSWER_SUBHEADERS)
    )
