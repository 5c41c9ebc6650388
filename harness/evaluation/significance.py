"""Nonparametric tests of whether methods differ, after Demšar (2006)."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import stats

from relagg.core.jit.kernels import Array

SIGNIFICANCE_LEVEL = 0.05
# With more nonzero differences than this, Wilcoxon's test uses the normal approximation.
_MAX_EXACT_DIFFERENCES = 300

# For each method, its loss on each shared instance. Lower is better.
type Losses = Mapping[str, Array]


class FriedmanTest(NamedTuple):
    statistic: float
    p_value: float


class PairwiseTest(NamedTuple):
    """Wilcoxon's two-sided signed-rank test of two methods. Counts are from `first`'s side.

    Attributes:
        mean_difference: The mean of `first`'s loss minus `second`'s.
        margin_of_error: The half-width of its 95% t interval.
        adjusted_p_value: The p value with Holm's correction.
        winner: The method that the test favors, if the difference is significant.
    """

    first: str
    second: str
    win_count: int
    tie_count: int
    loss_count: int
    mean_difference: float
    margin_of_error: float | None
    p_value: float
    adjusted_p_value: float
    winner: str | None

    @property
    def instance_count(self) -> int:
        return self.win_count + self.tie_count + self.loss_count


def compute_mean_ranks(losses: Losses) -> dict[str, float]:
    """Return each method's mean rank, best first. Tied methods get their average rank."""
    if not losses:
        return {}
    mean_ranks = stats.rankdata(list(losses.values()), axis=0).mean(axis=1).tolist()
    return dict(sorted(zip(losses, mean_ranks, strict=True), key=lambda item: item[1]))


def run_friedman_test(losses: Losses) -> FriedmanTest | None:
    """Return the test, or `None` with fewer than three methods or two instances."""
    matrix = np.array(list(losses.values()))
    if len(matrix) < 3 or matrix.shape[1] < 2:
        return None
    if (matrix == matrix[0]).all():
        return FriedmanTest(statistic=0.0, p_value=1.0)
    statistic, p_value = stats.friedmanchisquare(*matrix)
    return FriedmanTest(float(statistic), float(p_value))


def run_pairwise_tests(losses: Losses) -> list[PairwiseTest]:
    pairs = list(combinations(losses, 2))
    differences_by_pair = [losses[first] - losses[second] for first, second in pairs]
    p_values = [_compute_wilcoxon_p_value(differences) for differences in differences_by_pair]
    tests = []
    for (first, second), differences, p_value, adjusted_p_value in zip(
        pairs, differences_by_pair, p_values, apply_holm_correction(p_values), strict=True
    ):
        winner = None
        if adjusted_p_value < SIGNIFICANCE_LEVEL:
            nonzero = differences[differences != 0]
            signed_rank_sum = stats.rankdata(abs(nonzero)) @ np.sign(nonzero)
            winner = second if signed_rank_sum > 0 else first
        tests.append(
            PairwiseTest(
                first=first,
                second=second,
                win_count=int((differences < 0).sum()),
                tie_count=int((differences == 0).sum()),
                loss_count=int((differences > 0).sum()),
                mean_difference=float(differences.mean()),
                margin_of_error=_compute_margin_of_error(differences),
                p_value=p_value,
                adjusted_p_value=adjusted_p_value,
                winner=winner,
            )
        )
    return tests


def _compute_margin_of_error(differences: Array) -> float | None:
    if len(differences) < 2:
        return None
    return float(stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences))


def _compute_wilcoxon_p_value(differences: Array) -> float:
    """Return the two-sided p value. Zeros are dropped, and equal magnitudes share their rank."""
    nonzero = differences[differences != 0]
    if len(nonzero) > _MAX_EXACT_DIFFERENCES:
        return float(stats.wilcoxon(nonzero, method="asymptotic").pvalue)
    # scipy's exact distribution assumes distinct ranks. Doubling makes average ranks integers.
    ranks = (2 * stats.rankdata(abs(nonzero))).astype(np.int64)
    statistic = min(ranks[nonzero > 0].sum(), ranks[nonzero < 0].sum())
    # subset_counts[s] is the number of sign assignments whose positive ranks sum to s.
    subset_counts = np.zeros(statistic + 1)
    subset_counts[0] = 1
    for rank in ranks:
        subset_counts[rank:] += subset_counts[:-rank]
    return min(1.0, float(2 * subset_counts.sum() / 2.0 ** len(ranks)))


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return the p values adjusted by Holm's step-down method, in the same order."""
    adjusted = np.zeros(len(p_values))
    multipliers = np.arange(len(p_values), 0, -1)
    adjusted[np.argsort(p_values)] = np.maximum.accumulate(np.sort(p_values) * multipliers)
    return list(np.minimum(adjusted, 1).tolist())


def find_cliques(methods: Sequence[str], tests: Sequence[PairwiseTest]) -> list[tuple[int, int]]:
    """Return the first and last index of each maximal range of methods that do not differ."""
    significant_pairs = {frozenset((test.first, test.second)) for test in tests if test.winner}
    cliques: list[tuple[int, int]] = []
    for first in range(len(methods)):
        last = first
        while last + 1 < len(methods) and not any(
            frozenset((member, methods[last + 1])) in significant_pairs
            for member in methods[first : last + 1]
        ):
            last += 1
        if last > first and (not cliques or last > cliques[-1][1]):
            cliques.append((first, last))
    return cliques
