import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

from relagg import InputError, OrdersProblem, Preferences, fit_strengths, solve
from relagg.core.errors import Unsupported
from relagg.heuristics.orders.strengths import count_outcomes
from relagg.problems.orders.preferences import SparsePreferences


@pytest.mark.parametrize("seed", range(12))
def test_strengths_solve_the_likelihood_equations(seed):
    """Expected points equal actual points, with draws, unbeaten options and uneven counts."""
    rng = np.random.default_rng(seed)
    size = rng.integers(3, 25)
    wins, ties = rng.integers(1, 10 ** (1 + seed % 6), (2, size, size))
    wins *= (rng.random((size, size)) < 0.15) & ~np.eye(size, dtype=bool)
    wins[:, 0], wins[0, 1] = 0, 5
    ties = np.triu(ties * (rng.random((size, size)) < 0.05), 1)
    pairs = np.triu_indices(size, 1)
    names = list(map(str, range(size)))
    dense = Preferences(names, wins[pairs][None], wins.T[pairs][None], ties[pairs][None])
    pooled = SparsePreferences(names, sparse.csr_array(wins), tie_counts=sparse.csr_array(ties))
    points = wins + (ties + ties.T) / 2
    for preferences in (dense, pooled):
        strengths = fit_strengths(OrdersProblem(preferences))
        expected_points = (points + points.T) * expit(strengths[:, None] - strengths)
        assert expected_points.sum(axis=1) + 2 * expit(strengths) == pytest.approx(
            points.sum(axis=1) + 1, rel=1e-6
        )


def test_strengths_and_outcomes_include_answers_on_required_pairs():
    preferences = Preferences.from_signs([[1, 1, 0], [1, -1, None]], list("abc"))
    problem = OrdersProblem(preferences, required=["b>a"])
    assert np.array(count_outcomes(problem)).tolist() == [[3, 0, 1], [0, 1, 1], [1, 2, 1]]
    assert np.array_equal(fit_strengths(problem), fit_strengths(OrdersProblem(preferences)))


def test_strengths_are_independent_of_the_scale_of_sampling_weights():
    signs = [[1, 1, 0], [1, -1, 1]]
    small, large = (
        fit_strengths(
            OrdersProblem(Preferences.from_signs(signs, weights=weights, weight_type="sampling"))
        )
        for weights in (np.array([0.001, 0.003]), np.array([1000, 3000]))
    )
    assert small == pytest.approx(large)


def test_baselines_differ_on_an_uneven_schedule():
    """Option 1 has the most net wins, but loses to option 0 by 6 to 0."""
    counts = np.array([[0, 6, 0], [0, 0, 20], [0, 0, 0]])
    for matrix in (counts, counts / 3, sparse.csr_array(counts)):
        problem = OrdersProblem(counts=matrix)
        assert solve(problem, "bradley-terry").orders == [["0", "1", "2"]]
        assert solve(problem, "borda").orders == [["1", "0", "2"]]


@pytest.mark.parametrize("solver", ["bradley-terry", "borda"])
def test_baselines_reject_required_pairs(solver):
    with pytest.raises(Unsupported, match="required pairs"):
        solve(OrdersProblem(counts=[[0, 1], [0, 0]], required=["1>0"]), solver)


def test_fit_strengths_rejects_other_types():
    with pytest.raises(InputError, match="takes an OrdersProblem, not a list"):
        fit_strengths([[0, 1], [0, 0]])
