import brute_force
from hypothesis import given, settings

from relagg import CondorcetProblem, all_optima, load


def group_rows(labels):
    return frozenset(frozenset(i for i, label in enumerate(labels) if label == c) for c in labels)


@settings(max_examples=40)
@given(brute_force.condorcet_problems(max_size=6))
def test_all_optima_lists_every_optimal_partition(problem):
    scores = brute_force.score_feasible_partitions(problem)
    optimum = max(scores.values(), default=None)
    expected = {group_rows(labels) for labels, score in scores.items() if score == optimum}
    optima = all_optima(problem, 300)
    assert optima.complete
    assert {frozenset(map(frozenset, result.clusters)) for result in optima.results} == expected


@settings(max_examples=40)
@given(brute_force.orders_problems(clusters=1))
def test_all_optima_lists_every_optimal_ranking(problem):
    costs = {
        order: brute_force.compute_order_costs(problem, order).sum()
        for order in brute_force.list_admissible_orders(problem)
    }
    optimum = min(costs.values())
    expected = {order for order, cost in costs.items() if cost == optimum}
    optima = all_optima(problem, 1000)
    assert optima.complete
    assert {tuple(result.solution.orders[0]) for result in optima.results} == expected


def test_all_optima_finds_two_feline_partitions_that_differ_in_the_serval():
    problem = CondorcetProblem(load("felines"), 4)
    optima = all_optima(problem)
    is_with_cheetah = [
        any({"SERVAL", "GUEPARD"} <= set(cluster) for cluster in result.clusters)
        for result in optima.results
    ]
    assert optima.complete
    assert sorted(is_with_cheetah) == [False, True]
    assert not all_optima(problem, limit=1).complete
