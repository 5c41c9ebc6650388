import pickle
import subprocess
import sys
from fractions import Fraction
from itertools import combinations

import brute_force
import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from relagg import CondorcetProblem, InputError, encode, load, solve


@given(brute_force.condorcet_problems())
def test_score_matches_definition(problem):
    objectives = brute_force.score_feasible_partitions(problem)
    for labels, expected in list(objectives.items())[::37]:
        assert problem.score(problem.solution(labels)) == expected <= problem.loose_bound()


def test_mean_threshold_equals_mean_agreement():
    cells = load("felines").codes
    expected = np.mean([(a == b).mean() for a, b in combinations(cells, 2)])
    threshold = CondorcetProblem(cells, threshold="mean").threshold
    assert float(threshold) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("solver", ["search", "agglomerative", "kmodes", "local-search"])
def test_solve_does_not_overflow_with_300_columns_and_clusters(solver):
    cells = np.tile(np.arange(300)[:, None], (2, 300))
    result = solve(CondorcetProblem(cells, 300), solver)
    same_cluster = result.labels[:, None] == result.labels
    is_duplicate = cells[:, :1] == cells[:, 0]
    assert len(result.solution) == 300
    assert result.objective == 300 * (np.where(is_duplicate, 1, -1)[same_cluster].sum() - 600) // 2
    if solver != "local-search":
        assert result.objective == 300 * 300


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": [[1], [2]], "clusters": 0}, "at least 1"),
        ({"table": [[1], [2]], "clusters": 3}, "3 clusters from 2 rows"),
        ({"table": [[1], [2]], "clusters": "2..1"}, "empty"),
        ({"table": []}, "empty"),
        ({"table": [[1], [2]], "threshold": 1.5}, "between 0 and 1"),
        ({"table": [[1], [2]], "threshold": "1/0"}, "fraction"),
        ({"table": [[1], [2]], "threshold": "1/1001"}, "denominator"),
        ({"table": [[1], [2]], "weights": [1, -1]}, "row 2 is negative"),
        ({"table": [[1], [2]], "weights": [2**40, 2**40]}, "overflow"),
        ({"table": [[1], [2]], "apart": [(0, 2)]}, "no row 2"),
        ({"matrix": [[0, 1], [2, 0]]}, "not symmetric: row 1, column 2"),
        ({"matrix": [[0, 1, 2]]}, "square"),
    ],
)
def test_constructor_rejects_invalid_arguments(options, message):
    with pytest.raises(InputError, match=message):
        CondorcetProblem(**options)


@given(brute_force.condorcet_problems(max_size=7))
def test_tidied_splits_clusters_as_far_as_constraints_allow(problem):
    objectives = brute_force.score_feasible_partitions(problem)
    for labels, objective in list(objectives.items())[::23]:
        split_labels = problem.tidied(problem.solution(labels)).labels
        assert brute_force.is_feasible(problem, split_labels)
        assert brute_force.score_partition(problem, split_labels) >= objective
        links = nx.empty_graph(problem.size)
        links.add_edges_from(problem.together.tolist())
        for i, j in combinations(range(problem.size), 2):
            if labels[i] == labels[j] and brute_force.compute_pair_weight(problem, i, j) > 0:
                assert split_labels[i] == split_labels[j]
                links.add_edge(i, j)
        if problem.min_size == 1:
            component_count = nx.number_connected_components(links)
            assert split_labels.max() + 1 == min(component_count, problem.max_clusters)


def test_take_keeps_constraints_among_selected_rows():
    problem = CondorcetProblem(
        load("felines"), "2..20", min_size=12, together=[(0, 1), (1, 2)], apart=[(2, 3), (3, 4)]
    )
    subset = problem.take([3, 2, 0, 7, 8], [1, 2, 3, 4, 5])
    assert (subset.together.tolist(), subset.apart.tolist()) == ([[1, 2]], [[1, 0]])
    assert (subset.min_clusters, subset.max_clusters, subset.min_size) == (2, 4, 2)
    assert subset.weights.tolist() == [1, 2, 3, 4, 5]


def test_derived_problems_are_instances_of_public_class():
    problem = CondorcetProblem(load("felines").codes, weights=np.linspace(1, 2, 30))
    derived_problems = [
        problem.take([0, 1]),
        problem.with_clusters(2),
        problem.with_threshold(Fraction(2, 3)),
        problem.rounded(precise=True).problem,
        pickle.loads(pickle.dumps(problem)),
    ]
    assert {type(derived) for derived in derived_problems} == {CondorcetProblem}


def test_converter_loads_lazily_in_new_process():
    script = """
import pickle, sys
import relagg
assert "numpy" not in sys.modules
problem = pickle.load(sys.stdin.buffer)
assert "relagg.problem_builders" not in sys.modules
print(type(problem)([["a"], ["b"], ["a"]]).table.codes.tolist())
"""
    pickled = pickle.dumps(CondorcetProblem(matrix=[[0, 1], [1, 0]]))
    output = subprocess.check_output([sys.executable, "-c", script], input=pickled)
    assert output.strip() == b"[[0], [1], [0]]"


@given(brute_force.condorcet_problems())
def test_matrix_holds_the_weights_of_the_objective(problem):
    rows = range(problem.size)
    expected = [
        [brute_force.compute_pair_weight(problem, i, j) if i != j else 0 for j in rows]
        for i in rows
    ]
    assert problem.matrix.tolist() == expected


def test_matrix_is_in_the_objectives_units_under_fractional_weights():
    table = load("felines", variable_weight={"TYPPEL": 0.3})
    problem = CondorcetProblem(table, threshold="2/3", weights=np.linspace(0.1, 2, 30))
    for variant in (problem, problem.with_threshold(Fraction(1, 5))):
        labels = np.arange(30) % 4
        assert (variant.matrix == variant.matrix.T).all()
        total = variant.matrix[labels[:, None] == labels].sum() / 2
        assert total == pytest.approx(variant.compute_objective(labels))


def test_matrix_is_refused_for_a_large_table():
    with pytest.raises(InputError, match="at most 10,000 rows, not 10,001"):
        _ = CondorcetProblem(load("planted:rows=10001")).matrix


@pytest.mark.parametrize(
    "data", [[["a", "b"], ["a", "c"]], load("felines")], ids=["array", "table"]
)
@pytest.mark.parametrize(
    ("keyword", "expected"),
    [("n_clusters", "clusters"), ("maxsize", "max_size"), ("ordinals", "ordinal")],
)
def test_unknown_keyword_gets_the_nearest_valid_one(data, keyword, expected):
    with pytest.raises(InputError, match=f"Did you mean '{expected}'"):
        CondorcetProblem(data, **{keyword: 2})


def test_encode_suggests_the_nearest_role():
    with pytest.raises(InputError, match="Did you mean 'ignore'"):
        encode([["a", "b"]], ignored="x1")
