"""Mixtures of ranking models, fitted by EM.

A ranking is transitive, so its errors on pairs are dependent, and a model of independent errors
explains each ranking by an order of its own. Here each component has two response modes. A
respondent either draws a ranking from the component's ranking model and reports it with a few
errors, or makes independent errors on the pairs of the component's central order.
"""

from dataclasses import dataclass
from math import log

import numpy as np

from relagg.analysis.preferences.ranking_models import RankingModel, RespondentRankings
from relagg.core.jit.kernels import Array
from relagg.core.run import Run
from relagg.heuristics.orders.search import fit_order
from relagg.problems.orders.problem import OrdersProblem
from relagg.problems.orders.solutions import compute_order_signs

# EM has converged when the length changes by fewer nats, which is small beside an order's length.
_TOLERANCE = 0.05
_MAX_ITERATIONS = 100


@dataclass(frozen=True, eq=False)
class RankingMixture:
    """A fitted mixture.

    Attributes:
        orders: The components' central orders.
        probabilities: The mixing proportions.
        posterior: Respondents by components: the responsibilities.
        length: The negative log-likelihood plus the parameters' description length, in nats.
        ranking_fraction: The estimated fraction of the respondents who draw a ranking.
    """

    orders: Array
    probabilities: Array
    posterior: Array
    length: float
    ranking_fraction: float


def fit_mixture(
    problem: OrdersProblem,
    rankings: RespondentRankings,
    model: RankingModel,
    initial_orders: Array,
    run: Run,
    *,
    fix_orders: bool = False,
) -> RankingMixture:
    """Run EM, starting with each respondent assigned to the nearest of `initial_orders`.

    With `fix_orders`, those remain the central orders.
    """
    orders = initial_orders.copy()
    weights = rankings.weights
    margins = problem.margins.astype(np.float64)
    signs = compute_order_signs(orders)
    distances = rankings.packed_margins.compute_distances(signs)
    is_nearest = distances == distances.min(axis=0)
    # Components by respondents: the posterior of the component, and jointly of the ranking mode.
    posterior = is_nearest / is_nearest.sum(axis=0)
    ranking_posterior = posterior / 2
    previous_length = np.inf
    for iteration in range(_MAX_ITERATIONS):
        # The M-step.
        responsibilities = posterior * weights
        ranking_responsibilities = ranking_posterior * weights
        pairwise_responsibilities = (posterior - ranking_posterior) * weights
        if not fix_orders:
            pooled_margins = 100 * responsibilities @ margins
            for c in find_improvable_orders(pooled_margins, signs):
                fit_order(problem, pooled_margins[c], orders[c], run.stop)
        signs = compute_order_signs(orders)
        distances = rankings.packed_margins.compute_distances(signs)
        pairwise_fraction = (pairwise_responsibilities.sum() + 0.01) / (weights.sum() + 0.02)
        probabilities = (responsibilities.sum(axis=1) / weights.sum()).clip(1e-12)
        log_ranking, length = model.update_parameters(
            signs, ranking_responsibilities, initialize=iteration == 0
        )
        log_ranking += _compute_error_log_probabilities(
            rankings.error_counts, rankings.answer_counts, ranking_responsibilities
        )
        log_pairwise = _compute_error_log_probabilities(
            distances + rankings.unavoidable_error_counts,
            rankings.answer_counts,
            pairwise_responsibilities,
        )
        # The E-step, by log-sum-exp over the modes and the components.
        log_joint = np.array(
            [log_ranking + log(1 - pairwise_fraction), log_pairwise + log(pairwise_fraction)]
        )
        log_joint += np.log(probabilities)[:, None]
        log_scale = log_joint.max(axis=(0, 1))
        joint = np.exp(np.maximum(log_joint - log_scale, -600))
        marginal = joint.sum(axis=(0, 1))
        ranking_posterior = joint[0] / marginal
        posterior = joint.sum(axis=0) / marginal
        length -= weights @ (log_scale + np.log(marginal))
        if abs(previous_length - length) < _TOLERANCE or run.stopped:
            break
        previous_length = length
    return RankingMixture(orders, probabilities, posterior.T, float(length), 1 - pairwise_fraction)


def find_improvable_orders(pooled_margins: Array, signs: Array) -> Array:
    """Return the indices of the orders that contradict a pooled margin. The others are optimal."""
    return np.flatnonzero((pooled_margins * signs < -1).any(axis=1))


def _compute_error_log_probabilities(
    error_counts: Array, answer_counts: Array, responsibilities: Array
) -> Array:
    """Return the Bernoulli log probability of each respondent's errors, at the pooled rate."""
    error_total = (responsibilities * error_counts).sum()
    answer_total = (responsibilities @ answer_counts).sum()
    rate = min(0.5, (error_total + 0.5) / (answer_total + 1))
    return np.asarray(error_counts * log(rate / (1 - rate)) + answer_counts * log(1 - rate))
