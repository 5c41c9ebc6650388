"""A decomposition bound for a large problem, from blocks of its rows.

An optimal partition, restricted to a block, is a partition of that block into no more clusters.
So if every pair's weight is distributed among the blocks, the sum of their bounds is a bound.
"""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array, kernel, select_int_dtype
from relagg.core.run import Run
from relagg.heuristics.condorcet.table_search import MAX_DEDUPLICATED_ROWS
from relagg.problems.condorcet.graph import SignedGraph
from relagg.problems.condorcet.partition import Partition
from relagg.problems.condorcet.problem import CondorcetProblem
from relagg.solvers.condorcet.packing import compute_packing_bound
from relagg.solvers.condorcet.polytope import PartitionPolytope
from relagg.solvers.portfolio import Engine
from relagg.solvers.subproblem import Subproblem

# The rows per block, by stage. Larger blocks give a tighter bound, and cost more.
_BLOCK_SIZES = (300, 600, 1200, 2400)
# A row is split if its weight exceeds this multiple of the mean, since it would dominate its block.
_MAX_WEIGHT_RATIO = 4
# A block gets one round of cuts per this many rows.
_ROWS_PER_ROUND = 75
_SWEEPS_PER_ROUND = 10
# The rounds of cuts before the expensive separators are enabled.
_CHEAP_ROUND_COUNT = 7
# The work per thread in one batch of blocks.
_BATCH_WORK = 1e7


class BlockBound(NamedTuple):
    """The incumbent's value on a block, an upper bound for the block, and the work spent."""

    value: int
    bound: int
    work: float


def compute_block_bound(
    weights: Array, labels: Array, max_clusters: int, round_count: int, stop: Array
) -> BlockBound:
    """Pack triangles, and then run up to `round_count` rounds of cuts. `labels` must be sorted.

    If `round_count` is 0, `weights` is overwritten.
    """
    size = len(labels)
    residuals = weights.copy() if round_count else weights
    value, gap = compute_packing_bound(residuals, labels, max_clusters, stop)
    bound = value + gap
    work = 3e4 + size**2 * (8 + size / 100)
    if round_count and gap:
        graph = SignedGraph(
            weights=weights,
            sizes=np.ones(size, np.int64),
            groups=np.arange(size),
            apart=np.zeros((0, 2), np.int64),
            offset=0,
            min_clusters=1,
            max_clusters=min(max_clusters, size),
            min_size=1,
            max_size=size,
        )
        polytope = PartitionPolytope(graph, stop)
        root = polytope.create_root()
        for round_index in range(round_count):
            for cuts in polytope.separate_cuts(root, expensive=round_index >= _CHEAP_ROUND_COUNT):
                root.add_cuts(cuts)
            scaled_bound = math.floor(root.improve_duals(_SWEEPS_PER_ROUND, stop))
            bound = min(bound, scaled_bound * polytope.objective_gcd)
            sweep_work = 2.0 * _SWEEPS_PER_ROUND * len(root.pool.variables)
            work += 1e5 + size**2 * (30 + size / 8) + sweep_work
            if bound <= value or stop[0]:
                break
    return BlockBound(value, bound, work)


class BlockDecomposition(Engine):
    """Lowers the trivial bound block by block, so that partial work gives a partial reduction.

    Attributes:
        rows, row_weights: The rows to distribute, heaviest first. Identical rows are merged, and
            heavy rows are split into several.
    """

    can_prove = False

    def __init__(
        self, problem: CondorcetProblem, run: Run[Partition], subproblem: Subproblem
    ) -> None:
        super().__init__(subproblem, run.stop)
        self.problem = problem
        self.run = run
        self.rows, self.row_weights = _balance_row_weights(problem, run.seed)
        self.trivial_bound = self.best_bound = int(problem.loose_bound())

    @property
    def bound(self) -> float:
        return self.best_bound

    def run_steps(self) -> Iterator[float]:
        for block_size in _BLOCK_SIZES:
            plane = _AffinePlane(self.problem, self.rows, self.row_weights, block_size)
            yield from self._bound_blocks(plane, 0)
            yield from self._bound_blocks(plane, block_size // _ROWS_PER_ROUND)

    def _bound_blocks(self, plane: _AffinePlane, round_count: int) -> Iterator[float]:
        def compute_reduction(line: int) -> tuple[int, float]:
            weights, labels, trivial_bound = plane.build_block(line, self.run.incumbent.labels)
            block = compute_block_bound(
                weights, labels, self.problem.max_clusters, round_count, self.stop
            )
            return trivial_bound - block.bound, block.work

        start = 0
        batch_size = 1
        while start < plane.line_count:
            lines = range(start, min(start + batch_size, plane.line_count))
            work = 0.0
            results = self.run.map(compute_reduction, lines)
            for line, (reduction, block_work) in zip(lines, results, strict=True):
                plane.record_reduction(line, reduction)
                work += block_work
            total_reduction = -(-plane.total_reduction // plane.scale)
            self.best_bound = min(self.best_bound, self.trivial_bound - total_reduction)
            start = lines.stop
            batch_size = 2 * max(2, int(_BATCH_WORK * len(lines) / work))
            yield work


def _balance_row_weights(problem: CondorcetProblem, seed: int) -> tuple[Array, Array]:
    """Return row indices and their weights, heaviest first, with ties in random order."""
    rows, weights = np.arange(problem.size), problem.weights
    if problem.size <= MAX_DEDUPLICATED_ROWS:
        rows, _, weights = problem.merge_identical_rows()
    max_weight = _MAX_WEIGHT_RATIO * -(-int(weights.sum()) // len(rows))
    copy_counts = -(-weights // max_weight)
    quotients, remainders = np.divmod(weights, copy_counts.clip(1))
    rows = np.repeat(rows, copy_counts)
    split_weights = np.repeat(quotients, copy_counts)
    last_copies = np.cumsum(copy_counts) - 1
    split_weights[last_copies[copy_counts > 0]] += remainders[copy_counts > 0]
    order = np.random.default_rng(seed).permutation(len(rows))
    order = order[np.argsort(-split_weights[order], kind="stable")]
    return rows[order], split_weights[order]


class _AffinePlane:
    """The affine plane of prime order q, whose lines are the blocks. Row t is at point t mod q².

    Two rows at different points share one line, and two at the same point share all q + 1 lines
    through it. If q is 1, there is a single block.

    Attributes:
        scale: The factor on all weights that makes their division among q + 1 lines exact.
        reductions: For each line, the largest known amount by which it lowers the trivial bound.
    """

    def __init__(
        self, problem: CondorcetProblem, rows: Array, row_weights: Array, block_size: int
    ) -> None:
        self.problem = problem
        self.rows = rows
        self.row_weights = row_weights
        min_order = min(round(len(rows) / block_size), math.isqrt(len(rows)))
        if min_order > 1:
            self.q = next(n for n in count(min_order) if _is_prime(n))
            self.lines_per_point = self.q + 1
        else:
            self.q = self.lines_per_point = 1
        self.line_count = self.q * self.lines_per_point
        fits_int64 = problem.compute_magnitude_bound() * self.lines_per_point < 2**61
        self.scale = self.lines_per_point if fits_int64 else 1
        self.reductions = np.zeros(self.line_count, np.int64)
        self.total_reduction = 0

    def record_reduction(self, line: int, reduction: int) -> None:
        if (improvement := reduction - int(self.reductions[line])) > 0:
            self.reductions[line] = reduction
            self.total_reduction += improvement

    def build_block(self, line: int, labels: Array) -> tuple[Array, Array, int]:
        """Return a line's pair weights, its sorted `labels`, and its share of the trivial bound."""
        q = self.q
        xs = np.arange(q)
        slope, intercept = divmod(line, q)
        points = intercept * q + xs if slope == q else xs * q + (slope * xs + intercept) % q
        max_rows_per_point = -(-len(self.rows) // (q * q))
        members = (points + q * q * np.arange(max_rows_per_point)[:, None]).ravel()
        members = members[members < len(self.rows)]
        members = members[np.argsort(labels[self.rows[members]], kind="stable")]
        rows, row_weights = self.rows[members], self.row_weights[members]
        pair_weights = self.problem.pair_weights.compute_block(rows)
        upper_bounds = self.problem.pair_weights.compute_upper_bounds(rows, pair_weights)
        max_factor = int(row_weights.max(initial=0)) ** 2 * self.scale
        max_magnitude = int(np.abs(pair_weights).max(initial=0)) * max_factor
        dtype = select_int_dtype(min(max_magnitude, 2**62), np.int32)
        block_weights = np.empty(pair_weights.shape, dtype)
        trivial_bound = _fill_block_weights(
            pair_weights,
            upper_bounds,
            row_weights,
            members % (q * q),
            self.scale,
            self.lines_per_point,
            block_weights,
        )
        return block_weights, labels[rows], trivial_bound


def _is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, math.isqrt(number) + 1))


@kernel
def _fill_block_weights(
    pair_weights: Array,
    upper_bounds: Array,
    row_weights: Array,
    points: Array,
    scale: int,
    lines_per_point: int,
    block_weights: Array,
) -> int:
    """Set block_weights[i, k] = ⌈scale × row_weights[i] × row_weights[k] × pair_weights[i, k] / m⌉.

    m is the number of lines that contain both rows. Return the sum of the same shares of
    `upper_bounds` over the pairs, rounded down. Both roundings keep the total bound valid.
    """
    trivial_bound = 0
    for i in range(len(row_weights)):
        factor = row_weights[i] * scale
        for k in range(len(row_weights)):
            block_weights[i, k] = pair_weights[i, k] * row_weights[k] * factor
            trivial_bound += upper_bounds[i, k] * row_weights[k] * factor * (k < i)
        for k in range(len(row_weights)):
            if points[k] == points[i]:
                block_weights[i, k] = -(-block_weights[i, k] // lines_per_point)
                pair_bound = upper_bounds[i, k] * row_weights[k] * factor * (k < i)
                trivial_bound -= pair_bound - pair_bound // lines_per_point
    return trivial_bound
