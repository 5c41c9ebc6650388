"""Validate and convert users' counts, weights and matrices.

The parameter `name` is the noun for the value in error messages, such as "row weights".
"""

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray

# The limit on sums, which leaves headroom in 64 bits for the solvers' own terms.
MAX_SUM = 2**60
# The limit on fractions, so that a product of three of them and a scale fits in float64.
MAX_FRACTION = 1e75

# A count, a range (minimum, maximum) or "A..B", or None for any count.
type CountRange = int | tuple[int, int] | str | None


def validate_integer(value: object, name: str, minimum: int = 1) -> int:
    """Return `value` as an `int`. Raise `InputError` unless it is an integer ≥ `minimum`."""
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < minimum:
        raise InputError(f"The {name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def parse_count_range(
    value: CountRange, name: str, item_count: int, item_name: str
) -> tuple[int, int]:
    """Return the minimum and the maximum number of groups. The maximum is clipped to `item_count`.

    `name` and `item_name` are plural nouns for the groups and their items.
    """
    if value is None:
        return 1, item_count
    bounds: Sequence[int]
    if isinstance(value, str):
        try:
            bounds = [int(bound) for bound in value.split("..")]
        except ValueError:
            bounds = []
    elif isinstance(value, tuple | list):
        bounds = value
    else:
        bounds = [value]
    if len(bounds) not in (1, 2):
        raise InputError(f"The number of {name} must be a count K or a range A..B: {value!r}.")
    minimum = validate_integer(bounds[0], f"number of {name}")
    maximum = validate_integer(bounds[-1], f"number of {name}")
    if minimum > maximum:
        raise InputError(f"The range of {name} {minimum}..{maximum} is empty.")
    if minimum > item_count:
        raise InputError(f"Cannot make {minimum} {name} from {item_count} {item_name}.")
    return minimum, min(maximum, item_count)


def to_numeric_array(values: ArrayLike, name: str) -> Array:
    """Return `values` as an array of integers or of finite float64."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":  # Inferring the dtype keeps integers above 2**53 exact.
            array = np.asarray(array.tolist())
        if array.dtype.kind == "c":
            raise TypeError(f"their dtype is {array.dtype}")
        if array.dtype.kind not in "iu":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be numbers: {error}.") from None
    if not np.isfinite(array).all():
        raise InputError(f"The {name} must be finite, with none missing.")
    return array


def to_integers_if_exact(values: Array, name: str) -> Array:
    """Return `values` as int64 if all are integers, and else unchanged. Check their magnitudes."""
    magnitudes = np.abs(values, dtype=np.float64)
    if values.dtype.kind == "f" and (values != np.rint(values)).any():
        if magnitudes.max() > MAX_FRACTION or magnitudes[magnitudes > 0].min() < 1 / MAX_FRACTION:
            raise InputError(f"The {name} must be 0, or between 1e-75 and 1e75 in magnitude.")
        return values
    check_overflow(magnitudes.sum(), name)
    return values.astype(np.int64, copy=False)


def validate_row_weights(values: ArrayLike | None, row_count: int) -> Array:
    """Return one non-negative weight per row. `None` gives every row the weight 1."""
    if values is None:
        return np.ones(row_count, np.int64)
    weights = to_numeric_array(values, "row weights")
    if weights.shape != (row_count,):
        raise InputError(f"Expected {row_count} row weights, but their shape is {weights.shape}.")
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise InputError(f"The weight of row {row + 1} is negative ({weights[row]}).")
    if not weights.any():
        raise InputError("Every row weight is zero.")
    return to_integers_if_exact(weights, "row weights")


def validate_square_matrix(values: ArrayLike, name: str) -> Array:
    """Return a copy of a non-empty square matrix of numbers, with its diagonal set to 0."""
    matrix = np.array(to_numeric_array(values, name))
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise InputError(f"The {name} must form a square matrix, not the shape {matrix.shape}.")
    np.fill_diagonal(matrix, 0)
    return matrix


def widen_sparse(matrix: sparray, name: str) -> csr_array:
    """Return a scipy sparse square matrix as CSR of int64 or float64, without its diagonal.

    Duplicate entries are summed after widening, since scipy sums them in the input's dtype.
    """
    from scipy.sparse import csr_array

    entries = matrix.tocoo()
    off_diagonal = entries.row != entries.col
    values = to_integers_if_exact(to_numeric_array(entries.data, name)[off_diagonal], name)
    coordinates = entries.row[off_diagonal], entries.col[off_diagonal]
    summed = csr_array((values, coordinates), matrix.shape)
    summed.eliminate_zeros()
    summed.data = to_integers_if_exact(summed.data, name)
    return summed


def check_overflow(total: float, name: str) -> None:
    """Raise `InputError` if `total`, a sum of magnitudes, reaches `MAX_SUM`."""
    if total >= MAX_SUM:
        raise InputError(
            f"The {name} are so large that sums could overflow 64-bit integers. "
            "Divide them by a common factor, or round them to fewer digits."
        )
