from dataclasses import replace

import numpy as np
import pytest
from populations import (
    build_problem,
    sample_mallows,
    sample_mixture,
    sample_plackett_luce,
    sample_uniform,
)
from surveys import POPULATIONS, simulate_survey

from relagg import InputError, OrdersProblem, Preferences, choose_orders, load


@pytest.mark.parametrize(
    ("state_count", "error_rate", "sample_count", "min_score"),
    [(10, 0.05, 10, 0.97), (10, 0.3, 20, 0.97), (50, 0.05, 4, 0.95), (50, 0.3, 4, 0.35)],
)
def test_choose_orders_recovers_states_of_study_3(state_count, error_rate, sample_count, min_score):
    all_metrics = []
    for seed in range(sample_count):
        preferences = load(f"study3:states={state_count},error={error_rate},seed={seed}")
        all_metrics.append(choose_orders(OrdersProblem(preferences, 100)).metrics)
    assert np.mean([metrics["recall"] for metrics in all_metrics]) >= min_score
    assert np.mean([metrics["precision"] for metrics in all_metrics]) >= min_score


def test_paper_selection_overestimates_order_count():
    problem = OrdersProblem(load("study3:error=0.3"), 100)
    result = choose_orders(problem, "paper", split_count=2, evaluate_on="training")
    assert len(result.orders) > 20
    assert result.metrics["recall"] >= 0.4


@pytest.mark.parametrize("respondent_count", [200, 1000])
@pytest.mark.parametrize(
    ("sampler", "expected_count"),
    [(sample_uniform, 1), (sample_mallows, 1), (sample_plackett_luce, 1), (sample_mixture, 3)],
)
@pytest.mark.parametrize("ranked_count", [10, 5])
def test_choose_orders_recovers_simulated_component_count(
    sampler, expected_count, respondent_count, ranked_count
):
    ranks = sampler(np.random.default_rng(respondent_count), respondent_count, 10)
    choice = choose_orders(build_problem(np.minimum(ranks, ranked_count)))
    assert len(choice.orders) == choice.count == expected_count
    assert choice.evidence[expected_count] == 0
    assert min(bits for count, bits in choice.evidence.items() if count != expected_count) > 0


@pytest.mark.parametrize(
    ("name", "max_count"),
    [("00012-00000001.soc", 3), ("00024-00000001.soc", 2), ("00035-00000002.soc", 4)],
)
def test_choose_orders_finds_few_orders_in_real_rankings(data, name, max_count):
    assert len(choose_orders(OrdersProblem(load(name))).orders) <= max_count


@pytest.mark.parametrize("source", ["german_parties2009", "study1:options=6,error=0.3"])
def test_choose_orders_is_invariant_under_row_and_option_permutations(source):
    preferences = load(source)
    rows = np.random.default_rng(0).permutation(len(preferences))
    first, second = np.triu_indices(len(preferences.options), 1)
    pairs = np.lexsort((-first, -second))
    wins, losses = preferences.losses[rows][:, pairs], preferences.wins[rows][:, pairs]
    expected = choose_orders(OrdersProblem(preferences))
    actual = choose_orders(OrdersProblem(Preferences(preferences.options[::-1], wins, losses)))
    assert sorted(actual.orders) == sorted(expected.orders)
    assert actual.evidence == expected.evidence


def test_choose_orders_treats_integer_weights_as_frequencies():
    preferences = build_problem(sample_mixture(np.random.default_rng(0), 60, 6)).preferences
    weights = np.arange(len(preferences)) % 4
    repeated = OrdersProblem(preferences.take(np.repeat(np.arange(len(preferences)), weights)))
    weighted = OrdersProblem(replace(preferences, weights=weights, weight_type="frequency"))
    assert choose_orders(weighted).evidence == choose_orders(repeated).evidence


@pytest.mark.parametrize(("sampler", "expected_count"), [(sample_mallows, 1), (sample_mixture, 3)])
@pytest.mark.parametrize(("error_rate", "missing_rate"), [(0.04, 0), (0, 0.1)])
def test_choose_orders_tolerates_errors_and_missing_pairs(
    sampler, expected_count, error_rate, missing_rate
):
    rng = np.random.default_rng(0)
    signs = build_problem(sampler(rng, 300, 10)).margins.astype(float)
    signs[rng.random(signs.shape) < error_rate] *= -1
    signs[rng.random(signs.shape) < missing_rate] = np.nan
    assert choose_orders(OrdersProblem(Preferences.from_signs(signs))).count == expected_count


@pytest.mark.parametrize("scale", [0.001, 1, 1000])
def test_choose_orders_adds_no_orders_for_sampling_weights(scale):
    rng = np.random.default_rng(0)
    weights = scale * rng.lognormal(size=300)
    assert choose_orders(build_problem(sample_mixture(rng, 300, 12), weights=weights)).count == 3


def test_choose_orders_adds_no_orders_when_subsampling():
    ranks = sample_uniform(np.random.default_rng(0), 3200, 20)
    assert choose_orders(build_problem(ranks)).count == 1


@pytest.mark.parametrize(
    ("population", "design"),
    [
        ("random answers", "maxdiff"),
        ("identical utilities", "maxdiff"),
        ("normal utilities", "best"),
        ("Mallows rankings", "pairs"),
        ("three groups of utilities", "best"),
        ("three groups of rankings", "pairs"),
    ],
)
def test_choose_orders_recovers_count_from_incomplete_answers(population, design):
    problem = simulate_survey(np.random.default_rng(0), population, design, 200, 10)
    assert choose_orders(problem).count == POPULATIONS[population][0]


def test_choose_orders_rejects_second_order_for_random_pairs_by_wide_margin():
    problem = simulate_survey(np.random.default_rng(1), "random answers", "pairs", 400, 8)
    assert choose_orders(problem).evidence[2] > 20


def test_choose_orders_is_invariant_under_row_permutations_with_tasks():
    rng = np.random.default_rng(0)
    problem = simulate_survey(rng, "uniform rankings", "maxdiff", 40, 8)
    expected = choose_orders(problem).evidence
    assert choose_orders(problem.take(rng.permutation(40))).evidence == expected


@pytest.mark.parametrize("missing_rate", [0.03, 0.6])
def test_choose_orders_adds_no_orders_for_dropped_answers(missing_rate):
    rng = np.random.default_rng(0)
    signs = build_problem(sample_uniform(rng, 30, 11)).margins.astype(float)
    signs[rng.random(signs.shape) < missing_rate] = np.nan
    assert choose_orders(OrdersProblem(Preferences.from_signs(signs))).count == 1


def test_choose_orders_needs_type_of_integer_weights():
    rng = np.random.default_rng(0)
    ranks, weights = sample_mallows(rng, 40, 8), rng.integers(1000, 5000, 40)
    with pytest.raises(InputError, match="--weight-type"):
        choose_orders(build_problem(ranks, weights=weights))
    assert choose_orders(build_problem(ranks, weights=weights, weight_type="sampling")).count == 1


@pytest.mark.parametrize("model", ["Thurstone", "Mallows", "independent errors"])
def test_probabilities_follow_result_orders_for_all_respondents(model):
    rng = np.random.default_rng(0)
    if model == "Thurstone":
        problem = simulate_survey(rng, "three groups of rankings", "maxdiff", 60, 8)
    elif model == "Mallows":
        problem = build_problem(sample_mixture(rng, 60, 10, dispersion=0.4))
    else:
        problem = OrdersProblem(load("study1:states=3,error=0.1"))
    # The first respondent has no weight, and is not in the sample that chooses the count.
    problem = problem.take(np.arange(problem.size), np.arange(problem.size).clip(max=1))
    choice = choose_orders(problem)
    assert choice.model == model
    assert choice.probabilities.shape == (problem.size, 3)
    assert choice.probabilities.sum(axis=1) == pytest.approx(1)
    assert np.mean(choice.probabilities.argmax(axis=1) == choice.labels) > 0.9


def test_probabilities_are_none_for_paper_selection():
    problem = OrdersProblem(load("german_parties2009"), 3)
    assert choose_orders(problem, "paper", split_count=1).probabilities is None
