"""A maximum cluster size in each search and engine, against enumeration and known optima."""

import brute_force
import networkx as nx
import numpy as np
import pytest
import subproblems
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.linalg import block_diag

from relagg import (
    CondorcetClustering,
    CondorcetProblem,
    InputError,
    all_optima,
    cluster_stability,
    load,
    solve,
    verify,
)
from relagg.core.run import Run
from relagg.heuristics.condorcet import feasibility, search, window_search
from relagg.solvers.condorcet import exact
from relagg.solvers.condorcet.capacity import compute_degree_bound


@st.composite
def limited_problems(draw):
    """Draw a problem of 7 rows with a maximum size, and possibly with every other constraint."""
    problem = draw(brute_force.condorcet_problems().filter(lambda problem: problem.size == 7))
    return problem.with_sizes(problem.min_size, draw(st.integers(max(2, problem.min_size), 5)))


def plant_table(cluster_count, cluster_size, noise=0.1):
    """Return a shuffled table of noisy copies of random rows, and each row's original."""
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.arange(cluster_count * cluster_size) % cluster_count)
    cells = rng.integers(2, size=(cluster_count, 24))[truth]
    return cells ^ (rng.random(cells.shape) < noise), truth


@pytest.mark.parametrize(
    ("sizes", "message"),
    [({"max_size": 0}, "at least 1"), ({"max_size": 2, "min_size": 3}, "less than the minimum")],
)
def test_problem_rejects_an_invalid_max_size(sizes, message):
    with pytest.raises(InputError, match=message):
        CondorcetProblem(load("felines"), **sizes)


def test_max_size_is_none_if_one_cluster_may_hold_all_rows():
    assert CondorcetProblem(load("felines"), max_size=30).max_size is None
    assert "maximum size" in CondorcetProblem(load("felines"), max_size=29).features


@settings(max_examples=60)
@given(limited_problems())
def test_all_optima_lists_the_enumerated_optima(problem):
    scores = brute_force.score_feasible_partitions(problem)
    optimum = max(scores.values(), default=None)
    optima = all_optima(problem, 1000)
    assert optima.complete
    assert len(optima.results) == list(scores.values()).count(optimum)


@settings(max_examples=60)
@given(limited_problems(), st.booleans())
def test_find_feasible_labels_decides_feasibility(problem, uses_greedy_packing):
    assume(not problem.constraints.is_trivially_infeasible)
    run = Run(problem)
    with pytest.MonkeyPatch.context() as patch:
        if not uses_greedy_packing:
            patch.setattr(feasibility, "_pack_greedily", lambda *_: None)
        labels = feasibility.find_feasible_labels(problem, run)
    if brute_force.score_feasible_partitions(problem):
        assert brute_force.is_feasible(problem, labels)
    else:
        assert run.infeasible


@given(limited_problems())
def test_degree_bound_is_at_least_the_optimum(problem):
    optimum = brute_force.compute_optimum(problem)
    assume(optimum is not None)
    by_rows = compute_degree_bound(problem, sparse.csr_array(problem.matrix))
    assert optimum <= by_rows <= compute_degree_bound(problem, None)


@settings(max_examples=60)
@given(limited_problems())
def test_window_search_and_sparse_search_return_feasible_partitions(problem):
    """A table takes the window search, and its sparse matrix the sparse search."""
    optimum = brute_force.compute_optimum(problem)
    constraints = {
        key: getattr(problem, key) for key in ("min_size", "max_size", "together", "apart")
    }
    clusters = (problem.min_clusters, problem.max_clusters)
    sparse_problem = CondorcetProblem(sparse.csr_array(problem.matrix), clusters, **constraints)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "MAX_GRAPH_NODES", 0)
        patch.setattr(search, "_MAX_SAMPLED_FULL_CLUSTERS", 0)
        patch.setattr(window_search, "_EPOCH_PASS_RANGE", (2, 2))
        heuristic_result = solve(problem, "search")
        sparse_result = solve(sparse_problem, "search")
    if optimum is None:
        assert heuristic_result.infeasible and sparse_result.infeasible
        return
    assert brute_force.compute_objective(problem, heuristic_result.solution) <= optimum
    assert brute_force.compute_objective(problem, sparse_result.solution) <= optimum
    assert solve(sparse_problem, "exact").bound == optimum


@pytest.mark.parametrize(
    ("max_nodes", "block_size"), [(0, 4), (1500, 6)], ids=["multicut", "dense"]
)
def test_certificate_applies_max_size_in_each_component(
    tmp_path, monkeypatch, max_nodes, block_size
):
    monkeypatch.setattr(exact, "MAX_NODES", max_nodes)
    blocks = [np.clip(brute_force.draw_weights(block_size, seed), -2, 9) for seed in range(8)]
    expected = sum(
        brute_force.compute_optimum(CondorcetProblem(matrix=block, max_size=3)) for block in blocks
    )
    matrix = sparse.csr_array(block_diag(*blocks))
    problem = CondorcetProblem(matrix, max_size=3)
    solve(problem, "exact", time_limit=60, certificate=tmp_path / "proof")
    assert verify(problem, tmp_path / "proof").bound == expected
    assert not verify(CondorcetProblem(matrix), tmp_path / "proof")


@pytest.mark.parametrize(
    ("clusters", "max_size", "together"),
    [(None, 8, []), (4, 8, []), (None, 9, [[0, 1], [5, 9, 20]])],
)
def test_certificate_covers_capacity_cuts_in_a_branching_tree(
    tmp_path, clusters, max_size, together
):
    problem = CondorcetProblem(load("felines"), clusters, max_size=max_size, together=together)
    path = tmp_path / "proof"
    with pytest.MonkeyPatch.context() as patch:
        subproblems.force_early_branching(patch, 12, 3, 0.5)
        result = solve(problem, "exact", certificate=path)
    assert verify(problem, path).bound == result.objective == solve(problem, "exact").bound
    lines = path.read_text().splitlines()
    assert lines[0] == "relagg-certificate 2"
    assert {line.split()[0] for line in lines} >= {
        "largest",
        "pack",
        "joined",
        "separated",
        "branch",
    }
    assert not verify(problem.with_sizes(1, max_size + 1), path)


def test_exact_equals_maximum_weight_matching_at_max_size_2():
    problem = CondorcetProblem(load("felines"), max_size=2)
    graph = nx.from_numpy_array(problem.matrix)
    expected = sum(problem.matrix[edge] for edge in nx.max_weight_matching(graph))
    result = solve(problem, "exact")
    assert result.objective == result.bound == expected


@pytest.mark.parametrize(("cluster_count", "cluster_size"), [(5, 400), (26, 100), (130, 10)])
@pytest.mark.parametrize("is_count_fixed", [False, True])
def test_search_nearly_reaches_the_planted_partition_of_a_large_table(
    cluster_count, cluster_size, is_count_fixed
):
    cells, truth = plant_table(cluster_count, cluster_size)
    problem = CondorcetProblem(
        cells,
        cluster_count if is_count_fixed else None,
        max_size=cluster_size,
        together=[np.flatnonzero(truth == 0)[:3]],
        apart=[[np.argmax(truth == 1), np.argmax(truth == 2)]],
    )
    assert solve(problem, "search").objective > 0.95 * problem.compute_objective(truth)


@pytest.mark.parametrize("clusters", [None, 400])
def test_search_splits_the_cliques_of_a_large_graph(clusters):
    """No row can have more than 4 partners, so 4,000 is the optimum."""
    problem = CondorcetProblem(nx.ring_of_cliques(200, 10), clusters, max_size=5)
    assert solve(problem, "search").objective > 0.97 * 4000


@pytest.mark.parametrize(("max_size", "expected_count"), [(50, 4), (5, None)])
def test_auto_finds_structure_under_max_size(max_size, expected_count):
    problem = CondorcetProblem(plant_table(4, 30)[0], "auto", max_size=max_size)
    assert (problem.choice.noise, problem.choice.clusters) == (False, expected_count)


def test_auto_keeps_noise_feasible_under_max_size():
    problem = CondorcetProblem(plant_table(1, 60, noise=0.5)[0], "auto", max_size=20)
    assert problem.choice.noise
    assert np.bincount(solve(problem, "search").labels).max() <= 20


def test_cluster_stability_is_high_for_planted_clusters_below_max_size():
    result = solve(CondorcetProblem(plant_table(4, 15)[0], 4, "2/3", max_size=20), "search")
    assert min(cluster_stability(result, 10)) > 0.85


def test_estimator_applies_max_size():
    estimator = CondorcetClustering(max_size=5).fit(load("felines"))
    assert np.bincount(estimator.labels_).max() == 5
    assert estimator.result_.status == "optimal"
