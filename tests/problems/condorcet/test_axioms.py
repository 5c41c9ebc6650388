"""The axioms that the α-Condorcet paper states for optimal partitions."""

import brute_force
import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from relagg import CondorcetProblem, all_optima, solve

tables = st.integers(0, 2**32).map(lambda seed: np.random.default_rng(seed).integers(0, 2, (6, 5)))


def list_optimal_partitions(cells, clusters):
    objectives = brute_force.score_feasible_partitions(CondorcetProblem(cells, clusters))
    optimum = max(objectives.values())
    return {labels for labels, objective in objectives.items() if objective == optimum}


@given(tables)
def test_optimum_satisfies_non_dictatorship(cells):
    """Two identical variables determine the optimum, whatever the third variable is."""
    labels = solve(CondorcetProblem(cells[:, [0, 1, 1]]), "exact").labels
    assert ((labels[:, None] == labels) == (cells[:, 1:2] == cells[:, 1])).all()


@given(tables)
def test_optimum_satisfies_unanimity_for_free_count(cells):
    cells[3] = cells[0]
    optima = all_optima(CondorcetProblem(cells)).results
    assert {result.labels[0] == result.labels[3] for result in optima} == {True}


def test_optimum_can_violate_unanimity_for_fixed_count():
    rows = [[int(cell) for cell in row] for row in ("0000100", "0110100", "0100000") * 2]
    unanimous = CondorcetProblem(rows, 2, together=[(0, 3), (1, 4), (2, 5)])
    assert solve(CondorcetProblem(rows, 2), "exact").objective == 38
    assert solve(unanimous, "exact").objective == 33


@given(tables, st.permutations(range(6)), st.permutations(range(5)), st.sampled_from([None, 2, 4]))
def test_optimum_satisfies_neutrality(cells, rows, columns, clusters):
    relabelled = (7 - cells)[rows][:, columns]
    expected = solve(CondorcetProblem(cells, clusters), "exact").objective
    assert solve(CondorcetProblem(relabelled, clusters), "exact").objective == expected


@given(tables, st.sampled_from([None, 2, 3]))
def test_optimum_satisfies_coherent_union(cells, clusters):
    perturbed = cells.copy()
    perturbed[0, 0] = 1 - perturbed[0, 0]
    common = list_optimal_partitions(cells, clusters) & list_optimal_partitions(perturbed, clusters)
    assume(common)
    union = CondorcetProblem(np.c_[cells, perturbed], clusters)
    optimum = solve(union, "exact").objective
    assert all(brute_force.score_partition(union, labels) == optimum for labels in common)
