"""A lower bound for k orders on any number of options, by Lagrangian decomposition into blocks.

Restricted to a block of options, k orders are a solution of a smaller k-orders problem. If each
pair's cost is divided among the blocks that hold it, the blocks' lower bounds add up to a lower
bound. Local search selects the blocks and the shares, and column generation proves the bounds.
"""

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from itertools import batched, product
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array, select_int_dtype
from relagg.core.jit.random import create_random_state
from relagg.core.run import Run
from relagg.core.validation import MAX_SUM
from relagg.heuristics.orders.centroid_swaps import CentroidSwapSearch
from relagg.heuristics.orders.search import sample_patterns
from relagg.problems.orders.packed import PackedMargins
from relagg.problems.orders.patterns import ResponsePatterns
from relagg.problems.orders.problem import OrdersProblem
from relagg.problems.orders.solutions import Orders, compute_order_signs
from relagg.solvers.korders.block_covering import Block, allocate_shares, cover_pairs
from relagg.solvers.korders.column_generation import ColumnGeneration
from relagg.solvers.korders.pricing import build_pricing_lattice, compute_max_patterns
from relagg.solvers.portfolio import Engine
from relagg.solvers.subproblem import Subproblem

# The size of the first blocks, by the maximum number of patterns.
_INITIAL_BLOCK_SIZES = {1000: 8, 50_000: 6, math.inf: 5}
_MAX_BLOCK_SIZE = 16
_MAX_SHARE_TOTAL = 48
# The maximum number of blocks in the first covering. It doubles with each covering.
_INITIAL_BLOCK_COUNT = 4096
# A step of the engine handles at most this many blocks, and reads about this many patterns.
_MAX_BATCH_BLOCKS = 32
_MAX_BATCH_PATTERNS = 10**6
# A block with more patterns is split into disjoint parts, whose bounds add up.
_MAX_PART_PATTERNS = 50_000
_SHARE_STEP_COUNT = 6
_MIN_SHARE_WORK = 1e9  # Below this much work, all steps are taken, whatever the work limit.
_SHARE_STEP_SIZE = 1.5
_MIN_ERROR_RATE = 0.02  # Added to each error rate, so that no proportion falls to 0.
_SEARCH_TRIAL_COUNT = 8
# The work for selecting a covering, as a fraction of the work of the previous proof.
_SELECTION_WORK_FRACTION = 0.25
# A covering is proven only if its estimated gap is this fraction below that of the previous one.
_MIN_GAP_REDUCTION = 0.07
# Column generation on a block ends within this fraction of the current gap.
_BLOCK_TOLERANCE = 0.03
_BLOCK_OVERHEAD_WORK = 1e6
_COLUMN_STEP_OVERHEAD_WORK = 2e5
# A secondary engine starts after a delay, and is charged a multiple of its work. That ends if it
# holds the best bound after the trial period, and there are too many free pairs for pricing to
# overtake it soon.
_SECONDARY_DELAY_WORK = 2e8
_SECONDARY_WORK_FACTOR = 8
_SECONDARY_TRIAL_WORK = 1e10
_MIN_PROMOTION_PAIRS = 79  # More than 13 options.


class _Covering(NamedTuple):
    """Blocks, and the relative gap that local search on the sample predicts for their bound."""

    blocks: list[Block]
    estimated_gap: float
    work: float


class _BlockEstimate(NamedTuple):
    """A block after local search, its scaled cost, and each pair's rate of contradicted answers."""

    block: Block
    cost: int
    error_rates: Array
    work: float


@dataclass
class _BlockSubproblem:
    """The problem of one block, in which a solution's value is its negated cost."""

    search: CentroidSwapSearch
    random_state: Array
    tolerance: float
    incumbent_value: int
    solved: bool = False

    @property
    def cutoff(self) -> int:
        return self.incumbent_value - int(self.tolerance * self.incumbent_value) + 1

    def submit_candidate(self, candidate: Array) -> None:
        search = self.search
        value, _ = search.improve_orders(candidate, search.cluster_count, 0, self.random_state)
        self.incumbent_value = max(self.incumbent_value, value)

    def submit_bound(self, bound: float) -> None:
        """Ignore `bound`, because the dual bound also holds below the cutoff."""


class OptionBlocks(Engine):
    """Proves the bounds of coverings with ever larger blocks, and keeps the best.

    Attributes:
        is_secondary: Whether column generation on all options runs too, and has priority.
        share_total: The sum of one pair's shares, by which the blocks' costs are scaled.
        sample: The patterns on which coverings are estimated.
        lower_bound: The best proven bound on the avoidable cost.
    """

    can_prove = False

    def __init__(
        self,
        problem: OrdersProblem,
        run: Run[Orders],
        subproblem: Subproblem,
        is_secondary: bool = False,
    ) -> None:
        super().__init__(subproblem, run.stop)
        self.is_secondary = is_secondary
        self.narrows_gap = not is_secondary
        self.problem = problem
        self.run = run
        patterns = problem.patterns
        self.sample = sample_patterns(problem, run.seed) or patterns
        self.pair_totals = np.einsum("i,ij->j", patterns.weights, np.abs(patterns.margins))
        max_cost = max(1, int(self.pair_totals.sum()))
        self.share_total = int(
            np.clip(MAX_SUM // (2 * max_cost * problem.clusters), 1, _MAX_SHARE_TOTAL)
        )
        self.rng = np.random.default_rng(run.seed)
        self.max_block_count = _INITIAL_BLOCK_COUNT
        self.lower_bound = 0

    @property
    def bound(self) -> float:
        return -self.lower_bound

    @property
    def relative_gap(self) -> float:
        return 1 - self.lower_bound / max(1, -self.subproblem.incumbent_value)

    def run_steps(self) -> Iterator[float]:
        if not self.is_secondary:
            yield from self._prove_coverings()
            return
        yield _SECONDARY_DELAY_WORK
        can_promote = self.problem.free.sum() >= _MIN_PROMOTION_PAIRS
        charged_work = 0.0
        for work in self._prove_coverings():
            has_best_bound = self.run.bound == self.problem.unavoidable_cost + self.lower_bound
            is_past_trial = charged_work > _SECONDARY_TRIAL_WORK
            if is_past_trial and not (can_promote or has_best_bound):
                return  # Column generation is ahead, and will stay ahead on so few pairs.
            is_promoted = can_promote and has_best_bound and is_past_trial
            charge = work if is_promoted else _SECONDARY_WORK_FACTOR * work
            charged_work += charge
            yield charge

    def _prove_coverings(self) -> Iterator[float]:
        if not self.pair_totals.any():
            return
        option_count = self.problem.extent
        pattern_count = len(self.problem.patterns.weights)
        min_size = next(s for limit, s in _INITIAL_BLOCK_SIZES.items() if pattern_count <= limit)
        sizes = range(min(min_size, option_count), min(_MAX_BLOCK_SIZE, option_count) + 1)
        # The first covering has equal shares, so that a bound is available early.
        proof_work = yield from self._prove_covering(self._draw_blocks(sizes[0], 1))
        estimated_gap = 1.0
        for size, multiplicity in list(product(sizes, (1, 2)))[1:]:
            self.max_block_count *= 2
            covering = yield from self._select_covering(
                size, multiplicity, _SELECTION_WORK_FRACTION * proof_work
            )
            if covering.estimated_gap < (1 - _MIN_GAP_REDUCTION) * estimated_gap:
                estimated_gap = covering.estimated_gap
                proof_work = yield from self._prove_covering(covering.blocks)

    def _select_covering(
        self, size: int, multiplicity: int, work_limit: float
    ) -> Generator[float, None, _Covering]:
        """Return the best of the coverings that can be optimized in `work_limit`, at least one."""
        coverings: list[_Covering] = []
        while sum(covering.work for covering in coverings) <= work_limit:
            blocks = self._draw_blocks(size, multiplicity)
            coverings.append((yield from self._optimize_shares(blocks, work_limit)))
        return min(coverings, key=lambda covering: covering.estimated_gap)

    def _draw_blocks(self, size: int, multiplicity: int) -> list[Block]:
        """Return a randomized greedy covering of the answered pairs, with equal shares."""
        problem, pair_totals = self.problem, self.pair_totals
        priorities = np.zeros(problem.required.shape, np.int64)
        scales = self.rng.uniform(500, 1000, len(pair_totals))
        priorities[problem.pairs] = np.ceil(scales * pair_totals / pair_totals.max())
        priorities += priorities.T
        orders = self.run.incumbent.orders
        blocks = [
            Block.from_options(options, orders)
            for options in cover_pairs(priorities, size, multiplicity, self.max_block_count)
        ]
        return allocate_shares(blocks, np.ones((len(blocks), math.comb(size, 2))), self.share_total)

    def _optimize_shares(
        self, blocks: list[Block], work_limit: float
    ) -> Generator[float, None, _Covering]:
        """Take exponentiated supergradient steps on the shares, and return the last covering.

        A pair's share moves to the blocks whose solutions contradict it most often.
        """
        signs = compute_order_signs(self.run.incumbent.orders)
        distances = PackedMargins.from_margins(self.sample.margins).find_nearest(signs)[1]
        incumbent_cost = max(1, int(distances @ self.sample.weights)) * self.share_total
        proportions = np.ones((len(blocks), len(blocks[0].shares)))
        total_work = 0.0
        for step in range(_SHARE_STEP_COUNT):
            blocks = allocate_shares(blocks, proportions, self.share_total)
            estimates: list[_BlockEstimate] = []
            for batch in batched(blocks, _MAX_BATCH_BLOCKS, strict=False):
                estimates += self.run.map(self._estimate_block, batch)
                work = sum(estimate.work for estimate in estimates[-len(batch) :])
                total_work += work
                yield work
            blocks = [estimate.block for estimate in estimates]
            error_rates = np.array([estimate.error_rates for estimate in estimates])
            proportions *= (error_rates + _MIN_ERROR_RATE) ** (_SHARE_STEP_SIZE / (1 + step) ** 0.5)
            if total_work > max(work_limit, _MIN_SHARE_WORK):
                break
        cost = sum(estimate.cost for estimate in estimates)
        return _Covering(blocks, 1 - cost / incumbent_cost, total_work)

    def _estimate_block(self, block: Block) -> _BlockEstimate:
        patterns = block.restrict_patterns(self.sample)
        scaled = ResponsePatterns(patterns.margins * block.shares, patterns.weights)
        search = self._create_search(block, scaled)
        random_state = create_random_state(self.run.seed, int(block.shares @ block.pair_indices))
        value, orders = search.improve_orders(
            block.orders, search.cluster_count, _SEARCH_TRIAL_COUNT, random_state
        )
        signs = compute_order_signs(orders)
        labels = (scaled.margins @ signs.T).argmax(axis=1)
        errors = patterns.weights @ np.maximum(-patterns.margins * signs[labels], 0)
        error_rates = errors / np.maximum(1, patterns.weights @ np.abs(patterns.margins))
        work = _BLOCK_OVERHEAD_WORK + 50 * scaled.margins.size
        return _BlockEstimate(replace(block, orders=orders), -value, error_rates, work)

    def _prove_covering(self, blocks: list[Block]) -> Generator[float, None, float]:
        """Add up the bounds of `blocks`, and return the work done. Each partial sum is a bound."""
        pattern_count = len(self.problem.patterns.weights)
        batch_size = int(np.clip(_MAX_BATCH_PATTERNS // pattern_count, 4, _MAX_BATCH_BLOCKS))
        scaled_bound = 0
        total_work = 0.0
        for batch in batched(blocks, batch_size, strict=False):
            bounds, works = zip(*self.run.map(self._prove_block, batch), strict=True)
            scaled_bound += sum(bounds)
            self.lower_bound = max(self.lower_bound, -(-scaled_bound // self.share_total))
            self.report_progress()
            total_work += sum(works)
            yield sum(works)
        return total_work

    def _prove_block(self, block: Block) -> tuple[int, float]:
        """Return a lower bound on the scaled cost of `block`, and the work done."""
        if self.stop[0]:
            return 0, 0.0
        patterns = block.restrict_patterns(self.problem.patterns)
        margins = patterns.margins * block.shares
        dtype = select_int_dtype(np.abs(margins).sum(axis=1).max() + 1, np.int16)
        max_patterns = min(_MAX_PART_PATTERNS, compute_max_patterns(len(block.options), dtype))
        part_count = -(-len(margins) // max_patterns)
        bound = 0
        work = _BLOCK_OVERHEAD_WORK + 10.0 * len(self.problem.patterns.weights) * len(block.shares)
        for start in range(part_count):
            if self.stop[0]:
                break
            part = ResponsePatterns(margins[start::part_count], patterns.weights[start::part_count])
            engine = self._create_column_generation(block, part, dtype)
            work += sum(step + _COLUMN_STEP_OVERHEAD_WORK for step in engine.generate_columns())
            bound -= int(engine.bound)
        return bound, work

    def _create_column_generation(
        self, block: Block, patterns: ResponsePatterns, dtype: np.dtype
    ) -> ColumnGeneration:
        search = self._create_search(block, patterns)
        k = search.cluster_count
        random_state = create_random_state(self.run.seed)
        value, orders = search.improve_orders(block.orders, k, _SEARCH_TRIAL_COUNT, random_state)
        tolerance = _BLOCK_TOLERANCE * self.relative_gap
        subproblem = _BlockSubproblem(search, random_state, tolerance, value)
        lattice = build_pricing_lattice(patterns.margins, search.data.required, dtype)
        assert lattice is not None, "compute_max_patterns keeps the lattice within its limits."
        return ColumnGeneration(patterns, k, lattice, orders, subproblem, self.stop)

    def _create_search(self, block: Block, patterns: ResponsePatterns) -> CentroidSwapSearch:
        required = self.problem.required[np.ix_(block.options, block.options)]
        return CentroidSwapSearch(patterns, required, self.problem.clusters, self.stop)
