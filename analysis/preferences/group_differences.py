"""A permutation test of whether groups of respondents have different mean answers."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from relagg.analysis.blim import Undefined
from relagg.analysis.preferences.sampling import (
    SIGNIFICANCE_LEVEL,
    compute_p_value,
    sample_respondents,
)
from relagg.core.deadline import Deadline
from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array
from relagg.core.process.blas import with_single_blas_thread
from relagg.core.row_weights import has_frequency_weights
from relagg.core.validation import validate_integer
from relagg.problems.orders.problem import OrdersProblem

# With more respondents, the permutations use a random sample of this size.
_MAX_RESPONDENTS = 5000


@dataclass(frozen=True, eq=False)
class GroupDifferences:
    """The result of `compare_groups`.

    Attributes:
        p: The p value for the null hypothesis of equal mean answers on every pair.
        effect: R², the fraction of the answers' variance that is between the groups.
        chance_effect: The expected R² of random groups of the same sizes.
        shares: Groups by pairs: the relative frequency of choosing the first option, with a tie
            counted as half. NaN where a group has no answer.
        replications: The number of permutations that finished within the time limit.
    """

    p: float | Undefined
    effect: float
    chance_effect: float
    shares: Array
    replications: int


class _CenteredScores(NamedTuple):
    """Respondents' scores minus each pair's grand mean. A missing score has the residual 0."""

    weights: Array
    residuals: Array
    is_observed: Array

    def compute_total_squares(self) -> float:
        """Return the total sum of squares, with a positive floor since it is a divisor."""
        return max(float((self.weights @ self.residuals**2).sum()), 1e-9)

    def compute_between_squares(self, labels: Array, group_count: int) -> float:
        """Return the between-group sum of squares, over all pairs."""
        indicators = _build_weighted_indicators(labels, self.weights, group_count)
        group_sizes = (indicators @ self.is_observed).clip(1e-300)
        return float(((indicators @ self.residuals) ** 2 / group_sizes).sum())


@with_single_blas_thread
def compare_groups(
    groups: Sequence[OrdersProblem],
    replications: int = 1000,
    seed: int = 0,
    time_limit: float | None = None,
) -> GroupDifferences:
    """Test whether groups of respondents have the same mean answer on every pair.

    The test permutes respondents, not answers, because one respondent's answers are dependent.

    Args:
        groups: A problem for each group, all with the same options in the same order.
        replications: The number of permutations.
        seed: The seed for the permutations.
        time_limit: The seconds after which no further permutation starts. At least one runs.

    Returns:
        The p value `p`, the `effect` size, and the number of completed `replications`.

    Raises:
        AmbiguityError: If the weights are integers with no `weight_type`.
        InputError: If there are fewer than two groups, their options differ, `replications` is
            not a positive integer, or `time_limit` is negative.
    """
    validate_integer(replications, "number of replications")
    group_count = len(groups)
    if group_count < 2 or len({tuple(group.options) for group in groups}) > 1:
        raise InputError("groups must be two or more problems with the same options.")
    scores, is_observed = map(np.vstack, zip(*map(_compute_scores, groups), strict=True))
    weights = np.concatenate([group.weights for group in groups])
    labels = np.repeat(np.arange(group_count), [group.size for group in groups])

    indicators = _build_weighted_indicators(labels, weights, group_count)
    group_sizes = indicators @ is_observed
    shares = (1 + indicators @ scores / np.where(group_sizes > 0, group_sizes, np.nan)) / 2
    centered = _center_scores(scores, is_observed, weights)
    between_squares = centered.compute_between_squares(labels, group_count)
    effect = between_squares / centered.compute_total_squares()

    rng = np.random.default_rng(seed)
    # A list, so that every group with an undeclared weight type raises.
    are_frequencies = [has_frequency_weights(group) for group in groups]
    frequencies = weights if all(are_frequencies) else (weights > 0).astype(int)
    rows = sample_respondents(frequencies, _MAX_RESPONDENTS, rng)
    sample_weights = np.ones(len(rows)) if all(are_frequencies) else weights[rows]
    sample = _center_scores(scores[rows], is_observed[rows], sample_weights)
    observed = sample.compute_between_squares(labels[rows], group_count)
    statistics: list[float] = []
    with Deadline(time_limit) as deadline:
        while len(statistics) < replications and not (statistics and deadline.should_stop()):
            permuted_labels = rng.permutation(labels[rows])
            statistics.append(sample.compute_between_squares(permuted_labels, group_count))
    null_distribution = np.array(statistics)
    p = compute_p_value(int((null_distribution >= observed - 1e-9).sum()), len(statistics))
    if _count_partitions(labels[rows]) < 1 / SIGNIFICANCE_LEVEL:
        p = Undefined(f"the groups are too small to reject at the {SIGNIFICANCE_LEVEL:.0%} level")
    # Under the null hypothesis, the expected R² is inversely proportional to the sample size.
    sample_chance_effect = null_distribution.mean() / sample.compute_total_squares()
    chance_effect = float(sample_chance_effect * len(rows) / frequencies.sum())
    return GroupDifferences(p, effect, chance_effect, shares, len(statistics))


def _count_partitions(labels: Array) -> int:
    """Return the number of distinct partitions that the permutations of `labels` give."""
    sizes = list(Counter(labels.tolist()).values())
    symmetry_count = math.prod(map(math.factorial, [*sizes, *Counter(sizes).values()]))
    return math.factorial(len(labels)) // symmetry_count


def _compute_scores(group: OrdersProblem) -> tuple[Array, Array]:
    """Return, as respondents by pairs, the mean answer from -1 to 1 and whether it is observed."""
    preferences = group.preferences
    trials = preferences.wins.astype(np.float64) + preferences.losses
    if preferences.ties is not None:
        trials += preferences.ties
    return (preferences.wins - preferences.losses) / np.maximum(trials, 1), np.minimum(trials, 1)


def _center_scores(scores: Array, is_observed: Array, weights: Array) -> _CenteredScores:
    means = weights @ scores / (weights @ is_observed).clip(1e-300)
    return _CenteredScores(weights, (scores - means) * is_observed, is_observed)


def _build_weighted_indicators(labels: Array, weights: Array, group_count: int) -> Array:
    """Return a matrix of groups by respondents, with each respondent's weight in its group."""
    return np.asarray((np.arange(group_count)[:, None] == labels) * weights)
