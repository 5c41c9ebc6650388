"""The objectives of a relation problem. Each is affine in the relation's matrix x."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.relation_class import PREORDER, RelationClass
from relagg.core.rounding import MAX_EXACT_SUM, round_outward, scale_decimals

# A pair-order matrix that is printed to six decimals has C + Cᵀ = 1 to within this.
_SHARE_TOLERANCE = 1.5e-6


@dataclass(frozen=True, eq=False)
class Objective:
    """The function Σ terms[x[a, b], x[b, a], a, b] / scale, over the ordered pairs a ≠ b.

    Attributes:
        sense: 1 for weights, and -1 for costs, whose terms are not negative.
        terms: int64 if the objective is represented exactly, and otherwise float64.
    """

    relation_class: RelationClass
    sense: int
    terms: Array
    scale: int = 1

    @property
    def is_exact(self) -> bool:
        return self.terms.dtype.kind == "i"

    @cached_property
    def gains(self) -> Array:
        """The improvement per x[a, b] = 1."""
        reverse = int(not self.relation_class.allows_incomparable)
        difference = self._sum_pair_terms(1, reverse) - self._sum_pair_terms(0, reverse)
        return self._unscale_values(np.ascontiguousarray(self.sense * difference))

    @cached_property
    def offset(self) -> float:
        """The constant for which the objective is offset + sense × Σ gains[a, b] x[a, b]."""
        if self.relation_class.allows_incomparable:
            return self._unscale_values(self.terms[0, 0].sum()).item()
        total = self.terms[1, 0].sum() + self.terms[0, 1].sum() - self.terms[1, 1].sum()
        return self._unscale_values(total).item()

    def compute_value(self, matrix: Array) -> float:
        """Return the objective of a Boolean matrix. No large terms cancel, as `gains` would."""
        (neither, backward), (forward, both) = self.terms
        values = np.where(
            matrix, np.where(matrix.T, both, forward), np.where(matrix.T, backward, neither)
        )
        return self._unscale_values(values.sum()).item()

    def compute_pair_bound(self, required: Array) -> float:
        """Return the objective if each pair takes its best state, regardless of transitivity."""
        values = [self.sense * self._sum_pair_terms(*state) for state in self.relation_class.states]
        best_values = self.sense * np.maximum.reduce(values)
        is_free = np.triu(~(required | required.T))
        total = best_values[is_free].sum() + self._sum_pair_terms(1, 0)[required].sum()
        return self._unscale_values(total).item()

    def scale_to_integers(self, best: float | None) -> tuple[Objective, float]:
        """Return an integer objective whose bounds are valid for this one, and its scale.

        `best` is a solution's objective. Penalties that no better solution can incur are capped.
        """
        if self.is_exact:
            return replace(self, scale=1), self.scale
        terms = self.terms / self.scale
        if best and self.sense < 0:
            terms = np.minimum(terms, 2 * best)
        elif best is not None and self.sense > 0:
            terms = np.maximum(terms, -2 * (terms[terms > 0].sum() + abs(best)) or -np.inf)
        integers, scale = round_outward(terms, self.sense, np.abs(terms).sum())
        return replace(self, terms=integers, scale=1), scale

    def _sum_pair_terms(self, forward: int, backward: int) -> Array:
        """Return the value of each pair {a, b} if x[a, b] = `forward` and x[b, a] = `backward`."""
        return self.terms[forward, backward] + self.terms[backward, forward].T

    def _unscale_values(self, values: Array) -> Array:
        return values if self.scale == 1 else values / self.scale


def build_weight_objective(relation_class: RelationClass, weights: Array) -> Objective:
    """Return the total of `weights[a, b]` over the pairs in the relation."""
    weights, scale = scale_exactly(weights, 1)
    terms = _allocate_terms(weights)
    terms[1] = weights
    return _reduce_scale(Objective(relation_class, 1, terms, scale))


def build_kemeny_objective(
    relation_class: RelationClass, counts: Array, scale: int, tie_cost: Fraction
) -> Objective:
    """Return the cost of the answers. `counts / scale` has the pooled wins and the pooled ties."""
    tie_units, reversal_units = tie_cost.as_integer_ratio()
    scaled_total = (Fraction(counts.sum().item()) + scale) * max(tie_units, reversal_units)
    if counts.dtype.kind == "i" and scaled_total < MAX_EXACT_SUM:
        wins, ties = counts
        reversal_costs = reversal_units * wins
        win_costs, tie_costs = tie_units * counts
        scale *= reversal_units
    else:
        wins, ties = counts.astype(np.float64)
        reversal_costs = wins
        win_costs, tie_costs = float(tie_cost) * wins, float(tie_cost) * ties
    terms = _allocate_terms(wins)
    if relation_class == PREORDER:
        terms[1] = win_costs.T
        terms[0] = win_costs + tie_costs
    else:
        terms[1, 0] = reversal_costs.T + tie_costs
        neutral = int(relation_class.allows_tie)
        terms[neutral, neutral] = win_costs
    return _reduce_scale(Objective(relation_class, -1, terms, scale))


def build_bucket_objective(relation_class: RelationClass, counts: Array, scale: int) -> Objective:
    """Return Σ |B[a, b] − C[a, b]|. `counts / scale` has the pooled wins and the pooled ties.

    B is 1, 1/2 or 0 if a is before, tied with or after b. C is the share of a pair's answers that
    put a first, with a tie as half. It is 1/2 for a pair with no answers.
    """
    wins, ties = counts
    totals = wins + wins.T + ties
    numerators = np.where(totals > 0, 2 * wins + ties, 1)
    denominators = np.where(totals > 0, 2 * totals, 2)
    # Renormalising shares that were printed as decimals would only add their rounding error.
    denominators[np.abs(totals / scale - 1) <= _SHARE_TOLERANCE] = 2 * scale
    common_denominator = _find_common_denominator(denominators)
    if common_denominator is None:
        shares, common_denominator = 2 * numerators / denominators, 2
    else:
        shares = numerators * (common_denominator // denominators)
    terms = _allocate_terms(shares)
    terms[1, 0] = np.abs(common_denominator - shares)
    terms[1, 1] = np.abs(common_denominator // 2 - shares)
    terms[0, 1] = shares
    terms *= ~np.eye(len(wins), dtype=bool)
    return _reduce_scale(Objective(relation_class, -1, terms, common_denominator))


def scale_exactly(values: Array, multiplier: float) -> tuple[Array, int]:
    """Return `values` as integers and their scale, or else as float64 and the scale 1.

    They become integers if they are short decimals, and their sum times `multiplier` stays exact.
    """
    max_scale = MAX_EXACT_SUM / (multiplier * np.abs(values, dtype=np.float64).sum() or 1)
    scaled = scale_decimals(values, min(max_scale, MAX_EXACT_SUM)) if max_scale >= 1 else None
    return scaled or (values.astype(np.float64), 1)


def _find_common_denominator(denominators: Array) -> int | None:
    """Return the least common multiple, or `None` if sums of its multiples would be inexact."""
    if denominators.dtype.kind != "i":
        return None
    multiple = 1
    for denominator in np.unique(denominators).tolist():
        multiple = math.lcm(multiple, denominator)
        if multiple * denominators.size > MAX_EXACT_SUM:
            return None
    return multiple


def _allocate_terms(matrix: Array) -> Array:
    return np.zeros((2, 2, *matrix.shape), matrix.dtype)


def _reduce_scale(objective: Objective) -> Objective:
    """Return `objective` with the smallest scale at which its terms are integers."""
    if not objective.is_exact or objective.scale == 1:
        return objective
    divisor = math.gcd(objective.scale, int(np.gcd.reduce(objective.terms, axis=None)))
    return replace(objective, terms=objective.terms // divisor, scale=objective.scale // divisor)
