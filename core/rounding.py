"""Scale a problem with fractions to the integers that the built-in methods require."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from relagg.core.jit.kernels import Array

if TYPE_CHECKING:
    from relagg.core.problem import Answer, Problem

# The largest relative gap that counts as optimal, where coefficients had to be rounded.
TOLERANCE = 1e-6
# Short decimals are scaled exactly while their scaled sum stays below this.
MAX_EXACT_SUM = 2**50
# Other coefficients are scaled to this sum, which leaves headroom for the engines' own terms.
ROUNDED_SUM = 2**44
# An upper bound on the relative error of any floating-point product or sum here.
FLOAT_ERROR = 1e-11
# A smaller total would make the scale overflow.
_MIN_TOTAL = 1e-290
# 10**22 is the largest power of ten that float64 represents exactly.
_MAX_DECIMAL_DIGITS = 22
_LIMB_BITS = 30


def _return_unchanged(solution: Answer) -> Answer:
    return solution


@dataclass(frozen=True)
class Rounding[ProblemT: Problem = Any]:
    """An integer problem, and the maps between it and the original problem.

    Attributes:
        problem: The integer problem. Its score s is s / `scale` + `offset` in the original units.
        error: The maximum amount by which the original objective can be better than that value.
        lift_solution: Maps a solution of `problem` to an answer to the original problem.
        project_solution: Maps a solution of the original problem to an answer to `problem`.
        merged_rows: If `problem` is a matrix over groups of the rows of a table: the unique
            indices and the inverse indices.
    """

    problem: ProblemT
    scale: float = 1
    offset: float = 0
    error: float = 0
    lift_solution: Callable[[Answer], Answer] = _return_unchanged
    project_solution: Callable[[Answer], Answer] = _return_unchanged
    merged_rows: tuple[Array, Array] | None = None

    def unscale_objective(self, score: float) -> float:
        """Return a score of `problem` in the original units."""
        return score / self.scale + self.offset

    def unscale_bound(self, bound: float) -> float:
        """Return the bound on the original problem that a bound on `problem` implies."""
        return self.unscale_objective(bound) + self.problem.sense * self.error


def scale_decimals(values: Array, max_scale: float) -> tuple[Array, int] | None:
    """Return `values` times the smallest power of ten that makes them integers, and that power.

    Return `None` if no power up to `max_scale` does so exactly.
    """
    if values.dtype.kind != "f" or not values.size:
        return values.astype(np.int64, copy=False), 1
    sample = values.flat[:: 1 + values.size // 1000]  # Rejects most scales without a full pass.
    for digit_count in range(_MAX_DECIMAL_DIGITS + 1):
        scale = 10**digit_count
        if scale > max_scale or np.abs(sample).max() * scale > MAX_EXACT_SUM:
            break
        if _scales_exactly(sample, float(scale)) and _scales_exactly(values, float(scale)):
            return np.rint(values * float(scale)).astype(np.int64), scale
    return None


def _scales_exactly(values: Array, scale: float) -> bool:
    return bool((np.rint(values * scale) / scale == values).all())


def round_outward(values: Array, sense: int, total: float) -> tuple[Array, float]:
    """Return `values` × scale as integers, and scale = `ROUNDED_SUM` / `total`.

    Values are rounded up for a maximum and down for a minimum, so that any bound on the integer
    problem is valid for `values`. `total` is the sum of the objective's absolute coefficients.
    """
    scale = ROUNDED_SUM / max(float(total), _MIN_TOTAL) if total else 1.0
    scaled = values * (sense * scale)
    scaled += FLOAT_ERROR * np.abs(scaled)
    return sense * np.ceil(scaled).astype(np.int64), scale


def split_into_limbs(values: Array) -> list[tuple[Array, int]]:
    """Return pairs (limb, exponent) of 30-bit integers with Σ limb × 2**exponent = `values`."""
    limbs = []
    while values.any():
        exponent = math.frexp(values.max())[1] - _LIMB_BITS
        limb = np.floor(np.ldexp(values, -exponent))
        values = values - np.ldexp(limb, exponent)
        limbs.append((limb.astype(np.int64), exponent))
    return limbs
