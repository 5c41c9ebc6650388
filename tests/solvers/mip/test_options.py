"""`backend_options`, and the statistics of the back ends."""

import pytest
from brute_force import compute_optimum, draw_weights

from relagg import CondorcetProblem, InputError, solve


@pytest.mark.parametrize(
    ("solver", "settings", "options"),
    [
        ("ilp-assignment", {}, {"mip_rel_gap": 0.9}),
        ("ilp-assignment", {}, {"mip_abs_gap": 1000.0}),
        ("ilp-assignment", {}, {"mip_max_improving_sols": 1, "threads": 2}),
        ("ilp-assignment", {"backend": "cbc"}, {"gapRel": 0.9}),
        ("ilp-assignment", {"backend": "cbc"}, {"gapAbs": 1000}),
        ("ilp-assignment", {"backend": "cbc"}, {"options": ["cutoff -1000"]}),
        ("cpsat-assignment", {}, {"relative_gap_limit": 10}),
        ("cpsat-assignment", {}, {"absolute_gap_limit": 1000}),
        ("cpsat-assignment", {}, {"stop_after_first_solution": True}),
    ],
)
def test_option_that_stops_early_gives_no_false_proof(solver, settings, options):
    problem = CondorcetProblem(matrix=draw_weights(8, 1), clusters=3)
    start = [0, 1, 2, 0, 1, 2, 0, 1]
    result = solve(
        problem, solver, start=start, warm_start=False, backend_options=options, **settings
    )
    assert result.status == "feasible"
    assert result.objective <= compute_optimum(problem) <= result.bound


@pytest.mark.parametrize(
    ("solver", "settings", "options"),
    [
        ("ilp", {}, {"presolve": "off", "mip_heuristic_effort": 0}),
        ("ilp", {"backend": "cbc"}, {"cuts": False}),
        ("cpsat", {}, {"search_branching": "FIXED_SEARCH", "ignore_subsolvers": ["core"]}),
    ],
)
def test_search_option_keeps_the_proof(solver, settings, options):
    problem = CondorcetProblem(matrix=draw_weights(6, 1), clusters=3)
    result = solve(problem, solver, backend_options=options, **settings)
    assert (result.status, result.objective) == ("optimal", compute_optimum(problem))


@pytest.mark.parametrize(
    ("solver", "settings", "options", "message"),
    [
        ("ilp", {}, {"mip_relgap": 0.1}, "Did you mean 'mip_rel_gap'"),
        ("ilp", {}, {"mip_rel_gap": -1}, "cannot be -1"),
        ("ilp", {}, {"presolve": "never"}, "cannot be 'never'"),
        ("ilp", {}, {"objective_bound": 0}, "cannot be set"),
        ("ilp", {}, "presolve", "must map parameter names"),
        ("ilp", {"backend": "cbc"}, {"gaprel": 0.1}, "Did you mean 'gapRel'"),
        ("ilp", {"backend": "cbc"}, {"mip": False}, "cannot be set"),
        ("cpsat", {}, {"num_worker": 2}, "Did you mean 'num_workers'"),
        ("cpsat", {}, {"num_workers": "two"}, "cannot be 'two'"),
        ("cpsat", {}, {"num_workers": -1}, "num_workers"),
        ("cpsat", {}, {"fix_variables_to_their_hinted_value": True}, "cannot be set"),
    ],
)
def test_invalid_option_is_refused_by_name(solver, settings, options, message):
    problem = CondorcetProblem(matrix=draw_weights(4, 0))
    with pytest.raises(InputError, match=message):
        solve(problem, solver, backend_options=options, **settings)


@pytest.mark.parametrize("divisor", [1, 7])
@pytest.mark.parametrize("backend", ["highs", "cbc"])
def test_ilp_reports_model_size_and_a_root_bound_in_the_problems_units(backend, divisor):
    problem = CondorcetProblem(matrix=draw_weights(9, 1) / divisor, clusters=3)
    result = solve(problem, "ilp-assignment", backend=backend, warm_start=False)
    statistics = result.statistics
    assert statistics["variable_count"] == 9 * 3 + 3 + (problem.matrix != 0).sum() // 2
    assert statistics["node_count"] >= 0
    assert result.bound <= statistics["root_bound"] < problem.loose_bound()
