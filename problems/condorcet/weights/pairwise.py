"""Kernels that evaluate base weights one pair at a time, for a table or a dense matrix."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array, inner_kernel, kernel
from relagg.problems.condorcet.matrices import apply_row_weights, build_sparse_matrix

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class PairOracle(NamedTuple):
    """A table's codes, shares and threshold p/q, or else a dense matrix and empty `shares`."""

    values: Array
    shares: Array
    p: int
    q: int


def find_implicit_components(oracle: PairOracle, labels: Array, is_active: Array) -> Array:
    """Return each row's representative among the active rows that have its label.

    The edges are the positive base weights. They are too many to list for `core.union_find`.
    """
    rows = np.flatnonzero(is_active)[np.argsort(labels[is_active], kind="stable")]
    return _search_components(oracle, labels, rows)


def build_component_matrix(
    oracle: PairOracle, representatives: Array, row_weights: Array, max_pairs: int
) -> csr_array | None:
    """Return the weights of the pairs within components, or `None` if over `max_pairs` pairs."""
    sizes = np.bincount(representatives)
    pair_count = int(sizes @ (sizes - 1)) // 2
    if pair_count > max_pairs:
        return None
    edges = np.empty((3, pair_count), np.int64)
    _list_edges(oracle, representatives, np.argsort(representatives, kind="stable"), edges)
    matrix = build_sparse_matrix(edges[0], edges[1], edges[2], len(representatives))
    return apply_row_weights(matrix, row_weights)


@inner_kernel
def _compute_base_weight(oracle: PairOracle, i: int, j: int) -> float:
    """Return s_ij: the matrix entry, or q × agreements − p × comparisons for a table."""
    values, shares, p, q = oracle
    if not len(shares):
        return values[i, j]
    agreements = comparisons = 0
    for column in range(values.shape[1]):
        a, b = values[i, column], values[j, column]
        agreements += shares[column] * ((a == b) & (a >= 0))
        comparisons += shares[column] * ((a >= 0) & (b >= 0))
    return q * agreements - p * comparisons


@kernel
def _search_components(oracle: PairOracle, labels: Array, rows: Array) -> Array:
    """Return each row's representative, by breadth-first search over `rows`, sorted by label.

    `rows` is permuted in place to serve as the queue: rows[:visited_end] are visited, and only the
    cluster's other rows are tested. A densely connected cluster thus takes about one pass.
    """
    representatives = np.arange(len(labels))
    visited_end = 0
    cluster_end = 0
    for head in range(len(rows)):
        i = rows[head]
        visited_end = max(visited_end, head + 1)
        while cluster_end < len(rows) and labels[rows[cluster_end]] == labels[i]:
            cluster_end += 1
        for index in range(visited_end, cluster_end):
            j = rows[index]
            if _compute_base_weight(oracle, i, j) > 0:
                representatives[j] = representatives[i]
                rows[index], rows[visited_end] = rows[visited_end], j
                visited_end += 1
    return representatives


@kernel
def _list_edges(oracle: PairOracle, representatives: Array, rows: Array, edges: Array) -> None:
    """Write (i, j, s_ij) to `edges` for each pair in a component. `rows` is sorted by component."""
    edge_count = 0
    for index, i in enumerate(rows):
        for j in rows[index + 1 :]:
            if representatives[j] != representatives[i]:
                break
            edges[0, edge_count] = i
            edges[1, edge_count] = j
            edges[2, edge_count] = _compute_base_weight(oracle, i, j)
            edge_count += 1
