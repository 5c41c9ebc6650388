"""Uniqueness and the list of optima, against enumeration in exact arithmetic."""

from dataclasses import replace
from itertools import combinations, permutations

import brute_force
import numpy as np
import pytest
from scipy import sparse

from relagg import CondorcetProblem, InputError, OrdersProblem, all_optima, load, solve, uniqueness
from relagg.core.labels import relabel_by_first_row


def check_uniqueness(result, optimal_orders, time_limit):
    """Assert that `uniqueness` agrees with `optimal_orders`, and return its verdict."""
    names = result.orders[0]
    closed_boundaries = [
        i
        for i in range(1, len(names))
        if len({frozenset(order[:i]) for order in optimal_orders}) == 1
    ]
    segments = [segment.tolist() for segment in np.split(names, closed_boundaries)]
    actual = uniqueness(result, time_limit)
    assert actual.unique is (len(optimal_orders) == 1)
    assert actual.open == [segment for segment in segments if len(segment) > 1]
    assert actual.complete
    return actual.unique


def test_uniqueness_matches_enumeration():
    rng = np.random.default_rng(0)
    all_orders = np.array(list(permutations(range(6))))
    ranks = np.argsort(all_orders)
    unique_count = 0
    for index in range(90):
        counts = rng.integers(5, size=(6, 6)) * (rng.random((6, 6)) < 0.8)
        denominator = 4 if index % 2 else 1
        problem = OrdersProblem(counts=counts / denominator, required=["0>1", "1>2"][: index % 3])
        costs = ((ranks[:, :, None] > ranks[:, None]) * problem.counts).sum(axis=(1, 2))
        costs = np.where(problem.are_admissible(all_orders), costs, np.inf)
        optimal_orders = all_orders[costs == costs.min()]
        unique_count += check_uniqueness(solve(problem, "exact"), optimal_orders, time_limit=60)
    assert 10 < unique_count < 80


def test_uniqueness_is_unknown_without_optimality_proof():
    problem = OrdersProblem(load("german_parties2009"))
    assert uniqueness(solve(problem, "search")).unique is None


@pytest.mark.parametrize("matrix_type", [np.array, sparse.csr_array])
def test_uniqueness_lists_components_of_comparison_graph(matrix_type):
    counts = np.zeros((5, 5), int)
    counts[[0, 4, 3], [4, 2, 1]] = 3
    actual = uniqueness(solve(OrdersProblem(counts=matrix_type(counts), options="ABCDE")))
    assert actual.unique is False
    assert sorted(actual.groups) == [["A", "E", "C"], ["D", "B"]]


def generate_ranking_problem(rng, denominator):
    """Return a problem on 5 options, and its counts times `denominator`."""
    names = [f"o{a}" for a in range(5)]
    required = brute_force.draw_required_pairs(rng, 5, 2)
    if rng.random() < 0.6:
        numerators = rng.integers(6, size=(5, 5))
        counts = numerators / denominator
        return OrdersProblem(counts=counts, options=names, required=required), numerators
    preferences = brute_force.draw_preferences(rng, 6, 5)
    weights = rng.integers(1, 5, 6)
    problem = OrdersProblem(replace(preferences, weights=weights / denominator), required=required)
    return problem, OrdersProblem(replace(preferences, weights=weights)).counts


@pytest.mark.parametrize("denominator", [3, 7, 30_000_000_000_000_000_000_001])
def test_uniqueness_and_all_optima_match_exact_rankings(denominator):
    rng = np.random.default_rng(denominator)
    verdicts = set()
    for _ in range(40):
        problem, numerators = generate_ranking_problem(rng, float(denominator))
        costs = {
            order: sum(int(numerators[b, a]) for a, b in combinations(order, 2))
            for order in brute_force.list_admissible_orders(problem)
        }
        min_cost = min(costs.values())
        expected = {order for order, cost in costs.items() if cost == min_cost}
        optima = all_optima(problem, 200)
        assert optima.complete
        assert {tuple(result.solution.orders[0]) for result in optima.results} == expected
        verdicts.add(check_uniqueness(solve(problem, "exact"), expected, time_limit=None))
    assert verdicts == {True, False}


@pytest.mark.parametrize("denominator", [3, 7])
def test_all_optima_matches_exact_partitions(denominator):
    for seed in range(40):
        numerators = brute_force.draw_weights(5, seed, 3)
        clusters = [None, 2, 3][seed % 3]
        weights = [1, 2, 1, 3, 1] if seed % 2 else [3] * 5
        objectives = brute_force.score_feasible_partitions(
            CondorcetProblem(matrix=numerators, clusters=clusters, weights=weights)
        )
        optimum = max(objectives.values())
        expected = {labels for labels, objective in objectives.items() if objective == optimum}
        problem = CondorcetProblem(
            matrix=numerators / denominator, clusters=clusters, weights=np.divide(weights, 3)
        )
        optima = all_optima(problem)
        # A relative tolerance cannot prove an objective of 0 in which rounded terms cancel.
        assert optima.complete or optimum == 0
        if optima.complete:
            actual = {tuple(relabel_by_first_row(result.labels)) for result in optima.results}
            assert actual == expected


def build_cycle(last_count):
    """Return a problem whose two best orders reverse 1/3 + 2/3 + 4/3, or `last_count`."""
    counts = np.zeros((5, 5))
    counts[0, 1:4] = np.array([1, 2, 4]) / 3
    counts[1:4, 4] = 10
    counts[[1, 2], [2, 3]] = 10
    counts[4, 0] = last_count
    return OrdersProblem(counts=counts)


@pytest.mark.parametrize(
    ("excess", "expected"), [(0, False), (1e-7, None), (5e-6, True), (1e-3, True)]
)
def test_uniqueness_distinguishes_ties_from_near_ties(excess, expected):
    assert uniqueness(solve(build_cycle(7 / 3 + excess)), None).unique is expected


def test_uniqueness_is_unknown_after_timeout():
    actual = uniqueness(solve(build_cycle(3)), time_limit=0)
    assert (actual.unique, actual.complete) == (None, False)


def test_uniqueness_rejects_negative_time_limit():
    result = solve(build_cycle(3))
    with pytest.raises(InputError, match="time_limit"):
        uniqueness(result, time_limit=-1)
