"""Each option's outcomes and Bradley–Terry strength, beside its rank in one order."""

from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.heuristics.orders.strengths import count_outcomes, fit_strengths
from relagg.problems.orders.problem import OrdersProblem

# Without equal strengths, this is a Kendall's τ of 0.75.
_MAX_DISCORDANT_FRACTION = 1 / 8


@dataclass(frozen=True, eq=False)
class RankingStatistics:
    """The options of a ranking, best first, with their weighted outcomes and log strengths."""

    options: list[str]
    wins: Array
    draws: Array
    losses: Array
    strengths: Array

    @cached_property
    def strength_ranks(self) -> Array:
        """Each option's rank by strength, from 1. Equal strengths share their best rank."""
        return np.searchsorted(np.sort(-self.strengths), -self.strengths) + 1

    @cached_property
    def discordant_fraction(self) -> float:
        """The fraction of all pairs in which the ranking has the weaker option first."""
        return _count_inversions(self.strength_ranks - 1) / comb(len(self.options), 2)

    @property
    def is_discordant(self) -> bool:
        """Whether the ranking and the strengths differ enough that both must be shown."""
        return self.discordant_fraction > _MAX_DISCORDANT_FRACTION


def compute_ranking_statistics(problem: OrdersProblem, order: Array) -> RankingStatistics:
    """Return the statistics for `order`, which has the option indices, best first."""
    wins, draws, losses = (totals[order] for totals in count_outcomes(problem))
    names = [problem.options[a] for a in order.tolist()]
    return RankingStatistics(names, wins, draws, losses, fit_strengths(problem)[order])


def _count_inversions(values: Array) -> int:
    """Count the i < j with values[i] > values[j], for integers from 0 to len(values) - 1.

    This is a bottom-up merge count. `scipy.stats` has one, but is too slow to import for `rank`.
    """
    size = len(values)
    inversion_count = 0
    for level in range((size - 1).bit_length()):
        blocks, is_second_half = np.divmod(np.arange(size) >> level, 2)
        keys = blocks * size + values
        first_keys = np.sort(keys[is_second_half == 0])
        second_keys = np.sort(keys[is_second_half == 1])
        block_ends = (second_keys // size + 1) << level
        inversion_count += int((block_ends - first_keys.searchsorted(second_keys, "right")).sum())
    return inversion_count
