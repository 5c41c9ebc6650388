"""The engine for several orders that branches on the clusters of the response patterns.

The bounds of disjoint parts of the patterns add up. The engine solves ever fewer and larger parts
by Russian-doll search. With one part left, it orders the clusters of the remaining assignments
exactly, which completes the proof.
"""

from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import batched
from typing import cast

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.run import Run
from relagg.problems.orders.packed import PackedMargins
from relagg.problems.orders.problem import OrdersProblem
from relagg.problems.orders.solutions import Orders
from relagg.solvers.korders.cluster_bounds import compute_cluster_bound
from relagg.solvers.korders.russian_doll import STEP_WORK, WORKER_COUNT, DollSearch
from relagg.solvers.portfolio import Engine, schedule_rounds
from relagg.solvers.ranking import exact as ranking
from relagg.solvers.subproblem import Subproblem

# With more patterns a proof is unlikely, so a run with no time limit does not wait for one.
MAX_PANEL_PATTERNS = 100
_INITIAL_PART_SURPLUS = 8  # The patterns in a part of the first level, less the cluster count.
_PART_GROWTH = 1.2  # The minimum ratio of the part sizes of consecutive levels.
_MAX_REFINED_PARTS = 32
# The work spent on refining the previous level's parts, per unit of work on the current level.
_REFINEMENT_SHARE = 0.3
_REFINEMENT_DELAY_WORK = 1e8  # So that a quick level is not slowed.
_SECONDARY_WORK_FACTOR = 20
_SMALL_TREE_WORK = 3e7  # A tree of less work is searched in several passes.
_DEEPENING_PASS_COUNT = 4
_CLUSTER_OVERHEAD_WORK = 5e5
_PART_OVERHEAD_WORK = 3e5


class _UnprovenClusterError(Exception):
    """The run stopped before a cluster's optimal order was proven, so the search cannot go on."""


class RespondentSearch(Engine):
    """Costs exclude the problem's unavoidable cost.

    Args:
        is_secondary: Whether another engine is more likely to succeed. If so, this one uses a
            small, constant fraction of its time slices.
        delay_work: The work of its time slices that passes before it starts.
    """

    def __init__(
        self,
        problem: OrdersProblem,
        run: Run[Orders],
        subproblem: Subproblem,
        is_secondary: bool = False,
        delay_work: float = 0,
    ) -> None:
        super().__init__(subproblem, run.stop)
        self.problem = problem
        self.run = run
        self.patterns = problem.patterns
        self.cluster_count = min(problem.clusters, len(self.patterns.weights))
        self.lower_bound = 0
        self.narrows_gap = not is_secondary
        self.can_prove = len(self.patterns.weights) <= MAX_PANEL_PATTERNS
        self._work_factor = _SECONDARY_WORK_FACTOR if is_secondary else 1
        self._delay_work = delay_work
        self._solved_clusters: dict[bytes, tuple[int, Array]] = {}

    @property
    def bound(self) -> float:
        return -self.lower_bound

    @property
    def _cost_cutoff(self) -> int:
        """The cost that an improving solution must stay strictly below."""
        return 1 - self.subproblem.cutoff

    def run_steps(self) -> Iterator[float]:
        yield self._delay_work
        with suppress(_UnprovenClusterError):
            for work in self._solve_levels():
                yield work * self._work_factor

    def _solve_levels(self) -> Iterator[float]:
        """Solve each number of parts in turn, while refining the parts of the previous one."""
        part_count = len(self.patterns.weights) // (self.cluster_count + _INITIAL_PART_SURPLUS)
        packed = PackedMargins.from_margins(self.patterns.margins)
        refinement: Iterator[float] = iter(())
        while True:
            labels, distances = packed.find_nearest(self.run.incumbent.signs)
            costs = distances * self.patterns.weights
            # Similar patterns are adjacent in this order, so a stride separates them.
            order = np.lexsort((distances, labels))
            if part_count <= 1:
                yield from _interleave_steps(self._prove_optimum(order, costs), refinement)
                return
            parts = [order[index::part_count] for index in range(part_count)]
            bounds = np.zeros(part_count, np.int64)
            for work in _interleave_steps(self._solve_parts(parts, costs, bounds), refinement):
                self.lower_bound = max(self.lower_bound, int(bounds.sum()))
                yield work
            refinement = self._refine_parts(parts, costs, bounds)
            part_count = int(part_count / _PART_GROWTH)

    def _refine_parts(self, parts: list[Array], costs: Array, bounds: Array) -> Iterator[float]:
        """Swap random members within random pairs of `parts`, and keep what raises `bounds`."""
        rng = np.random.default_rng([self.run.seed, len(parts)])
        while True:
            indices = rng.permutation(len(parts))[: min(len(parts) // 2 * 2, _MAX_REFINED_PARTS)]
            new_parts = [parts[index].copy() for index in indices]
            for first, second in batched(new_parts, 2, strict=True):
                i, j = rng.integers([len(first), len(second)])
                first[i], second[j] = second[j], first[i]
            new_bounds = np.zeros(len(indices), np.int64)
            yield from self._solve_parts(new_parts, costs, new_bounds)
            gains = (new_bounds - bounds[indices]).reshape(-1, 2).sum(axis=1)
            for position in np.flatnonzero(gains.repeat(2) >= 0):
                parts[indices[position]] = new_parts[position]
                bounds[indices[position]] = new_bounds[position]
            self.lower_bound = max(self.lower_bound, int(bounds.sum()))

    def _prove_optimum(self, patterns: Array, costs: Array) -> Iterator[float]:
        members = self._sort_farthest_first(patterns)
        search = self._create_search(members, costs, is_parallel=True)
        for work in search.solve_suffixes():
            self.lower_bound = max(self.lower_bound, search.bound)
            yield work
        yield from self._solve_leaves(search, members)

    def _create_search(self, members: Array, costs: Array, is_parallel: bool = False) -> DollSearch:
        margins = self._compute_weighted_margins(members)
        map_tasks = self.run.map if is_parallel else None
        return DollSearch(
            margins, costs[members], self.problem.required, self.cluster_count, self.stop, map_tasks
        )

    def _compute_weighted_margins(self, members: Array) -> Array:
        return (
            self.patterns.margins[members].astype(np.int64) * self.patterns.weights[members, None]
        )

    def _sort_farthest_first(self, members: Array) -> Array:
        """Return `members` so that each conflicts most with the nearest of those before it."""
        packed = PackedMargins.from_margins(self.patterns.margins[members])
        weights = self.patterns.weights[members]

        def compute_conflicts(index: int) -> Array:
            return packed.count_conflicts(index) * np.minimum(weights, weights[index])

        order = [max(range(len(members)), key=lambda index: compute_conflicts(index).sum())]
        min_conflicts = compute_conflicts(order[0])
        for _ in range(len(members) - 1):
            min_conflicts[order[-1]] = -1
            order.append(int(min_conflicts.argmax()))
            min_conflicts = np.minimum(min_conflicts, compute_conflicts(order[-1]))
        return members[order]

    def _solve_parts(self, parts: list[Array], costs: Array, bounds: Array) -> Iterator[float]:
        """Raise each entry of `bounds` to a bound on the cost of that entry of `parts`."""

        def run_worker(first_index: int) -> Iterator[float]:
            for index in range(first_index, len(parts), WORKER_COUNT):
                search = self._create_search(self._sort_farthest_first(parts[index]), costs)
                yield _PART_OVERHEAD_WORK + 20 * search.data.margins.size
                for work in search.solve_suffixes():
                    bounds[index] = search.bound
                    yield work

        def advance_worker(worker: Iterator[float]) -> float:
            total_work = 0.0
            for work in worker:
                total_work += work
                if total_work >= STEP_WORK or self.stop[0]:
                    break
            return total_work

        workers = [run_worker(index) for index in range(min(WORKER_COUNT, len(parts)))]
        while workers:
            works = list(self.run.map(advance_worker, workers))
            workers = [worker for worker, work in zip(workers, works, strict=True) if work]
            yield sum(works)

    def _solve_leaves(self, search: DollSearch, members: Array) -> Iterator[float]:
        """Solve every assignment whose bound is below the incumbent's cost.

        In a small tree the clusters take most of the work, so passes with a rising cutoff raise
        the bound on the way.
        """
        yield from self._solve_assignment(search, members, search.best_labels)
        pass_count = _DEEPENING_PASS_COUNT if search.suffix_work < _SMALL_TREE_WORK else 1
        while self.lower_bound < self._cost_cutoff:
            search.cutoff = self.lower_bound - (self.lower_bound - self._cost_cutoff) // pass_count
            pass_count = max(1, pass_count - 1)
            for work, leaves in search.generate_leaves(0):
                yield work
                for leaf in leaves:
                    yield from self._solve_assignment(search, members, leaf.labels)
                search.cutoff = min(search.cutoff, self._cost_cutoff)
            self.lower_bound = max(self.lower_bound, search.cutoff)

    def _solve_assignment(
        self, search: DollSearch, members: Array, labels: Array
    ) -> Iterator[float]:
        """Submit the optimal orders of the clusters in `labels`, if they beat the incumbent."""
        masks = [labels == cluster for cluster in np.unique(labels)]
        solved = self._solved_clusters
        bounds = [
            solved[mask.tobytes()][0]
            if mask.tobytes() in solved
            else compute_cluster_bound(search.data, labels, labels[mask][0])
            for mask in masks
        ]
        for index, mask in enumerate(masks):
            if mask.tobytes() not in solved:
                if sum(bounds) >= self._cost_cutoff:
                    return
                solved[mask.tobytes()] = yield from self._solve_cluster(members[mask])
            bounds[index] = solved[mask.tobytes()][0]
            search.record_cluster_cost(mask, bounds[index])
        if sum(bounds) < self._cost_cutoff:
            self.subproblem.submit_candidate(np.array([solved[m.tobytes()][1] for m in masks]))

    def _solve_cluster(self, members: Array) -> Generator[float, None, tuple[int, Array]]:
        """Return the cost of an optimal order for the patterns `members`, and that order."""
        margins = self._compute_weighted_margins(members)
        first, second = self.problem.pairs
        counts = np.zeros(self.problem.required.shape, np.int64)
        counts[first, second] = margins.clip(0).sum(axis=0)
        counts[second, first] = (-margins).clip(0).sum(axis=0)
        if not counts.any():
            return 0, self.run.incumbent.orders[0]
        names = self.problem.options
        required = [(names[a], names[b]) for a, b in self.problem.pair_counts.required_pairs]
        problem = OrdersProblem(None, 1, required, counts=counts, options=names)
        # The exact engines offer only orders, never relaxed relations.
        run = cast(Run[Orders], self.run.create_child(problem))
        run.threads = 1
        yield from schedule_rounds(run, ranking.select_engines(problem, run))
        yield _CLUSTER_OVERHEAD_WORK
        if not run.proven:
            raise _UnprovenClusterError
        return int(run.incumbent_objective), run.incumbent.orders[0]


def _interleave_steps(steps: Iterator[float], refinement: Iterator[float]) -> Iterator[float]:
    """Run `steps` to their end, and `refinement` for its share of their work."""
    credit = -_REFINEMENT_DELAY_WORK
    for work in steps:
        yield work
        credit += _REFINEMENT_SHARE * work
        while credit > 0 and (refinement_work := next(refinement, None)) is not None:
            credit -= refinement_work
            yield refinement_work
