"""Recognize what a ballot contains besides options: counts, voters' names and no-vote marks."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from relagg.core.errors import make_ambiguity_error
from relagg.core.jit.kernels import Array
from relagg.instances.input_source import InputSource
from relagg.instances.tabular.cell_text import MISSING_KEYS, make_key
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.id_columns import is_row_counter
from relagg.instances.tabular.messages import format_flag, format_names

_COUNT = r"(?P<count>\d[\d.,]*)"
_VOTER_UNIT = "(?: ?(?:votes?|voters?|ballots?|times))?"
# These match `30 * A > B` and `A > B (30)`.
_DELIMITED_PREFIX = re.compile(
    rf"{_COUNT}{_VOTER_UNIT} ?(?P<delimiter>[*:×]|x |[.)] ) ?(?P<ranking>.*)"
)
_DELIMITED_SUFFIX = re.compile(rf"(?P<ranking>.+?) ?(?:[*:×(]| x) ?{_COUNT}{_VOTER_UNIT}\)?")
_DELIMITED_COUNTS = (_DELIMITED_PREFIX, _DELIMITED_SUFFIX)
# These match `30 A > B` and `A > B 30`, in which the number may be part of a name, as in `7 Up`.
_UNDELIMITED_COUNTS = (
    re.compile(rf"{_COUNT}{_VOTER_UNIT} (?P<ranking>[^>=].*)"),
    re.compile(rf"(?P<ranking>.*[^>=,;|]) {_COUNT}{_VOTER_UNIT}"),
)
# This matches the start of `Ann: A > B`.
_VOTER_NAME = re.compile(r"^[^:>=,;]+: ?")
_NO_VOTE_MARK = re.compile(
    r"skip(ped)?|(over|under)[ -]?vote[ds]?|blank|empty|spoil[et]d?|invalid|exhausted|unranked"
    r"|no (selection|choice|vote|answer)|not ranked|n/a|null|-+|\.|-\d+"
)


def is_option_name(text: str, missing_keys: frozenset[str] = MISSING_KEYS) -> bool:
    """Return whether an entry of a ranking is an option, and not a missing value."""
    return make_key(text) not in missing_keys and text != "NA"


def has_delimited_counts(column: Column) -> bool:
    return any(all(map(pattern.fullmatch, column.sample_values)) for pattern in _DELIMITED_COUNTS)


def split_counts(
    source: InputSource, column: Column, split_names: Callable[[str], list[str]]
) -> tuple[list[str], Array | None, list[str]]:
    """Return the ranking in each value of `column`, each row's count if any, and the notes.

    A prefix or a suffix that could be part of a name is removed only if that reduces the number of
    distinct names, or, for a delimited suffix, does not increase it.
    """

    def count_names(texts: Iterable[str]) -> int:
        return len({make_key(name) for text in texts for name in split_names(text)})

    for pattern in (*_DELIMITED_COUNTS, *_UNDELIMITED_COUNTS):
        is_delimited = pattern in _DELIMITED_COUNTS
        sample_matches = map(pattern.fullmatch, column.sample_values)
        if not (any(sample_matches) if is_delimited else all(sample_matches)):
            continue
        matches = [pattern.fullmatch(text) for text in column.texts]
        rankings = [
            match["ranking"] if match else text
            for match, text in zip(matches, column.texts, strict=True)
        ]
        if pattern is not _DELIMITED_PREFIX:
            name_reduction = count_names(column.texts) - count_names(rankings)
            if name_reduction < (0 if is_delimited else 1):
                continue
        numerals = [match["count"] if match else "1" for match in matches]
        counts = replace(column, name=column.name or "count", values=numerals)
        counts = source.read_options.apply_to_columns([counts], source.sheet.separator)[0]
        delimiter = next(filter(None, matches)).groupdict().get("delimiter")
        is_counter = len(counts) > 2 and numerals[0] == "1" and is_row_counter(counts)
        if delimiter in (". ", ") ") or (delimiter == ":" and is_counter):
            return rankings, None, ["The number before each ranking only numbers it."]
        return rankings, counts.parse_weights(), ["The number with each ranking counts its voters."]
    if all(map(_VOTER_NAME.match, column.sample_values)):
        rankings = [_VOTER_NAME.sub("", text) for text in column.texts]
        if count_names(rankings) < count_names(column.texts):
            return rankings, None, ["What stands before each ranking's colon is no part of it."]
    return column.texts, None, []


def select_ranking(groups: list[list[Column]]) -> list[Column]:
    """Return the only one of `groups`, each of which holds a ranking, or raise an error."""
    if len(groups) == 1:
        return groups[0]
    offers = []
    for group in groups:
        names = [column.name for other in groups if other is not group for column in other]
        offers.append((f"you mean {group[0].name!r}", format_flag("ignore", *names)))
    first_names = format_names([group[0].name for group in groups])
    raise make_ambiguity_error(f"It holds several rankings, from {first_names}.", *offers)


def check_no_vote_marks(
    source: InputSource, names: Iterable[str], placeholders: Iterable[str] = ()
) -> None:
    """Raise an error for suspected `placeholders`, and for `names` such as `skipped`."""
    if source.read_options.keeps_suspected_missing:
        return
    marks = [name for name in names if _NO_VOTE_MARK.fullmatch(make_key(name))]
    if marks := list(dict.fromkeys([*marks, *placeholders])):
        raise make_ambiguity_error(
            f"The rankings hold {format_names(marks)}.",
            ("that marks a place with no option", format_flag("missing", *marks)),
            ("it is an option", "--missing '?'"),
        )
