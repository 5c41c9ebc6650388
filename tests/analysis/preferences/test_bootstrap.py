import numpy as np
import pytest
from populations import build_problem, rank_by_utility, sample_mixture, sample_uniform
from scipy import sparse

from relagg import InputError, OrdersProblem, Preferences, bootstrap_orders, solve


def compute_intervals(problem, replications=200, **options):
    return bootstrap_orders(solve(problem, "exact"), replications, **options).intervals


def test_rank_intervals_cover_true_ranks():
    is_covered, widths = [], []
    for seed in range(30):
        utilities = np.random.default_rng(seed).gumbel(size=(60, 6)) - 0.3 * np.arange(6)
        intervals = compute_intervals(build_problem(rank_by_utility(utilities)), 79, threads=1)
        for name, (lower, upper) in intervals.items():
            is_covered.append(lower <= int(name) + 1 <= upper)
            widths.append(upper - lower)
    assert np.mean(is_covered) >= 0.95
    assert np.mean(widths) < 3


@pytest.mark.parametrize("option_count", [4, 20])
def test_bootstrap_breaks_ties_between_optima_randomly(option_count):
    """Option 0 is never compared, and the respondents are unanimous on the other options."""
    ranks = np.tile([np.nan, *range(option_count - 1)], (30, 1))
    intervals = compute_intervals(build_problem(ranks), 100)
    assert [intervals[name] for name in "012"] == [(1, option_count), (1, 2), (2, 3)]


def test_bootstrap_resamples_respondents_according_to_weight_type():
    ranks = np.array([[0, 1], [1, 0]])
    narrow = {"0": (1, 1), "1": (2, 2)}
    wide = {"0": (1, 2), "1": (1, 2)}
    assert (
        compute_intervals(
            build_problem(ranks, weights=np.array([300, 200]), weight_type="frequency")
        )
        == narrow
    )
    for weights, weight_type in (([3, 2], "frequency"), ([300, 200], "sampling")):
        problem = build_problem(ranks, weights=np.array(weights), weight_type=weight_type)
        assert compute_intervals(problem) == wide
    with pytest.raises(InputError, match="--weight-type"):
        compute_intervals(build_problem(ranks, weights=np.array([300, 200])))
    assert compute_intervals(build_problem(ranks, weights=np.array([300.5, 200]))) == wide
    survey = build_problem(np.tile(ranks, (50, 1)), weights=np.tile([1.5, 0.5], 50))
    assert compute_intervals(survey) == narrow
    two_respondents = Preferences("01", np.array([[300], [0]]), np.array([[0], [200]]))
    assert compute_intervals(OrdersProblem(two_respondents)) == wide
    assert compute_intervals(OrdersProblem(counts=[[0, 300], [200, 0]])) == narrow


def test_order_stability_separates_groups_from_noise_for_any_thread_count():
    rng = np.random.default_rng(0)
    planted_result = solve(build_problem(sample_mixture(rng, 200, 8, dispersion=0.4), 3), "search")
    noise_result = solve(build_problem(sample_uniform(rng, 200, 8), 3), "search")
    assert min(bootstrap_orders(planted_result, 20).stability) > 0.9
    serial = bootstrap_orders(noise_result, 20, threads=1)
    assert serial == bootstrap_orders(noise_result, 20, threads=2)
    assert max(serial.stability) < 0.65


def test_bootstrap_orders_rejects_sparse_counts():
    result = solve(OrdersProblem(counts=sparse.csr_array([[0, 2], [1, 0]])))
    with pytest.raises(InputError, match="no sparse matrix"):
        bootstrap_orders(result)
