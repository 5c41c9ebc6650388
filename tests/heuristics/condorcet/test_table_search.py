import brute_force
import numpy as np
import pytest
from hypothesis import given

from relagg import CondorcetProblem, load, solve
from relagg.heuristics.condorcet import search


@given(brute_force.condorcet_problems(max_size=12, basic=True))
def test_local_search_leaves_no_improving_move(problem):
    result = solve(problem, "local-search")
    for row, cluster in np.ndindex(problem.size, problem.min_clusters):
        neighbour = result.labels.copy()
        neighbour[row] = cluster
        assert (
            not brute_force.is_feasible(problem, neighbour)
            or brute_force.score_partition(problem, neighbour) <= result.objective
        )


@pytest.mark.parametrize(
    "parameters",
    [
        {"clusters": 4},
        {"clusters": 7, "threshold": "1/5"},
        {"threshold": "3/5"},
        {"clusters": (2, 3), "weights": np.arange(600) % 3},
        {"clusters": 5, "min_size": 100},
        {"clusters": 4, "together": [range(0, 40)], "apart": [(0, 50, 51, 52)]},
    ],
    ids=["count", "low-threshold", "free-count", "weights", "min-size", "together-apart"],
)
def test_table_search_matches_graph_search_on_any_thread_count(parameters, monkeypatch):
    problem = CondorcetProblem(load("planted:rows=600,missing=0.1"), **parameters)
    graph_objective = solve(problem, "search").objective
    monkeypatch.setattr(search, "MAX_GRAPH_NODES", 10)
    serial_result = solve(problem, "search", threads=1)
    parallel_result = solve(problem, "search", threads=2)
    assert serial_result.objective >= graph_objective - 0.005 * abs(graph_objective)
    assert brute_force.is_feasible(problem, serial_result.labels)
    assert (serial_result.labels == parallel_result.labels).all()


def test_exact_recovers_planted_clusters_of_large_table_with_valid_bound():
    problem = CondorcetProblem(load("planted:rows=120000,columns=20,clusters=6"), 6)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("relagg.solvers.portfolio._DEFAULT_WORK_LIMIT", 1e9)
        result = solve(problem, "exact")
    assert result.metrics["accuracy"] > 0.99
    assert result.bound > result.objective
