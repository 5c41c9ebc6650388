"""Lower bounds on the cost of one cluster's best order, and a cache of them by member set."""

from typing import NamedTuple, Self

import numpy as np

from relagg.core.jit.kernels import Array, inner_kernel, kernel, popcount

# The columns of a cache entry. The bound is valid once the visit count is `BOUND_KNOWN`.
KEY, BOUND, VISIT_COUNT = 0, 1, 2
BOUND_KNOWN = -1
_MAX_CACHE_BITS = 18
_KEY_BITS = 63
_INFINITE_CAPACITY = 2**62


class ClusterData(NamedTuple):
    """The patterns that clusters are formed from, and the buffers for their bounds.

    Attributes:
        margins: The weighted margins per (pattern, pair).
        positive_totals: The sum of each pattern's positive margins.
        key_bits: A cluster's key is the bitwise OR of these over its members. Patterns past the
            key's width have −1, and a cluster with a negative key is not cached.
        cache: A direct-mapped table of the clusters' bounds.
    """

    margins: Array
    positive_totals: Array
    required: Array
    key_bits: Array
    cache: Array
    pair_sums: Array
    capacities: Array
    successors: Array
    predecessors: Array

    @classmethod
    def from_margins(cls, margins: Array, required: Array) -> Self:
        pattern_count, pair_count = margins.shape
        key_bits = np.full(pattern_count, -1, np.int64)
        key_bits[::-1][:_KEY_BITS] = 1 << np.arange(min(pattern_count, _KEY_BITS))
        successors, predecessors = np.zeros((2, len(required), -(-len(required) // 64)), np.uint64)
        return cls(
            margins=margins,
            positive_totals=np.maximum(margins, 0).sum(axis=1, dtype=np.int64),
            required=required,
            key_bits=key_bits,
            cache=np.zeros((1 << min(pattern_count, _MAX_CACHE_BITS), 3), np.int64),
            pair_sums=np.zeros(pair_count, margins.dtype),
            capacities=np.zeros(required.shape, np.int64),
            successors=successors,
            predecessors=predecessors,
        )


@inner_kernel
def find_cache_slot(cache: Array, key: int) -> int:
    """Return the row of `cache` for `key`. Keys within the table's size do not collide."""
    high_bits = key >> _MAX_CACHE_BITS
    folded_bits = (high_bits ^ (high_bits >> 23)) & 0xFFFFFFFF
    return (key ^ (folded_bits * 0x3779B1 >> 8)) & (len(cache) - 1)


@kernel
def store_cluster_bound(cache: Array, key: int, bound: int) -> None:
    if key > 0:
        slot = find_cache_slot(cache, key)
        cache[slot, KEY] = key
        cache[slot, BOUND] = bound
        cache[slot, VISIT_COUNT] = BOUND_KNOWN


@kernel
def compute_cluster_bound(data: ClusterData, labels: Array, cluster: int) -> int:
    """Return a lower bound on the cost of the patterns whose entry in `labels` is `cluster`.

    Every order contradicts the minority of each pair, and an arc of each directed triangle in the
    majority graph. The triangles are packed greedily, with the net margins as capacities.
    """
    margins, pair_sums = data.margins, data.pair_sums
    bound = 0
    for pair in range(len(pair_sums)):
        pair_sums[pair] = 0
    for member in range(len(labels)):
        if labels[member] == cluster:
            bound += data.positive_totals[member]
            for pair in range(len(pair_sums)):
                pair_sums[pair] += margins[member, pair]
    for pair in range(len(pair_sums)):
        bound -= max(pair_sums[pair], 0)
    _build_majority_graph(data)
    return bound + _pack_triangles(data.capacities, data.successors, data.predecessors)


@inner_kernel
def _build_majority_graph(data: ClusterData) -> None:
    """Set the capacities and the adjacency bitsets from `data.pair_sums` and the required pairs."""
    capacities, required = data.capacities, data.required
    option_count = len(required)
    pair = 0
    for a in range(option_count):
        for b in range(a + 1, option_count):
            capacities[a, b] = _INFINITE_CAPACITY if required[a, b] else data.pair_sums[pair]
            capacities[b, a] = _INFINITE_CAPACITY if required[b, a] else -data.pair_sums[pair]
            pair += 1
    for a in range(option_count):
        for word in range(data.successors.shape[1]):
            outgoing = incoming = np.uint64(0)
            for b in range(64 * word, min(64 * word + 64, option_count)):
                outgoing |= np.uint64(capacities[a, b] > 0) << np.uint64(b & 63)
                incoming |= np.uint64(capacities[b, a] > 0) << np.uint64(b & 63)
            data.successors[a, word] = outgoing
            data.predecessors[a, word] = incoming


@inner_kernel
def _pack_triangles(capacities: Array, successors: Array, predecessors: Array) -> int:
    """Return the total weight of a maximal packing of directed triangles into `capacities`."""
    total = 0
    for a in range(len(capacities)):
        for b in range(len(capacities)):
            for word in range(successors.shape[1]):
                candidates = successors[b, word] & predecessors[a, word]
                while candidates and capacities[a, b] > 0:
                    remaining = candidates & (candidates - np.uint64(1))
                    c = 64 * word + popcount((candidates ^ remaining) - np.uint64(1))
                    candidates = remaining
                    weight = min(capacities[a, b], capacities[b, c], capacities[c, a])
                    total += weight
                    for tail, head in ((a, b), (b, c), (c, a)):
                        capacities[tail, head] -= weight
                        if capacities[tail, head] == 0:
                            successors[tail, head >> 6] ^= np.uint64(1) << np.uint64(head & 63)
                            predecessors[head, tail >> 6] ^= np.uint64(1) << np.uint64(tail & 63)
    return total
