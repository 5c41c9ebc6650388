"""Weighted, ordered and multiple-choice variables, against their definitions."""

from fractions import Fraction
from itertools import combinations

import brute_force
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relagg import CondorcetProblem, InputError, Run, solve
from relagg.heuristics.condorcet import search
from relagg.solvers.condorcet import blocks, exact

LEVELS = ["low", "mid", "high", "top"]
CHOICES = "abc"
ROW_COUNT = 7
AGREEMENT_FUNCTIONS = {
    "nominal": lambda a, b: int(a == b),
    "words": lambda a, b: 1 - Fraction(abs(LEVELS.index(a) - LEVELS.index(b)), 3),
    "marks": lambda a, b: 1 - Fraction(abs(int(a) - int(b)), 4),
    "multi": lambda a, b: Fraction(sum((c in a) == (c in b) for c in CHOICES), 3),
}


def draw_frame(random):
    selections = [CHOICES]
    selections += [[c for c in CHOICES if random.random() < 0.6] for _ in range(ROW_COUNT - 1)]
    return pd.DataFrame(
        {
            "nominal": random.choice(["x", "y", None], ROW_COUNT),
            "words": random.choice([*LEVELS, None], ROW_COUNT),
            "marks": [1, 5, *random.integers(1, 6, ROW_COUNT - 2)],
            "multi": ["; ".join(selection) for selection in selections],
        }
    )


def is_observed(cell):
    return isinstance(cell, str | np.integer) and cell != ""


def draw_problem(seed):
    """Return a problem, and the objectives of its feasible partitions from the definitions."""
    random = np.random.default_rng(seed)
    frame = draw_frame(random)
    variable_weights = dict(zip(frame, random.choice([1, 1, 2, 0.5, 0.3], 4).tolist(), strict=True))
    row_weights = random.choice([1, 1, 2, 0.5], ROW_COUNT)
    threshold = Fraction(random.choice(["1/2", "2/3"]))
    problem = CondorcetProblem(
        frame,
        2 if seed % 2 else None,
        threshold,
        weights=row_weights,
        id="none",
        ordinal={"words": LEVELS, "marks": None},
        multi="multi",
        variable_weight=variable_weights,
    )
    pair_weights = dict.fromkeys(combinations(range(ROW_COUNT), 2), 0)
    for i, j in pair_weights:
        for name, cells in frame.items():
            if is_observed(cells[i]) and is_observed(cells[j]):
                pair_weights[i, j] += (
                    (AGREEMENT_FUNCTIONS[name](cells[i], cells[j]) - threshold)
                    * threshold.denominator
                    * brute_force.to_exact(variable_weights[name])
                    * brute_force.to_exact(row_weights[i] * row_weights[j])
                )
    objectives = [
        sum(weight for (i, j), weight in pair_weights.items() if labels[i] == labels[j])
        for labels in brute_force.list_partitions(ROW_COUNT)
        if brute_force.is_feasible(problem, labels)
    ]
    return problem, objectives


@pytest.mark.parametrize("solver", ["exact", "enumerate", "cpsat", "ilp-assignment", "search"])
@settings(max_examples=15)
@given(brute_force.seeds)
def test_solve_finds_optimum(solver, seed):
    problem, objectives = draw_problem(seed)
    result = solve(problem, solver)
    assert result.objective == pytest.approx(float(max(objectives)))
    assert result.status == ("feasible" if solver == "search" else "optimal")


@settings(max_examples=40)
@given(brute_force.seeds, st.sampled_from([2, 3]))
def test_large_table_methods_return_valid_bound_and_local_optimum(seed, block_size):
    problem, objectives = draw_problem(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "MAX_GRAPH_NODES", 0)
        patch.setattr(exact, "MAX_NODES", 0)
        patch.setattr(blocks, "_BLOCK_SIZES", [block_size])
        result = solve(problem, "exact")
        local_optimum = solve(problem, "local-search")
    assert result.objective - 1e-9 <= max(objectives) <= result.bound + 1e-9
    # With a free count, every move of one row is feasible, and none may improve the objective.
    if problem.max_clusters > 2:
        for row, label in np.ndindex(ROW_COUNT, ROW_COUNT + 1):
            labels = np.where(np.arange(ROW_COUNT) == row, label, local_optimum.labels)
            assert Run(problem).offer(labels) <= local_optimum.objective + 1e-9


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"ordinal": "a"}, "--ordinal a=low,high"),
        ({"ordinal": "a=low,mid"}, "'high' is not one of the levels"),
        ({"variable_weight": "a=-1"}, "at least 0"),
        ({"variable_weight": "c=2"}, "Unknown column 'c'"),
    ],
)
def test_constructor_rejects_invalid_roles(roles, message):
    with pytest.raises(InputError, match=message):
        CondorcetProblem(pd.DataFrame({"a": ["low", "high", "low"], "b": [1, 2, 2]}), **roles)


def test_kmodes_rejects_variable_weights():
    with pytest.raises(InputError, match="weighted"):
        solve(CondorcetProblem([[1, 2], [1, 3]], 1, variable_weight={"x0": 2}), "kmodes")
