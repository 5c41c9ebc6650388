from operator import attrgetter

import numpy as np
import pytest
from scipy import sparse

from relagg import InputError, OrdersProblem, Preferences, membership, solve

DENSE_MEMBERS = ("margins", "required", "free", "pairs", "preferences.wins")


@pytest.mark.parametrize("divisor", [1, 3, 4])
def test_sparse_members_equal_dense_members(divisor):
    counts = np.random.default_rng(0).integers(4, size=(6, 6)) / divisor
    dense, problem = OrdersProblem(counts=counts), OrdersProblem(counts=sparse.csr_array(counts))
    for name in (*DENSE_MEMBERS, "unavoidable_cost", "violations"):
        np.testing.assert_allclose(attrgetter(name)(problem), attrgetter(name)(dense), err_msg=name)
    assert problem.rounded().problem.margins.dtype.kind == "i"
    assert problem.are_admissible(np.arange(6)[None]).all()
    optimum = solve(dense).objective
    assert solve(problem.take(np.array([0]))).objective == pytest.approx(optimum)
    assert solve(problem.take([0], np.array([3]))).objective == pytest.approx(3 * optimum)
    assert membership(solve(problem)).sizes == [1]


def test_dense_members_raise_for_too_many_options():
    problem = OrdersProblem(counts=sparse.eye_array(100_000, k=1))
    for name in DENSE_MEMBERS:
        with pytest.raises(InputError, match="100,000 options are too large"):
            attrgetter(name)(problem)
    assert problem.take([0]).counts.nnz == 99_999


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_pair_counts_queries_match_input_matrix(convert):
    counts = np.random.default_rng(1).integers(3, size=(6, 6)) * ~np.eye(6, dtype=bool)
    problem = OrdersProblem(counts=convert(counts))
    pair_counts = problem.pair_counts
    order = np.array([3, 0, 5, 1, 4, 2])
    permuted = counts[np.ix_(order, order)]
    assert np.array_equal(pair_counts.to_dense(), counts)
    assert np.array_equal(pair_counts.compute_block(order), permuted)
    assert np.array_equal(pair_counts.find_linked_pairs(), counts.nonzero())
    assert pair_counts.compute_order_cost(order) == np.tril(permuted).sum()
    assert pair_counts.compute_majority_bound() == np.triu(np.minimum(counts, counts.T)).sum()
    assert not pair_counts.are_required(order[:-1], order[1:]).any()
    for derived in (problem, problem.take([0, 0]), problem.with_clusters(1)):
        assert type(derived) is OrdersProblem


def test_compute_block_includes_required_pairs():
    problem = OrdersProblem(Preferences.from_signs([[-1, 1, 1]], "ABC"), required="A>B")
    assert problem.counts.tolist() == [[0, 0, 1], [0, 0, 1], [0, 0, 0]]
    assert problem.pair_counts.compute_block(np.array([1, 0])).tolist() == [[0, 1], [0, 0]]
    assert problem.take([0, 0]).pair_counts.required_pairs.tolist() == [[0, 1]]
