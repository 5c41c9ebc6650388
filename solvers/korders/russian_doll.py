"""Russian-doll search over the assignments of response patterns to clusters.

A cluster's cost is superadditive in its members. So a bound for each suffix of the patterns, found
by the same search from the shortest suffix up, applies to the patterns that a node has not
assigned (Verfaillie, Lemaître and Schiex, 1996; for clustering, Brusco, 2006).
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import (
    Array,
    allocate_aligned,
    inner_kernel,
    is_set,
    kernel,
    select_int_dtype,
)
from relagg.solvers.korders.cluster_bounds import (
    BOUND,
    BOUND_KNOWN,
    KEY,
    VISIT_COUNT,
    ClusterData,
    compute_cluster_bound,
    find_cache_slot,
    store_cluster_bound,
)

STEP_WORK = 1e7
WORKER_COUNT = 4  # Independent of `threads`, so that the search is deterministic.
# After a suffix that took this much work, workers share the subtrees at `_SPLIT_DEPTH`.
_SERIAL_WORK_LIMIT = 1e8
_SPLIT_DEPTH = 6
_CALL_WORK = 1e4
_NODE_WORK = 15
# An inner node uses majority costs alone, until its cluster has been visited this many times.
_PACKING_VISIT_COUNT = 64
_PAUSED, _AT_LEAF, _EXHAUSTED = range(3)


class _Tree(NamedTuple):
    """The state of a depth-first search, in which pattern i is assigned at depth i.

    A cluster is stored in the row of its last member, and the extra last row is the empty cluster.

    Attributes:
        columns: The margins, with equivalent pairs merged and unanimous pairs dropped.
        labels: Each pattern's cluster, or −1 if it is unassigned.
        last_members: The row of each cluster.
        previous_members: The row of each pattern's cluster before the pattern was added.
        prefix_bounds: The sum of the clusters' bounds on entering each depth.
    """

    columns: Array
    positive_totals: Array
    suffix_bounds: Array
    labels: Array
    last_members: Array
    previous_members: Array
    prefix_bounds: Array
    column_sums: Array
    majority_costs: Array
    cluster_bounds: Array
    keys: Array


class _Scope(NamedTuple):
    """The patterns from `first` on, and of the subtrees at `split_depth` those of one worker."""

    first: int
    split_depth: int
    worker_index: int
    worker_count: int


@dataclass
class _Worker:
    """One thread's state in the search of one suffix."""

    tree: _Tree
    data: ClusterData
    index: int
    depth: int = 0
    status: int = _PAUSED


class Leaf(NamedTuple):
    """An assignment of a suffix of the patterns, and the sum of its clusters' bounds."""

    labels: Array
    bound: int


class DollSearch:
    """The search on the patterns with the weighted `margins`.

    Args:
        upper_bounds: Each pattern's cost in some solution.
        map_tasks: `Run.map`, to search large trees in parallel, or `None`.

    Attributes:
        bound: A lower bound on the cost of all the patterns.
        best_labels: An assignment of the longest solved suffix, with a low sum of cluster bounds.
        cutoff: The search skips the assignments whose bound is at least this.
        suffix_work: The work that the longest solved suffix took.
    """

    def __init__(
        self,
        margins: Array,
        upper_bounds: Array,
        required: Array,
        cluster_count: int,
        stop: Array,
        map_tasks: Callable[..., Iterable[int]] | None = None,
    ) -> None:
        pattern_count = len(margins)
        magnitudes = np.abs(margins)
        columns = _merge_columns(margins)
        max_sum = max(
            magnitudes.sum(axis=0).max(),
            magnitudes.sum(axis=1).max(),
            np.abs(columns).sum(axis=0).max(initial=0),
        )
        dtype = select_int_dtype(max_sum, np.int16 if max_sum < 2**15 else np.int64)
        self.data = ClusterData.from_margins(margins.astype(dtype, order="C"), required)
        self.upper_bounds = upper_bounds
        self.cluster_count = cluster_count
        self.stop = stop
        self.bound = 0
        self.cutoff = 0
        self.best_labels = np.full(pattern_count, -1, np.int64)
        self._packing_work = required.size * (6 + len(required) // 64) + margins.size // 16
        self.suffix_work = 0.0
        self._map_tasks = map_tasks
        self._columns = allocate_aligned((pattern_count, max(columns.shape[1], 1)), dtype)
        self._columns[:, : columns.shape[1]] = columns
        self._suffix_bounds = np.zeros(pattern_count + 1, np.int64)
        self._workers = [_Worker(self._allocate_tree(), self.data, 0)]

    def solve_suffixes(self) -> Iterator[float]:
        """Raise `bound` with each longer suffix, and yield the work of each step."""
        for first in reversed(range(len(self.best_labels))):
            self.cutoff = min(self._extend_best_labels(first), int(self.upper_bounds[first:].sum()))
            total_work = 0.0
            for work, leaves in self.generate_leaves(first):
                for leaf in leaves:
                    if leaf.bound < self.cutoff:
                        self.best_labels, self.cutoff = leaf
                total_work += work
                yield work
            self.suffix_work = total_work
            self.bound = self._suffix_bounds[first] = max(self.bound, self.cutoff)
            yield 2 * self.cluster_count * (_CALL_WORK + self._packing_work)

    def generate_leaves(self, first: int) -> Iterator[tuple[float, list[Leaf]]]:
        """Search the patterns from `first` on. The caller may lower `cutoff` between steps.

        Yields:
            The work of each step, and the leaves below `cutoff` that it reached.
        """
        if self._map_tasks is not None and self.suffix_work > _SERIAL_WORK_LIMIT:
            for index in range(len(self._workers), WORKER_COUNT):
                data = ClusterData.from_margins(self.data.margins, self.data.required)
                self._workers.append(_Worker(self._allocate_tree(), data, index))
        workers = self._workers
        for worker in workers:
            worker.tree.labels[:] = -1
            worker.tree.last_members[:] = len(self.best_labels)
            worker.tree.prefix_bounds[first] = 0
            worker.depth = first
        split_depth = min(first + _SPLIT_DEPTH, len(self.best_labels) - 1)

        def advance_worker(worker: _Worker) -> int:
            scope = _Scope(first, split_depth, worker.index, len(self._workers))
            worker.status, worker.depth, work = _search_tree(
                worker.tree,
                worker.data,
                scope,
                worker.depth,
                self.cutoff,
                self._packing_work,
                self.stop,
            )
            return work

        while workers:
            work = sum((self._map_tasks or map)(advance_worker, workers))
            trees = [worker.tree for worker in workers if worker.status == _AT_LEAF]
            leaves = [Leaf(tree.labels.copy(), int(tree.prefix_bounds[-1])) for tree in trees]
            yield work + _CALL_WORK, leaves
            workers = [worker for worker in workers if worker.status != _EXHAUSTED]

    def record_cluster_cost(self, is_member: Array, cost: int) -> None:
        """Make the exact `cost` of a cluster available for pruning."""
        key = int(np.bitwise_or.reduce(self.data.key_bits[is_member]))
        for worker in self._workers:
            store_cluster_bound(worker.data.cache, key, cost)

    def _allocate_tree(self) -> _Tree:
        pattern_count, column_count = self._columns.shape
        return _Tree(
            columns=self._columns,
            positive_totals=np.maximum(self._columns, 0).sum(axis=1, dtype=np.int64),
            suffix_bounds=self._suffix_bounds,
            labels=np.full(pattern_count, -1, np.int64),
            last_members=np.zeros(self.cluster_count, np.int64),
            previous_members=np.zeros(pattern_count, np.int64),
            prefix_bounds=np.zeros(pattern_count + 1, np.int64),
            column_sums=allocate_aligned((pattern_count + 1, column_count), self._columns.dtype),
            majority_costs=np.zeros(pattern_count + 1, np.int64),
            cluster_bounds=np.zeros(pattern_count + 1, np.int64),
            keys=np.zeros(pattern_count + 1, np.int64),
        )

    def _extend_best_labels(self, first: int) -> int:
        """Add pattern `first` to the cheapest cluster of `best_labels`, and return their bound."""
        labels = self.best_labels
        clusters = range(self.cluster_count)
        bounds = [compute_cluster_bound(self.data, labels, cluster) for cluster in clusters]
        increases = []
        for cluster in clusters:
            labels[first] = cluster
            increases.append(compute_cluster_bound(self.data, labels, cluster) - bounds[cluster])
        labels[first] = np.argmin(increases)
        return sum(bounds) + min(increases)


def _merge_columns(margins: Array) -> Array:
    """Return fewer columns that give every cluster the same majority cost as `margins` does."""
    columns = margins.T[(margins > 0).any(axis=0) & (margins < 0).any(axis=0)]
    first_nonzero = columns[np.arange(len(columns)), (columns != 0).argmax(axis=1)]
    columns = np.ascontiguousarray(columns * np.sign(first_nonzero)[:, None])
    byte_strings = columns.view(f"V{columns.itemsize * len(margins)}").ravel()
    _, indices, counts = np.unique(byte_strings, return_index=True, return_counts=True)
    return columns[indices].T * counts


@inner_kernel
def _compute_majority_gain(column_sums: Array, row: int, columns: Array, member: int) -> int:
    """Return the increase in the sum of the positive `column_sums[row]` from adding `member`."""
    narrow = columns.dtype.type  # Without the casts, numba widens the vector lanes to 64 bits.
    gain = zero = narrow(0)
    for column in range(columns.shape[1]):
        old_sum = column_sums[row, column]
        new_sum = narrow(old_sum + columns[member, column])
        gain = narrow(gain + max(new_sum, zero) - max(old_sum, zero))
    return gain


@inner_kernel
def _find_owner(labels: Array, scope: _Scope) -> int:
    """Return the index of the worker that searches the subtree of `labels`, by hashing them."""
    digest = 0
    for depth in range(scope.first, scope.split_depth + 1):
        digest = (31 * digest + labels[depth]) % 1009
    return digest % scope.worker_count


@kernel
def _search_tree(
    tree: _Tree,
    data: ClusterData,
    scope: _Scope,
    depth: int,
    cutoff: int,
    packing_work: int,
    stop: Array,
) -> tuple[int, int, int]:
    """Resume the search at `depth` for one step. Return the status, the new depth and the work."""
    columns, column_sums, labels = tree.columns, tree.column_sums, tree.labels
    last_members, cluster_bounds, cache = tree.last_members, tree.cluster_bounds, data.cache
    empty_row = len(labels)
    node_work = _NODE_WORK + columns.shape[1] * columns.itemsize // 64
    work = 0
    while work < STEP_WORK and not is_set(stop):
        cluster = labels[depth]
        is_last_child = False
        if cluster >= 0:
            last_members[cluster] = tree.previous_members[depth]
            # Empty clusters are interchangeable, so only the first of them is tried.
            is_last_child = last_members[cluster] == empty_row or cluster == len(last_members) - 1
        if is_last_child:
            labels[depth] = -1
            if depth == scope.first:
                return _EXHAUSTED, depth, work
            depth -= 1
            continue
        cluster += 1
        labels[depth] = cluster
        row = tree.previous_members[depth] = last_members[cluster]
        work += node_work
        if depth == scope.split_depth and _find_owner(labels, scope) != scope.worker_index:
            continue
        other_bounds = tree.prefix_bounds[depth] - cluster_bounds[row]
        cluster_cutoff = cutoff - other_bounds - tree.suffix_bounds[depth + 1]
        majority_cost = tree.majority_costs[row] + tree.positive_totals[depth]
        majority_cost -= _compute_majority_gain(column_sums, row, columns, depth)
        bound = max(majority_cost, cluster_bounds[row])
        if bound >= cluster_cutoff:
            continue
        key = tree.keys[row] | data.key_bits[depth]
        if key > 0:
            slot = find_cache_slot(cache, key)
            if cache[slot, KEY] != key:
                cache[slot, KEY] = key
                cache[slot, VISIT_COUNT] = 0
            if cache[slot, VISIT_COUNT] == _PACKING_VISIT_COUNT:
                store_cluster_bound(cache, key, compute_cluster_bound(data, labels, cluster))
                work += packing_work
            if cache[slot, VISIT_COUNT] == BOUND_KNOWN:
                bound = max(bound, cache[slot, BOUND])
            else:
                cache[slot, VISIT_COUNT] += 1
            if bound >= cluster_cutoff:
                continue
        last_members[cluster] = depth
        tree.keys[depth] = key
        tree.majority_costs[depth] = majority_cost
        cluster_bounds[depth] = bound
        tree.prefix_bounds[depth + 1] = other_bounds + bound
        if depth + 1 == empty_row:
            work += packing_work * _tighten_leaf_bound(tree, data, cutoff)
            if tree.prefix_bounds[empty_row] < cutoff:
                return _AT_LEAF, depth, work
            continue
        for column in range(columns.shape[1]):
            column_sums[depth, column] = column_sums[row, column] + columns[depth, column]
        work += node_work
        depth += 1
    return _PAUSED, depth, work


@kernel
def _tighten_leaf_bound(tree: _Tree, data: ClusterData, cutoff: int) -> int:
    """Raise the leaf's bound by triangle packings, up to `cutoff`. Return the packing count."""
    cache = data.cache
    packing_count = 0
    for cluster in range(len(tree.last_members)):
        row = tree.last_members[cluster]
        if row == len(tree.labels) or tree.prefix_bounds[-1] >= cutoff:
            break
        key = tree.keys[row]
        slot = find_cache_slot(cache, key)
        if cache[slot, KEY] == key and cache[slot, VISIT_COUNT] == BOUND_KNOWN:
            bound = cache[slot, BOUND]
        else:
            bound = compute_cluster_bound(data, tree.labels, cluster)
            store_cluster_bound(cache, key, bound)
            packing_count += 1
        tree.prefix_bounds[-1] += max(bound - tree.cluster_bounds[row], 0)
    return packing_count
