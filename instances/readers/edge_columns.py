"""Find the columns of an edge list: the endpoints, the weight, and a sign in words."""

from itertools import combinations

import numpy as np

from relagg.core.errors import InputError, make_ambiguity_error
from relagg.core.jit.kernels import Array
from relagg.instances.input_source import InputSource
from relagg.instances.readers.protocol import format_role_flags
from relagg.instances.tabular.cell_text import NUMERIC_MISSING_KEYS
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.header_keywords import (
    SCORE,
    SOURCE,
    TARGET,
    WEIGHT,
    NamePattern,
    normalize_name,
)
from relagg.instances.tabular.messages import format_flag, format_names

_WEIGHT_PATTERNS = (WEIGHT, SCORE, NamePattern("sign|sim|similarity|affinity|trust|strength"))
# Such a column is the weight only if no other column could be.
_WEIGHT_LIKE = NamePattern(r"(\w+ )?(prob|probability|similarity|score|count|frequency)")
_POSITIVE_WORDS = ("+", "pos", "positive", "friend", "ally", "trust", "like", "agree", "same")
_NEGATIVE_WORDS = ("-", "neg", "negative", "enemy", "foe", "distrust", "dislike", "disagree")
_SIGN_BY_KEY = dict.fromkeys(_POSITIVE_WORDS, 1) | dict.fromkeys(_NEGATIVE_WORDS, -1)
_MAX_COMPARED_COLUMNS = 30


def find_endpoint_columns(source: InputSource) -> list[Column]:
    """Return the columns by role or name, or else the first text columns, or else the first."""
    columns = source.columns
    named_endpoints = [
        source.find_role_column(role) or next((c for c in columns if c.name in pattern), None)
        for role, pattern in (("source", SOURCE), ("target", TARGET))
    ]
    eligible = [column for column in columns if column.name and not column.is_temporal]
    text_columns = [column for column in eligible if column.numbers is None]
    preferred = text_columns if len(text_columns) > 1 else eligible
    fallbacks = [c for c in dict.fromkeys(preferred + columns) if c not in named_endpoints]
    return [column or fallbacks.pop(0) for column in named_endpoints]


def check_endpoint_columns(source: InputSource, endpoints: list[Column]) -> None:
    """Ask if `endpoints` were chosen by position, and another pair of columns fits better."""
    if _holds_signs(endpoints[1]) or _holds_signs(endpoints[0]):
        raise InputError("Edges need a column for each of their two ends, besides their signs.")
    is_named = endpoints[0].name in SOURCE or endpoints[1].name in TARGET
    if is_named or source.find_role_column("source") or source.find_role_column("target"):
        return
    columns = [c for c in source.columns[:_MAX_COMPARED_COLUMNS] if c.name and not c.is_temporal]
    if not source.sheet.has_header and endpoints[0].numbers is not None:
        return  # Node numbers resemble integer weights, and come first by convention.
    pairs = map(list, combinations(columns, 2))
    best = max(pairs, key=_score_endpoint_pair, default=endpoints)
    if best != endpoints and _score_endpoint_pair(best) >= max(2, _score_endpoint_pair(endpoints)):
        raise make_ambiguity_error(
            "Several pairs of columns could be the ends of the edges.",
            *(
                (f"they are {a.name!r} and {b.name!r}", format_role_flags(source=a, target=b))
                for a, b in (best, endpoints)
            ),
        )


def _score_endpoint_pair(pair: list[Column]) -> int:
    """Count the evidence: names like `id_l` and `id_r`, shared values, and few loops."""
    if any(is_weight_name(column.name) for column in pair):
        return 0
    first_words, second_words = (normalize_name(column.name).split() for column in pair)
    has_paired_names = len(set(first_words) ^ set(second_words)) == 2 and (
        len(first_words) > 1 or max(len(column.name) for column in pair) == 1
    )
    first, second = ([c.values[code] for code in c.codes[:1000].tolist()] for c in pair)
    shares_values = bool(set(first) & set(second) - NUMERIC_MISSING_KEYS)
    has_few_loops = sum(a == b for a, b in zip(first, second, strict=True)) < 0.05 * len(first)
    return sum([has_paired_names, shares_values, has_few_loops])


def is_weight_name(name: str) -> bool:
    return any(name in pattern for pattern in _WEIGHT_PATTERNS)


def find_weight_columns(source: InputSource, endpoints: list[Column]) -> list[Column]:
    """Return the candidates for the weight: by flag, or else by name, or else all numeric ones."""
    if (weight_column := source.find_weight_column()) is not None:
        return [weight_column]
    eligible = [c for c in source.columns if c not in endpoints and c.name and not c.is_temporal]
    eligible = [column for column in eligible if not _holds_signs(column)]
    named = [column for column in eligible if is_weight_name(column.name)]
    return named or [c for c in eligible if c.numbers is not None or c.find_non_numeric_keys()]


def read_weights(
    source: InputSource, endpoints: list[Column], notes: list[str]
) -> tuple[Array, list[Column]]:
    """Return each edge's weight or NaN, and the columns that gave it. Append to `notes`."""
    used = find_weight_columns(source, endpoints)
    if len(used) > 1:
        raise make_ambiguity_error(
            f"Several columns could be the weight: {format_names([c.name for c in used])}.",
            *((f"it is {column.name!r}", format_role_flags(weight=column)) for column in used),
        )
    weights = np.ones(len(endpoints[0]))
    if used and not _holds_signs(used[0]):
        weights = used[0].parse_numbers("a weight")
        name = used[0].name
        is_named = source.read_options.weights or is_weight_name(name) or name in _WEIGHT_LIKE
        if source.sheet.has_header and not is_named and not (weights < 0).any():
            raise make_ambiguity_error(
                f"The edges have the attribute {name!r}.",
                ("it is their weight", format_role_flags(weight=used[0])),
                ("it is not", format_flag("ignore", name)),
            )
    signs = next((c for c in source.columns if c not in endpoints and _holds_signs(c)), None)
    if signs is not None and not (weights < 0).any():
        weights = weights * np.array([_SIGN_BY_KEY[key] for key in signs.keys])[signs.codes]
        negative_words = [key for key in signs.keys if key in _NEGATIVE_WORDS]
        notes.append(f"In column {signs.name!r}, {format_names(negative_words)} is negative.")
        return weights, [*used, signs]
    if not used:
        notes.append("No column holds weights, so each edge weighs 1.")
    return weights, used


def _holds_signs(column: Column) -> bool:
    """Return whether each cell is a word for a sign, and both signs occur."""
    is_small = len(column.values) <= len(_SIGN_BY_KEY)
    return is_small and {_SIGN_BY_KEY.get(key) for key in column.keys} == {1, -1}
