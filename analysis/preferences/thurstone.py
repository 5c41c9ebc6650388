"""Mixtures of Thurstone models in which each respondent has their own utilities.

A respondent's utilities are normal around their component's means. Each task adds normal noise to
the options that it shows, and the respondent reports their order. The answers of one respondent
are therefore dependent, and so are those of one task. The two variances add up to 1.

The likelihood is a multivariate normal orthant probability. It is approximated by conditioning on
one comparison at a time and matching two moments (Mendell and Elston, 1974).
"""

from dataclasses import dataclass
from math import erfc, exp, log, pi, sqrt

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from relagg.analysis.preferences.comparisons import Comparisons
from relagg.core.jit.kernels import Array, kernel
from relagg.problems.orders.problem import OrdersProblem
from relagg.problems.orders.solutions import compute_order_signs

# The variance of the normal prior on each mean utility.
_PRIOR_VARIANCE = 2.0
# The range of the noise's standard deviation: from one fixed ranking per respondent, to
# respondents who all have their component's utilities.
_MIN_NOISE, _MAX_NOISE = 0.05, 0.99
_INITIAL_NOISE = 0.7
_MAX_NOISE_STEP = 0.2
_DIFFERENCE_STEP = 1e-4
# EM has converged when the length decreases by fewer nats.
_TOLERANCE = 0.5
_MAX_ITERATIONS = 25


@dataclass(frozen=True, eq=False)
class ThurstoneMixture:
    """A fitted mixture.

    Attributes:
        means: Components by options: the mean utilities.
        noise: The standard deviation of the noise in a task.
        probabilities: The mixing proportions.
        posterior: Respondents by components: the responsibilities.
        length: The negative log-likelihood plus the parameters' description length, in nats.
    """

    means: Array
    noise: float
    probabilities: Array
    posterior: Array
    length: float

    def compute_margins(self, pairs: tuple[Array, Array]) -> Array:
        """Return P(first is chosen) - P(second is chosen), as components by `pairs`."""
        first, second = pairs
        return np.asarray(2 * ndtr((self.means[:, first] - self.means[:, second]) / sqrt(2)) - 1)


def fit_thurstone_mixture(
    problem: OrdersProblem,
    comparisons: Comparisons,
    weights: Array,
    orders: Array,
    previous_fit: ThurstoneMixture | None,
    stop: Array,
) -> ThurstoneMixture:
    """Run EM with one Newton step per M-step, from one component for each of `orders`."""
    means = _initialize_means(problem, weights, orders)
    noise = _INITIAL_NOISE if previous_fit is None else previous_fit.noise
    probabilities = np.full(len(orders), 1 / len(orders))
    all_components = np.tile(np.arange(len(orders)), (problem.size, 1))
    best_fit = None
    for _ in range(_MAX_ITERATIONS):
        # The E-step.
        log_likelihoods, gradients, curvatures = integrate_utilities(
            *comparisons, means, all_components, noise
        )
        log_joint = log_likelihoods + np.log(probabilities)
        log_marginals = logsumexp(log_joint, axis=1, keepdims=True)
        posterior = np.exp(log_joint - log_marginals)
        responsibilities = posterior * weights[:, None]
        precisions = np.einsum("ic,ica->ca", responsibilities, curvatures) + 1 / _PRIOR_VARIANCE
        # The Laplace approximation for the means, and the BIC's term for the noise.
        length = (np.log(precisions * _PRIOR_VARIANCE) + means**2 / _PRIOR_VARIANCE).sum() / 2
        length += np.log1p(weights.sum()) / 2 - weights @ log_marginals[:, 0]
        fit = ThurstoneMixture(means, noise, probabilities, posterior, float(length))
        if best_fit is not None and fit.length > best_fit.length - _TOLERANCE:
            break
        best_fit = fit
        if stop[0]:
            break
        # The M-step. The noise takes a BHHH step, from each respondent's likeliest component.
        likeliest = posterior.argmax(axis=1)[:, None]
        shifted = integrate_utilities(*comparisons, means, likeliest, noise + _DIFFERENCE_STEP)
        scores = (shifted[0] - np.take_along_axis(log_likelihoods, likeliest, axis=1))[:, 0]
        scores /= _DIFFERENCE_STEP
        step = np.clip(
            weights @ scores / (weights @ scores**2 + 1), -_MAX_NOISE_STEP, _MAX_NOISE_STEP
        )
        noise = float(np.clip(noise + step, _MIN_NOISE, _MAX_NOISE))
        gradient = np.einsum("ic,ica->ca", responsibilities, gradients) - means / _PRIOR_VARIANCE
        # The Hessian is a Laplacian, whose eigenvalues are near n / (n - 1) times its diagonal.
        means = means + (1 - 1 / problem.extent) * gradient / precisions
        means -= means.mean(axis=1, keepdims=True)
        probabilities = (responsibilities.sum(axis=0) / weights.sum()).clip(1e-12)
    assert best_fit is not None
    return best_fit


def _initialize_means(problem: OrdersProblem, weights: Array, orders: Array) -> Array:
    """Return each order's normal scores, scaled to the agreement of its nearest respondents."""
    labels, distances = problem.packed.find_nearest(compute_order_signs(orders))
    answer_counts = np.abs(problem.margins).sum(axis=1)
    error_totals = np.bincount(labels, weights * distances, len(orders))
    answer_totals = np.bincount(labels, weights * answer_counts, len(orders))
    error_rates = ((error_totals + 1) / (answer_totals + 2)).clip(0.05, 0.5)
    # With means of standard deviation s, an answer contradicts them at the rate arccot(s) / π.
    scales = 1 / np.tan(pi * error_rates)
    quantiles = (orders.argsort(axis=1) + 0.5) / problem.extent
    return np.asarray(-scales[:, None] * ndtri(quantiles))


@kernel
def integrate_utilities(
    offsets: Array,
    tasks: Array,
    options: Array,
    positions: Array,
    means: Array,
    components: Array,
    noise: float,
) -> tuple[Array, Array, Array]:
    """Return the log-likelihood of respondent i in the component `components[i, c]`, at [i, c].

    The first four arguments are `Comparisons`. The other two results have a last axis of options:
    the approximate first derivatives in the means, and minus the second derivatives.
    """
    respondent_count, column_count = components.shape
    option_count = means.shape[1]
    log_likelihoods = np.zeros((respondent_count, column_count))
    gradients = np.zeros((respondent_count, column_count, option_count))
    curvatures = np.zeros((respondent_count, column_count, option_count))
    variance = 1 - noise * noise
    # The state is the current task's noise, and then the utilities in order of first appearance,
    # as deviations from the means.
    task_size = 0
    for e in range(len(positions)):
        task_size = max(task_size, positions[e, 1] + 1)
    state = np.zeros(task_size + option_count)
    covariance = np.zeros((len(state), len(state)))
    gains = np.zeros(len(state))
    state_indices = np.zeros(option_count, np.int64)
    for i in range(respondent_count):
        for c in range(column_count):
            component = components[i, c]
            size = task_size
            for option in range(option_count):
                state_indices[option] = 0
            for e in range(offsets[i], offsets[i + 1]):
                first_new_index = size
                for side in range(2):
                    if state_indices[options[e, side]] == 0:
                        state_indices[options[e, side]] = size
                        size += 1
                is_new_task = e == offsets[i] or tasks[e] != tasks[e - 1]
                for j in range(size):
                    if j >= first_new_index or (is_new_task and j < task_size):
                        for k in range(size):
                            covariance[j, k] = covariance[k, j] = 0.0
                        covariance[j, j] = noise * noise if j < task_size else variance
                        state[j] = 0.0
                # Condition on a positive difference between the two perceived utilities.
                a, b = state_indices[options[e, 0]], state_indices[options[e, 1]]
                p, q = positions[e, 0], positions[e, 1]
                for j in range(size):
                    gains[j] = covariance[a, j] - covariance[b, j]
                    gains[j] += covariance[p, j] - covariance[q, j]
                deviation = sqrt(gains[a] - gains[b] + gains[p] - gains[q])
                difference = means[component, options[e, 0]] - means[component, options[e, 1]]
                z = (difference + state[a] - state[b] + state[p] - state[q]) / deviation
                z = max(z, -30.0)  # The probability underflows near -38.
                probability = erfc(-z / sqrt(2.0)) / 2
                log_likelihoods[i, c] += log(probability)
                hazard = exp(-z * z / 2) / (sqrt(2 * pi) * probability)
                shift = hazard / deviation
                shrinkage = hazard * (hazard + z) / (deviation * deviation)
                for j in range(size):
                    state[j] += shift * gains[j]
                    factor = shrinkage * gains[j]
                    for k in range(size):
                        covariance[j, k] -= factor * gains[k]
            for option in range(option_count):
                j = state_indices[option]
                if j:
                    gradients[i, c, option] = state[j] / variance
                    curvatures[i, c, option] = (1 - covariance[j, j] / variance) / variance
    return log_likelihoods, gradients, curvatures
