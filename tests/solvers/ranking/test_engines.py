"""The engines for one order, against dynamic programming over all subsets."""

import brute_force
import numpy as np
from brute_force import seeds
from hypothesis import given, settings
from hypothesis import strategies as st
from subproblems import NEVER_STOP, RecordingSubproblem, run_to_completion

from relagg import OrdersProblem, solve
from relagg.solvers.branch_and_cut.search import BranchAndCut
from relagg.solvers.ranking.dynamic_programming import sort_by_subset_dp
from relagg.solvers.ranking.polytope import OrderPolytope


def build_problem(counts, required):
    names = [f"o{a}" for a in range(len(counts))]
    return OrdersProblem(None, 1, required, counts=counts, options=names)


def find_optimal_order(problem):
    order = np.arange(len(problem.options))
    sort_by_subset_dp(problem.counts - problem.counts.T, problem.required, order)
    return order


@settings(max_examples=60)
@given(seeds, st.sampled_from([1, 10**3, 10**12]))
def test_branch_and_cut_matches_dynamic_programming(seed, scale):
    rng = np.random.default_rng(seed)
    counts = rng.integers(0, 3 * scale, (15, 15))
    problem = build_problem(counts, brute_force.draw_required_pairs(rng, 15, 6))
    optimal_order = find_optimal_order(problem)
    polytope = OrderPolytope(problem.counts - problem.counts.T, problem.required, NEVER_STOP)

    def compute_value(order):
        return polytope.compute_value(order) if problem.are_admissible(order[None])[0] else None

    engine = BranchAndCut(polytope, RecordingSubproblem(compute_value), NEVER_STOP)
    assert run_to_completion(engine) == polytope.compute_value(optimal_order)
    result = solve(problem, "exact")
    assert result.status == "optimal"
    assert result.objective == problem.score(problem.solution(optimal_order))


@settings(max_examples=30)
@given(seeds)
def test_strong_component_decomposition_preserves_optimum(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(0, 4, (17, 17)) * (rng.random((17, 17)) < rng.choice([0.1, 0.3]))
    counts[0, 1] = 1
    problem = build_problem(counts, brute_force.draw_required_pairs(rng, 17))
    expected = problem.score(problem.solution(find_optimal_order(problem)))
    assert solve(problem, "exact").bound == expected
