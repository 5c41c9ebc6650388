"""Encode a matrix of small integers as a `Table` by table lookup, without sorting."""

import numpy as np

from relagg.core.jit.kernels import Array, kernel, select_int_dtype
from relagg.problems.condorcet.table import Table

_MAX_LOOKUP_ENTRIES = 2**22


def encode_integer_matrix(data: object) -> Table | None:
    """Return the table, or `None` unless `data` is an integer matrix with a small value range."""
    if not isinstance(data, np.ndarray) or data.dtype.kind not in "iu" or data.ndim != 2:
        return None
    if not data.size:
        return None
    minimum = int(data.min())
    range_size = int(data.max()) - minimum + 1
    column_count = data.shape[1]
    if range_size * column_count > _MAX_LOOKUP_ENTRIES or abs(minimum) > 2**62:
        return None
    is_present = np.zeros((column_count, range_size), np.bool_)
    _mark_present_values(data, minimum, is_present)
    lookup = np.cumsum(is_present, axis=1) - 1
    codes = np.empty(data.shape, select_int_dtype(lookup.max() + 1))
    _look_up_codes(data, minimum, lookup.astype(codes.dtype), codes)
    categories = [
        [str(minimum + offset) for offset in np.flatnonzero(mask).tolist()] for mask in is_present
    ]
    return Table(codes, [f"x{j}" for j in range(column_count)], categories)


@kernel
def _mark_present_values(data: Array, minimum: int, is_present: Array) -> None:
    """Set `is_present[j, data[i, j] - minimum]` for every cell (i, j)."""
    for i in range(data.shape[0]):
        for j in range(data.shape[1]):
            is_present[j, np.uint64(np.int64(data[i, j]) - minimum)] = True


@kernel
def _look_up_codes(data: Array, minimum: int, lookup: Array, codes: Array) -> None:
    """Set `codes[i, j] = lookup[j, data[i, j] - minimum]` for every cell (i, j)."""
    for i in range(data.shape[0]):
        for j in range(data.shape[1]):
            codes[i, j] = lookup[j, np.uint64(np.int64(data[i, j]) - minimum)]
