"""The bounds and searches for large tables, mostly on small ones whose optimum is known."""

import brute_force
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from stopping import solve_until
from subproblems import NEVER_STOP, RecordingSubproblem

from relagg import CondorcetProblem, Run, load, solve
from relagg.heuristics.condorcet import search, table_search
from relagg.solvers.condorcet import blocks, exact
from relagg.solvers.condorcet.packing import compute_packing_bound
from relagg.solvers.condorcet.sampling import BlockSampling, compute_mean_upper_bound


def create_run(problem, incumbent_labels, seed=0):
    run = Run(problem, seed)
    run.offer(incumbent_labels)
    return run


def draw_duplicate_records(row_count, category_count, column_count=8):
    """Return a table of noisy triplicate records, and the objective of its planted partition."""
    rng = np.random.default_rng(row_count)
    planted_labels = rng.permutation(row_count) // 3
    cells = rng.integers(category_count, size=(row_count, column_count))[planted_labels]
    is_noise = rng.random(cells.shape) < 0.05
    noise = rng.integers(category_count, size=cells.shape)
    problem = CondorcetProblem(np.where(is_noise, noise, cells))
    return problem, problem.score(problem.solution(planted_labels))


@settings(max_examples=100)
@given(brute_force.seeds, st.integers(1, 7))
def test_packing_bound_is_valid_for_any_partition(seed, max_clusters):
    weights = brute_force.draw_weights(7, seed) - seed % 4 * (1 - np.eye(7, dtype=int))
    labels = np.sort(np.random.default_rng(seed).integers(max_clusters, size=7))
    problem = CondorcetProblem(matrix=weights, clusters=(1, max_clusters))
    value, gap = compute_packing_bound(weights.copy(), labels, max_clusters, NEVER_STOP)
    assert value == brute_force.score_partition(problem, labels)
    assert value + gap >= brute_force.compute_optimum(problem)


@settings(max_examples=100)
@given(
    brute_force.condorcet_problems(),
    st.sampled_from([2, 3, 4, 9]),
    st.integers(1, 4),
    brute_force.seeds,
)
def test_block_bound_is_valid_under_constraints(problem, block_size, max_weight_ratio, seed):
    scores = brute_force.score_feasible_partitions(problem)
    assume(scores)
    run = create_run(problem, list(scores)[seed % len(scores)])
    subproblem = RecordingSubproblem()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "_BLOCK_SIZES", [block_size])
        patch.setattr(blocks, "_ROWS_PER_ROUND", 1)
        patch.setattr(blocks, "_MAX_WEIGHT_RATIO", max_weight_ratio)
        engine = blocks.BlockDecomposition(problem, run, subproblem)
        while not engine.finished:
            engine.run_slice(1e9)
    assert problem.loose_bound() >= min(subproblem.bounds) >= max(scores.values())


def test_block_bound_equals_optimum_without_negative_pairs(monkeypatch):
    """The bound is exact only if the blocks' shares of every pair add up to its weight."""
    monkeypatch.setattr(blocks, "_BLOCK_SIZES", [12])
    cells = np.random.default_rng(0).integers(3, size=(60, 6))
    cells[:, :3] = 0
    problem = CondorcetProblem(cells, weights=np.arange(60) % 7 * np.arange(60) % 11)
    run = create_run(problem, np.zeros(60, int))
    subproblem = RecordingSubproblem()
    blocks.BlockDecomposition(problem, run, subproblem).run_slice(1e12)
    assert subproblem.bounds == [run.objective]
    assert run.objective < problem.loose_bound()


def test_mean_upper_bound_keeps_error_rate_under_repeated_testing():
    rng = np.random.default_rng(0)
    error_count = 0
    for _ in range(300):
        samples = (rng.random(400) < 0.02).astype(float)
        bounds = (compute_mean_upper_bound(samples[:n], 0.1) for n in (100, 200, 400))
        error_count += any(bound < 0.02 for bound in bounds)
    assert 0 < error_count <= 30
    assert compute_mean_upper_bound(np.full(5000, 0.01), 0.01) < 0.012


@pytest.mark.parametrize("options", [{}, {"clusters": 2}, {"weights": np.arange(150) % 5}])
def test_sampled_bound_covers_optimum_from_suboptimal_incumbent(options):
    problem = CondorcetProblem(load("planted:rows=150,clusters=3,noise=0.2,missing=0.1"), **options)
    optimal = solve(problem, "exact")
    for seed in range(5):
        labels = np.where(np.random.default_rng(seed).random(150) < 0.1, 0, optimal.labels)
        run = create_run(problem, labels, seed)
        BlockSampling(problem, run, RecordingSubproblem()).run_slice(2e8)
        assert run.objective < optimal.objective <= run.sampled_bound < 1.4 * optimal.objective


def test_sampled_bound_does_not_prove_optimality(monkeypatch):
    monkeypatch.setattr(exact, "_MAX_UNSAMPLED_ROWS", 0)
    problem = CondorcetProblem(load("planted:rows=60000,noise=0.1,columns=40"))
    result = solve_until(problem, lambda run: run.effective_sampled_bound is not None)
    assert result.status == "feasible"
    assert "99% confidence" in result.verdict
    assert result.objective <= result.to_dict()["sampled_bound"] < result.bound


@pytest.mark.parametrize(("name", "max_gap"), [("mushroom", 0.002), ("soybean_large", 0.005)])
def test_solve_reaches_small_gap_on_real_tables(data, name, max_gap):
    problem = CondorcetProblem(load(name))
    result = solve_until(problem, lambda run: run.bound <= (1 + max_gap) * run.objective)
    assert result.gap <= max_gap


def test_solve_finds_and_proves_many_small_clusters():
    problem, planted_objective = draw_duplicate_records(20_000, 3000)
    assert solve(problem, "search").objective >= planted_objective
    assert solve(problem).status == "optimal"


@pytest.mark.parametrize("solver", ["search", "local-search"])
def test_table_search_finds_more_clusters_than_its_capacity(monkeypatch, solver):
    monkeypatch.setattr(search, "build_sparse_weights", lambda problem: None)
    monkeypatch.setattr(table_search, "_compute_capacity", lambda problem: 64)
    problem, planted_objective = draw_duplicate_records(1500, 20, 12)
    assert solve(problem, solver).objective >= planted_objective
