"""Read a categorical table, with a row per case and a column per variable."""

import re
from dataclasses import replace
from functools import cache

import numpy as np

from relagg.core.errors import make_ambiguity_error
from relagg.instances.input_source import InputSource
from relagg.instances.loaded_input import LoadedInput
from relagg.instances.readers.protocol import Confidence, Detection
from relagg.instances.tabular.cell_text import AMBIGUOUS_NA_KEYS
from relagg.instances.tabular.column_roles import ColumnRoles
from relagg.instances.tabular.columns import find_column
from relagg.instances.tabular.encoding import encode_sheet
from relagg.instances.tabular.messages import format_flag
from relagg.instances.tabular.sheet import Sheet
from relagg.problems.condorcet.table import Table


def detect_layout(source: InputSource) -> Detection | None:
    """Detect several columns, or one in which rows can agree: it has duplicates or is numeric."""
    columns = source.sheet.columns
    can_cluster = (
        len(columns) > 1
        or len(columns[0].values) < len(columns[0])
        or columns[0].numbers is not None
    )
    confidence = Confidence.MEDIUM if can_cluster else Confidence.LOW
    return Detection(confidence, "each row is a case to cluster", "--format table")


def read_layout(source: InputSource) -> LoadedInput:
    source.check_row_lengths()
    sheet = source.sheet
    roles = source.read_options
    table = encode_sheet(sheet, roles)
    notes = []
    if not roles.missing and (missing := _resolve_ambiguous_na(sheet, table, roles)):
        table = encode_sheet(sheet, replace(roles, missing=missing))
        notes.append(f"{missing[0]!r} is missing among words too, as the rest of the file shows.")
    if roles.truth is None and table.columns[-1].casefold() == "class":
        name = table.columns[-1]
        notes.append(f"Column {name!r} is a variable. If it is the known class: --truth {name}")
    table = replace(table, notes=(*table.notes, *notes))
    return LoadedInput(table, sheet, np.arange(len(sheet)), "a table")


def _resolve_ambiguous_na(sheet: Sheet, table: Table, roles: ColumnRoles) -> list[str]:
    """Return the spellings of `NA` in text columns, or raise an error unless they mean missing.

    A spelling means missing if R wrote it, or if it also occurs in a numeric column and its own
    column does not hold uppercase codes.
    """
    labels_by_column = list(zip(table.columns, table.categories, strict=True))
    if roles.truth is not None:
        truth = find_column(sheet.columns, roles.truth)
        if truth.numbers is None:
            labels_by_column.append((truth.name, truth.texts))
    variable_names = set(table.columns)

    @cache
    def occurs_in_numeric_column(label: str) -> bool:
        variables = (column for column in sheet.columns if column.name in variable_names)
        return any(label in column.texts and column.numbers is not None for column in variables)

    missing_labels = []
    for name, labels in labels_by_column:
        for label in labels:
            if label.casefold() not in AMBIGUOUS_NA_KEYS:
                continue
            is_r_na = sheet.has_unquoted_na and label == "NA"
            are_codes = all(re.fullmatch("[A-Z]{2,5}|", other) for other in labels)
            if not is_r_na and (are_codes or not occurs_in_numeric_column(label)):
                raise make_ambiguity_error(
                    f"Column {name!r} has {label!r} among words.",
                    ("it means missing", format_flag("missing", label)),
                    ("it is an answer", "--missing '?'"),
                )
            missing_labels.append(label)
    return list(dict.fromkeys(missing_labels))
