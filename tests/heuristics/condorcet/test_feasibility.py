import brute_force
import numpy as np
import pytest
from hypothesis import given, settings

from relagg import CondorcetProblem, Run, load, solve
from relagg.heuristics.condorcet.feasibility import offer_feasible_partition


@settings(max_examples=100)
@given(brute_force.condorcet_problems(max_size=8, constrained=True))
def test_offer_feasible_partition_agrees_with_enumeration_on_feasibility(problem):
    run = Run(problem)
    offer_feasible_partition(problem, run)
    is_infeasible = brute_force.compute_optimum(problem) is None
    assert run.infeasible == is_infeasible
    assert (run.solution is None) == is_infeasible


@pytest.mark.parametrize(
    ("solver", "min_size", "group_sizes"),
    [
        ("auto", 700, [600, 600]),
        ("auto", 800, [500, 300, 450, 350, 401, 399]),
        ("auto", 800, [799, 799, 2]),
        ("search", 700, [600, 600]),
        ("search", 800, [500, 300, 450, 350, 401, 399]),
    ],
)
def test_solve_satisfies_min_size_with_large_together_groups(solver, min_size, group_sizes):
    groups = np.split(np.arange(sum(group_sizes)), np.cumsum(group_sizes)[:-1])
    problem = CondorcetProblem(load("planted:rows=2400"), 3, min_size=min_size, together=groups)
    result = solve(problem, solver, time_limit=1 if solver == "auto" else None)
    assert brute_force.is_feasible(problem, result.labels)
