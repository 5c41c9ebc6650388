"""Fractional input, checked against brute force in exact arithmetic."""

from dataclasses import replace
from fractions import Fraction
from itertools import combinations

import brute_force
import numpy as np
import pytest
from brute_force import draw_weights, seeds
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from relagg import (
    CondorcetProblem,
    OrdersProblem,
    Result,
    all_optima,
    load,
    register,
    solve,
    verify,
)
from relagg.solvers import registry

# Samplers of coefficients. Only "short" gives decimals that scale to integers exactly.
DISTRIBUTIONS = {
    "short": lambda rng, size: rng.choice([0.3, 0.1, 0.9, 5000.5, 5000.4, 1e4, 2], size),
    "long": lambda rng, size: rng.random(size) * 3,
    "wide": lambda rng, size: 10 ** rng.uniform(-9, 9, size),
    "extreme": lambda rng, size: rng.choice([1e-9, 1, 1e9], size) * (1 + rng.random(size)),
}
INPUT_FORMS = ["counts", "weighted answers", "weighted table", "weighted matrix", "matrix"]


def draw_problem(seed, distribution):
    rng = np.random.default_rng(seed)
    sample = DISTRIBUTIONS[distribution]
    form = INPUT_FORMS[rng.integers(len(INPUT_FORMS))]
    if form == "counts":
        counts = sample(rng, (5, 5)) * (rng.random((5, 5)) < 0.7)
        counts[0, 1] = 0.1
        names = [f"o{a}" for a in range(5)]
        required = brute_force.draw_required_pairs(rng, 5)
        return OrdersProblem(None, 1, required, counts=counts, options=names)
    if form == "weighted answers":
        preferences = replace(brute_force.draw_preferences(rng, 8, 4, 3), weights=sample(rng, 8))
        return OrdersProblem(preferences, int(rng.integers(1, 4)))
    options = {"clusters": [None, None, 2, (2, 4)][rng.integers(4)]}
    if rng.random() < 0.3:
        options |= brute_force.draw_constraints(rng, 6)
    if form == "weighted table":
        return CondorcetProblem(rng.integers(0, 2, (6, 4)), weights=sample(rng, 6), **options)
    upper = np.triu(sample(rng, (6, 6)) * rng.choice([-1, 0, 1, 1], (6, 6)), 1)
    weights = sample(rng, 6) if form == "weighted matrix" and distribution == "long" else None
    return CondorcetProblem(matrix=upper + upper.T, weights=weights, **options)


def solve_without_warm_start(problem, solver):
    """Solve with `exact`, with a CP-SAT method, or with `ilp` and the back end `solver`."""
    if solver == "exact":
        return solve(problem, solver)
    if solver in ("highs", "cbc"):
        return solve(problem, "ilp", backend=solver, warm_start=False)
    return solve(problem, solver, warm_start=False)


def check_result(problem, result, expect_zero_gap):
    optimum = brute_force.compute_optimum(problem)
    if optimum is None:
        assert result.status == "infeasible"
    else:
        objective = brute_force.compute_objective(problem, result.solution)
        if expect_zero_gap:
            assert result.status == "optimal"
            assert result.objective == result.bound == float(optimum)
        assert result.objective == pytest.approx(float(objective), rel=1e-9, abs=0)
        bound_margin = problem.sense * (Fraction(result.bound) - optimum)
        assert bound_margin >= -abs(optimum) * Fraction(1, 10**15)
        if result.status == "optimal":
            assert abs(optimum - objective) <= abs(objective) / 10**6
        assert result.trace[-1][1:] == (result.objective, result.bound)


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@settings(max_examples=60)
@given(seed=seeds, solver=st.sampled_from(["auto", "exact", "enumerate"]))
def test_exact_methods_prove_valid_bounds_in_original_units(distribution, seed, solver):
    problem = draw_problem(seed, distribution)
    result = solve(problem, solver)
    check_result(problem, result, expect_zero_gap=distribution == "short")
    # Rounding can prevent a proof only if constraints forbid the large terms, or make them cancel.
    if not problem.features & {"together", "apart", "minimum size", "maximum size"}:
        assert result.status != "feasible"


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@settings(max_examples=40)
@given(seed=seeds, solver=st.sampled_from(["auto", "exact"]))
def test_certificate_preserves_objective_and_status(tmp_path, distribution, seed, solver):
    problem = draw_problem(seed, distribution)
    assume(getattr(problem, "clusters", 1) == 1)
    result = solve(problem, solver, certificate=tmp_path / "proof")
    check_result(problem, result, expect_zero_gap=distribution == "short")
    expected = solve(problem, solver)
    assert result.status == expected.status
    if result.solution is not None:
        assert result.objective == pytest.approx(expected.objective, rel=1e-6, abs=0)
        verification = verify(problem, tmp_path / "proof")
        assert (verification.objective, verification.bound) == (result.objective, result.bound)
        assert verification.optimal is (result.status == "optimal")


@pytest.mark.parametrize("solver", ["cpsat", "highs", "cbc"])
@settings(max_examples=40)
@given(seed=seeds, distribution=st.sampled_from(list(DISTRIBUTIONS)))
def test_backends_prove_valid_bounds_on_fractions(solver, seed, distribution):
    problem = draw_problem(seed, distribution)
    result = solve_without_warm_start(problem, solver)
    check_result(problem, result, expect_zero_gap=solver == "cpsat" and distribution == "short")
    if distribution == "long":
        assert result.status != "feasible"


def test_solve_resolves_small_weights_beside_a_large_penalty():
    result = solve(CondorcetProblem(matrix=[[0, 0.9, -1e6], [0.9, 0, 0.1], [-1e6, 0.1, 0]]))
    assert result.labels.tolist() == [0, 0, 1]
    assert result.verdict == "Objective 0.9, proven optimal."


@pytest.mark.parametrize("solver", ["search", "kmodes", "local-search", "agglomerative"])
def test_heuristics_report_objective_and_metrics_in_original_units(solver):
    table = load("felines")
    integer_result = solve(CondorcetProblem(table, 4, weights=np.arange(1, 31)), solver)
    assert type(integer_result.objective) is int
    for unit in (0.5, 1 / 7):
        problem = CondorcetProblem(table, 4, weights=np.arange(1, 31) * unit)
        result = solve(problem, solver)
        expected_objective = float(brute_force.compute_objective(problem, result.solution))
        assert result.objective == pytest.approx(expected_objective)
        assert result.metrics["f"] == pytest.approx(integer_result.metrics["f"] * unit**2, rel=0.01)


def test_exact_proves_a_large_table_with_survey_weights():
    cells = load("planted:rows=4000,columns=5,categories=2,noise=0.4").codes
    weights = np.random.default_rng(0).lognormal(size=4000)
    result = solve(CondorcetProblem(cells, weights=weights), "exact")
    pair_weights = (2 * (cells[:, None] == cells).sum(axis=2) - 5) * np.outer(weights, weights)
    expected = np.triu(pair_weights * (result.labels[:, None] == result.labels), 1).sum()
    assert result.status == "optimal"
    assert result.objective == pytest.approx(expected, rel=1e-9)


def test_unscale_bound_is_valid_for_rounded_row_weights():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        problem = CondorcetProblem(
            rng.integers(0, 2, (5, 4)), weights=DISTRIBUTIONS["wide"](rng, 5)
        )
        rounding = problem.rounded()
        for labels, objective in brute_force.score_feasible_partitions(problem).items():
            rounded_score = rounding.problem.score(problem.solution(labels))
            assert rounding.unscale_bound(rounded_score) >= objective


def test_all_optima_preserves_ties_between_thirds():
    matrix = np.array([[0, 1, 1, -9], [1, 0, -9, 1], [1, -9, 0, 1], [-9, 1, 1, 0]]) / 3
    assert len(all_optima(CondorcetProblem(matrix=matrix)).results) == 2
    cycle = OrdersProblem(counts=np.roll(np.eye(3), 1, axis=1) / 3)
    assert [result.objective for result in all_optima(cycle).results] == [1 / 3] * 3


def test_registered_method_receives_original_units(monkeypatch):
    def join_first_pair(problem, run):
        assert run.offer([0, 0, 1], objective=problem.matrix[0, 1]) == 0.9
        run.prove(sum(max(problem.matrix[pair], 0) for pair in combinations(range(3), 2)))

    monkeypatch.setattr(registry, "_methods", dict(registry._methods))
    register("condorcet", "custom", join_first_pair)
    result = solve(CondorcetProblem(matrix=[[0, 0.9, -2], [0.9, 0, 0.1], [-2, 0.1, 0]]), "custom")
    assert (result.objective, result.bound, result.claimed) == (0.9, 1.0, None)


def test_saved_result_stays_optimal_within_its_tolerance(tmp_path):
    problem = CondorcetProblem(load("felines:7"), 3, weights=np.arange(1, 8) / 7)
    solve(problem).save(tmp_path / "result.json")
    assert Result.load(tmp_path / "result.json").status == "optimal"


@pytest.mark.parametrize("solver", ["exact", "cpsat", "cpsat-assignment", "highs", "cbc"])
@settings(max_examples=40)
@given(seed=seeds, bits=st.sampled_from([20, 30, 40, 50, 54]))
def test_bounds_are_valid_up_to_the_limit_on_sums(solver, seed, bits):
    """The optimum depends on differences below the floating-point precision of the weights."""
    if seed % 3 == 0:  # A large gain and a forced large loss cancel.
        together = [(2, 3)]
        matrix = draw_weights(7, seed)
        matrix[[0, 1, 2, 3], [1, 0, 3, 2]] = np.array([1, 1, -1, -1]) * 2**bits
    else:
        together = []
        matrix = draw_weights(7, seed, 1) * 2**bits + draw_weights(7, seed + 1, 3)
    problem = CondorcetProblem(None, [None, 3][seed % 2], matrix=matrix, together=together)
    result = solve_without_warm_start(problem, solver)
    assert result.objective <= brute_force.compute_optimum(problem) <= result.bound
    if solver not in ("highs", "cbc") or bits <= 20:
        assert result.status == "optimal"
