"""The result does not depend on the input's dtype."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from relagg import CondorcetProblem, InputError, KOrders, OrdersProblem, Preferences, load, solve

# For each dtype, a value whose double is out of its range or precision.
LARGE_VALUES = [
    np.int8(100),
    np.uint8(200),
    np.int16(30_000),
    np.uint32(2**32 - 1),
    np.uint64(2**54 + 1),
    np.float16(60_000),
    np.float32(2**24 - 1),
    np.True_,
]
parametrize_large_values = pytest.mark.parametrize(
    "value", LARGE_VALUES, ids=lambda value: str(value.dtype)
)


@parametrize_large_values
def test_parallel_edges_sum_exactly(value):
    graph = nx.MultiDiGraph([(*endpoints, {"weight": value}) for endpoints in ("ab", "ba", "ab")])
    assert solve(CondorcetProblem(graph, threshold=0)).objective == 3 * int(value)


@pytest.mark.parametrize("value", [v for v in LARGE_VALUES if v.dtype != np.float16])
@pytest.mark.parametrize("layout", ["coo", "csr"])
def test_sparse_duplicates_sum_exactly(value, layout):
    data = np.full(3, value)
    if layout == "coo":
        matrix = sparse.coo_matrix((data, ([0, 0, 0], [1, 1, 1])), (2, 2))
    else:
        matrix = sparse.csr_array((data, [1, 1, 1], [0, 3, 3]), (2, 2))
    assert CondorcetProblem(matrix).matrix[1, 0] == 3 * int(value)
    assert OrdersProblem(counts=matrix).counts[0, 1] == 3 * int(value)
    assert matrix.nnz == 3


@parametrize_large_values
@pytest.mark.parametrize("container", [np.array, pd.DataFrame, pl.DataFrame])
def test_dense_matrices_sum_exactly(value, container):
    matrix = container(np.full((3, 3), value))
    assert solve(CondorcetProblem(matrix=matrix)).objective == 3 * int(value)
    assert solve(OrdersProblem(counts=matrix)).objective == 3 * int(value)


@pytest.mark.parametrize("value", [v for v in LARGE_VALUES if int(v) < 2**25])
def test_row_weights_multiply_exactly(value):
    weights = np.full(2, value)
    assert solve(CondorcetProblem([["a"], ["a"]], weights=weights)).objective == int(value) ** 2
    preferences = Preferences.from_signs(np.array([[1], [-1]], np.int8), weights=weights)
    result = solve(OrdersProblem(preferences))
    assert (result.objective, result.metrics["discrepancy"]) == (int(value), 0.5)


@parametrize_large_values
def test_preferences_accept_any_numeric_counts(value):
    wins, losses = np.array([[0, value, 0]], value.dtype), np.array([[value] * 3])
    problem = OrdersProblem(Preferences("ABC", wins, losses))
    assert problem.margins.tolist() == [[-int(value), 0, -int(value)]]
    assert solve(problem).objective == int(value)


def test_scores_at_the_dtype_minimum_keep_their_order():
    scores = np.array([[-128, 0, 127]] * 2, np.int8)
    assert KOrders(1, better="high").fit(scores).orders_ == [["2", "1", "0"]]
    ranks = np.arange(128, dtype=np.int8)[None]
    assert KOrders(1).fit(ranks).orders_ == [list(map(str, range(128)))]


def test_object_integers_stay_exact():
    matrix = np.full((2, 2), 2**54 + 1, object)
    assert solve(CondorcetProblem(matrix=matrix)).objective == 2**54 + 1


@pytest.mark.parametrize("value", [np.int64(2**62), np.uint64(2**63), -(2**63), 2**70])
def test_constructor_rejects_int64_overflow(value):
    graph = nx.MultiGraph([(0, 1, {"weight": value})] * 4)
    with pytest.raises(InputError, match="overflow"):
        CondorcetProblem(graph)


@pytest.fixture
def correlations():
    samples = np.random.default_rng(0).normal(size=(12, 30))
    matrix = np.corrcoef(samples, dtype=np.float32)
    assert (matrix != matrix.T).any()
    return matrix


@pytest.mark.parametrize(
    "convert", [np.array, sparse.csr_array, np.ndarray.tolist, lambda matrix: matrix - 0.1]
)
def test_float32_correlations_are_symmetric(correlations, convert):
    assert CondorcetProblem(matrix=convert(correlations)).size == 12
    correlations[0, 1] += 1e-5
    with pytest.raises(InputError, match="not symmetric: row 1, column 2"):
        CondorcetProblem(matrix=convert(correlations))


def test_float32_correlations_in_a_csv_are_symmetric(correlations, tmp_path):
    names = [f"v{index}" for index in range(12)]
    pd.DataFrame(correlations, names, names).to_csv(tmp_path / "correlations.csv")
    assert CondorcetProblem(load(tmp_path / "correlations.csv")).matrix.shape == (12, 12)


def test_integer_valued_floats_are_compared_exactly():
    with pytest.raises(InputError, match="not symmetric"):
        CondorcetProblem(matrix=[[0, 1e10], [1e10 + 1, 0]])
