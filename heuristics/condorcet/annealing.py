"""Simulated annealing on a dense signed graph, with an incrementally updated table of gains."""

from functools import cache
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import (
    Array,
    allocate_aligned,
    copy_into,
    inner_kernel,
    is_set,
    kernel,
    select_int_dtype,
)
from relagg.core.jit.random import random_below
from relagg.heuristics.condorcet.labels import compact_labels
from relagg.problems.condorcet.graph import ClusterLimits, SignedGraph

# The empty cooling schedule, under which only improving moves are accepted.
DESCENT_SCHEDULE = np.zeros(0)
# Variates are drawn once, and each sweep reads them from a random offset. A longer array would not
# fit in the CPU cache.
_VARIATE_COUNT = 2**15
# One exchange in this many is tried with a random cluster, and not with the node's best one.
_RANDOM_TARGET_PERIOD = 4
# The supported dtypes of (weights, gains), narrowest first. Each pair is compiled separately.
_DTYPE_PAIRS = (np.int8, np.int16), (np.int16, np.int32), (np.int64, np.int64)


class AnnealingGraph(NamedTuple):
    """The graph as the kernels take it.

    Attributes:
        weights: Nodes by nodes, with rows padded to whole SIMD vectors.
        node_sizes: The number of rows in each node.
        bias: Subtracted from a node's gain in its current cluster, so that its best other cluster
            is a plain maximum, which vectorizes. Only moves that lose more than this are missed.
    """

    weights: Array
    node_sizes: Array
    bias: int


class AnnealingState(NamedTuple):
    """The current partition.

    Attributes:
        labels: Each node's cluster. The labels in use are 0 to k − 1.
        gains: gains[c, i] = Σ weights[i, j] over j in cluster c, minus the bias if i is in c. The
            last two rows are scratch space.
        cluster_sizes: The number of rows in each cluster.
    """

    labels: Array
    gains: Array
    cluster_sizes: Array


class Annealer:
    """Anneals partitions of one graph, within its limits on the number and size of clusters."""

    def __init__(self, graph: SignedGraph, stop: Array) -> None:
        self.graph = graph
        self.stop = stop
        weights = graph.compute_penalized_weights()
        bias = 1 + max(int(np.maximum(sign * weights, 0).sum(axis=1).max()) for sign in (1, -1))
        # Narrower dtypes put more entries in a SIMD vector and in the cache.
        min_weight_dtype = select_int_dtype(np.abs(weights).max())
        min_gain_dtype = select_int_dtype(2 * bias)
        self.gain_dtype: type[np.signedinteger]
        weight_dtype, self.gain_dtype = next(
            dtypes
            for dtypes in _DTYPE_PAIRS
            if np.can_cast(min_weight_dtype, dtypes[0]) and np.can_cast(min_gain_dtype, dtypes[1])
        )
        # Without padding, the scalar remainder of a row would cost as much as its vectorized part.
        padded_weights = allocate_aligned((len(graph), len(graph)), weight_dtype)
        padded_weights[:, : len(graph)] = weights
        self.kernel_graph = AnnealingGraph(padded_weights, graph.sizes, bias)

    def anneal_labels(
        self, labels: Array, temperatures: Array, random_state: Array
    ) -> tuple[int, Array]:
        """Sweep once at each temperature, then descend. Return the best objective and labels."""
        graph = self.graph
        labels = compact_labels(labels)
        padded_node_count = self.kernel_graph.weights.shape[1]
        gains = allocate_aligned((graph.max_clusters + 2, padded_node_count), self.gain_dtype)
        state = AnnealingState(labels, gains, np.zeros(graph.max_clusters + 1, np.int64))
        objective = _run_annealing(
            self.kernel_graph,
            graph.cluster_limits,
            state,
            temperatures,
            _get_exponential_variates(),
            random_state,
            self.stop,
        )
        return graph.offset + objective, labels


@cache
def _get_exponential_variates() -> Array:
    return np.random.default_rng(0).exponential(size=_VARIATE_COUNT).astype(np.float32)


@kernel
def _run_annealing(
    graph: AnnealingGraph,
    limits: ClusterLimits,
    state: AnnealingState,
    temperatures: Array,
    variates: Array,
    random_state: Array,
    stop: Array,
) -> int:
    """Replace `state.labels` with the best labels visited, and return their objective.

    Moving node i from cluster a to b has the gain Δ = gains[b, i] − gains[a, i] − bias. Each node's
    best move is accepted if Δ > −T × E, where E is a standard exponential variate. This is the
    Metropolis criterion: a losing move is accepted with probability exp(Δ / T). A move into a full
    cluster is replaced by the best exchange with it, or the best move to a cluster with capacity.
    """
    weights, node_sizes, bias = graph
    min_clusters, max_clusters, min_size, max_size = limits
    labels, gains, cluster_sizes = state
    n = len(labels)
    k = labels.max() + 1
    objective = 0
    for i in range(n):
        cluster_gains = gains[labels[i]]
        objective += cluster_gains[i]
        for j in range(weights.shape[1]):
            cluster_gains[j] += weights[i, j]
        cluster_gains[i] -= bias
        cluster_sizes[labels[i]] += node_sizes[i]
    if cluster_sizes.max() > max_size:
        k, repair_gain = _repair_oversized_clusters(graph, limits, state, k)
        objective += repair_gain
    best_objective = objective
    best_labels = labels.copy()
    max_gains, min_gains = gains[max_clusters], gains[max_clusters + 1]
    # Per source cluster: the table entry of a new cluster, or -bias if none may be opened from it.
    new_cluster_gains = np.empty(max_clusters, np.int64)
    # Per source cluster: a variate above this makes a node a candidate whatever its gain.
    forcing_thresholds = np.empty(max_clusters)
    candidates = np.empty(n, np.uint32)
    max_node_size = node_sizes.max()

    sweep = 0
    previous_objective = objective - 1
    while (sweep <= len(temperatures) or objective > previous_objective) and not is_set(stop):
        temperature = temperatures[sweep] if sweep < len(temperatures) else 0.0
        sweep += 1
        previous_objective = objective
        _compute_gain_extrema(gains, k, max_gains, min_gains)
        sweep_variates = variates[random_below(random_state, len(variates) - n) :]
        # A branch-free pass builds the candidate list from the gains at the start of the sweep.
        # A node that can leave its cluster only with a replacement is also listed at random.
        for c in range(k):
            new_cluster_gains[c] = 0 if k < max_clusters and cluster_sizes[c] > min_size else -bias
            is_tight = cluster_sizes[c] < min_size + max_node_size and (
                min_size > 1 or k == min_clusters
            )
            forcing_thresholds[c] = np.log(min_size / 2) if is_tight else np.inf
        candidate_count = 0
        for i in range(n):
            a = np.uint64(labels[i])
            gain_bound = max(max_gains[i], new_cluster_gains[a]) - min_gains[i] - bias
            may_be_accepted = gain_bound > -temperature * sweep_variates[i]
            candidates[np.uint64(candidate_count)] = i
            candidate_count += may_be_accepted | (sweep_variates[i] > forcing_thresholds[a])

        for i in candidates[:candidate_count]:
            a = labels[i]
            max_loss = temperature * sweep_variates[i]
            remaining_size = cluster_sizes[a] - node_sizes[i]
            may_open = k < max_clusters and remaining_size >= min_size and node_sizes[i] >= min_size
            needs_replacement = remaining_size < min_size and (
                remaining_size > 0 or k == min_clusters
            )
            b, target_gain = (k, 0) if may_open else (a, gains[a, i])
            for c in range(k):
                b = c if gains[c, i] > target_gain else b
                target_gain = max(target_gain, gains[c, i])
            move_gain = target_gain - gains[a, i] - bias
            if b == a:
                continue
            replacement = -1
            if cluster_sizes[b] + node_sizes[i] > max_size:
                if temperature > 0 and random_below(random_state, _RANDOM_TARGET_PERIOD) == 0:
                    b = labels[random_below(random_state, n)]
                replacement, move_gain = _find_exchange(graph, limits, state, i, b)
                if not needs_replacement:
                    c, single_gain = _find_target_with_capacity(
                        graph, limits, state, i, k, may_open
                    )
                    if c != a and (replacement < 0 or single_gain >= move_gain):
                        b, replacement, move_gain = c, -1, single_gain
                    elif replacement < 0:
                        continue
                elif replacement < 0:
                    continue
            elif needs_replacement:
                replacement, replacement_gain = _find_replacement(graph, limits, state, i, b)
                if replacement < 0:
                    continue
                move_gain += replacement_gain
            if move_gain <= -max_loss:
                continue

            objective += move_gain
            k += b == k
            _move_node(graph, state, i, b)
            if replacement >= 0:
                _move_node(graph, state, replacement, a)
            elif remaining_size == 0:
                k -= 1
                _relabel_cluster(state, k, a)
        if objective > best_objective:
            best_objective = objective
            copy_into(labels, best_labels)
    copy_into(best_labels, labels)
    return best_objective


@inner_kernel
def _compute_gain_extrema(gains: Array, k: int, max_gains: Array, min_gains: Array) -> None:
    """Store the maximum and the minimum of gains[:k, i] for each node i."""
    for i in range(len(max_gains)):
        max_gains[i] = min_gains[i] = gains[0, i]
    for c in range(1, k):
        row = gains[c]
        for i in range(len(max_gains)):
            max_gains[i], min_gains[i] = max(max_gains[i], row[i]), min(min_gains[i], row[i])


@inner_kernel
def _find_replacement(
    graph: AnnealingGraph, limits: ClusterLimits, state: AnnealingState, i: int, b: int
) -> tuple[int, int]:
    """Return the best node to enter i's cluster after i has moved to b, and its move gain.

    The two moves form an ejection chain that keeps every cluster at `min_size` or more. With a
    fixed count, this is how a singleton changes its node. The node is -1 if none is feasible.
    """
    weights, node_sizes, bias = graph
    labels, gains, cluster_sizes = state
    a = labels[i]
    size_deficit = limits.min_size - cluster_sizes[a] + node_sizes[i]
    capacity = limits.max_size - cluster_sizes[a] + node_sizes[i]
    best_node, best_gain = -1, 0
    for j in range(len(labels)):
        c = labels[j]
        gain = gains[a, j] - weights[i, j] * (1 + (c == b)) - gains[c, j] - bias
        if (best_node < 0 or gain > best_gain) and c != a and node_sizes[j] >= size_deficit:
            remaining_size = cluster_sizes[c] + node_sizes[i] * (c == b) - node_sizes[j]
            if remaining_size >= limits.min_size and node_sizes[j] <= capacity:
                best_node, best_gain = j, gain
    return best_node, best_gain


@kernel
def _find_exchange(
    graph: AnnealingGraph, limits: ClusterLimits, state: AnnealingState, i: int, b: int
) -> tuple[int, int]:
    """Return the best node of cluster b to exchange with node i, or -1, and the total gain.

    An exchange of gain 0 is skipped. Otherwise duplicate rows would only exchange with each other.
    """
    weights, node_sizes, bias = graph
    labels, gains, cluster_sizes = state
    a = labels[i]
    best_node, best_gain = -1, 0
    if a == b:
        return best_node, best_gain
    a_size, b_size = cluster_sizes[a] - node_sizes[i], cluster_sizes[b] + node_sizes[i]
    min_node_size = max(limits.min_size - a_size, b_size - limits.max_size)
    max_node_size = min(limits.max_size - a_size, b_size - limits.min_size)
    own_gain = gains[b, i] - gains[a, i] - 2 * bias
    for j in range(len(labels)):
        if labels[j] == b and min_node_size <= node_sizes[j] <= max_node_size:
            gain = own_gain + gains[a, j] - gains[b, j] - 2 * weights[i, j]
            if gain != 0 and (best_node < 0 or gain > best_gain):
                best_node, best_gain = j, gain
    return best_node, best_gain


@kernel
def _find_target_with_capacity(
    graph: AnnealingGraph,
    limits: ClusterLimits,
    state: AnnealingState,
    i: int,
    k: int,
    may_open: bool,
) -> tuple[int, int]:
    """Return the best other cluster that node i fits in, or else its own, and the move's gain.

    The cluster `k` is a new one.
    """
    labels, gains, cluster_sizes = state
    a = labels[i]
    b, target_gain = (k, 0) if may_open else (a, 0)
    for c in range(k):
        has_capacity = cluster_sizes[c] + graph.node_sizes[i] <= limits.max_size
        if has_capacity and c != a and (b == a or gains[c, i] > target_gain):
            b, target_gain = c, gains[c, i]
    return b, target_gain - gains[a, i] - graph.bias


@kernel
def _repair_oversized_clusters(
    graph: AnnealingGraph, limits: ClusterLimits, state: AnnealingState, k: int
) -> tuple[int, int]:
    """Move nodes out of clusters above `max_size`, at least loss. Return the count and the gain.

    A cluster stays oversized if none of its nodes fits elsewhere.
    """
    total_gain = 0
    for a in range(k):
        while state.cluster_sizes[a] > limits.max_size:
            best_node, best_target, best_gain = -1, a, 0
            for i in range(len(state.labels)):
                if state.labels[i] == a:
                    may_open = k < limits.max_clusters and graph.node_sizes[i] >= limits.min_size
                    b, gain = _find_target_with_capacity(graph, limits, state, i, k, may_open)
                    if b != a and (best_node < 0 or gain > best_gain):
                        best_node, best_target, best_gain = i, b, gain
            if best_node < 0:
                break
            total_gain += best_gain
            k += best_target == k
            _move_node(graph, state, best_node, best_target)
    return k, total_gain


@inner_kernel
def _move_node(graph: AnnealingGraph, state: AnnealingState, i: int, b: int) -> None:
    """Move node i to cluster b, and update the gains of both clusters in O(n)."""
    weights, node_sizes, bias = graph
    labels, gains, cluster_sizes = state
    a = labels[i]
    source_gains, target_gains = gains[a], gains[b]
    node_weights = weights[i]
    for j in range(len(node_weights)):
        source_gains[j] -= node_weights[j]
        target_gains[j] += node_weights[j]
    source_gains[i] += bias
    target_gains[i] -= bias
    cluster_sizes[a] -= node_sizes[i]
    cluster_sizes[b] += node_sizes[i]
    labels[i] = b


@inner_kernel
def _relabel_cluster(state: AnnealingState, old_label: int, new_label: int) -> None:
    """Give the cluster `old_label` the unused `new_label`, so that the labels stay consecutive."""
    labels, gains, cluster_sizes = state
    old_gains, new_gains = gains[old_label], gains[new_label]
    for j in range(len(old_gains)):
        new_gains[j] = old_gains[j]
        old_gains[j] = 0
    for j in range(len(labels)):
        labels[j] = new_label if labels[j] == old_label else labels[j]
    cluster_sizes[new_label] = cluster_sizes[old_label]
    cluster_sizes[old_label] = 0
