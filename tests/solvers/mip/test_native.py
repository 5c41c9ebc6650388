"""`build_model`: extended models against enumeration."""

import math
from itertools import combinations, permutations, product

import numpy as np
import pulp
import pytest
from brute_force import (
    compute_optimum,
    compute_order_costs,
    draw_preferences,
    draw_weights,
    score_feasible_partitions,
)

from relagg import (
    CondorcetProblem,
    InputError,
    OrdersProblem,
    Preferences,
    build_model,
    load,
    solve,
)
from relagg.core.errors import MethodError

LIBRARIES = ["pulp", "cpsat"]
FORMULATIONS = ["pairs", "assignment"]


def add_variable(model, name, lower, upper):
    if isinstance(model.native, pulp.LpProblem):
        return model.native.add_variable(name, lower, upper, "Integer")
    return model.native.new_int_var(lower, upper, name)


def set_maximum_objective(model, expression):
    if isinstance(model.native, pulp.LpProblem):
        model.native.sense = pulp.LpMaximize
        model.native.setObjective(expression)
    else:
        model.native.maximize(expression)


def draw_problem(rng, weight_kind):
    matrix = draw_weights(6, rng.integers(1000), max_magnitude=3)
    matrix = {"integers": matrix, "decimals": matrix / 10, "fractions": matrix / 7}[weight_kind]
    return CondorcetProblem(matrix=matrix, clusters=(2, 4))


def draw_inequality(rng, keys):
    """Return coefficients by key, and a right-hand side."""
    selected = rng.choice(len(keys), 3, replace=False)
    terms = {keys[index]: int(rng.choice([-2, -1, 1, 2])) for index in selected}
    return terms, int(rng.integers(-1, 2))


def assert_matches_enumeration(result, objectives, key, best=max):
    """Check `result` against `objectives`, which has every solution that the model allows."""
    if not objectives:
        assert (result.status, result.solution) == ("infeasible", None)
        return
    optimum = float(best(objectives.values()))
    # With rounded fractions, no relative gap can close at the objective 0.
    assert result.status == "optimal" or (result.tolerance and abs(optimum) < 1e-9)
    assert [result.objective, result.bound] == pytest.approx([optimum] * 2, rel=1e-7, abs=1e-9)
    assert float(objectives[key(result)]) == pytest.approx(optimum, abs=1e-9)


def get_partition_key(result):
    numbers = {}
    return tuple(numbers.setdefault(label, len(numbers)) for label in result.labels.tolist())


@pytest.mark.parametrize("weight_kind", ["integers", "decimals", "fractions"])
@pytest.mark.parametrize("formulation", FORMULATIONS)
@pytest.mark.parametrize(
    ("library", "backend"), [("pulp", "highs"), ("pulp", "cbc"), ("cpsat", None)]
)
def test_solve_matches_enumeration_after_each_added_constraint(
    library, backend, formulation, weight_kind, seed=0
):
    rng = np.random.default_rng([seed, len(weight_kind), len(formulation), len(str(backend))])
    problem = draw_problem(rng, weight_kind)
    objectives = score_feasible_partitions(problem)
    model = build_model(problem, formulation, library)
    y = model.variables["y"]
    for _ in range(3):
        terms, rhs = draw_inequality(rng, list(permutations(range(problem.size), 2)))
        model.native.add(sum(c * y[pair] for pair, c in terms.items()) <= rhs)
        objectives = {
            labels: objective
            for labels, objective in objectives.items()
            if sum(c for (i, j), c in terms.items() if labels[i] == labels[j]) <= rhs
        }
        assert_matches_enumeration(model.solve(backend=backend), objectives, get_partition_key)


@pytest.mark.parametrize("weights", [None, [0.5, 1.5, 1, 0], [1 / 3, 2, 1, 1 / 7]])
@pytest.mark.parametrize("clusters", [1, 2])
@pytest.mark.parametrize("library", LIBRARIES)
def test_orders_model_matches_enumeration_with_constraints_on_every_order(
    library, clusters, weights, seed=0
):
    rng = np.random.default_rng([seed, clusters, len(library), len(str(weights))])
    problem = OrdersProblem(draw_preferences(rng, 4, 4), clusters).take(range(4), weights)
    model = build_model(problem, library=library)
    x = model.variables["x"]
    terms, rhs = draw_inequality(rng, list(permutations(range(4), 2)))
    for c in {key[0] for key in x}:
        model.native.add(sum(value * x[c, a, b] for (a, b), value in terms.items()) <= rhs)
    costs = {
        order: compute_order_costs(problem, order)
        for order in permutations(range(4))
        if sum(value for (a, b), value in terms.items() if order.index(a) < order.index(b)) <= rhs
    }
    objectives = {
        frozenset(orders): sum(map(min, zip(*(costs[order] for order in orders), strict=True)))
        for orders in product(costs, repeat=clusters)
    }

    def get_key(result):
        return frozenset(map(tuple, result.solution.orders.tolist()))

    assert_matches_enumeration(model.solve(), objectives, get_key, best=min)


@pytest.mark.parametrize("library", LIBRARIES)
def test_orders_model_keeps_a_respondent_in_the_order_that_a_constraint_assigns(library):
    signs = [[1, 1, 1], [1, 1, -1], [-1, -1, -1]]
    problem = OrdersProblem(Preferences.from_signs(signs, list("ABC")), 2)
    model = build_model(problem, library=library)
    first, last = ((problem.patterns.margins == signs[r]).all(axis=1).argmax() for r in (0, 2))
    z = model.variables["z"]
    model.native.add(z[first, 0] - z[last, 0] == 0)
    result = model.solve()
    # Opposite answers cost 3 under any order that they share.
    assert (result.status, result.objective) == ("optimal", 3)
    assert result.labels[0] == result.labels[2]


@pytest.mark.parametrize("library", LIBRARIES)
def test_orders_model_contradicts_an_answer_that_a_constraint_requires(library):
    problem = OrdersProblem(Preferences.from_signs([[1, 1, 1], [-1, -1, -1]], list("ABC")), 2)
    model = build_model(problem, library=library)
    model.native.add(model.variables["e"][0, 0, 1] + model.variables["e"][1, 1, 0] == 2)
    result = model.solve()
    assert (result.status, result.objective) == ("optimal", 2)
    orders = [result.orders[label] for label in result.labels]
    assert [order.index("A") < order.index("B") for order in orders] == [False, True]


@pytest.mark.parametrize("penalty", [2, 0.7, 2 / 3])
@pytest.mark.parametrize("formulation", FORMULATIONS)
@pytest.mark.parametrize("library", LIBRARIES)
def test_solve_optimizes_a_changed_objective_with_an_added_variable(library, formulation, penalty):
    matrix = draw_weights(6, 3)
    problem = CondorcetProblem(matrix=matrix, clusters=(1, 4))
    model = build_model(problem, formulation, library)
    y, pairs = model.variables["y"], list(combinations(range(6), 2))
    excess = add_variable(model, "excess", -4, 11)
    model.native.add(sum(y[pair] for pair in pairs) - 4 <= excess)
    set_maximum_objective(
        model, sum(int(matrix[pair]) * y[pair] for pair in pairs) - penalty * excess + 1
    )
    objectives = {
        labels: objective - penalty * (sum(labels[i] == labels[j] for i, j in pairs) - 4) + 1
        for labels, objective in score_feasible_partitions(problem).items()
    }
    result = model.solve()
    assert_matches_enumeration(result, objectives, get_partition_key)
    assert model.get_value(excess) == sum(model.get_value(y[pair]) for pair in pairs) - 4


@pytest.mark.parametrize("backend", ["highs", "cbc"])
def test_solve_optimizes_a_continuous_variable(backend):
    problem = CondorcetProblem(matrix=draw_weights(6, 1))
    model = build_model(problem)
    y, slack = model.variables["y"], model.native.add_variable("slack")
    model.native += 3 * slack >= pulp.lpSum(y[0, j] for j in range(1, 6)) - 0.5
    model.native.setObjective(model.native.objective - 7 * slack)
    optimum = max(
        objective - 7 * (labels.count(0) - 1.5) / 3
        for labels, objective in score_feasible_partitions(problem).items()
    )
    result = model.solve(backend=backend)
    assert (result.status, result.objective) == ("optimal", pytest.approx(optimum, rel=1e-6))
    assert 3 * slack.value() == pytest.approx((result.labels == result.labels[0]).sum() - 1.5)


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_solve_minimizes_after_the_sense_is_reversed(formulation):
    problem = CondorcetProblem(matrix=draw_weights(5, 2), clusters=2)
    model = build_model(problem, formulation)
    model.native.sense = pulp.LpMinimize
    objectives = score_feasible_partitions(problem)
    assert_matches_enumeration(model.solve(), objectives, get_partition_key, best=min)


@pytest.mark.parametrize("library", LIBRARIES)
def test_solve_does_not_split_a_cluster_that_a_constraint_joins(library):
    model = build_model(CondorcetProblem(matrix=np.zeros((4, 4), int)), "assignment", library)
    model.native.add(model.variables["y"][3, 0] + 0 == 1)
    labels = model.solve().labels
    assert labels[0] == labels[3]


@pytest.mark.parametrize("formulation", FORMULATIONS)
@pytest.mark.parametrize("max_size", [1, 2, 3])
def test_model_limits_the_cluster_size(formulation, max_size):
    arguments = {"matrix": draw_weights(6, 0) + 5, "clusters": (1, 4)}
    objectives = {
        labels: objective
        for labels, objective in score_feasible_partitions(CondorcetProblem(**arguments)).items()
        if np.bincount(labels).max() <= max_size
    }
    model = build_model(CondorcetProblem(**arguments, max_size=max_size), formulation)
    assert_matches_enumeration(model.solve(warm_start=False), objectives, get_partition_key)


def test_solve_honours_variable_bounds_and_nonlinear_constraints():
    problem = CondorcetProblem(matrix=np.ones((3, 3), int))
    model = build_model(problem, "assignment")
    model.variables["y"][0, 1].upBound = 0
    result = model.solve()
    assert (result.objective, result.labels[0] != result.labels[1]) == (1, True)
    model = build_model(problem, "assignment", "cpsat")
    y = model.variables["y"]
    model.native.add_bool_and([~y[0, 1], ~y[0, 2]])
    assert model.solve().clusters == [[1, 2], [0]]
    assert model.get_value(~y[0, 1]) == 1


@pytest.mark.parametrize("library", LIBRARIES)
def test_solve_returns_no_start_that_breaks_a_constraint(library):
    problem = CondorcetProblem(load("felines"), clusters=4)
    optimum = solve(problem, "exact")
    model = build_model(problem, "assignment", library)
    model.native.add(model.variables["y"][0, 1] + 0 == 0)
    result = model.solve(time_limit=0.3, start=optimum)
    assert optimum.labels[0] == optimum.labels[1]
    assert result.labels is None or result.labels[0] != result.labels[1]
    assert (result.timed_out, result.overran) == (True, False)


@pytest.mark.parametrize("library", LIBRARIES)
def test_solve_reports_infeasibility_and_clears_the_values(library):
    model = build_model(CondorcetProblem(matrix=draw_weights(4, 0)), library=library)
    y = model.variables["y"]
    assert model.solve().status == "optimal"
    model.native.add(y[0, 1] + y[1, 2] - y[0, 2] >= 2)
    assert model.solve().status == "infeasible"
    with pytest.raises(InputError, match="has no value"):
        model.get_value(y[0, 1])


def test_solve_refuses_a_solution_of_a_loosened_model():
    model = build_model(CondorcetProblem(matrix=-np.ones((4, 4), int), clusters=2))
    model.native.get_constraint_by_name("cluster_count_1").changeRHS(4)
    with pytest.raises(MethodError, match="constraints that it was built with"):
        model.solve()


@pytest.mark.parametrize("backend", ["highs", "cbc"])
def test_solve_refuses_an_unbounded_model(backend):
    model = build_model(CondorcetProblem(matrix=draw_weights(4, 0)))
    model.native.setObjective(model.native.objective + model.native.add_variable("free"))
    with pytest.raises(InputError, match="unbounded"):
        model.solve(backend=backend)


@pytest.mark.parametrize("scale", [1, 0.1, 1 / 7])
def test_solve_relaxation_is_tightened_by_a_cut(scale):
    # A star, whose relaxation sets each edge to 1/2.
    matrix = -np.ones((4, 4))
    matrix[0] = matrix[:, 0] = 1
    model = build_model(CondorcetProblem(matrix=matrix * scale))
    y = model.variables["y"]
    assert model.solve_relaxation() == pytest.approx(1.5 * scale)
    assert y[0, 1].value() == pytest.approx(0.5)
    model.native += y[0, 1] + y[0, 2] + y[0, 3] - y[1, 2] - y[1, 3] - y[2, 3] <= 1
    assert model.solve_relaxation() == pytest.approx(scale)
    model.native += y[0, 1] >= 2
    assert model.solve_relaxation() == -math.inf


@pytest.mark.parametrize("weight_kind", ["integers", "decimals", "fractions"])
@pytest.mark.parametrize("library", LIBRARIES)
def test_solve_reports_to_the_run_of_a_method(library, weight_kind):
    problem = draw_problem(np.random.default_rng(0), weight_kind)

    def add_cut(problem, run):
        model = build_model(problem, library=library)
        y = model.variables["y"]
        model.native.add(y[0, 1] + y[0, 2] + y[0, 3] - y[1, 2] - y[1, 3] - y[2, 3] <= 1)
        model.solve(run=run)

    result = solve(problem, add_cut)
    assert (result.solver, result.status) == ("add_cut", "optimal")
    assert result.objective == pytest.approx(float(compute_optimum(problem)))
    unextended = solve(problem, "cpsat").statistics
    assert result.statistics["constraint_count"] == unextended["constraint_count"] + 1


def test_method_proves_nothing_by_a_restriction_or_another_objective():
    problem = CondorcetProblem(matrix=np.ones((3, 3), int))

    def return_restricted_result(problem, run):
        model = build_model(problem)
        model.native += model.variables["y"][0, 1] == 0
        return model.solve()

    def change_objective(problem, run):
        model = build_model(problem)
        model.native.setObjective(-model.native.objective)
        model.solve(run=run)

    for method in (return_restricted_result, change_objective):
        result = solve(problem, method)
        assert (result.status, result.bound) == ("feasible", None)
        assert "node_count" in result.statistics


def test_build_model_names_the_cause_of_invalid_input():
    problem = CondorcetProblem(matrix=draw_weights(4, 0))
    with pytest.raises(InputError, match="Did you mean 'cpsat'"):
        build_model(problem, library="cp-sat")
    with pytest.raises(InputError, match="Did you mean 'assignment'"):
        build_model(problem, "assign")
    with pytest.raises(InputError, match="the limit is"):
        build_model(CondorcetProblem(matrix=np.zeros((200, 200), int)))
    with pytest.raises(InputError, match='library="pulp"'):
        build_model(problem, library="cpsat").solve_relaxation()
    with pytest.raises(KeyError, match=r"subscripts \(1, 1\)"):
        build_model(problem).variables["y"][1, 1]
