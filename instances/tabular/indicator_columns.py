"""Expand ordinal and multiple-choice variables into binary indicator columns.

The indicators share the variable's weight. An ordinal variable has one per threshold, so two levels
differ in as many indicators as there are thresholds between them. A multiple-choice variable has
one per choice, so two sets of choices differ in their symmetric difference.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from relagg.core.errors import InputError, make_ambiguity_error
from relagg.core.jit.kernels import Array
from relagg.instances.tabular.cell_text import (
    MISSING_KEYS,
    NUMERIC_MISSING_KEYS,
    make_key,
    normalize_text,
)
from relagg.instances.tabular.column_roles import format_setting
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.messages import format_flag, format_names
from relagg.instances.tabular.number_parsing import parse_plain_numbers
from relagg.problems.condorcet.table import MISSING, Split

MAX_LEVELS = 500


class EncodedColumn(NamedTuple):
    """One column of a `Table`, derived from one input column.

    Attributes:
        codes: The category code of each distinct value of the input column.
        labels: The names of the categories.
        share: The fraction of the variable's weight that this column carries.
        split: The threshold or choice that the column indicates, if it is an indicator.
    """

    codes: Array
    labels: list[str]
    share: Fraction = Fraction(1)
    split: Split | None = None


def expand_ordinal(column: Column, declared_levels: Sequence[str]) -> list[EncodedColumn]:
    """Return an indicator per threshold between `declared_levels`, or else between the numbers."""
    if declared_levels:
        levels = list(declared_levels)
        level_values = [Fraction(index) for index in range(len(levels))]
        if len({make_key(level) for level in levels}) < len(levels):
            raise InputError(f"The levels of {column.name!r} must differ: {format_names(levels)}.")
    else:
        levels, level_values = _infer_numeric_levels(column)
    _check_level_count(column, len(levels), "levels")
    indicators = []
    for index, (lower, upper) in enumerate(pairwise(level_values), 1):
        split = Split(True, levels, index)
        labels = [f"up to {levels[index - 1]}", f"{levels[index]} or more"]
        share = (upper - lower) / (level_values[-1] - level_values[0])
        indicators.append(EncodedColumn(encode_indicator(column, split), labels, share, split))
    return indicators


def _infer_numeric_levels(column: Column) -> tuple[list[str], list[Fraction]]:
    """Return the labels and values of the levels. The values preserve gaps from unused levels."""
    label_by_value = {}
    if column.numbers is None and column.levels:
        numerals = [str(column.levels.get(text, text)) for text in column.texts]
        column = replace(column, values=numerals)
        label_by_value = {value: label for label, value in column.levels.items()}
    if (numbers := column.numbers) is None:
        text_by_key = dict(zip(column.keys, column.texts, strict=True))
        texts = [text for key, text in text_by_key.items() if key not in NUMERIC_MISSING_KEYS]
        _check_level_count(column, len(texts), "levels")
        texts.sort(key=lambda text: parse_plain_numbers([text]) or [np.inf])
        words = [text_by_key[key] for key in column.find_non_numeric_keys(max_share=0.4)]
        raise make_ambiguity_error(
            f"Column {column.name!r} holds words, such as {(words or texts)[-1]!r}, so list its "
            "levels from lowest to highest.",
            ("they rise like this", format_flag("ordinal", format_setting(column.name, texts))),
            *([("the words mean missing", format_flag("missing", *words))] if words else []),
        )
    column.check_decimal_mark(scale_invariant=True)
    values = np.unique(numbers[np.isfinite(numbers)]).tolist()
    labels = [label_by_value.get(value, f"{value:.15g}") for value in values]
    return labels, [Fraction(repr(value)) for value in values]


def expand_multiple_choice(column: Column) -> list[EncodedColumn]:
    """Return an indicator per choice, labelled with the choice's first spelling."""
    choice_maps = _split_choices(column)
    label_by_key = {k: c for choices in reversed(choice_maps) for k, c in (choices or {}).items()}
    levels = [label_by_key[key] for key in sorted(label_by_key)]
    _check_level_count(column, len(levels) + 1, "choices")
    return [
        EncodedColumn(
            _encode_membership(column, choice_maps, level),
            [f"no {level}", level],
            Fraction(1, len(levels)),
            Split(False, levels, index),
        )
        for index, level in enumerate(levels)
    ]


def _check_level_count(column: Column, count: int, noun: str) -> None:
    if not 2 <= count <= MAX_LEVELS:
        amount = "too few" if count < 2 else f"over {MAX_LEVELS}"
        raise InputError(f"Column {column.name!r} has {amount} {noun}.")


def _split_choices(column: Column) -> list[dict[str, str] | None]:
    """Return each value's choices by key, or `None` if it is missing.

    Commas separate choices only if the column has no semicolon and no bar.
    """
    separator = "[;|]" if any(re.search("[;|]", text) for text in column.texts) else ","
    return [
        None
        if key in MISSING_KEYS
        else {make_key(c): c for c in map(normalize_text, re.split(separator, text)) if c}
        for text, key in zip(column.texts, column.keys, strict=True)
    ]


def _encode_membership(column: Column, choices: list[dict[str, str] | None], level: str) -> Array:
    key = make_key(level)
    # The whole cell is compared too, because a single choice in new rows may contain a comma.
    cells = zip(choices, column.keys, strict=True)
    return np.array([MISSING if c is None else key in c or key == k for c, k in cells], np.int8)


def encode_indicator(column: Column, split: Split) -> Array:
    """Return 0, 1 or `MISSING` for each value of `column`, in the indicator `split`."""
    if not split.ordinal:
        return _encode_membership(column, _split_choices(column), split.levels[split.level_index])
    level_values = Column.from_cells("", split.levels).numbers
    numbers = column.numbers
    if numbers is not None and level_values is not None and (np.diff(level_values) > 0).all():
        reaches_level = numbers >= level_values[split.level_index]
        return np.where(np.isnan(numbers), MISSING, reaches_level).astype(np.int8)
    code_by_key = dict.fromkeys(NUMERIC_MISSING_KEYS, MISSING)
    code_by_key |= {
        make_key(level): int(j >= split.level_index) for j, level in enumerate(split.levels)
    }
    expected = f"one of the levels {format_names(split.levels)}"
    return np.array(column.map_keys(code_by_key, expected), np.int8)
