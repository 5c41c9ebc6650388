"""Single-row moves on a table, evaluated from its category counts without a matrix of pairs.

A slot is one category of one column, or that column's missing value.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array, inner_kernel, is_set, kernel
from relagg.heuristics.condorcet.labels import UNASSIGNED
from relagg.problems.condorcet.problem import CondorcetProblem
from relagg.problems.condorcet.table import Table

# The number of clusters whose gains are summed at once. Counts are padded to a multiple of it.
_UNROLL_FACTOR = 4
_MAX_SWEEPS = 30
# Once the run has stopped, each unassigned row is compared with only this many clusters.
_MAX_CLUSTERS_AFTER_STOP = 16
# Above this many rows, descent ends once a sweep gains no more than this fraction of the objective,
# because the last sweeps would each move only a few rows.
_MAX_FULL_DESCENT_ROWS = 200_000
_LARGE_TABLE_TOLERANCE = 1e-5


class TableKernelData(NamedTuple):
    """The arrays of a `Table`, the columns that have missing cells, and the threshold p/q."""

    codes: Array
    offsets: Array
    shares: Array
    total_shares: int
    incomplete_columns: Array
    p: int
    q: int


class RowMoveConstraints(NamedTuple):
    """The restrictions on moves.

    Attributes:
        is_fixed: Whether each row must keep its label.
        allows_singletons: Whether a row may be left `UNASSIGNED`, to become a singleton.
    """

    is_fixed: Array
    min_clusters: int
    min_size: int
    max_size: int
    allows_singletons: bool


class TableMoveState(NamedTuple):
    """The current partition.

    Attributes:
        labels: Each row's cluster, or `UNASSIGNED`.
        counts: Slots by clusters: the total row weight, multiplied by the column's share.
        cluster_sizes: The number of rows in each cluster.
    """

    labels: Array
    counts: Array
    cluster_sizes: Array


def compute_cluster_gains(table: Table, counts: Array, threshold: Fraction) -> Array:
    """Return rows by clusters: the weight between a row of weight 1 and each cluster.

    `counts` holds the clusters' slot counts, as `Table.count_slots` returns them.
    """
    cluster_count = counts.shape[1]
    padding = -cluster_count % _UNROLL_FACTOR
    padded_counts = np.pad(counts * table.slot_shares[:, None], ((0, 0), (0, padding)))
    gains = np.empty((len(table), cluster_count + padding), np.int64)
    _compute_all_gains(_build_kernel_data(table, threshold, counts), padded_counts, gains)
    return gains[:, :cluster_count]


def run_row_descent(
    problem: CondorcetProblem, labels: Array, is_fixed: Array, capacity: int, stop: Array
) -> Array:
    """Assign the `UNASSIGNED` rows, then move rows until none gains. `labels` is updated in place.

    At most `capacity` clusters are open. With a free count, a row that has a negative weight to all
    of them stays `UNASSIGNED`. Return each row's weight to the rest of its cluster.
    """
    table = problem.get_table()
    counts = table.count_slots(labels, problem.weights, capacity + -capacity % _UNROLL_FACTOR)
    counts *= table.slot_shares[:, None]
    state = TableMoveState(labels, counts, np.bincount(labels + 1, minlength=capacity + 1)[1:])
    constraints = RowMoveConstraints(
        is_fixed,
        problem.min_clusters,
        problem.min_size,
        problem.constraints.max_size,
        allows_singletons(problem),
    )
    data = _build_kernel_data(table, problem.threshold, counts)
    contributions = np.zeros_like(labels)
    tolerance = _LARGE_TABLE_TOLERANCE if problem.size > _MAX_FULL_DESCENT_ROWS else 0.0
    # The first sweep runs even if `stop` is set, so that every row is assigned.
    for _ in range(_MAX_SWEEPS):
        gain = _sweep_rows(data, problem.weights, constraints, state, contributions, stop)
        if gain <= tolerance * abs(contributions @ problem.weights.astype(np.float64)) or stop[0]:
            break
    return contributions * problem.weights


def allows_singletons(problem: CondorcetProblem) -> bool:
    """Return whether the limits on the count and size of clusters permit any new singleton."""
    return problem.max_clusters == problem.size and problem.min_size == 1


def _build_kernel_data(table: Table, threshold: Fraction, counts: Array) -> TableKernelData:
    is_incomplete = (table.codes.min(axis=0) < 0) | counts[table.offsets[:-1]].any(axis=1)
    incomplete_columns = np.flatnonzero(is_incomplete)
    p, q = threshold.as_integer_ratio()
    return TableKernelData(
        table.codes, table.offsets, table.shares, table.total_shares, incomplete_columns, p, q
    )


@inner_kernel
def _compute_row_gains(
    data: TableKernelData,
    i: int,
    counts: Array,
    cluster_weights: Array,
    cluster_count: int,
    gains: Array,
) -> int:
    """Set gains[c] = q × agreements − p × comparisons between row i and cluster c.

    The agreements are the sum of counts[slot, c] over the row's slots. Return the total shares of
    the row's observed cells.
    """
    codes, offsets, shares, total_shares, incomplete_columns, p, q = data
    column_count = codes.shape[1]
    for start in range(0, cluster_count, _UNROLL_FACTOR):
        # Four sums in registers are faster than a vectorized loop over only a few clusters.
        sum0 = sum1 = sum2 = sum3 = 0
        for j in range(column_count):
            slot_counts = counts[np.uint64(offsets[j] + 1 + codes[i, j]), np.uint64(start) :]
            sum0 += slot_counts[0]
            sum1 += slot_counts[1]
            sum2 += slot_counts[2]
            sum3 += slot_counts[3]
        gains[start], gains[start + 1], gains[start + 2], gains[start + 3] = sum0, sum1, sum2, sum3
    for c in range(cluster_count):
        gains[c] = q * gains[c] - p * total_shares * cluster_weights[c]
    # A missing cell on either side is neither an agreement nor a comparison.
    observed_shares = total_shares
    for j in incomplete_columns:
        missing_counts = counts[offsets[j]]
        is_missing = codes[i, j] < 0
        observed_shares -= is_missing * shares[j]
        for c in range(cluster_count):
            if is_missing:
                gains[c] += p * shares[j] * cluster_weights[c] - q * missing_counts[c]
            else:
                gains[c] += p * missing_counts[c]
    return observed_shares


@inner_kernel
def _sum_cluster_weights(data: TableKernelData, counts: Array, cluster_weights: Array) -> None:
    """Add each cluster's total row weight, which is the sum over the first column's slots."""
    for slot in range(data.offsets[1]):
        for c in range(len(cluster_weights)):
            cluster_weights[c] += counts[slot, c] // data.shares[0]


@kernel
def _compute_all_gains(data: TableKernelData, counts: Array, gains: Array) -> None:
    """Set gains[i] by `_compute_row_gains` for every row i."""
    cluster_weights = np.zeros(counts.shape[1], np.int64)
    _sum_cluster_weights(data, counts, cluster_weights)
    for i in range(len(gains)):
        _compute_row_gains(data, i, counts, cluster_weights, len(cluster_weights), gains[i])


@kernel
def _sweep_rows(
    data: TableKernelData,
    weights: Array,
    constraints: RowMoveConstraints,
    state: TableMoveState,
    contributions: Array,
    stop: Array,
) -> float:
    """Apply each row's best feasible move, and return the total gain, at least 1 per move.

    `contributions[i]` becomes the weight between row i, counted once, and the rest of its cluster.
    """
    codes, offsets, shares, _, _, p, q = data
    is_fixed, min_clusters, min_size, max_size, may_be_singleton = constraints
    labels, counts, cluster_sizes = state
    capacity = len(cluster_sizes)
    cluster_weights = np.zeros(counts.shape[1], np.int64)
    _sum_cluster_weights(data, counts, cluster_weights)
    cluster_count = 0
    label_limit = 0  # Every label in use is below this.
    for c in range(capacity):
        if cluster_sizes[c]:
            cluster_count += 1
            label_limit = c + 1
    gains = np.zeros(counts.shape[1], np.int64)
    total_gain = 0.0
    for i in range(len(labels)):
        a = labels[i]
        if a >= 0 and is_set(stop):
            continue
        # The candidates include one empty cluster, whose gain is 0, while the capacity allows.
        candidate_count = min(label_limit + 1, capacity)
        if a < 0 and is_set(stop):
            candidate_count = min(candidate_count, _MAX_CLUSTERS_AFTER_STOP)
        observed_shares = _compute_row_gains(
            data, i, counts, cluster_weights, candidate_count, gains
        )
        # The row's agreement with itself does not count.
        current_gain = gains[a] - weights[i] * (q - p) * observed_shares if a >= 0 else 0
        b, contributions[i] = a, current_gain
        if is_fixed[i] or (
            a >= 0
            and cluster_sizes[a] <= min_size
            and (cluster_sizes[a] > 1 or cluster_count <= min_clusters)
        ):
            continue
        for c in range(candidate_count):
            is_better = gains[c] > contributions[i] or (
                b < 0 and (gains[c] == 0 or not may_be_singleton)
            )
            if (
                is_better
                and c != a
                and (cluster_sizes[c] or min_size == 1)
                and cluster_sizes[c] < max_size
            ):
                b, contributions[i] = c, gains[c]
        if contributions[i] < 0 and may_be_singleton:
            b, contributions[i] = UNASSIGNED, 0
        if b == a:
            continue
        total_gain += max(1.0, float(contributions[i] - current_gain) * weights[i])
        labels[i] = b
        label_limit = max(label_limit, b + 1)
        for c, sign in ((a, -1), (b, 1)):
            if c >= 0:
                cluster_count += int(cluster_sizes[c] + sign > 0) - int(cluster_sizes[c] > 0)
                cluster_sizes[c] += sign
                cluster_weights[c] += sign * weights[i]
                for j in range(codes.shape[1]):
                    slot = np.uint64(offsets[j] + 1 + codes[i, j])
                    counts[slot, np.uint64(c)] += sign * weights[i] * shares[j]
    return total_gain
