"""Parse the ranks or scores of a wide or a long sheet, and detect ratings and missing codes."""

import re

import numpy as np

from relagg.core.errors import make_ambiguity_error
from relagg.core.jit.kernels import Array
from relagg.instances.input_source import InputSource
from relagg.instances.readers.preferences.ranks import are_rankings
from relagg.instances.tabular.cell_text import NUMERIC_MISSING_KEYS
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.header_keywords import SCORE, NamePattern, normalize_name, parse_rank
from relagg.instances.tabular.messages import format_flag
from relagg.instances.tabular.number_parsing import AMBIGUOUS_NUMERAL

# A number with a label, such as `5 - Excellent`.
_LABELLED_NUMBER = re.compile(r"(-?\d+)(?: ?[-–:=.)] | ?\()\D.*")
# A number with emphasis, a rank or an uncertainty, such as `**81.2** ± 0.3` or `0.91 (1)`.
_FORMATTED_NUMBER = re.compile(
    r"\**([-+]?\d+(?:[.,]\d+)?)[ %*†‡]*(?:(?:±|\+/?-) ?[\d.,]+%?|[(\[][-+±\d.,;/% ]+[)\]])?\**"
)
# A statement that higher is better, such as `1 = least liked` or `5 is best`.
_ASCENDING_SCALE = re.compile(
    r"\b1 (is |being |for )?(the |your )?(worst|least|low|poor|bad)"
    r"|\b([2-9]|\d\d) (is |being |for )?(the |your )?(best|most|high)"
)
_RATING = NamePattern("rate[ds]?")
# Surveys commonly use these numbers for a missing answer.
_MISSING_CODES = (
    *(-1, -7, -8, -9, -66, -77, -88, -97, -98, -99, -999, -9999),
    *(0, 9, 88, 98, 99, 999, 9999),
)


def holds_rank_words(column: Column) -> bool:
    """Return whether the cells are ranks in words, such as `2nd choice`."""
    return bool(column.sample_values) and all(map(parse_rank, column.sample_values))


def may_be_ratings(columns: list[Column]) -> bool:
    """Return whether the header, or a label or a unit in a cell, may mean that 1 is worst."""
    if all(
        any(pattern.matches_any_word(title) for pattern in (SCORE, _RATING))
        or _ASCENDING_SCALE.search(normalize_name(title))
        for title in (column.title or column.name for column in columns)
    ):
        return True
    texts = {text for column in columns for text in column.sample_values}
    return not all(re.fullmatch(r"[\d.,]+", text) or parse_rank(text) for text in texts)


def parse_score_values(column: Column) -> Array | None:
    """Return each value's score, or NaN. Return `None` unless most nonempty cells are scores."""
    if column.numbers is not None:
        return column.numbers
    if all(_parse_score(column, text) is None for text in column.sample_values):
        return None
    scores = np.array([_parse_score(column, text) for text in column.texts], np.float64)
    is_present = ~column.match_keys(NUMERIC_MISSING_KEYS)[column.codes]
    return scores if np.isnan(scores[column.codes][is_present]).mean() < 0.5 else None


def parse_score_cells(column: Column) -> Array:
    """Return each row's score, or NaN. Raise an error for an invalid or an ambiguous cell."""
    if column.numbers is not None or (scores := parse_score_values(column)) is None:
        return column.parse_numbers("a number")
    if (is_invalid := np.isnan(scores) & ~column.match_keys(NUMERIC_MISSING_KEYS)).any():
        code = int(is_invalid.argmax())
        raise column.make_cell_error(code, "a number like the rest", suggest_missing=True)
    return scores[column.codes]


def _parse_score(column: Column, text: str) -> float | None:
    """Parse a value label, a labelled or formatted number, a run of stars, or a rank in words."""
    if text in column.levels:
        return column.levels[text]
    if match := _LABELLED_NUMBER.fullmatch(text):
        return float(match[1])
    if match := _FORMATTED_NUMBER.fullmatch(text):
        numeral = match[1]
        if numeral == text or not AMBIGUOUS_NUMERAL.fullmatch(numeral):
            return float(numeral.replace(",", "."))
    if text and set(text) <= set("★*"):
        return len(text)
    return parse_rank(text)


def check_missing_codes(source: InputSource, numbers: Array) -> None:
    """Raise an error for a number such as -99 that is off the scale, or invalidates rankings."""
    read_options = source.read_options
    if read_options.keeps_suspected_missing:
        return
    values = np.unique(numbers[~np.isnan(numbers)])
    present_codes = [code for code in _MISSING_CODES if code in values]
    # Codes are tested in sets, because they can mask each other, and 0 and 9 may be real scores.
    code_sets = (
        [code for code in present_codes if code not in (0, 9)],
        [code for code in present_codes if code < 0],
        present_codes,
    )
    for codes in code_sets:
        scale = values[~np.isin(values, codes)]
        if not codes or not scale.size:
            continue
        if all(_is_off_scale(code, scale[0], scale[-1]) for code in codes) or (
            read_options.better != "high" and _are_rankings_without(codes, numbers)
        ):
            texts = list(map(str, codes))
            raise make_ambiguity_error(
                f"The answers hold {' and '.join(texts)}, unlike the rest.",
                ("that is a code for no answer", format_flag("missing", *texts)),
                ("it is a real score", "--missing '?'"),
            )


def _is_off_scale(code: int, minimum: float, maximum: float) -> bool:
    """Return whether `code` is far outside a nonnegative scale from `minimum` to `maximum`."""
    if code < 0:
        return minimum > 0 or (minimum == 0 and code < -1 - 3 * maximum)
    return minimum >= 0 and code > 3 * maximum > 0


def _are_rankings_without(codes: list[int], numbers: Array) -> bool:
    if codes == [0] and ((numbers == 0).sum(axis=1) == 1).all():
        return False  # The ranks are zero-based.
    return are_rankings(np.where(np.isin(numbers, codes), np.nan, numbers))
