"""Read a row per respondent and a column per pair, with an answer or a trial count in each cell."""

import math
import re
from typing import NamedTuple

import numpy as np

from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array, select_int_dtype
from relagg.core.labels import get_pair_index
from relagg.instances.input_source import InputSource
from relagg.instances.loaded_input import LoadedInput
from relagg.instances.read_options import ResolvedOptions, ZeroMeaning
from relagg.instances.readers.name_index import NameIndex
from relagg.instances.readers.preferences.answer_columns import split_grid_name
from relagg.instances.readers.preferences.assembly import assemble_respondent_rows
from relagg.instances.readers.preferences.comparison_outcomes import make_zero_error
from relagg.instances.readers.protocol import CERTAIN_DETECTION, Confidence, Detection
from relagg.instances.tabular.cell_text import AMBIGUOUS_NA_KEYS, MISSING_KEYS, make_key
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.header_keywords import TIE_KEYS
from relagg.problems.orders.preferences import LOSS, TIE, WIN, Preferences, check_size

_NO_ANSWER = -1
_NO_ANSWER_KEYS = MISSING_KEYS | AMBIGUOUS_NA_KEYS
_RELATION_NAME = re.compile(r"([^<>=]+?)\s*([<>=])\s*([^<>=]+)")
_VERSUS_NAME = re.compile(r"(?i)(?:.*[:?] )?(.+?)([ _](?:vs\.?|versus|or)[ _])(.+?)\??")


class _PairHeader[OptionT](NamedTuple):
    """A column's options, by name or by index. It is `first>second`, or `first=second`."""

    first: OptionT
    second: OptionT
    is_tie: bool


def detect_layout(source: InputSource) -> Detection | None:
    headers = _find_pair_columns(source).values()
    if not headers:
        return None
    # A name such as `age>30`, with a number on one side only, may be a variable.
    if any(header.first[0].isdigit() == header.second[0].isdigit() for header in headers):
        return CERTAIN_DETECTION
    return Detection(Confidence.MEDIUM, "each column is a pair", "--format pairs")


def read_layout(source: InputSource) -> LoadedInput:
    """Read counts if `B>A` or `A=B` accompanies `A>B`, and otherwise answers."""
    if not (named_headers := _find_pair_columns(source)):
        raise InputError("No column is named like 'A>B'.")
    source.check_row_lengths()
    options = NameIndex(source)
    headers = {}
    for column, (first, second, is_tie) in named_headers.items():
        headers[column] = _PairHeader(options.add_name(first), options.add_name(second), is_tie)
        if headers[column].first == headers[column].second:
            raise InputError(f"Column {column.name!r} compares {first!r} with itself.")
    check_size(len(source.sheet), len(options.names))
    columns = list(headers)
    format_name = source.read_options.format
    if format_name == "counts" or (format_name != "pairs" and _hold_counts(headers)):
        layout, resolved_options = "counts of trials", ResolvedOptions(format="counts", zero="tie")
        counts = {column: _parse_counts(column) for column in columns}
        tallies = _tally_columns(headers, options.names, counts, {})
    else:
        zero = source.read_options.zero
        if zero is None and _collect_answer_keys(columns) == {"0", "1"}:
            observation = "The answers are all 1 or 0, with no -1."
            raise make_zero_error(observation, "the first option", "the second option")
        zero = zero or "tie"
        layout, resolved_options = "a column per pair", ResolvedOptions(format="pairs", zero=zero)
        tallies = _tally_columns(headers, options.names, {}, _build_answer_codes(columns, zero))
    preferences = Preferences.from_tallies(options.names, tallies.transpose(0, 2, 1))
    return assemble_respondent_rows(source, preferences, columns, layout, **resolved_options)


def _find_pair_columns(source: InputSource) -> dict[Column, _PairHeader[str]]:
    """Return the columns with names such as `A>B`, `A=B` or `A vs B`."""
    headers = {}
    confirmed_keys = set()
    for column in source.columns:
        item = split_grid_name(column)[1]
        if match := _RELATION_NAME.fullmatch(column.name) or _RELATION_NAME.fullmatch(item):
            first, operator, second = match.groups()
            if operator == "<":
                first, second = second, first
            headers[column] = _PairHeader(first, second, is_tie=operator == "=")
            is_confirmed = operator != "="  # `Rate these (1 = poor)` describes a scale.
        elif match := _VERSUS_NAME.fullmatch(item) or _VERSUS_NAME.fullmatch(column.title):
            first, conjunction, second = match.groups()
            headers[column] = _PairHeader(first, second, is_tie=False)
            valid_keys = {make_key(first), make_key(second)}
            if "v" in conjunction.casefold():  # Numeric answers confirm `vs`, but not `or`.
                valid_keys |= {"1", "2", "-1", "0"}
            answer_keys = {make_key(text) for text in column.sample_values} - TIE_KEYS
            is_confirmed = bool(answer_keys) and answer_keys <= valid_keys
        else:
            continue
        if is_confirmed:
            confirmed_keys |= {make_key(first), make_key(second)}
    # An unconfirmed column is a pair if it shares an option with a confirmed one.
    return {
        column: header
        for column, header in headers.items()
        if make_key(header.first) in confirmed_keys or make_key(header.second) in confirmed_keys
    }


def _hold_counts(headers: dict[Column, _PairHeader[int]]) -> bool:
    header_set = set(headers.values())
    has_complement = any(is_tie or (b, a, False) in header_set for a, b, is_tie in header_set)
    return has_complement and all(c.numbers is not None and "-1" not in c.keys for c in headers)


def _tally_columns(
    headers: dict[Column, _PairHeader[int]],
    names: list[str],
    counts: dict[Column, Array],
    outcome_by_code: dict[str, int],
) -> Array:
    """Return the tallies by outcome, pair and row. A column that is not in `counts` has answers."""
    max_count = max((int(column_counts.max()) for column_counts in counts.values()), default=1)
    # The dtype must hold the sum of the columns that repeat a pair.
    repeat_count = len(headers) - len({frozenset((a, b)) for a, b, _ in headers.values()})
    shape = (3, math.comb(len(names), 2), len(next(iter(headers))))
    tallies = np.zeros(shape, select_int_dtype(max_count * (1 + repeat_count)))
    for column, (first, second, is_tie) in headers.items():
        pair = get_pair_index(first, second, len(names))
        # The tallies are relative to the option with the lower index.
        first_wins, second_wins = (WIN, LOSS) if first < second else (LOSS, WIN)
        if column in counts:
            tallies[TIE if is_tie else first_wins, pair] += counts[column]
        else:
            outcomes = _decode_answers(column, names[first], names[second], outcome_by_code)
            tallies[first_wins, pair] += outcomes == WIN
            tallies[second_wins, pair] += outcomes == LOSS
            tallies[TIE, pair] += outcomes == TIE
    return tallies


def _parse_counts(column: Column) -> Array:
    counts = np.nan_to_num(column.parse_numbers("a count"))
    if (is_invalid := (counts < 0) | (counts != np.rint(counts)) | (counts > 1e15)).any():
        code = int(column.codes[is_invalid.argmax()])
        raise column.make_cell_error(code, "a count", suggest_missing=True)
    return counts.astype(select_int_dtype(counts.max()))


def _collect_answer_keys(columns: list[Column]) -> set[str]:
    return {key for column in columns for key in column.keys} - _NO_ANSWER_KEYS


def _build_answer_codes(columns: list[Column], zero: ZeroMeaning) -> dict[str, int]:
    """Map the key of each coded answer to the outcome for the column's first option."""
    outcomes = dict.fromkeys(_NO_ANSWER_KEYS, _NO_ANSWER) | dict.fromkeys(TIE_KEYS, TIE)
    outcomes |= {"1": WIN, "-1": LOSS, "true": WIN, "false": LOSS, "0": TIE}
    # Survey tools number the two choices. Under `A>B`, a 2 is more likely to be a count.
    if _collect_answer_keys(columns) <= {"1", "2"} and not any(
        _RELATION_NAME.fullmatch(column.name) for column in columns
    ):
        outcomes["2"] = LOSS
    if zero == "first":
        outcomes |= {"0": WIN, "1": LOSS}
    elif zero == "second":
        outcomes["0"] = LOSS
    return outcomes


def _decode_answers(
    column: Column, first: str, second: str, outcome_by_code: dict[str, int]
) -> Array:
    """Return each row's outcome for the option `first`, from a code or the chosen name."""
    outcome_by_name = {make_key(first): WIN, make_key(second): LOSS}
    # If the options are named 1 and 2, a 1 is a name only if all other answers are names too.
    if _collect_answer_keys([column]) <= set(outcome_by_name) - {"0"}:
        outcome_by_key = outcome_by_code | outcome_by_name
    else:
        outcome_by_key = outcome_by_name | outcome_by_code
    outcomes = column.map_keys(outcome_by_key, "1, -1, 0 for a tie, or the chosen option")
    return np.array(outcomes, np.int8)[column.codes]
