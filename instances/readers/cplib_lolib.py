"""Read a size followed by numbers: CP-Lib's strict upper triangle, or LOLIB's full matrix."""

import re

import numpy as np

from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array
from relagg.instances.input_source import InputSource
from relagg.instances.loaded_input import LoadedInput
from relagg.instances.readers.protocol import CERTAIN_DETECTION, Detection, check_declared_size
from relagg.instances.tabular.number_parsing import parse_plain_numbers
from relagg.problems.condorcet.weight_matrix import WeightMatrix
from relagg.problems.orders.lolib import LolibPreferences
from relagg.problems.orders.preferences import MAX_OPTIONS

MAX_MATRIX_ROWS = 10_000
_SIZE = re.compile(r"(?m)^[ \t]*\d+(?=[-+\d\s.,;]*$)")
# This matches an optional title line, if only numbers follow it.
_TITLE = re.compile(r"\s*(?:[^\W\d].*\s+)?(?=\d+\s+-?\d(?:[-+.\d\s]|(?<=\d)[eE](?=[-+]|\Z))*+\Z)")


def detect_layout(source: InputSource) -> Detection | None:
    """Detect a size that has a line to itself, or that starts wrapped lines, unlike a table."""
    if not (title := _TITLE.match(source.prefix)):
        return None
    body = source.prefix[title.end() :]
    widths = [len(line.split()) for line in body.split("\n") if line.strip()]
    if widths[0] == 1 and max(widths) > 1:
        return CERTAIN_DETECTION
    if title[0].strip():
        return None
    size = float(body.split()[0])
    value_count = len(source.text.split()) - 1
    matches_size = value_count in (size * size, size * (size - 1) / 2) and size > 2
    is_wrapped = len(set(widths)) > 1 or len(widths) == 1 or widths[0] == 1
    return CERTAIN_DETECTION if matches_size and is_wrapped else None


def read_layout(source: InputSource) -> LoadedInput:
    read_options = source.read_options
    size, values = _parse_size_and_values(source.text)
    for missing_code in parse_plain_numbers(read_options.missing):
        values[values == missing_code] = 0
    full_count = size * size
    triangle_count = size * (size - 1) // 2
    if read_options.format is not None:
        is_lolib = read_options.format == "lolib"
    elif len(values) in (full_count, triangle_count):
        is_lolib = len(values) == full_count
    else:
        is_lolib = read_options.problem == "orders"
    if is_lolib:
        check_declared_size(size, MAX_OPTIONS, "rows")
    expected_count = full_count if is_lolib else triangle_count
    if len(values) != expected_count:
        raise InputError(
            f"{size} rows need {expected_count:,} weights, but it has {len(values):,}."
        )
    if is_lolib:
        preferences = LolibPreferences.from_matrix(values.reshape(size, size))
        return LoadedInput(preferences, layout="a LOLIB matrix")
    upper_triangle = np.zeros((size, size), values.dtype)
    upper_triangle[np.triu_indices(size, 1)] = values
    return LoadedInput(WeightMatrix(upper_triangle + upper_triangle.T), layout="CP-Lib weights")


def _parse_size_and_values(text: str) -> tuple[int, Array]:
    if (size_match := _SIZE.search(text)) is None:
        raise InputError("It must start with the number of rows.")
    check_declared_size(size := float(size_match[0]), MAX_MATRIX_ROWS, "rows")
    body = text[size_match.end() :]
    tokens = re.sub("[,;]", " ", body).split()
    has_fractions = any(mark in body for mark in ".eE")
    try:
        return int(size), np.array(tokens, np.float64 if has_fractions else np.int64)
    except (ValueError, OverflowError) as error:
        raise InputError(f"It holds something other than a weight: {error}.") from None
