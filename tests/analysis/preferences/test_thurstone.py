from itertools import permutations

import numpy as np
import pytest

from relagg import OrdersProblem, Preferences
from relagg.analysis.preferences.comparisons import list_comparisons
from relagg.analysis.preferences.thurstone import integrate_utilities
from relagg.problems.orders.tasks import Tasks

MEANS = np.array([0.5, -0.3, 0.1, 0.0, -0.6])


def integrate_tasks(options, scores, noise, means=MEANS):
    tasks = Tasks.from_scores(np.zeros(len(options), int), np.array(options), np.array(scores))
    counts = np.ones((1, 10), np.int64)  # Only the tasks are read.
    problem = OrdersProblem(Preferences(list("abcde"), counts, 0 * counts, tasks=tasks))
    components = np.zeros((1, 1), np.int64)
    return integrate_utilities(*list_comparisons(problem), means[None], components, noise)


@pytest.mark.parametrize("noise", [0.1, 0.6, 0.95])
def test_integrate_utilities_matches_simulated_probability(noise):
    options, scores = [[0, 1, 2, 3], [2, 4, 3, -1]], [[0, 2, 1, 1], [0, 1, 1, 0]]
    rng = np.random.default_rng(0)
    utilities = MEANS + np.sqrt(1 - noise**2) * rng.normal(size=(100_000, 5))
    first, second = utilities + noise * rng.normal(size=(2, *utilities.shape))
    is_match = (first[:, :4].argmax(axis=1) == 0) & (first[:, :4].argmin(axis=1) == 1)
    is_match &= second[:, 2:].argmax(axis=1) == 0
    log_likelihoods, _, _ = integrate_tasks(options, scores, noise)
    assert np.exp(log_likelihoods.item()) == pytest.approx(is_match.mean(), rel=0.05)


def test_integrate_utilities_sums_to_one_over_rankings():
    log_likelihoods = [
        integrate_tasks([order], [range(4)], 0.5)[0] for order in permutations(range(4))
    ]
    assert np.exp(log_likelihoods).sum() == pytest.approx(1, abs=0.02)


def test_integrate_utilities_gradient_approximates_finite_differences():
    arguments = ([[0, 1, 2], [2, 3, 4]], [[2, 0, 1], [0, 1, 1]], 0.6)
    value, gradients, _ = integrate_tasks(*arguments)
    shifted = [integrate_tasks(*arguments, MEANS + step)[0].item() for step in 1e-5 * np.eye(5)]
    assert gradients.ravel() == pytest.approx((shifted - value.ravel()) / 1e-5, abs=0.1)
