from fractions import Fraction

import brute_force
import pytest
from hypothesis import assume, given, settings
from scipy import sparse

from relagg import CondorcetProblem, InputError, OrdersProblem, load, rebuild_problem, solve, verify


@pytest.fixture
def path(tmp_path):
    return tmp_path / "proof"


def test_rebuild_problem_restores_count_threshold_and_constraints(path):
    felines = load("felines:12")
    constraints = {"min_size": 2, "together": [["LION", "OCELOT"]], "apart": [["LION", "TIGRE"]]}
    original = CondorcetProblem(felines, "2..4", "3/5", **constraints)
    result = solve(original, certificate=path)
    problem = rebuild_problem(felines, path)
    assert isinstance(problem, CondorcetProblem)
    assert (problem.min_clusters, problem.max_clusters, problem.min_size) == (2, 4, 2)
    assert problem.threshold == Fraction(3, 5)
    assert problem.together.tolist() == original.together.tolist()
    assert problem.apart.tolist() == [[0, 1]]
    assert verify(problem, path).bound == result.objective
    assert not verify(CondorcetProblem(felines), path)


@settings(max_examples=20)
@given(brute_force.orders_problems(1))
def test_rebuild_problem_restores_required_pairs(path, original):
    solve(original, certificate=path)
    problem = rebuild_problem(original.preferences, path)
    assert (problem.required == original.required).all()
    assert verify(problem, path).bound == brute_force.compute_optimum(original)


@settings(max_examples=20)
@given(brute_force.condorcet_problems(6))
def test_rebuild_problem_restores_the_feasible_set(path, original):
    assume(original.table is not None and not solve(original, certificate=path).infeasible)
    problem = rebuild_problem(original.table, path)
    expected = brute_force.score_feasible_partitions(original).keys()
    assert brute_force.score_feasible_partitions(problem).keys() == expected


def test_rebuild_problem_accepts_a_loaded_matrix(tmp_path, path):
    (tmp_path / "weights.txt").write_text("3\n2 -5\n1\n")
    weights = load(tmp_path / "weights.txt", format="cplib")
    solve(CondorcetProblem(weights, 1), certificate=path)
    assert verify(rebuild_problem(weights, path), path).objective == -2


@pytest.mark.parametrize("source", ["felines:7", "german_parties2009"])
def test_rebuild_problem_rejects_data_of_another_size_or_kind(path, source):
    solve(CondorcetProblem(load("felines:6")), certificate=path)  # The parties are 6 options.
    with pytest.raises(InputError, match="another instance, with 6 rows"):
        rebuild_problem(load(source), path)


def test_rebuild_problem_rejects_unloaded_data_and_a_missing_file(path):
    with pytest.raises(InputError, match="Cannot read it"):
        rebuild_problem(load("felines"), path)
    solve(OrdersProblem(load("german_parties2009")), certificate=path)
    with pytest.raises(InputError, match="load or encode, not a csr_array"):
        rebuild_problem(sparse.csr_array((6, 6)), path)
