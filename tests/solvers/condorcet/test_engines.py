"""Each engine for partitions alone, against brute force."""

import brute_force
import numpy as np
import pytest
import subproblems
from brute_force import seeds
from hypothesis import given, settings
from subproblems import NEVER_STOP

from relagg import CondorcetProblem, solve
from relagg.problems.condorcet.graph import build_graph, find_mergeable_groups
from relagg.solvers.branch_and_cut.search import BranchAndCut
from relagg.solvers.condorcet.polytope import PartitionPolytope
from relagg.solvers.condorcet.russian_doll import RussianDoll


def create_branch_and_cut(graph, subproblem, stop):
    return BranchAndCut(PartitionPolytope(graph, stop), subproblem, stop)


def solve_with_engine(create_engine, problem):
    """Return the optimal objective, or `None` if `problem` is infeasible."""
    if problem.constraints.is_trivially_infeasible:
        return None
    graph = build_graph(problem, find_mergeable_groups(problem))

    def compute_value(labels):
        return graph.compute_objective(labels) - graph.offset if graph.is_feasible(labels) else None

    subproblem = subproblems.RecordingSubproblem(compute_value)
    value = subproblems.run_to_completion(create_engine(graph, subproblem, NEVER_STOP))
    return None if value is None else value + graph.offset


@settings(max_examples=100)
@given(brute_force.condorcet_problems(max_size=8))
def test_branch_and_cut_and_russian_doll_match_brute_force(problem):
    expected = brute_force.compute_optimum(problem)
    assert solve_with_engine(create_branch_and_cut, problem) == expected
    assert solve_with_engine(RussianDoll, problem) == expected


@settings(max_examples=40)
@given(seeds)
def test_branch_and_cut_matches_russian_doll_on_larger_problems(seed):
    rng = np.random.default_rng(seed)
    size, clusters = [(18, None), (16, 2), (14, 3), (10, 5), (15, (2, 4))][rng.integers(5)]
    constraints = brute_force.draw_constraints(rng, size)
    weights = brute_force.draw_weights(size, seed)
    problem = CondorcetProblem(None, clusters, matrix=weights, **constraints)
    expected = solve_with_engine(RussianDoll, problem)
    assert solve_with_engine(create_branch_and_cut, problem) == expected


@settings(max_examples=40)
@given(seeds)
def test_separated_cuts_hold_for_every_feasible_partition(seed):
    rng = np.random.default_rng(seed)
    clusters = tuple(sorted(rng.integers(1, 4, 2).tolist()))
    min_size = int(rng.integers(1, 3))
    weights = brute_force.draw_weights(7, seed)
    max_size = int(rng.integers(-(-7 // clusters[1]), 8))
    problem = CondorcetProblem(None, clusters, matrix=weights, min_size=min_size, max_size=max_size)
    polytope = PartitionPolytope(build_graph(problem, np.arange(7)), NEVER_STOP)
    labels = np.array(list(brute_force.score_feasible_partitions(problem)))
    is_joined = labels[:, :, None] == labels[:, None]
    is_representative = ~(is_joined & np.tri(7, k=-1, dtype=bool)).any(axis=2)
    vertices = np.c_[is_joined[:, polytope.pairs.first, polytope.pairs.second], is_representative]
    relaxation = polytope.create_root()
    cut_count = 0
    for _ in range(5):
        relaxation.point = rng.choice([0, 0, 0, 0.5, 0.6, 1], vertices.shape[1])
        for cuts in polytope.separate_cuts(relaxation, expensive=True):
            variables, coefficients, rhs = cuts.rows
            assert ((vertices[:, variables] * coefficients).sum(axis=2) <= rhs).all()
            cut_count += len(rhs)
    assert cut_count > 0


@settings(max_examples=30)
@given(seeds)
def test_tree_workers_and_sdp_restart_preserve_optimum(seed):
    weights = brute_force.draw_weights(17, seed)
    problem = CondorcetProblem(matrix=weights, clusters=(1, 2 + seed % 16))
    expected = solve_with_engine(RussianDoll, problem)
    with pytest.MonkeyPatch.context() as patch:
        subproblems.force_early_branching(patch, 3, 1, 0)
        subproblems.force_workers_and_sdp(patch, seed % 3)
        assert solve_with_engine(create_branch_and_cut, problem) == expected


@given(brute_force.condorcet_problems(constrained=False))
def test_sdp_bound_is_valid_after_any_sweep_count(problem):
    problem = problem.with_clusters(None)
    optimum = brute_force.compute_optimum(problem)
    polytope = PartitionPolytope(build_graph(problem, np.arange(problem.size)), NEVER_STOP)
    root = polytope.create_root()
    root.sdp_multiplier = np.zeros((problem.size, problem.size))
    for sweep_count in (1, 4, 50):
        assert root.improve_duals(sweep_count, NEVER_STOP) * polytope.objective_gcd >= optimum


def test_exact_is_deterministic_across_thread_counts():
    problem = CondorcetProblem(matrix=np.sign(brute_force.draw_weights(36, 0)))
    serial, parallel = (solve(problem, "exact", threads=threads) for threads in (1, 2))
    assert (serial.labels == parallel.labels).all()
    assert [point[1:] for point in serial.trace] == [point[1:] for point in parallel.trace]
