import numpy as np
import pytest

from relagg import InputError, OrdersProblem, load
from relagg.problems.orders.solutions import compute_order_signs
from relagg.solvers.korders.enumeration import list_admissible_orders


def test_study2_has_the_papers_4_by_4_design():
    problem = OrdersProblem(load("study2:states=100"))
    truth = problem.preferences.truth
    assert (len(problem.free), problem.free.sum()) == (120, 36)
    assert len(list_admissible_orders(problem.required)) == 24_024
    assert len(np.unique(truth, axis=0)) == 100 and problem.are_admissible(truth).all()


def test_lockdown_asks_only_the_free_pairs():
    problem = OrdersProblem(load("lockdown"))
    assert ((problem.preferences.wins + problem.preferences.losses) == problem.free).all()


@pytest.mark.parametrize(("source", "low", "high"), [("study1", 0.2, 0.3), ("study3", 0, 0.3)])
def test_simulated_error_rates_span_their_interval(source, low, high):
    preferences = load(f"{source}:respondents=40000,error=0.3,states=1")
    rates = (preferences.wins != (compute_order_signs(preferences.truth) > 0)).mean(axis=0)
    assert low - 0.01 < rates.min() < low + 0.03
    assert high - 0.03 < rates.max() < high + 0.01


def test_seed_determines_the_states_and_sample_the_respondents():
    baseline = load("study1")
    resampled = load("study1:sample=1")
    assert (baseline.wins == load("study1").wins).all()
    assert (baseline.wins != resampled.wins).any()
    assert (baseline.truth == resampled.truth).all()
    assert (baseline.truth != load("study1:seed=1").truth).any()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("study1:options=3,states=7", "too few orders"),
        ("study1:eror=0.1", "Did you mean 'error'"),
        ("planted:noise=2", "between 0 and 1"),
        ("planted:rows=1000000000", "at most"),
        ("feline", "Did you mean 'felines'"),
        ("felines:31", "only 30 rows"),
    ],
)
def test_load_rejects_an_invalid_named_source(source, message):
    with pytest.raises(InputError, match=message):
        load(source)
