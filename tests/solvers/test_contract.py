"""The contract of every registered method, checked against brute force."""

import time
from itertools import combinations

import brute_force
import numpy as np
import pytest
import relation_oracle
from hypothesis import given, settings
from hypothesis import strategies as st

from relagg import CondorcetProblem, InputError, OrdersProblem, RelationProblem, load, solve
from relagg.core.errors import Unsupported
from relagg.heuristics.orders import centroid_swaps
from relagg.solvers.registry import list_methods

HEURISTICS = [method for method in list_methods() if not method.exact]
parametrize_methods = pytest.mark.parametrize(
    ("method", "options"),
    [
        pytest.param(method, options, id="-".join([method.problem, method.name, *options.values()]))
        for method in list_methods()
        for options in (
            [{"backend": "highs"}, {"backend": "cbc"}] if method.name.startswith("ilp") else [{}]
        )
    ],
)


def uses_backend(method):
    return ".mip." in method.source


def is_ranking_only(method):
    return method.supports is not None and "several orders" not in method.supports


def get_problem_strategy(method):
    if method.problem == "relations":
        return relation_oracle.relation_problems
    if method.problem == "orders":
        if is_ranking_only(method):
            problems = brute_force.orders_problems(clusters=1)
            return problems.map(lambda problem: OrdersProblem(problem.preferences))
        return brute_force.orders_problems()
    return brute_force.condorcet_problems(basic=method.supports is not None)


def build_hard_problem(method):
    """Return a problem that no exact method proves within the time limits of these tests."""
    is_enumeration = method.name == "enumerate"
    if method.problem == "orders":
        option_count = 5 if is_enumeration else 9
        preferences = load(f"study1:options={option_count},error=0.5,respondents=100")
        return OrdersProblem(preferences, 1 if is_ranking_only(method) else 3)
    if method.problem == "relations":
        option_count = 7 if is_enumeration else 20
        weights = np.random.default_rng(0).integers(-9, 10, (option_count, option_count))
        return RelationProblem(weights=weights, relation="preorder")
    row_count = 12 if is_enumeration else 60
    return CondorcetProblem(load(f"planted:rows={row_count},noise=1"), 4, "1/4")


@parametrize_methods
@settings(max_examples=40)
@given(data=st.data())
def test_method_result_agrees_with_brute_force(method, options, data):
    """Every result is scored correctly. That of an exact method or of `search` is optimal."""
    problem = data.draw(get_problem_strategy(method))
    if uses_backend(method):
        options = options | {"warm_start": data.draw(st.booleans())}
    result = solve(problem, method.name, **options)
    optimum = brute_force.compute_optimum(problem)
    if optimum is None:
        assert result.status == "infeasible"
    elif result.status == "relaxed":
        assert (method.problem, method.name) == ("orders", "kmodes")
        assert result.relations
        assert result.gap is None
    else:
        assert result.objective == brute_force.compute_objective(problem, result.solution)
        assert problem.sense * (optimum - result.objective) >= 0
        if method.exact or method.name == "search":
            assert result.objective == optimum
        expected = ("optimal", optimum) if method.exact else ("feasible", None)
        assert (result.status, result.bound) == expected


@given(brute_force.condorcet_problems(basic=True))
def test_local_search_is_optimal_under_single_moves(problem):
    result = solve(problem, "local-search")
    neighbors = [
        np.where(np.arange(problem.size) == row, label, result.labels)
        for row in range(problem.size)
        for label in range(result.cluster_count + 1)
    ]
    assert result.objective == max(
        brute_force.score_partition(problem, labels)
        for labels in neighbors
        if brute_force.is_feasible(problem, labels)
    )


@given(brute_force.condorcet_problems(basic=True))
def test_agglomerative_minimizes_the_largest_agreement_between_clusters(problem):
    """Algorithm 1 is single linkage, which maximises the spacing of the clusters."""
    codes = problem.table.codes
    agreements = ((codes[:, None] == codes) & (codes >= 0)).sum(axis=2)

    def compute_max_agreement(labels):
        return agreements[np.not_equal.outer(labels, labels)].max(initial=0)

    expected = min(map(compute_max_agreement, brute_force.score_feasible_partitions(problem)))
    assert compute_max_agreement(solve(problem, "agglomerative").labels) == expected


@pytest.mark.parametrize("solver", ["kmodes", "kprototypes"])
@given(seed=brute_force.seeds, cluster_count=st.integers(2, 5))
def test_kmodes_gives_each_distinct_row_a_cluster_if_the_count_allows(solver, seed, cluster_count):
    """That partition has no mismatch, so it is the optimum of the k-modes criterion."""
    rng = np.random.default_rng(seed)
    codes = rng.choice(3**4, cluster_count, replace=False)
    distinct_rows = np.column_stack(np.unravel_index(codes, (3, 3, 3, 3)))
    expected = rng.permutation(np.r_[:cluster_count, rng.integers(cluster_count, size=12)])
    labels = solve(CondorcetProblem(distinct_rows[expected], cluster_count), solver).labels
    assert np.array_equal(labels[:, None] == labels, expected[:, None] == expected)


@given(brute_force.orders_problems(clusters=1))
def test_tca_ranking_is_optimal_under_adjacent_swaps(problem):
    result = solve(problem, "tca")
    order = result.solution.orders[0].tolist()
    swaps = {(*order[:i], order[i + 1], order[i], *order[i + 2 :]) for i in range(len(order) - 1)}
    neighbors = {tuple(order), *swaps} & set(brute_force.list_admissible_orders(problem))
    costs = [brute_force.compute_order_costs(problem, neighbor).sum() for neighbor in neighbors]
    assert result.objective == min(costs)


@given(brute_force.seeds)
def test_greedy_tca_is_optimal_if_the_majorities_are_acyclic(seed):
    rng = np.random.default_rng(seed)
    minority_counts = np.triu(rng.integers(0, 5, (6, 6)), 1)
    counts = minority_counts + minority_counts.T + np.triu(rng.integers(0, 3, (6, 6)), 1)
    permutation = rng.permutation(6)
    problem = OrdersProblem(counts=counts[np.ix_(permutation, permutation)])
    assert solve(problem, "greedy-tca").objective == minority_counts.sum()


@given(brute_force.seeds)
def test_orders_kmodes_with_one_cluster_follows_every_majority(seed):
    problem = OrdersProblem(brute_force.draw_preferences(np.random.default_rng(seed), 9, 5, 3))
    counts = problem.counts
    expected = sum(min(counts[a, b], counts[b, a]) for a, b in combinations(range(5), 2))
    assert solve(problem, "kmodes").objective == expected


@parametrize_methods
@pytest.mark.parametrize("time_limit", [0, 0.5])
def test_method_respects_the_time_limit(method, options, time_limit):
    problem = build_hard_problem(method)
    solve(problem, method.name, time_limit=time_limit, **options)  # Compiles the kernels.
    start_time = time.monotonic()
    result = solve(problem, method.name, time_limit=time_limit, **options)
    # A back end's worker that was killed is restarted, which the run's clock excludes.
    restart_seconds = 10 if uses_backend(method) and time_limit > 0 else 0
    assert result.seconds <= time.monotonic() - start_time < time_limit + 2 + restart_seconds
    assert not result.overran
    if time_limit > 0 or method.name not in ("agglomerative", "enumerate"):
        assert result.solution is not None
    if result.bound is not None:
        assert problem.sense * (result.bound - solve(problem, "search").objective) >= 0


@pytest.mark.parametrize("method", HEURISTICS, ids=lambda method: method.source)
def test_heuristic_result_is_independent_of_the_thread_count(method):
    problem = build_hard_problem(method)
    serial, parallel = (solve(problem, method.name, seed=5, threads=count) for count in (1, 3))
    assert serial.objective == parallel.objective
    assert np.array_equal(serial.labels, parallel.labels)


@parametrize_methods
def test_method_result_is_no_worse_than_the_warm_start(method, options):
    problem = build_hard_problem(method)
    start = solve(problem, "search", seed=7)
    result = solve(problem, method.name, start=start, time_limit=0, **options)
    assert result.trace[0].objective == start.objective
    assert problem.sense * (result.objective - start.objective) >= 0


@pytest.mark.parametrize("solver", ["search", "exact", "auto", "tca", "greedy-tca"])
def test_method_improves_on_the_warm_start(solver, monkeypatch):
    """With random restarts disabled, the second incumbent is the optimum next to the warm start."""
    problem = OrdersProblem(load("study1:options=12,states=12,error=0.05"), 12)
    optimum = solve(problem, "exact").objective
    start = problem.preferences.truth.copy()
    start[0, :2] = start[0, 1::-1]
    monkeypatch.setattr(centroid_swaps, "evolve_population", lambda *_: [])
    objectives = []
    solve(
        problem,
        solver,
        start=start,
        progress=lambda run: objectives.append(run.objective),
        time_limit=5,
        **({"until_limit": False} if solver == "search" else {}),
    )
    first, second = list(dict.fromkeys(objectives))[:2]
    assert first == problem.score(problem.solution(start)) > second == optimum


@pytest.mark.parametrize("method", list_methods("condorcet"), ids=lambda method: method.name)
def test_method_leaves_rows_without_positive_weights_as_singletons(method):
    size, pair_count = (10, 2) if method.name == "enumerate" else (30, 8)
    first, second = np.arange(2 * pair_count).reshape(-1, 2).T
    matrix = np.zeros((size, size), int)
    matrix[first, second] = matrix[second, first] = 1
    cells = np.c_[np.arange(size), np.arange(size), np.zeros(size)].astype(float)
    cells[second] = cells[first]
    problems = [
        problem
        for problem in (CondorcetProblem(cells, threshold="1/3"), CondorcetProblem(matrix=matrix))
        if method.supports is None or problem.features <= method.supports
    ]
    if not problems:
        pytest.skip(f"{method.name} requires a fixed cluster count")
    for problem in problems:
        assert len(solve(problem, method.name).solution) == size - pair_count


def test_solve_raises_unsupported_for_a_missing_feature():
    with pytest.raises(Unsupported, match="kmodes does not support a minimum cluster size"):
        solve(CondorcetProblem(load("felines"), 3, min_size=2), "kmodes")


@pytest.mark.parametrize("solver", ["ilp", "cpsat", "ilp-assignment", "enumerate"])
def test_solve_rejects_an_oversized_model_before_building_it(solver):
    problem = CondorcetProblem(load("planted:rows=3000"), 4)
    with pytest.raises(Unsupported, match=r"limit|at most"):
        solve(problem, solver)


def test_solve_suggests_the_closest_solver_and_setting():
    problem = CondorcetProblem(load("felines"), 3)
    with pytest.raises(InputError, match="Did you mean 'exact'"):
        solve(problem, "exakt")
    with pytest.raises(InputError, match="Did you mean 'n_init'"):
        solve(problem, "kmodes", ninit=3)
