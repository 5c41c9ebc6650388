"""A relaxation whose bound resolves one unit of the objective even if the gains are large."""

import math

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.solvers.branch_and_cut.relaxation import EPSILON, Relaxation

# The largest estimated rounding error, in units of the objective, that is left in a bound.
_MAX_ERROR = 0.01


class PreciseRelaxation(Relaxation):
    """A relaxation with no semidefinite multiplier, which sums its bound exactly if needed.

    The error bound of a plain sum grows with the number of terms. With 60,000 gains of eight
    digits it exceeds 1, and no node could be pruned at the optimum.
    """

    def compute_bound(self) -> float:
        return self._refine_bound(super().compute_bound())

    def improve_duals(self, sweep_count: int, stop: Array) -> float:
        return self._refine_bound(super().improve_duals(sweep_count, stop))

    def _refine_bound(self, bound: float) -> float:
        """Return the Lagrangian bound of `reduced_costs`, with an error bound for each variable."""
        pool, variable_count = self.pool, len(self.gains)
        magnitudes = np.abs(self.gains)
        if magnitudes.sum() * EPSILON * (variable_count + len(pool.rhs)) < _MAX_ERROR:
            return bound
        entries = np.repeat(pool.duals, np.diff(pool.starts)) * np.abs(pool.coefficients)
        magnitudes += np.bincount(pool.variables, entries, variable_count)
        operation_counts = np.bincount(pool.variables, minlength=variable_count) + 2
        values = np.where(self.reduced_costs > 0, self.upper, self.lower)
        terms = np.r_[pool.duals * pool.rhs, self.reduced_costs * values]
        error = EPSILON * ((operation_counts * magnitudes).sum() + 2 * np.abs(terms).sum())
        return math.fsum(terms[terms != 0].tolist()) + float(error)
