"""Respondents' rankings, and two probability models for them: Mallows and Plackett–Luce."""

from math import log
from typing import ClassVar, Protocol

import numpy as np

from relagg.core.jit.kernels import Array, kernel
from relagg.heuristics.orders.ranking_search import run_insert_descent
from relagg.problems.orders.packed import PackedMargins
from relagg.problems.orders.problem import OrdersProblem

# The grid for the Mallows concentration θ, from nearly uniform to nearly deterministic.
_CONCENTRATIONS = np.geomspace(1e-3, 8, 120)
# The pseudocount of the gamma prior that shrinks each Plackett–Luce worth towards 1.
_WORTH_PSEUDOCOUNT = 0.5


class RespondentRankings:
    """A ranking near each respondent's answers. It may have ties and unranked options.

    Attributes:
        tiers: Respondents by options: the tier from 0, or -1 for an unranked option.
        signs: Respondents by pairs: the ranking's sign, or 0 for a tied or unranked pair.
        packed_margins: The answers' wins minus losses.
        answer_counts: Each respondent's number of wins and losses.
        unavoidable_error_counts: The answers that contradict every order, because their pair was
            answered in both directions.
        error_counts: The answers that contradict the ranking.
        is_exact: Whether the answers are exactly the ranking's pairs.
        is_complete: Whether every pair that the ranking orders has a win or a loss.
    """

    def __init__(self, problem: OrdersProblem, stop: Array) -> None:
        wins, losses = problem.preferences.wins, problem.preferences.losses
        margins = wins - losses
        self.weights = problem.weights.astype(np.float64)
        self.packed_margins = PackedMargins.from_margins(margins)
        self.answer_counts = wins.sum(axis=1) + losses.sum(axis=1)
        self.unavoidable_error_counts = np.minimum(wins, losses).sum(axis=1)
        self.tiers = _compute_tiers(margins.astype(np.int32), len(problem.options), stop)
        first, second = (self.tiers[:, side] for side in problem.pairs)
        self.signs = np.sign(second - first) * (np.minimum(first, second) >= 0)
        reversal_counts = np.maximum(-self.signs * margins, 0).sum(axis=1)
        self.error_counts = reversal_counts + self.unavoidable_error_counts
        self.is_exact = (self.signs == margins).all(axis=1) & (self.error_counts == 0)
        self.is_complete = (problem.preferences.decided | (self.signs == 0)).all(axis=1)


class RankingModel(Protocol):
    """The distribution of the rankings within each mixture component."""

    name: ClassVar[str]

    def __init__(self, rankings: RespondentRankings) -> None: ...

    def update_parameters(
        self, signs: Array, responsibilities: Array, initialize: bool
    ) -> tuple[Array, float]:
        """Run an M-step, and return the log probabilities and the parameters' description length.

        Args:
            signs: Components by pairs: the central orders.
            responsibilities: Components by respondents, multiplied by the respondents' weights.
                The log probabilities have the same shape.
            initialize: Whether to discard the parameters of earlier calls.
        """


class Mallows:
    """P(ranking) ∝ exp(-θ d), where d is the Kendall distance to the component's central order.

    The components share one θ, unless separate values give a shorter description.
    """

    name: ClassVar[str] = "Mallows"

    def __init__(self, rankings: RespondentRankings) -> None:
        respondent_count, option_count = rankings.tiers.shape
        self._packed_signs = PackedMargins.from_margins(rankings.signs)
        # Over the rankings with given tier sizes, the normalizing constant is the q-multinomial
        # coefficient of those sizes, with q = exp(-θ).
        exponents = np.outer(np.arange(1, option_count + 1), _CONCENTRATIONS)
        q_integers = np.expm1(-exponents) / np.expm1(-_CONCENTRATIONS)
        log_q_factorials = np.vstack(
            [np.zeros(len(_CONCENTRATIONS)), np.log(q_integers).cumsum(axis=0)]
        )
        # The last column counts the unranked options.
        tier_sizes = np.zeros((respondent_count, option_count + 1), np.int64)
        np.add.at(tier_sizes, (np.arange(respondent_count)[:, None], rankings.tiers), 1)
        log_numerators = log_q_factorials[option_count - tier_sizes[:, -1]]
        log_denominators = sum(log_q_factorials[sizes] for sizes in tier_sizes.T[:-1])
        self._log_normalizers = log_numerators - log_denominators

    def update_parameters(
        self, signs: Array, responsibilities: Array, initialize: bool
    ) -> tuple[Array, float]:
        distances = self._packed_signs.compute_distances(signs)
        # The negative log-likelihood, as components by grid points.
        losses = np.outer((responsibilities * distances).sum(axis=1), _CONCENTRATIONS)
        losses += responsibilities @ self._log_normalizers
        sizes = responsibilities.sum(axis=1)
        grid_indices = losses.argmin(axis=1)
        parameter_length = (1 + np.log1p(sizes) / 2).sum()
        pooled_losses = losses.sum(axis=0)
        pooled_length = 1 + np.log1p(sizes.sum()) / 2
        if pooled_losses.min() + pooled_length < losses.min(axis=1).sum() + parameter_length:
            grid_indices[:] = pooled_losses.argmin()
            parameter_length = pooled_length
        log_weights = -_CONCENTRATIONS[grid_indices, None] * distances
        return log_weights - self._log_normalizers.T[grid_indices], parameter_length


class PlackettLuce:
    """Each rank goes to one of the remaining options, with probability proportional to worth."""

    name: ClassVar[str] = "Plackett–Luce"

    def __init__(self, rankings: RespondentRankings) -> None:
        tiers = rankings.tiers
        # Each ranking starts with its worst tier, and ends with the unranked options.
        self._options = np.argsort(-tiers, axis=1, kind="stable")
        self._tiers = np.take_along_axis(tiers, self._options, axis=1)
        self._is_chosen = ((tiers >= 0) & (tiers < tiers.max(axis=1, keepdims=True))).astype(float)

    def update_parameters(
        self, signs: Array, responsibilities: Array, initialize: bool
    ) -> tuple[Array, float]:
        """Apply Hunter's MM update. The length is a Laplace approximation under the gamma prior."""
        choice_counts = responsibilities @ self._is_chosen
        if initialize:
            self._worths = np.ones(choice_counts.shape)
        for _ in range(10 if initialize else 1):
            exposures = _sum_exposures(self._options, self._tiers, self._worths, responsibilities)
            self._worths = (choice_counts + _WORTH_PSEUDOCOUNT) / (exposures + _WORTH_PSEUDOCOUNT)
            self._worths /= self._worths.mean(axis=1, keepdims=True)
        precision_lengths = np.log1p(choice_counts / _WORTH_PSEUDOCOUNT) / 2
        parameter_length = (precision_lengths - _WORTH_PSEUDOCOUNT * np.log(self._worths)).sum()
        log_probabilities = _compute_log_probabilities(self._options, self._tiers, self._worths)
        return log_probabilities, parameter_length


@kernel
def _compute_tiers(margins: Array, option_count: int, stop: Array) -> Array:
    """Return each respondent's longest-path layering of a locally optimal linear order.

    tier(b) = max(tier(a) + 1) over the earlier options a with a nonzero margin against b, or 0 if
    there is none. An option without any nonzero margin has the tier -1.
    """
    tiers = np.full((len(margins), option_count), -1, np.int16)
    matrix = np.zeros((option_count, option_count), np.int32)
    order = np.zeros(option_count, np.int64)
    for i in range(len(margins)):
        pair = 0
        in_degrees = np.zeros(option_count, np.int64)
        for a in range(option_count):
            for b in range(a + 1, option_count):
                matrix[a, b], matrix[b, a] = margins[i, pair], -margins[i, pair]
                in_degrees[a] += matrix[a, b] < 0
                in_degrees[b] += matrix[a, b] > 0
                pair += 1
        # Removing a node of minimum in-degree gives a topological order, unless there is a cycle.
        for position in range(option_count):
            order[position] = source = int(in_degrees.argmin())
            for b in range(option_count):
                in_degrees[b] -= matrix[source, b] > 0
            in_degrees[source] = 2 * option_count
        run_insert_descent(matrix, order, stop)
        for position in range(option_count):
            for later_position in range(position + 1, option_count):
                a, b = order[position], order[later_position]
                if matrix[a, b]:
                    tiers[i, a] = max(tiers[i, a], 0)
                    tiers[i, b] = max(tiers[i, b], tiers[i, a] + 1)
    return tiers


@kernel
def _fill_risk_sets(
    options: Array, tiers: Array, worths: Array, risk_worths: Array, tie_counts: Array
) -> int:
    """Compute the denominators of one ranking's likelihood, and return its number of options.

    The options of a tier are chosen in an unknown order, so Efron's approximation applies. For the
    k-th of a tier's m positions, `risk_worths` is the total worth of the worse tiers plus k / m of
    the tier's own, and `tie_counts` is k. The worst tier is never chosen, and has `tie_counts` 0.
    """
    start = 0
    lower_worth = 0.0
    while start < len(tiers) and tiers[start] >= 0:
        end = start
        tier_worth = 0.0
        while end < len(tiers) and tiers[end] == tiers[start]:
            tier_worth += worths[options[end]]
            end += 1
        for position in range(start, end):
            k = position - start + 1
            tie_counts[position] = k * (start > 0)
            risk_worths[position] = lower_worth + tier_worth * k / (end - start)
        start = end
        lower_worth += tier_worth
    return start


@kernel
def _compute_log_probabilities(options: Array, tiers: Array, worths: Array) -> Array:
    """Return log Π (tie count × worth / risk set's worth), as components by respondents.

    The product is over the chosen options. The tie counts multiply to each tier's m! orderings.
    """
    log_probabilities = np.zeros((len(worths), len(tiers)))
    risk_worths = np.zeros(tiers.shape[1])
    tie_counts = np.zeros(tiers.shape[1], np.int64)
    for c in range(len(worths)):
        for i in range(len(tiers)):
            ranked_count = _fill_risk_sets(options[i], tiers[i], worths[c], risk_worths, tie_counts)
            product = 1.0
            for position in range(ranked_count):
                if tie_counts[position]:
                    worth = worths[c, options[i, position]]
                    product *= tie_counts[position] * worth / risk_worths[position]
                if product < 1e-200:  # Take the logarithm before the product underflows.
                    log_probabilities[c, i] += log(product)
                    product = 1.0
            log_probabilities[c, i] += log(product)
    return log_probabilities


@kernel
def _sum_exposures(options: Array, tiers: Array, worths: Array, responsibilities: Array) -> Array:
    """Return the denominators of Hunter's MM update, as components by options.

    Each is Σ responsibility / (risk set's worth) over the risk sets that contain the option. The
    k-th risk set of the option's own tier of m contains it with the weight k / m.
    """
    exposures = np.zeros(worths.shape)
    risk_worths = np.zeros(tiers.shape[1])
    tie_counts = np.zeros(tiers.shape[1], np.int64)
    for c in range(len(worths)):
        for i in range(len(tiers)):
            if responsibilities[c, i] < 1e-6:
                continue
            end = _fill_risk_sets(options[i], tiers[i], worths[c], risk_worths, tie_counts)
            cumulative_sum = 0.0
            while end:
                tier_size = tie_counts[end - 1]  # It is 0 for the worst tier.
                weighted_sum = 0.0
                tier_sum = 0.0
                for position in range(end - tier_size, end):
                    weighted_sum += tie_counts[position] / (tier_size * risk_worths[position])
                    tier_sum += 1 / risk_worths[position]
                start = end - tier_size if tier_size else 0
                exposure = responsibilities[c, i] * (cumulative_sum + weighted_sum)
                for position in range(start, end):
                    exposures[c, options[i, position]] += exposure
                end = start
                cumulative_sum += tier_sum
    return exposures
