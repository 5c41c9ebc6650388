"""An upper bound that holds with 99% confidence, from random blocks of a table's rows.

Rows are drawn in proportion to their weights. On such a block, the expected advantage of an optimal
partition over the incumbent is the true gap times the block's share of the pairs. The gap between
the block's own bound and the incumbent is at least that advantage.
"""

import math
from collections.abc import Iterator

import numpy as np

from relagg.core.jit.kernels import Array, select_int_dtype
from relagg.core.run import Run
from relagg.problems.condorcet.partition import Partition
from relagg.problems.condorcet.problem import CondorcetProblem
from relagg.solvers.condorcet.blocks import compute_block_bound
from relagg.solvers.portfolio import Engine
from relagg.solvers.subproblem import Subproblem

_ERROR_PROBABILITY = 0.01
# Each stage's rows per block and rounds of cuts. The last stage never ends.
_STAGES = ((100, 0), (200, 0), (200, 6), (400, 10))
# A stage ends once the margin of error is less than this fraction of its gap.
_MAX_RELATIVE_MARGIN = 0.2
_BATCH_WORK = 5e7
_MIN_BATCH_SIZE = 8
# The fractions λ of its capital that each betting strategy can lose on one sample.
_BET_FRACTIONS = np.array([0.99, 0.7, 0.3, 0.1, 0.03])


def compute_mean_upper_bound(samples: Array, error_probability: float) -> float:
    """Return an anytime-valid upper confidence bound on the mean of `samples` in [0, 1].

    For a candidate mean m, the capital Π (1 + λ (m − x) / (1 − m)), averaged over the bet fractions
    λ, is a nonnegative martingale if m is the true mean. By Ville's inequality, it ever reaches
    1 / `error_probability` with at most that probability. Bisection finds the smallest m that is
    rejected. The method is that of Waudby-Smith and Ramdas (2024).
    """
    values, counts = np.unique(samples, return_counts=True)
    log_threshold = math.log(len(_BET_FRACTIONS) / error_probability)
    low, high = float(samples.mean()), 1.0
    for _ in range(40):
        mean = (low + high) / 2
        returns = _BET_FRACTIONS[:, None] * (mean - values) / (1 - mean + 1e-12)
        if np.logaddexp.reduce(np.log1p(returns) @ counts) >= log_threshold:
            high = mean
        else:
            low = mean
    return high


class BlockSampling(Engine):
    """Records sampled bounds in the run. It proves nothing."""

    can_prove = False

    def __init__(
        self, problem: CondorcetProblem, run: Run[Partition], subproblem: Subproblem
    ) -> None:
        super().__init__(subproblem, run.stop)
        self.problem = problem
        self.run = run
        self.cumulative_weights = np.cumsum(problem.weights)
        self.max_pair_weight = problem.pair_weights.max_magnitude

    def run_steps(self) -> Iterator[float]:
        for stage in range(len(_STAGES)):
            yield from self._run_stage(stage)

    def _run_stage(self, stage: int) -> Iterator[float]:
        """Sample against a fixed incumbent, with an equal share of the error probability."""
        run = self.run
        labels, objective = run.incumbent.labels, run.incumbent_objective
        total_pair_count = float(self.cumulative_weights[-1]) ** 2 / 2
        is_last_stage = stage == len(_STAGES) - 1
        gaps: list[float] = []
        batch_size = _MIN_BATCH_SIZE
        while True:
            indices = range(len(gaps), len(gaps) + batch_size)
            samples = list(run.map(lambda index: self._sample_gap(stage, index, labels), indices))
            if self.stop[0]:
                return
            gaps += [gap for gap, _ in samples]
            gap_bound = compute_mean_upper_bound(np.array(gaps), _ERROR_PROBABILITY / len(_STAGES))
            total_gap = math.ceil(gap_bound * self.max_pair_weight * total_pair_count)
            run.record_sampled_bound(objective + total_gap)
            work = sum(sample_work for _, sample_work in samples)
            yield work
            batch_size = max(_MIN_BATCH_SIZE, len(gaps) // 20, int(_BATCH_WORK * batch_size / work))
            if not is_last_stage and gap_bound - np.mean(gaps) < _MAX_RELATIVE_MARGIN * gap_bound:
                return

    def _sample_gap(self, stage: int, sample_index: int, labels: Array) -> tuple[float, float]:
        """Return the gap of `labels` on one random block, normalized to [0, 1], and the work."""
        block_size, round_count = _STAGES[stage]
        rng = np.random.default_rng([self.run.seed, stage, sample_index])
        draws = rng.integers(self.cumulative_weights[-1], size=block_size)
        rows = self.cumulative_weights.searchsorted(draws, "right")
        rows = rows[np.argsort(labels[rows], kind="stable")]
        dtype = select_int_dtype(self.max_pair_weight, np.int32)
        weights = self.problem.pair_weights.compute_block(rows).astype(dtype)
        block = compute_block_bound(
            weights, labels[rows], self.problem.max_clusters, round_count, self.stop
        )
        max_gap = block_size * (block_size - 1) / 2 * self.max_pair_weight
        # Rounding up to a grid keeps the number of distinct samples small.
        return math.ceil((block.bound - block.value) / max_gap * 2**20) / 2**20, block.work
