"""Assignment, update and initialization steps of k-modes and k-prototypes.

A cluster's prototype is its mode in each categorical column and its mean in each measurement.
"""

import numpy as np
from numpy.typing import ArrayLike

from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array, kernel, select_int_dtype
from relagg.core.labels import relabel_by_size
from relagg.heuristics.condorcet.labels import UNASSIGNED
from relagg.instances.tabular.encoding import encode_like
from relagg.instances.tabular.frames import convert_to_sheet
from relagg.problems.condorcet.table import MISSING, Table

_MAX_ITERATIONS = 100
# Rows per cache block.
_ASSIGNMENT_BLOCK_SIZE = 2048
_TRANSPOSE_BLOCK_SIZE = 256


def compute_modes(table: Table, slot_counts: Array) -> Array:
    """Return clusters by columns: the most frequent category, or `MISSING` if none is observed."""
    return _find_modes(slot_counts, table.offsets, table.codes.dtype.type(MISSING))


class PrototypeSpace:
    """A table in column-major layout, for comparing its rows with prototypes.

    A missing category neither matches nor costs. A missing measurement is imputed by the mean.

    Args:
        table: The rows to compare.
        weights: One weight per row.
        gamma: The cost of a mismatched category. If `None`, measurements are treated as categories.
        reference_table: The table whose means and deviations standardize the measurements. The
            default is `table`.
    """

    def __init__(
        self,
        table: Table,
        weights: Array,
        gamma: float | None = None,
        reference_table: Table | None = None,
    ) -> None:
        self.table = table
        self.weights = weights
        self.numeric_columns = [] if gamma is None else list(table.measurements)
        self.categorical_columns = np.setdiff1d(np.arange(len(table.columns)), self.numeric_columns)
        self.column_codes = np.empty(table.codes.shape[::-1], table.codes.dtype)
        _transpose_codes(table.codes, self.column_codes)
        if reference_table is None:
            reference_table = table
        # Dividing the measurements by √gamma makes a mismatch cost 1.
        self.measurements = np.zeros((len(table), len(self.numeric_columns)))
        for index, j in enumerate(self.numeric_columns):
            reference_values = reference_table.measurements[j]
            scale = np.nanstd(reference_values) * np.sqrt(gamma or 1e-9)
            centered_values = table.measurements[j] - np.nanmean(reference_values)
            self.measurements[:, index] = np.nan_to_num(centered_values / (scale or 1))

    def compute_means(self, labels: Array, cluster_count: int) -> Array:
        """Return clusters by measurements: the weighted means."""
        means = np.zeros((cluster_count, self.measurements.shape[1]))
        for index, values in enumerate(self.measurements.T):
            cluster_weights = np.maximum(np.bincount(labels, self.weights), 1)
            means[:, index] = np.bincount(labels, values * self.weights) / cluster_weights
        return means

    def assign_rows(self, modes: Array, means: Array | None = None) -> tuple[Array, Array]:
        """Return each row's nearest prototype, the lowest index on ties, and its similarity to it.

        The similarity is the negated cost, up to a constant per row.
        """
        numeric_costs = np.zeros((0, 0), np.float32)
        if means is not None and means.size:
            squared_norms = (means**2).sum(axis=1)[:, None]
            numeric_costs = (squared_norms - 2 * means @ self.measurements.T).astype(np.float32)
        labels = np.zeros(len(self.table), np.int32)
        similarities = np.full(len(self.table), -np.inf, np.float32)
        match_counts = np.empty(_ASSIGNMENT_BLOCK_SIZE, select_int_dtype(len(self.column_codes)))
        _assign_rows(
            self.column_codes,
            self.categorical_columns,
            modes,
            numeric_costs,
            match_counts,
            labels,
            similarities,
        )
        return labels, similarities

    def encode_prototypes(self, centroids: ArrayLike, cluster_count: int) -> tuple[Array, Array]:
        """Return the modes and means for `centroids`, which hold the user's category values."""
        table = self.table
        expected_shape = (cluster_count, len(table.columns))
        if np.shape(centroids) != expected_shape:
            raise InputError(
                f"The initial modes in init must have the shape {expected_shape}, clusters by "
                f"variables, not {np.shape(centroids)}."
            )
        modes = encode_like(table, convert_to_sheet(centroids, index=False).columns).codes
        modes = modes.astype(table.codes.dtype)
        means = np.zeros((cluster_count, self.measurements.shape[1]))
        for index, j in enumerate(self.numeric_columns):
            is_in_bin = table.codes[:, j] == modes[:, j, None]
            bin_sizes = is_in_bin.sum(axis=1).clip(1)
            means[:, index] = is_in_bin @ self.measurements[:, index] / bin_sizes
        return modes, means

    def fit_prototypes(self, modes: Array, means: Array, stop: Array) -> tuple[float, Array]:
        """Run Lloyd's iteration from `modes` and `means`.

        Return the cost, up to a constant, and the labels.
        """
        table = self.table
        cluster_count = len(modes)
        labels = np.full(len(table), UNASSIGNED, np.int32)
        slot_counts = np.zeros((table.offsets[-1], cluster_count), np.int64)
        for _ in range(_MAX_ITERATIONS):
            new_labels, similarities = self.assign_rows(modes, means)
            _fill_empty_clusters(new_labels, similarities, cluster_count)
            moved_count = _update_slot_counts(
                table.codes, table.offsets, self.weights, new_labels, labels, slot_counts
            )
            if moved_count == 0:
                # Converge under the final numbering, so that ties are broken as in `predict`.
                sorted_labels = relabel_by_size(labels).astype(np.int32)
                if (sorted_labels == labels).all():
                    break
                permutation = np.empty(cluster_count, np.int64)
                permutation[sorted_labels] = labels
                labels = sorted_labels
                slot_counts = np.ascontiguousarray(slot_counts[:, permutation])
            if stop[0]:
                break
            modes = compute_modes(table, slot_counts)
            means = self.compute_means(labels, cluster_count)
        return -float(similarities.astype(np.float64) @ self.weights), labels

    def select_cao_rows(self, cluster_count: int) -> Array:
        """Return initial rows by the method of Cao, Liang and Bai (2009).

        Each row maximizes its density times its distance to the nearest row already selected.
        """
        densities = _compute_densities(
            self.column_codes, self.table.offsets, self._count_categories()
        )
        distances = np.full(len(densities), len(self.column_codes), np.float32)
        rows: list[int] = []
        for _ in range(cluster_count):
            scores = densities * distances
            scores[rows] = -1
            row = int(scores.argmax())
            rows.append(row)
            match_counts = self._count_matches(self.table.codes[row])
            np.minimum(distances, match_counts[row] - match_counts, out=distances)
        return np.array(rows)

    def select_huang_rows(self, cluster_count: int, rng: np.random.Generator) -> Array:
        """Return initial rows by Huang's method.

        Each mode's categories are drawn by frequency. The mode is then replaced by the nearest row
        that differs from those already selected.
        """
        offsets, codes = self.table.offsets, self.table.codes
        column_count = codes.shape[1]
        cumulative_counts = np.r_[0, np.cumsum(self._count_categories())]
        low, high = cumulative_counts[offsets[:-1]], cumulative_counts[offsets[1:]]
        draws = low + rng.random((cluster_count, column_count)) * (high - low)
        slots = np.searchsorted(cumulative_counts, draws, "right") - 1
        modes = np.where(high > low, slots - 1 - offsets[:-1], MISSING)
        rows: list[int] = []
        duplicate_penalties = np.zeros(len(codes), np.float32)
        for mode in modes.astype(codes.dtype):
            row = int((self._count_matches(mode) - duplicate_penalties).argmax())
            rows.append(row)
            match_counts = self._count_matches(codes[row])
            duplicate_penalties[match_counts == match_counts[row]] = column_count + 1
        return np.array(rows)

    def _count_matches(self, mode: Array) -> Array:
        """Return the number of categorical columns in which each row matches `mode`."""
        return self.assign_rows(np.array([mode]))[1]

    def _count_categories(self) -> Array:
        """Return the total weight in each slot, with 0 in the slots for missing cells."""
        labels = np.zeros(len(self.table), np.int64)
        frequencies = self.table.count_slots(labels, self.weights, 1)[:, 0]
        frequencies[self.table.offsets[:-1]] = 0
        return frequencies


def _fill_empty_clusters(labels: Array, similarities: Array, cluster_count: int) -> None:
    """Move to each empty cluster the row of lowest similarity that is not a singleton."""
    cluster_sizes = np.bincount(labels, minlength=cluster_count)
    for empty_label in np.flatnonzero(cluster_sizes == 0):
        row = np.where(cluster_sizes[labels] > 1, similarities, np.inf).argmin()
        cluster_sizes[labels[row]] -= 1
        labels[row] = empty_label


@kernel
def _transpose_codes(codes: Array, column_codes: Array) -> None:
    """Set column_codes[j, i] = codes[i, j], in cache blocks."""
    for start in range(0, len(codes), _TRANSPOSE_BLOCK_SIZE):
        block = codes[start : start + _TRANSPOSE_BLOCK_SIZE]
        for j in range(len(column_codes)):
            column = column_codes[j, start:]
            for i in range(len(block)):
                column[i] = block[i, j]


@kernel
def _assign_rows(
    column_codes: Array,
    categorical_columns: Array,
    modes: Array,
    numeric_costs: Array,
    match_counts: Array,
    labels: Array,
    similarities: Array,
) -> None:
    """Store each row i's argmax and maximum over c of matches(i, modes[c]) − numeric_costs[c, i].

    `numeric_costs` is empty if there are no measurements. `match_counts` is scratch space.
    """
    for start in range(0, len(labels), _ASSIGNMENT_BLOCK_SIZE):
        block_labels = labels[start : start + _ASSIGNMENT_BLOCK_SIZE]
        block_similarities = similarities[start : start + _ASSIGNMENT_BLOCK_SIZE]
        for c in range(len(modes)):
            match_counts[:] = 0
            for j in categorical_columns:
                mode = modes[c, j]
                codes = column_codes[j, start:]
                if mode >= 0:
                    for i in range(len(block_similarities)):
                        match_counts[i] += codes[i] == mode
            for i in range(len(block_similarities)):
                similarity = np.float32(match_counts[i])
                if len(numeric_costs):
                    similarity -= numeric_costs[c, start + i]
                block_labels[i] = c if similarity > block_similarities[i] else block_labels[i]
                block_similarities[i] = max(block_similarities[i], similarity)


@kernel
def _update_slot_counts(
    codes: Array, offsets: Array, weights: Array, new_labels: Array, labels: Array, counts: Array
) -> int:
    """Update `labels` and `counts` to `new_labels`, and return the number of rows that moved."""
    moved_count = 0
    for i in range(len(labels)):
        if new_labels[i] != labels[i]:
            for c, weight in ((labels[i], -weights[i]), (new_labels[i], weights[i])):
                if c >= 0:
                    for j in range(codes.shape[1]):
                        counts[np.uint64(offsets[j] + 1 + codes[i, j]), np.uint64(c)] += weight
            labels[i] = new_labels[i]
            moved_count += 1
    return moved_count


@kernel
def _find_modes(slot_counts: Array, offsets: Array, missing_code: np.integer) -> Array:
    """Return each cluster's argmax of `slot_counts` per column, in the dtype of `missing_code`."""
    modes = np.full((slot_counts.shape[1], len(offsets) - 1), missing_code)
    for c in range(len(modes)):
        for j in range(len(offsets) - 1):
            max_count = 0
            for slot in range(offsets[j] + 1, offsets[j + 1]):
                if slot_counts[slot, c] > max_count:
                    max_count = slot_counts[slot, c]
                    modes[c, j] = slot - offsets[j] - 1
    return modes


@kernel
def _compute_densities(column_codes: Array, offsets: Array, frequencies: Array) -> Array:
    """Return each row's density: the sum of the frequencies of its categories."""
    densities = np.zeros(column_codes.shape[1])
    for j in range(len(column_codes)):
        for i in range(len(densities)):
            densities[i] += frequencies[np.uint64(offsets[j] + 1 + column_codes[j, i])]
    return densities
