import brute_force
import numpy as np
import pytest
from hypothesis import given

from relagg import InputError, OrdersProblem, Preferences, solve
from relagg.problems.orders.metrics import compute_recovery_metrics
from relagg.problems.orders.solutions import compute_order_signs


def build_single_respondent(order):
    return Preferences.from_signs(
        compute_order_signs(np.array([order])), list("ABCD")[: len(order)]
    )


@given(brute_force.orders_problems())
def test_score_matches_definition(problem):
    orders = brute_force.list_admissible_orders(problem)[::7][: problem.clusters]
    solution = problem.solution(orders)
    expected = np.min(
        [brute_force.compute_order_costs(problem, order) for order in orders], axis=0
    ).sum()
    assert problem.score(solution) == brute_force.compute_objective(problem, solution) == expected
    assert set(solution.labels.tolist()) == set(range(len(solution)))


@pytest.mark.parametrize("solver", ["auto", "exact", "search", "tca", "greedy-tca", "cpsat", "ilp"])
@pytest.mark.parametrize("order_count", [1, 200])
def test_solve_returns_expected_order_for_single_respondent(solver, order_count):
    def solve_orders(order, *required):
        return solve(
            OrdersProblem(build_single_respondent(order), order_count, required), solver
        ).orders

    assert solve_orders([1, 0]) == [["B", "A"]]
    assert solve_orders([3, 2, 1, 0], "A>B>C>D") == [["A", "B", "C", "D"]]
    assert solve_orders([2, 3, 0, 1], "A>B", "C>D") == [["C", "D", "A", "B"]]


def test_recovery_metrics_distinguish_directions():
    true_signs = compute_order_signs(np.array([[0, 1, 2], [2, 1, 0]]))
    extracted_signs = compute_order_signs(np.array([[0, 1, 2]]))
    assert compute_recovery_metrics(extracted_signs, true_signs) == {
        "recall": 0.5,
        "precision": 1,
        "delta_true_to_found": 1.5,
        "delta_found_to_true": 0,
    }


@pytest.mark.parametrize(
    ("required", "message"),
    [
        (["A>B", "B>C", "C>A"], "cycle: A > B > C > A"),
        (["A>E"], "Unknown option 'E'"),
        (["A>A"], "before itself"),
        (["A"], "written 'A>B'"),
    ],
)
def test_constructor_rejects_invalid_required_pairs(required, message):
    with pytest.raises(InputError, match=message):
        OrdersProblem(build_single_respondent([0, 1, 2]), 1, required)


def test_constructor_rejects_preferences_without_answers():
    with pytest.raises(InputError, match="no answers"):
        OrdersProblem(Preferences.from_signs([[0, np.nan, 0]]))
