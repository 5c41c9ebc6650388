"""Branch and bound under cluster limits, by Russian-doll search (Verfaillie and others, 1996).

Let f(i, q) be the optimum on the nodes from i on, in at least q clusters. These suffixes are solved
shortest first, for each q that a longer one may need. If the nodes before i are assigned to k
clusters, and m = max(0, q − k) more must be opened, then the value of every completion is at most

    (value of the assigned pairs) + (cross bound on assigned-to-free pairs) + f(i, m).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array, copy_into, inner_kernel, is_set, kernel, select_int_dtype
from relagg.problems.condorcet.graph import ClusterLimits, SignedGraph
from relagg.solvers.portfolio import Engine
from relagg.solvers.subproblem import Subproblem

# The work between two returns to Python, and the overhead of one return.
_KERNEL_WORK_LIMIT = 3e6
_CALL_OVERHEAD_WORK = 1e4
# Below the value of every partition.
_INFEASIBLE_VALUE = -(2**62)


class _SuffixData(NamedTuple):
    """The graph's weights and node sizes, and the table optima[i, q] = f(i, q)."""

    weights: Array
    sizes: Array
    optima: Array


class _AssignmentState(NamedTuple):
    """The state of a resumable depth-first search. A finished search restores its initial state.

    Attributes:
        labels: Each assigned node's cluster, and −1 for a free node.
        cluster_counts: The number of clusters among the nodes before each node.
        gains: gains[c, j] is the weight between node j and the earlier nodes in cluster c.
        max_gains: Scratch space for each free node's maximum gain.
        cursor: The node to assign next, the value of the nodes before it, and the number of
            assignments tried so far.
    """

    labels: Array
    cluster_counts: Array
    cluster_sizes: Array
    gains: Array
    max_gains: Array
    cursor: Array


class RussianDoll(Engine):
    """An engine that has no global bound until it has finished."""

    narrows_gap = False

    def __init__(self, graph: SignedGraph, subproblem: Subproblem, stop: Array) -> None:
        super().__init__(subproblem, stop)
        self.graph = graph
        self.node_count = 0

    @property
    def bound(self) -> float:
        return -np.inf if self.finished else np.inf

    def collect_statistics(self) -> dict[str, float]:
        return {"node_count": self.node_count}

    def run_steps(self) -> Iterator[float]:
        # Nodes of high absolute weight come first. A poor order can be a hundred times slower.
        order = np.argsort(-np.abs(self.graph.weights).sum(axis=1), kind="stable")
        graph = self.graph.permute_nodes(order)
        n = len(graph)
        data, state = _allocate_search(graph)
        optima = data.optima
        solutions = np.zeros((graph.min_clusters + 1, n), int)  # The latest suffix's, for each q.
        for start in range(n - 1, -1, -1):
            is_full_problem = start == 0
            shorter_solutions = solutions.copy()
            # The nodes before the suffix open at least one cluster, and at most one each.
            min_q = max(1, graph.min_clusters - start)
            max_q = graph.min_clusters if is_full_problem else max(1, graph.min_clusters - 1)
            for q in range(min_q, min(n - start, max_q) + 1):
                if q > min_q and solutions[q - 1, start:].max() >= q - 1:
                    # The optimum for q − 1 already has q clusters.
                    optima[start, q] = optima[start, q - 1]
                    solutions[q] = solutions[q - 1]
                    continue
                if is_full_problem:
                    limits = graph.cluster_limits._replace(min_clusters=q)
                    value = _INFEASIBLE_VALUE
                else:
                    limits = graph.cluster_limits._replace(min_clusters=q, min_size=1)
                    value = _extend_solution(data, start, limits, shorter_solutions, solutions[q])
                state.cursor[:2] = start, 0
                state.cluster_counts[start] = 0
                while state.cursor[0] >= start:
                    threshold = max(value, self.subproblem.cutoff - 1) if is_full_problem else value
                    value, work = _search_suffix(
                        data, start, limits, state, threshold, solutions[q], self.stop
                    )
                    if is_full_problem and value > threshold:
                        self.subproblem.submit_candidate(solutions[q][np.argsort(order)])
                    self.node_count = int(state.cursor[2])
                    yield work + _CALL_OVERHEAD_WORK
                optima[start, q] = value
            optima[start, 0] = optima[start, 1]


def _allocate_search(graph: SignedGraph) -> tuple[_SuffixData, _AssignmentState]:
    n = len(graph)
    weights = graph.compute_penalized_weights()
    dtype = select_int_dtype(np.abs(weights).sum(axis=1).max() + 1, np.int32)
    optima = np.zeros((n + 1, graph.min_clusters + 1), int)
    gains = np.zeros((graph.max_clusters + 2, n), dtype)
    state = _AssignmentState(
        labels=np.full(n + 1, -1),
        cluster_counts=np.zeros(n + 1, int),
        cluster_sizes=np.zeros(graph.max_clusters + 1, int),
        gains=gains,
        max_gains=gains[-1],
        cursor=np.zeros(3, int),
    )
    return _SuffixData(weights.astype(dtype), graph.sizes, optima), state


@kernel
def _extend_solution(
    data: _SuffixData, start: int, limits: ClusterLimits, shorter_solutions: Array, labels: Array
) -> int:
    """Write an initial incumbent for the suffix from `start` into `labels`, and return its value.

    It maximizes f(start + 1, p) + the gain of node `start` in cluster c, over p ∈ {q − 1, q} and
    over the clusters c, existing or new, that give a permitted count and size.
    """
    n = len(labels)
    if start == n - 1:
        return 0
    q = limits.min_clusters
    best_value = _INFEASIBLE_VALUE
    best_p = best_cluster = 0
    for p in range(max(1, q - 1), min(q, n - start - 1) + 1):
        if data.optima[start + 1, p] == _INFEASIBLE_VALUE:
            continue
        gains = np.zeros(n + 1, np.int64)
        cluster_sizes = np.full(n + 1, data.sizes[start])
        k = 0
        for i in range(start + 1, n):
            gains[shorter_solutions[p, i]] += data.weights[start, i]
            cluster_sizes[shorter_solutions[p, i]] += data.sizes[i]
            k = max(k, shorter_solutions[p, i] + 1)
        for c in range(0 if k >= q else k, min(k + 1, limits.max_clusters)):
            value = data.optima[start + 1, p] + gains[c]
            if value > best_value and cluster_sizes[c] <= limits.max_size:
                best_value, best_p, best_cluster = value, p, c
    copy_into(shorter_solutions[best_p, start + 1 :], labels[start + 1 :])
    labels[start] = best_cluster
    return best_value


@inner_kernel
def _compute_cross_bound(
    state: _AssignmentState, first_free: int, k: int, missing_clusters: int, at_limit: bool
) -> int:
    """Return Σ_j max_c gains[c, j] over the free nodes j and the `k` clusters c.

    A node may gain 0 in a new cluster instead, unless the count is `at_limit`. Exactly that holds
    for at least `missing_clusters` nodes, so that many of the smallest terms are dropped.
    """
    max_gains = state.max_gains[first_free:]
    first_row = state.gains[0, first_free:]
    for i in range(len(max_gains)):
        max_gains[i] = first_row[i] if at_limit else max(first_row[i], 0)
    for c in range(1, k):
        row = state.gains[c, first_free:]
        for i in range(len(max_gains)):
            max_gains[i] = max(max_gains[i], row[i])
    bound = 0
    for i in range(len(max_gains)):
        bound += max_gains[i]
    for _ in range(missing_clusters):
        minimum = max_gains[0]
        for i in range(len(max_gains)):
            minimum = min(minimum, max_gains[i])
        i = len(max_gains) - 1
        while max_gains[i] != minimum:
            i -= 1
        bound -= minimum
        max_gains[i] = np.iinfo(max_gains.dtype).max
    return bound


@kernel
def _search_suffix(
    data: _SuffixData,
    start: int,
    limits: ClusterLimits,
    state: _AssignmentState,
    incumbent_value: int,
    incumbent_labels: Array,
    stop: Array,
) -> tuple[int, float]:
    """Resume the search for f(start, limits.min_clusters). Return the incumbent value and the work.

    A node is pruned if value + cross bound + f(i + 1, missing clusters) ≤ `incumbent_value`.
    """
    weights, sizes, optima = data
    labels, cluster_counts, cluster_sizes, gains, _, cursor = state
    n = len(sizes)
    i, value, node_count = cursor[0], cursor[1], cursor[2]
    free_size = sizes[start:].sum() - cluster_sizes.sum()
    work = 0.0
    while i >= start and work < _KERNEL_WORK_LIMIT and not is_set(stop):
        # Remove node i from its cluster, and try the next cluster.
        c = labels[i]
        row = weights[i, i + 1 :]
        if c >= 0:
            value -= gains[c, i]
            cluster_sizes[c] -= sizes[i]
            free_size += sizes[i]
            free_gains = gains[c, i + 1 :]
            for j in range(len(row)):
                free_gains[j] -= row[j]
        c += 1
        if c > cluster_counts[i] or c == limits.max_clusters:
            labels[i] = -1
            i -= 1
            continue
        labels[i] = c
        node_count += 1
        k = max(cluster_counts[i], c + 1)
        value += gains[c, i]
        cluster_sizes[c] += sizes[i]
        free_size -= sizes[i]
        free_gains = gains[c, i + 1 :]
        for j in range(len(row)):
            free_gains[j] += row[j]
        missing_clusters = max(0, limits.min_clusters - k)
        work += 40 + (2 + k + missing_clusters) * len(row) / 8
        size_deficit = missing_clusters * limits.min_size
        for cluster in range(k):
            size_deficit += max(0, limits.min_size - cluster_sizes[cluster])
        if missing_clusters > len(row) or size_deficit > free_size:
            continue
        if cluster_sizes[c] > limits.max_size:
            continue
        at_limit = k == limits.max_clusters
        cross_bound = _compute_cross_bound(state, i + 1, k, missing_clusters, at_limit)
        if value + cross_bound + optima[i + 1, missing_clusters] <= incumbent_value:
            continue
        if i == n - 1:
            incumbent_value = value
            copy_into(labels[start:n], incumbent_labels[start:])
        else:
            i += 1
            cluster_counts[i] = k
    cursor[0], cursor[1], cursor[2] = i, value, node_count
    return incumbent_value, work
