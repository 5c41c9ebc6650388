"""The engines for several orders, against brute force."""

import brute_force
import numpy as np
import pytest
from brute_force import seeds
from hypothesis import given, settings

from relagg import OrdersProblem, Preferences, Run, load, solve
from relagg.core.jit.random import create_random_state
from relagg.heuristics.adjustments import sample_admissible_orders
from relagg.solvers.korders import exact, respondents, russian_doll
from relagg.solvers.korders.cluster_bounds import ClusterData, compute_cluster_bound
from relagg.solvers.portfolio import run_portfolio
from relagg.solvers.subproblem import RunSubproblem

# The option count and the cluster count of problems that brute force can solve.
SHAPES = [(5, 2), (4, 3), (4, 4)]


def draw_problem(rng, respondent_count, option_count, k):
    preferences = brute_force.draw_preferences(
        rng, respondent_count, option_count, rng.choice([1, 3])
    )
    return OrdersProblem(preferences, k, brute_force.draw_required_pairs(rng, option_count))


def create_random_start(problem, seed):
    run = Run(problem)
    run.offer(sample_admissible_orders(problem.required, 1, create_random_state(seed)))
    return run


def solve_without_heuristics(problem, seed):
    """Return a run of the exact engines from one random order, with no polishing."""
    run = create_random_start(problem, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            RunSubproblem, "submit_candidate", lambda _, x: run.offer(x[: problem.clusters])
        )
        engines = exact.select_engines(problem, run)
        run_portfolio(run, [engine for engine in engines if engine.can_prove])
    return run


@settings(max_examples=40)
@given(seeds)
def test_column_generation_proves_optimum_without_heuristics(seed):
    rng = np.random.default_rng(seed)
    option_count, k = SHAPES[rng.integers(3)]
    problem = draw_problem(rng, 40, option_count, k)
    run = solve_without_heuristics(problem, seed)
    assert run.objective == run.bound == brute_force.compute_optimum(problem)


@settings(max_examples=40)
@given(seeds)
def test_respondent_search_proves_small_panel_without_heuristics(seed):
    rng = np.random.default_rng(seed)
    option_count, k = SHAPES[rng.integers(3)]
    problem = draw_problem(rng, rng.integers(2, 10), option_count, k)
    run = solve_without_heuristics(problem, seed)
    assert run.objective == run.bound == brute_force.compute_optimum(problem)


def trace_respondent_search(problem, seed, threads=1):
    """Return the bound after each step from one random order, and the final objective."""
    run = create_random_start(problem, seed)
    run.threads = threads
    subproblem = RunSubproblem(run, problem.unavoidable_cost, 0, lambda orders: (0, orders))
    with pytest.MonkeyPatch.context() as patch:
        # Small parts, immediate refinement and split trees reach the code for large panels.
        patch.setattr(respondents, "_INITIAL_PART_SURPLUS", 1)
        patch.setattr(respondents, "_REFINEMENT_DELAY_WORK", 0)
        patch.setattr(russian_doll, "_SERIAL_WORK_LIMIT", np.inf if seed % 2 else 0)
        engine = respondents.RespondentSearch(problem, run, subproblem)
        bounds = [engine.lower_bound for _ in engine.run_steps()]
    return problem.unavoidable_cost + np.array([*bounds, engine.lower_bound]), run.objective


@settings(max_examples=60)
@given(seeds)
def test_respondent_search_bounds_rise_to_optimum(seed):
    rng = np.random.default_rng(seed)
    option_count, k = SHAPES[rng.integers(3)]
    problem = draw_problem(rng, rng.integers(6, 18), option_count, k)
    bounds, objective = trace_respondent_search(problem, seed)
    assert (np.diff(bounds) >= 0).all()
    assert objective == bounds[-1] == brute_force.compute_optimum(problem)


@pytest.mark.parametrize("max_count", [4000, 10**6])
def test_respondent_search_proves_optimum_with_large_trial_counts(max_count):
    wins = np.random.default_rng(0).integers(max_count, size=(12, 6))
    problem = OrdersProblem(Preferences(list("abcd"), wins, max_count - wins), 3)
    bounds, objective = trace_respondent_search(problem, 0)
    assert objective == bounds[-1] == brute_force.compute_optimum(problem)


def test_respondent_search_matches_column_generation_past_cache_key_width():
    problem = OrdersProblem(load("study1:options=9,respondents=80,states=2,error=0.15"), 2)
    assert len(problem.patterns.weights) > 64
    bounds, objective = trace_respondent_search(problem, 1)
    assert objective == bounds[-1] == solve(problem, "exact").bound


def test_respondent_search_is_independent_of_thread_count():
    problem = OrdersProblem(load("study1:options=8,respondents=14,states=4,error=0.3"), 3)
    serial_bounds, _ = trace_respondent_search(problem, 0)
    parallel_bounds, _ = trace_respondent_search(problem, 0, threads=2)
    assert serial_bounds.tolist() == parallel_bounds.tolist()


def test_cluster_bound_packs_triangles_across_bitset_words():
    counts = np.zeros((70, 70), np.int64)
    # Two directed triangles share the arc 1 → 65, and a third one contains a required pair.
    counts[1, 65] = 5
    counts[[65, 68, 65, 2], [68, 1, 2, 1]] = 3
    counts[[66, 69], [69, 3]] = 2
    required = np.zeros((70, 70), bool)
    required[3, 66] = True
    margins = (counts - counts.T)[np.triu_indices(70, 1)]
    data = ClusterData.from_margins(margins[None], required)
    assert compute_cluster_bound(data, np.zeros(1, np.int64), 0) == 7


def test_exact_proves_optimum_when_lattice_is_too_large():
    problem = OrdersProblem(load("study1:options=30,respondents=40,states=3"), 3)
    result = solve(problem, "exact")
    assert result.status == "optimal"
    assert result.objective <= problem.score(problem.solution(problem.preferences.truth))


def test_solve_proves_two_orders_for_panel_of_judges(data):
    result = solve(OrdersProblem(load("00006-00000007.soc"), 2))
    assert (result.status, result.objective) == ("optimal", 63)


@pytest.mark.parametrize("seed", range(3))
def test_exact_proves_optimum_with_large_trial_counts(seed):
    wins = np.random.default_rng(seed).integers(10**6, size=(25, 6))
    problem = OrdersProblem(Preferences(list("abcd"), wins, 10**6 - wins), 3)
    assert solve(problem, "exact", time_limit=20).bound == brute_force.compute_optimum(problem)
