"""The statistics of `exact`, and of a user's method."""

import numpy as np
import pytest
from brute_force import draw_preferences, draw_weights
from scipy.linalg import block_diag
from subproblems import force_early_branching

from relagg import CondorcetProblem, OrdersProblem, Result, solve
from relagg.core.errors import MethodError


def draw_counts(size):
    return np.random.default_rng(0).integers(9, size=(size, size)) * ~np.eye(size, dtype=bool)


@pytest.mark.parametrize(
    "build_problem",
    [
        lambda: CondorcetProblem(matrix=draw_weights(18, 0)),
        lambda: CondorcetProblem(matrix=draw_weights(18, 0) / 7),
        lambda: CondorcetProblem(matrix=block_diag(*(draw_weights(18, s) for s in range(4)))),
        lambda: OrdersProblem(counts=draw_counts(24)),
    ],
    ids=["partition", "fractions", "components", "ranking"],
)
def test_exact_reports_nodes_and_a_root_bound_when_it_branches(build_problem, monkeypatch):
    force_early_branching(monkeypatch, sweep_count=2, round_count=1, gap_ratio=0.5)
    problem = build_problem()
    result = solve(problem, "exact")
    statistics = result.statistics
    assert result.status == "optimal"
    assert min(statistics[f"{name}_count"] for name in ("node", "variable", "constraint")) > 0
    bounds = [result.bound, statistics["root_bound"], problem.loose_bound()]
    assert (problem.sense * np.diff(bounds) > 0).all()


def test_exact_counts_the_nodes_of_russian_doll_search():
    result = solve(CondorcetProblem(matrix=draw_weights(12, 0), clusters=3), "exact")
    assert result.statistics["node_count"] >= 12


def test_exact_reports_the_root_bound_of_column_generation():
    problem = OrdersProblem(draw_preferences(np.random.default_rng(0), 40, 5), 3)
    result = solve(problem, "exact")
    assert problem.loose_bound() < result.statistics["root_bound"] <= result.objective


def test_exact_reports_no_nodes_for_a_proof_in_presolve():
    result = solve(CondorcetProblem(matrix=np.ones((4, 4), int)), "exact")
    assert result.statistics == {"node_count": 0, "root_bound": 6}


def test_recorded_statistics_are_streamed_saved_and_loaded(tmp_path):
    def count_moves(problem, run):
        run.record_statistic("move_count", 1)
        run.record_statistic("move_count", np.int64(2))
        return [0, 0]

    events = []
    problem = CondorcetProblem(matrix=np.ones((2, 2)))
    result = solve(problem, count_moves, on_statistic=lambda *event: events.append(event))
    result.save(tmp_path / "result.json")
    assert events == [("move_count", 1), ("move_count", 2)]
    assert Result.load(tmp_path / "result.json").statistics == {"move_count": 2}


@pytest.mark.parametrize("value", [float("nan"), float("inf"), "3", None])
def test_record_statistic_refuses_a_value_that_is_not_a_finite_number(value):
    problem = CondorcetProblem(matrix=np.ones((2, 2)))
    with pytest.raises(MethodError, match="'ratio' must be a finite number"):
        solve(problem, lambda problem, run: run.record_statistic("ratio", value))
