"""Dynamic programming over subsets, for a weak order of few options under tier limits.

Let f(S, k) be the maximum gain over ties of the options S in k tiers. With T as the last tier,

    f(P ∪ T, k + 1) = max of f(P, k) − Σ gains[b, a] over a ∈ P and b ∈ T.

The time is O(3ⁿ × `max_tiers`) on any data, which covers the flat objectives that defeat a bound.
"""

import math
from collections.abc import Iterator

import numpy as np

from relagg.core.jit.kernels import Array, is_set, kernel, popcount
from relagg.problems.relations.problem import RelationProblem
from relagg.problems.relations.solutions import convert_tier_indices
from relagg.solvers.portfolio import Engine
from relagg.solvers.relations.tier_kernels import INFEASIBLE_VALUE, KERNEL_WORK_LIMIT
from relagg.solvers.subproblem import Subproblem

# The tables then take at most 60 MB.
MAX_SUBSET_OPTIONS = 18


class TierSubsetDP(Engine):
    """An engine that submits one optimum when it finishes, and has no bound until then."""

    narrows_gap = False

    def __init__(self, problem: RelationProblem, subproblem: Subproblem, stop: Array) -> None:
        super().__init__(subproblem, stop)
        self.problem = problem

    @property
    def bound(self) -> float:
        return -math.inf if self.finished else math.inf

    def run_steps(self) -> Iterator[float]:
        problem = self.problem
        n = len(problem.gains)
        gains = np.ascontiguousarray(problem.gains)
        bits = 1 << np.arange(n)
        predecessors = bits @ problem.required
        values = np.full((1 << n, problem.max_tiers + 1), INFEASIBLE_VALUE)
        values[0, 0] = 0
        prefixes = np.zeros(values.shape, np.int32)
        subset = 0
        while subset < len(values):
            subset, work = _extend_prefixes(
                gains, predecessors, values, prefixes, subset, self.stop
            )
            yield work
        subset = len(values) - 1
        tier_count = problem.min_tiers + int(values[subset, problem.min_tiers :].argmax())
        if values[subset, tier_count] == INFEASIBLE_VALUE:
            return
        tier_indices = np.zeros(n, np.int64)
        for k in range(tier_count, 0, -1):
            tier_indices[bits & subset > 0] = k - 1
            subset = int(prefixes[subset, k])
        self.subproblem.submit_candidate(convert_tier_indices(tier_indices))


@kernel
def _extend_prefixes(
    gains: Array, predecessors: Array, values: Array, prefixes: Array, prefix: int, stop: Array
) -> tuple[int, float]:
    """Append every tier to the subsets from `prefix` on. Return the next subset, and the work.

    values[S, k] is f(S, k), and prefixes[S, k] is S without its last tier. A tier may hold the
    options whose required `predecessors`, a bit mask each, are all in the prefix.
    """
    n = len(gains)
    max_tiers = values.shape[1] - 1
    subsets = np.empty(len(values), np.int64)
    tier_gains = np.empty(len(values), np.int64)
    work = 0.0
    while prefix < len(values) and work < KERNEL_WORK_LIMIT and not is_set(stop):
        subsets[0] = prefix
        tier_gains[0] = 0
        subset_count = 1
        for b in range(n):
            if prefix >> b & 1 or predecessors[b] & ~prefix:
                continue
            gain = 0
            for a in range(n):
                if prefix >> a & 1:
                    gain -= gains[b, a]
            for index in range(subset_count):
                subsets[subset_count + index] = subsets[index] | 1 << b
                tier_gains[subset_count + index] = tier_gains[index] + gain
            subset_count *= 2
        tier_limit = min(max_tiers, popcount(np.uint64(prefix)) + 1)
        for index in range(1, subset_count):
            subset = subsets[index]
            for k in range(tier_limit):
                value = values[prefix, k] + tier_gains[index]
                if value > values[subset, k + 1] and values[prefix, k] != INFEASIBLE_VALUE:
                    values[subset, k + 1] = value
                    prefixes[subset, k + 1] = prefix
        work += n * n + subset_count * (4 + tier_limit)
        prefix += 1
    return prefix, work
