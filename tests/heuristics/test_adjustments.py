"""The k-orders paper's Lemma 1 and Propositions 2 to 4."""

from itertools import combinations

import brute_force
import numpy as np
import pytest
from hypothesis import given

from relagg import OrdersProblem, load
from relagg.core.jit.random import create_random_state
from relagg.heuristics.adjustments import greedy_tca, path_finding_tca, sample_admissible_orders


def pool_margins(problem):
    return (problem.weights @ problem.margins).astype(float)


def compute_cost(problem, order):
    return brute_force.compute_order_costs(problem, list(order)).sum()


def assert_admissible_local_minimum(problem, order):
    order = tuple(order)
    admissible_orders = brute_force.list_admissible_orders(problem)
    assert order in admissible_orders
    for i in range(len(order) - 1):
        neighbour = (*order[:i], order[i + 1], order[i], *order[i + 2 :])
        if neighbour in admissible_orders:
            assert compute_cost(problem, neighbour) >= compute_cost(problem, order)


def test_order_cost_equals_half_the_mean_symmetric_difference():
    """This is Lemma 1."""
    pairs = list(combinations(range(5), 2))
    for seed in range(20):
        preferences = load(f"study1:options=5,respondents=9,error=0.5,seed={seed}")
        problem = OrdersProblem(preferences)
        order = np.random.default_rng(seed).permutation(5)
        relation = set(combinations(order.tolist(), 2))
        patterns = [
            {pair if is_win else pair[::-1] for pair, is_win in zip(pairs, row, strict=True)}
            for row in preferences.wins
        ]
        half_distance = np.mean([len(relation ^ pattern) for pattern in patterns]) / 2
        reversed_support = sum(
            np.mean([(b, a) in pattern for pattern in patterns]) for a, b in relation
        )
        mean_cost = problem.score(problem.solution(order)) / 9
        assert half_distance == pytest.approx(reversed_support) == mean_cost


@given(brute_force.orders_problems(clusters=1))
def test_path_finding_tca_descends_to_admissible_local_minimum(problem):
    """This is Proposition 2."""
    start_order = sample_admissible_orders(problem.required, 1, create_random_state(0))[0]
    order = path_finding_tca(pool_margins(problem), start_order, problem.required)
    assert compute_cost(problem, order) <= compute_cost(problem, start_order)
    assert_admissible_local_minimum(problem, order)


@given(brute_force.orders_problems(clusters=1))
def test_greedy_tca_returns_admissible_local_minimum(problem):
    """These are Propositions 3 and 4."""
    order = greedy_tca(pool_margins(problem), problem.pairs, problem.required)
    assert_admissible_local_minimum(problem, order)


def test_greedy_tca_reverses_weakest_pair_of_cycle():
    problem = OrdersProblem(counts=[[0, 9, 0], [0, 0, 3], [5, 0, 0]])
    order = greedy_tca(pool_margins(problem), problem.pairs, problem.required)
    assert order.tolist() == [2, 0, 1]
