from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import kendalltau

from relagg import OrdersProblem, all_optima, bootstrap_orders, fit_strengths, load, solve, verify
from relagg.solvers.registry import get_method

# Option 0 won its only game, and option 1 won 18 of 20. Both beat only options 2 and 3.
UNEVEN_COUNTS = [[0, 0, 0, 1], [0, 0, 9, 9], [0, 1, 0, 5], [0, 1, 0, 0]]


def compute_tau(order, strengths):
    return kendalltau(-np.argsort(order), strengths).statistic


@pytest.mark.parametrize("seed", range(12))
def test_tie_breaking_keeps_the_optimum_and_leaves_no_improving_insert(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 3, (9, 9)) * (rng.random((9, 9)) < 0.25)
    np.fill_diagonal(counts, 0)
    problem = [
        OrdersProblem(counts=counts),
        OrdersProblem(counts=sparse.csr_array(counts)),
        OrdersProblem(counts=counts / 10),
        OrdersProblem(counts=counts, required=["8>4>0"]),
    ][seed % 4]
    original = solve(problem, replace(get_method("orders", "exact"), tie_breaker=None))
    result = solve(problem, "exact")
    assert problem.score(result.solution) == result.objective == result.bound == original.objective
    assert result.orders == solve(problem, "exact").orders
    order, strengths = result.solution.orders[0], fit_strengths(problem)
    inserts = [np.insert(np.delete(order, i), j, order[i]) for i, j in np.ndindex(9, 9)]
    neighbors = np.array(inserts)[problem.are_admissible(np.array(inserts))]
    signs = np.sign(strengths[:, None] - strengths)
    concordances = [
        np.triu(signs[np.ix_(neighbor, neighbor)]).sum()
        for neighbor in neighbors
        if problem.score(problem.solution(neighbor)) == result.objective
    ]
    assert np.triu(signs[np.ix_(order, order)]).sum() == max(concordances)


def test_tie_breaking_applies_to_built_in_methods_only(tmp_path):
    problem = OrdersProblem(counts=UNEVEN_COUNTS)
    start = [[0, 1, 2, 3]]
    expected = [["1", "0", "2", "3"]]
    assert solve(problem, "exact", start=start, certificate=tmp_path / "proof").orders == expected
    assert verify(problem, tmp_path / "proof").optimal
    assert solve(problem, "search", start=start, time_limit=0).orders == expected
    assert all_optima(problem, 1, start=start).results[0].orders == expected
    assert solve(problem, lambda problem, run: start).orders == [["0", "1", "2", "3"]]


def test_bootstrap_breaks_ties_by_strength():
    """Options 0 and 1 never meet, so only their records against option 2 can separate them."""
    result = solve(OrdersProblem(counts=[[0, 0, 130], [0, 0, 190], [70, 10, 0]]))
    assert bootstrap_orders(result, 40).intervals == {"1": (1, 1), "0": (2, 2), "2": (3, 3)}


def test_football_optimum_agrees_with_the_strengths(data):
    path = data / "leaderboards" / "football_2022.csv.gz"
    problem = OrdersProblem(load(path, problem="orders", better="high"))
    result = solve(problem, "exact")
    assert (result.status, problem.score(result.solution)) == ("optimal", 464)
    assert compute_tau(result.solution.orders[0], fit_strengths(problem)) >= 0.8
    assert "Argentina" in result.orders[0][:3]
