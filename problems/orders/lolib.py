"""A LOLIB matrix as preferences, and LOLIB's own objective."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from relagg.core import validation
from relagg.core.jit.kernels import Array
from relagg.core.labels import list_pairs
from relagg.core.rounding import MAX_EXACT_SUM, scale_decimals
from relagg.problems.orders.preferences import Preferences


@dataclass(frozen=True, eq=False, repr=False)
class LolibPreferences(Preferences):
    """One pooled respondent. `matrix` has the file's signed entries, with a zero diagonal."""

    matrix: Array = field(kw_only=True)

    @classmethod
    def from_matrix(cls, values: Array) -> Self:
        """Return the preferences whose optimal orders are those of the LOLIB matrix `values`."""
        matrix = validation.to_integers_if_exact(
            validation.validate_square_matrix(values, "weights"), "weights"
        )
        # A negative entry for a before b is that many answers for b before a, up to a constant.
        counts = np.maximum(matrix, 0) + np.maximum(-matrix, 0).T
        pooled = Preferences.from_counts(counts, [str(a + 1) for a in range(len(matrix))])
        return cls(pooled.options, pooled.wins, pooled.losses, matrix=matrix)

    def compute_value(self, signs: Array) -> float:
        """Return the sum of `matrix[a, b]` over the pairs in which `signs` has a before b."""
        first, second = list_pairs(len(self.matrix))
        forward = np.where(signs > 0, self.matrix[first, second], self.matrix[second, first])
        return _sum_entries(forward)

    def compute_upper_bound(self) -> float:
        """Return the sum of the positive entries: any order's value plus its contradictions."""
        return _sum_entries(self.matrix[self.matrix > 0])


def _sum_entries(values: Array) -> float:
    """Return the sum, which is exact for integers and short decimals."""
    scaled = scale_decimals(values, MAX_EXACT_SUM / (np.abs(values).sum() or 1))
    if values.dtype.kind == "f" and scaled is not None:
        return scaled[0].sum().item() / scaled[1]
    return values.sum().item()
