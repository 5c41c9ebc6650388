"""Branch and bound under tier limits, by Russian-doll search (Verfaillie and others, 1996).

Let f(i, q) be the optimum on the options from i on, in q to `max_tiers` tiers. These suffixes are
solved shortest first. If the options before i form k tiers, and m = max(0, q − k) more must be
opened, then the value of every completion is at most

    (value of the inserted pairs) + (cross bound on inserted-to-free pairs) + f(i, m).
"""

import math
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.problems.relations.problem import RelationProblem
from relagg.problems.relations.solutions import convert_tier_indices
from relagg.solvers.portfolio import Engine
from relagg.solvers.relations.tier_kernels import (
    INFEASIBLE_VALUE,
    SuffixData,
    allocate_state,
    get_tier_indices,
    search_suffix,
    start_suffix,
)
from relagg.solvers.subproblem import Subproblem

# The overhead of one return to Python.
_CALL_OVERHEAD_WORK = 2e4
# The sum of the required pairs' bonuses stays below this, so that no bound overflows.
_MAX_TOTAL_BONUS = 2**59
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class _ScoredOrder(NamedTuple):
    """A weak order of the options of a suffix, and its value."""

    value: int
    tier_count: int
    tier_indices: Array


class TierSearch(Engine):
    """An engine that submits each weak order whose value Σ gains × x reaches the cutoff, once.

    It has no global bound until it has finished.
    """

    narrows_gap = False

    def __init__(self, problem: RelationProblem, subproblem: Subproblem, stop: Array) -> None:
        super().__init__(subproblem, stop)
        self.problem = problem
        self.node_count = 0

    @property
    def bound(self) -> float:
        return -math.inf if self.finished else math.inf

    def collect_statistics(self) -> dict[str, float]:
        return {"node_count": self.node_count}

    def run_steps(self) -> Iterator[float]:
        problem = self.problem
        n = len(problem.gains)
        weights, offset = _compute_strict_weights(problem.gains, problem.required)
        order = _compute_insertion_order(problem.gains)
        weights = weights[np.ix_(order, order)]
        optima = np.full((n + 1, problem.min_tiers + 1), INFEASIBLE_VALUE)
        optima[n, 0] = 0
        self._data = SuffixData(weights, weights.T.copy(), optima)
        self._state = state = allocate_state(n, problem.max_tiers)
        yield from self._solve_suffixes()
        start_suffix(state, 0)
        while state.cursor[0] >= 0:
            cutoff = self.subproblem.cutoff - offset
            if (yield from self._resume_search(0, problem.min_tiers, cutoff)) >= cutoff:
                matrix = convert_tier_indices(get_tier_indices(state, 0)[np.argsort(order)])
                if not (problem.required & matrix.T).any():
                    self.subproblem.submit_candidate(matrix)

    def _solve_suffixes(self) -> Iterator[float]:
        """Compute f(i, q) for each i > 0, and each q that a longer suffix may need."""
        weights, _, optima = self._data
        n = len(weights)
        min_tiers = self.problem.min_tiers
        shorter_optima = [_ScoredOrder(0, 0, np.zeros(0, np.int64))]
        for start in range(n - 1, 0, -1):
            suffix_optima: list[_ScoredOrder] = []
            # The options before the suffix open at least one tier, and at most one each.
            q = max(1, min_tiers - start)
            max_q = min(n - start, max(1, min_tiers - 1))
            while q <= max_q:
                initial = self._extend_orders(shorter_optima, start, q)
                optimum = yield from self._solve_suffix(start, q, initial)
                suffix_optima.append(optimum)
                optima[start, q : optimum.tier_count + 1] = optimum.value
                q = optimum.tier_count + 1
            optima[start, 0] = optima[start, 1]
            shorter_optima = suffix_optima

    def _solve_suffix(
        self, start: int, min_tiers: int, incumbent: _ScoredOrder
    ) -> Generator[float, None, _ScoredOrder]:
        start_suffix(self._state, start)
        while self._state.cursor[0] >= start:
            value = yield from self._resume_search(start, min_tiers, incumbent.value + 1)
            if value > incumbent.value:
                tier_indices = get_tier_indices(self._state, start)
                incumbent = _ScoredOrder(value, int(tier_indices.max()) + 1, tier_indices)
        return incumbent

    def _resume_search(
        self, start: int, min_tiers: int, cutoff: int
    ) -> Generator[float, None, int]:
        value, work = search_suffix(self._data, start, min_tiers, self._state, cutoff, self.stop)
        self.node_count = int(self._state.cursor[2])
        yield work + _CALL_OVERHEAD_WORK
        return value

    def _extend_orders(
        self, orders: list[_ScoredOrder], option: int, min_tiers: int
    ) -> _ScoredOrder:
        """Return the best insertion of `option` into the first two `orders` with enough tiers."""
        weights = self._data.weights
        extensions = []
        for value, k, tier_indices in [o for o in orders if o.tier_count + 1 >= min_tiers][:2]:
            # The change in value from each position to the next one.
            steps = np.zeros(2 * k + 1, np.int64)
            steps[0] = value + weights[option, option + 1 :].sum()
            np.subtract.at(steps, 2 * tier_indices + 1, weights[option, option + 1 :])
            np.add.at(steps, 2 * tier_indices + 2, weights[option + 1 :, option])
            values = steps.cumsum()
            if k == self.problem.max_tiers:
                values[::2] = INFEASIBLE_VALUE
            if k < min_tiers:
                values[1::2] = INFEASIBLE_VALUE
            position = int(values.argmax())
            tier, is_tied = divmod(position, 2)
            shifted = tier_indices if is_tied else tier_indices + (tier_indices >= tier)
            extensions.append(
                _ScoredOrder(int(values[position]), k + 1 - is_tied, np.append(tier, shifted))
            )
        return max(extensions, key=lambda extension: extension.value)


def _compute_strict_weights(gains: Array, required: Array) -> tuple[Array, int]:
    """Return the gain of a strictly before b over their tie, and the offset to Σ gains × x.

    A required pair has a bonus, which the offset takes back. Unless it had to be capped, it is so
    large that no order without that pair reaches a cutoff.
    """
    pair_count = int(required.sum())
    bonus = min(int(np.abs(gains).sum()) + 2, _MAX_TOTAL_BONUS // max(1, pair_count))
    return np.where(required, bonus, 0) - gains.T, int(gains.sum()) - bonus * pair_count


def _compute_insertion_order(gains: Array) -> Array:
    """Return the options so that each prefix and each suffix is spread evenly over the Borda order.

    Then a suffix's optimum has about the tier boundaries of the full problem, and the bound is
    tight. An order by absolute weight can be a hundred times slower.
    """
    borda_order = np.argsort((gains.T - gains).sum(axis=1), kind="stable")
    return borda_order[np.argsort(np.arange(len(gains)) * _GOLDEN_RATIO % 1)]
