"""Pair weights that are stored as a numpy array."""

from typing import TYPE_CHECKING

import numpy as np

from relagg.core.jit.kernels import Array, kernel
from relagg.core.labels import relabel_by_first_row
from relagg.problems.condorcet.matrices import validate_dense_matrix
from relagg.problems.condorcet.weights.matrix import MatrixWeights, split_diagonal
from relagg.problems.condorcet.weights.pairwise import (
    PairOracle,
    build_component_matrix,
    find_implicit_components,
)
from relagg.problems.condorcet.weights.protocol import CompressedWeights

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class DenseWeights(MatrixWeights[Array]):
    """`PairWeights` in memory quadratic in the row count."""

    is_sparse = False

    @staticmethod
    def _validate_matrix(values: Array) -> Array:
        return validate_dense_matrix(values)

    def sum_within_clusters(self, labels: Array) -> float:
        return _sum_within_clusters(self.matrix, self.row_weights, labels)

    def compute_block(self, rows: Array) -> Array:
        return self.matrix[np.ix_(rows, rows)]

    def contract_groups(self, groups: Array, row_weights: Array) -> tuple[Array, int]:
        group_count = int(groups.max()) + 1
        totals = np.zeros((group_count, group_count), np.int64)
        _add_group_totals(self.matrix, row_weights, groups, totals)
        return split_diagonal(totals)

    def compress_rows(self, max_size: int, allows_merging: bool) -> CompressedWeights | None:
        row_count = len(self.matrix)
        if row_count <= max_size:
            return CompressedWeights(self.matrix, np.arange(row_count))
        if not allows_merging or (groups := self.group_equivalent_rows()).max() >= max_size:
            return None
        # A group's first and last rows differ, so the diagonal gets the weight inside the group.
        first_rows = np.unique(groups, return_index=True)[1]
        last_rows = row_count - 1 - np.unique(groups[::-1], return_index=True)[1]
        return CompressedWeights(self.matrix[np.ix_(first_rows, last_rows)], groups)

    def to_sparse(self, is_separable: bool, max_pairs: int) -> csr_array | None:
        if not is_separable:
            return None
        representatives = self.find_positive_components()
        return build_component_matrix(self._oracle, representatives, self.row_weights, max_pairs)

    def group_equivalent_rows(self) -> Array:
        return relabel_by_first_row(_find_equivalent_rows(self.matrix))

    def find_components_within(self, labels: Array) -> Array:
        return find_implicit_components(self._oracle, labels, self.row_weights > 0)

    @property
    def _oracle(self) -> PairOracle:
        return PairOracle(self.matrix, np.zeros(0, np.int64), 0, 1)


@kernel
def _sum_within_clusters(matrix: Array, row_weights: Array, labels: Array) -> float:
    """Return Σ u_i × u_j × s_ij over the pairs j < i with equal labels."""
    total = 0
    for i in range(len(labels)):
        row_total = 0
        for j in range(i):
            row_total += matrix[i, j] * row_weights[j] * (labels[i] == labels[j])
        total += row_total * row_weights[i]
    return total


@kernel
def _add_group_totals(matrix: Array, row_weights: Array, groups: Array, totals: Array) -> None:
    """Add u_i × u_j × s_ij to totals[groups[i], groups[j]], for every ordered pair."""
    for i in range(len(groups)):
        for j in range(len(groups)):
            if groups[i] >= 0 and groups[j] >= 0:
                totals[groups[i], groups[j]] += matrix[i, j] * row_weights[i] * row_weights[j]


@kernel
def _find_equivalent_rows(matrix: Array) -> Array:
    """Return for each row i the first row j with s_ij ≥ 0 and s_ik = s_jk for all other k."""
    representatives = np.arange(len(matrix))
    for i in range(len(matrix)):
        for j in range(i):
            if representatives[j] == j and matrix[i, j] >= 0:
                k = 0
                while k < len(matrix) and (matrix[i, k] == matrix[j, k] or k == i or k == j):  # noqa: SIM109
                    k += 1
                if k == len(matrix):
                    representatives[i] = j
                    break
    return representatives
