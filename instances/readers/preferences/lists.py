"""Read a ranking per cell, such as `A > B = C` or `A, B, C`, with an optional count of voters."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from relagg.core.errors import InputError
from relagg.instances.input_source import InputSource
from relagg.instances.loaded_input import LoadedInput
from relagg.instances.readers.name_index import NameIndex
from relagg.instances.readers.preferences.answer_columns import (
    find_candidate_columns,
    find_rank_columns,
)
from relagg.instances.readers.preferences.assembly import assemble_respondent_rows
from relagg.instances.readers.preferences.ballot_marks import (
    check_no_vote_marks,
    has_delimited_counts,
    is_option_name,
    select_ranking,
    split_counts,
)
from relagg.instances.readers.preferences.ranks import convert_ranks
from relagg.instances.readers.protocol import CERTAIN_DETECTION, Confidence, Detection
from relagg.instances.tabular.cell_text import MISSING_KEYS, make_key
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.header_keywords import normalize_name
from relagg.problems.orders.preferences import check_size

# These separators are regular expressions. Only the first implies an order by itself.
_ORDER_SEPARATOR = "-?>|≻|→"
_SEPARATORS = (_ORDER_SEPARATOR, ";", r"\|", ",")
_TIE_SEPARATOR = "[=~∼]"
# A list or a tuple as Python, JSON or R writes it.
_LIST_LITERAL = re.compile(r"\[(.*)\],?|c?\(((?:[^()]|\([^()]*\))+)\),?")
_HTML_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_RANKING_KEYWORD = re.compile(
    r"\b(rank\w*|order\w*|prefer\w*|ballots?|rang\w*|reihenfolge|class\w*ment)\b"
)


def detect_layout(source: InputSource) -> Detection | None:
    separators = _find_list_columns(source)
    return max((_assess_column(c, separator) for c, separator in separators.items()), default=None)


def read_layout(source: InputSource) -> LoadedInput:
    if not (separators := _find_list_columns(source)):
        raise InputError("No column holds rankings such as 'A > B > C' or 'A, B, C'.")
    confidences = {c: _assess_column(c, separators[c]).confidence for c in separators}
    max_confidence = max(confidences.values())
    [column] = select_ranking([[c] for c in separators if confidences[c] == max_confidence])
    separator = separators[column]
    texts, counts, notes = split_counts(source, column, lambda text: _split_names(text, separator))
    options = NameIndex(source)
    missing_keys = MISSING_KEYS | source.read_options.missing_keys
    entries = [
        (code, options.add_name(name), rank)
        for code, text in enumerate(texts)
        for rank, tier in enumerate(_split_tiers(text, separator))
        for name in tier
        if is_option_name(name, missing_keys)
    ]
    check_no_vote_marks(source, options.names)
    check_size(len(column), len(options.names))
    codes, option_indices, entry_ranks = np.array(entries).T
    option_indices = options.sort_names(option_indices)
    # This matrix has a row per distinct cell.
    ranks = np.full((len(texts), len(options.names)), np.nan, np.float32)
    ranks[codes, option_indices] = entry_ranks
    if (is_overwritten := ranks[codes, option_indices] != entry_ranks).any():
        index = is_overwritten.argmax()
        row = column.find_first_row(codes[index])
        raise InputError(f"Row {row + 1} ranks {options.names[option_indices[index]]!r} twice.")
    preferences = convert_ranks(ranks[column.codes], options.names, source.read_options.unranked)
    if counts is not None:
        preferences = replace(preferences, weights=counts, weight_type="frequency")
    return assemble_respondent_rows(source, preferences, [column], "a ranking in each cell", notes)


def _find_list_columns(source: InputSource) -> dict[Column, str]:
    """Map each column whose cells are lists of recurring names to its separator."""
    # Under `1st choice`, the cell `Smith, Ann` is one name.
    rank_columns = {column for group in find_rank_columns(source) for column in group}
    return {
        column: separator
        for column in find_candidate_columns(source)
        if column not in rank_columns and (separator := _infer_list_separator(column))
    }


def _infer_list_separator(column: Column) -> str | None:
    texts = [_HTML_TAG.sub("", text) for text in column.sample_values]
    for separator in _SEPARATORS:
        key_lists = [_split_keys(text, separator) for text in texts if re.search(separator, text)]
        key_lists = [keys for keys in key_lists if len(keys) > 1]
        if not key_lists or len(key_lists) < len(texts) / 3:
            continue
        all_keys = [key for keys in key_lists for key in keys]
        names_recur = len(key_lists) == 1 or len(set(all_keys)) < 0.8 * len(all_keys)
        is_decimal_comma = column.numbers is not None and len(all_keys) <= 2 * len(key_lists)
        if separator == _ORDER_SEPARATOR or (names_recur and not is_decimal_comma):
            return separator
    return None


def _assess_column(column: Column, separator: str) -> Detection:
    """Distinguish rankings from multiple-choice answers, whose items have a fixed order."""
    if separator == _ORDER_SEPARATOR:
        return CERTAIN_DETECTION
    key_lists = [_split_keys(text, separator) for text in column.sample_values]
    adjacent_pairs = {pair for keys in key_lists for pair in pairwise(keys)}
    has_reversed_pair = any((b, a) in adjacent_pairs for a, b in adjacent_pairs)
    has_permuted_list = len(set(map(frozenset, key_lists))) < len(key_lists)
    has_keyword = _RANKING_KEYWORD.search(normalize_name(f"{column.name} {column.title}"))
    is_ranking = (
        has_reversed_pair or has_permuted_list or has_keyword or has_delimited_counts(column)
    )
    return Detection(
        Confidence.HIGH if is_ranking else Confidence.LOW,
        f"{column.name!r} lists options from best to worst",
        "--format lists",
    )


def _split_tiers(text: str, separator: str) -> list[list[str]]:
    """Return the names at each rank. Tied names are joined by `=` or `~`, or are in brackets."""
    if literal := _LIST_LITERAL.fullmatch(text):
        text = literal[1] or literal[2] or ""
    if separator == _ORDER_SEPARATOR:
        tiers = re.split(separator, text)
        tie_pattern = f"{_TIE_SEPARATOR}|," if "{" in text else _TIE_SEPARATOR
    else:
        tiers = re.findall(rf"\s*\{{[^}}]*\}}|\s*\[[^]]*\]|[^{separator}]+", text)
        tie_pattern = f"{_TIE_SEPARATOR}|{separator}"
    tiers = [tier.strip().removeprefix(f"{rank}. ") for rank, tier in enumerate(tiers, 1)]
    unbracketed_tiers = (re.sub(r"^[{[](.*)[]}]$", r"\1", tier) for tier in tiers)
    return [
        [_strip_quotes(name.strip()) for name in re.split(tie_pattern, tier)]
        for tier in unbracketed_tiers
    ]


def _strip_quotes(name: str) -> str:
    return name[1:-1] if name[:1] + name[-1:] in ("''", '""') else name


def _split_names(text: str, separator: str) -> list[str]:
    return [name for tier in _split_tiers(text, separator) for name in tier if name]


def _split_keys(text: str, separator: str) -> list[str]:
    """Return the keys of the names for detection, without a leading number that may be a count."""
    return [make_key(re.sub(r"^\d\S* ", "", name)) for name in _split_names(text, separator)]
