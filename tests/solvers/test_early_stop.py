"""`auto` and `exact` stop searching once they have a proof. Work is counted, not timed."""

from itertools import permutations

import numpy as np
import pytest
from scipy import sparse

from relagg import CondorcetProblem, OrdersProblem, Preferences, solve
from relagg.core.run import Run


def build_one_edge(weight):
    matrix = np.full((80, 80), -weight)
    matrix[0, 1] = matrix[1, 0] = weight
    return CondorcetProblem(matrix=matrix)


def build_chain(size):
    return sparse.eye_array(size, k=1, dtype=np.int64)


def build_two_groups():
    orders = np.array(list(permutations(range(5))))[[3, 77] * 10]
    ranks = orders.argsort()
    first, second = np.triu_indices(5, 1)
    wins = (ranks[:, first] < ranks[:, second]).astype(np.int8)
    return OrdersProblem(Preferences(list("abcde"), wins, 1 - wins), 2)


# In each of these, the optimum meets the trivial bound.
PROBLEMS = {
    "dense graph": lambda: build_one_edge(1),
    "rounded graph": lambda: build_one_edge(1 / 3),
    "sparse graph": lambda: CondorcetProblem(build_chain(2000)),
    "large table": lambda: CondorcetProblem(
        np.random.default_rng(0).integers(3, size=(2000, 12)), threshold=0
    ),
    "dense order": lambda: OrdersProblem(counts=np.triu(np.ones((40, 40), int), 1)),
    "sparse order": lambda: OrdersProblem(counts=build_chain(200)),
    "two orders": build_two_groups,
}


@pytest.mark.parametrize("time_limit", [None, 600])
@pytest.mark.parametrize("solver", ["auto", "exact"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_solve_runs_no_search_task_after_a_proof(name, solver, time_limit, monkeypatch):
    proofs = []

    def map_before_proof(run, function, tasks):
        for task in tasks:
            assert not any(proofs)
            yield function(task)

    def record_proof(run):
        proofs.append(run.proven)

    monkeypatch.setattr(Run, "map", map_before_proof)
    problem = PROBLEMS[name]()
    result = solve(problem, solver, time_limit=time_limit, progress=record_proof)
    assert result.status == "optimal"
    proofs.clear()
    solve(problem, solver, time_limit=time_limit, progress=record_proof, start=result)
