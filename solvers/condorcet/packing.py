"""A dual bound from a greedy packing of conflict triangles, guided by a partition.

A partition's value is the sum of the positive weights, less the |weights| of the pairs that it
violates: positive and separated, or negative and joined. Every partition violates a pair of a
triangle with two positive pairs and one negative. So the minimum of the three |weights| can be
subtracted from each of them, and from the bound. The same holds for a negative clique with more
nodes than there are clusters.
"""

import numpy as np

from relagg.core.jit.kernels import Array, inner_kernel, is_set, kernel

# The maximum number of triangles or cliques packed on one violated pair in one pass.
_MAX_ATTEMPTS = 12
# Negative cliques are packed only if the cluster limit is at most this.
_MAX_CLUSTERS_FOR_CLIQUES = 16


@kernel
def compute_packing_bound(
    residuals: Array, labels: Array, max_clusters: int, stop: Array
) -> tuple[int, int]:
    """Return the value of `labels`, and a gap by which no other partition can exceed it.

    The gap is the total |weight| of the violated pairs, less the total packed. `labels` must be
    sorted. `residuals` holds the weights on entry, and their unpacked parts on return.
    """
    n = len(labels)
    cluster_starts = np.searchsorted(labels, labels)
    cluster_ends = np.searchsorted(labels, labels, "right")
    violated_pairs = np.empty((n * (n - 1) // 2 + 1, 2), np.int64)
    violated_count = value = gap = 0
    for i in range(n):
        for k in range(i + 1, n):
            loss = -residuals[i, k] if k < cluster_ends[i] else residuals[i, k]
            violated_pairs[violated_count, 0] = i
            violated_pairs[violated_count, 1] = k
            violated_count += loss > 0
            gap += max(loss, 0)
            value += residuals[i, k] * (k < cluster_ends[i])
    # The first pass takes the third node from the cluster of i or k, so only (i, k) is violated.
    for any_cluster in (False, True):
        for pair in range(violated_count):
            if is_set(stop):
                break
            i, k = violated_pairs[pair, 0], violated_pairs[pair, 1]
            joined = k < cluster_ends[i]
            for _ in range(_MAX_ATTEMPTS):
                if residuals[i, k] == 0:
                    break
                start, end = (0, n) if any_cluster else (cluster_starts[i], cluster_ends[i])
                sign = 1 if joined else -1
                j, amount = _find_max_bottleneck(residuals[i], residuals[k], sign, start, end)
                # The pairs (apex, a) and (apex, b) are positive, and (a, b) is negative.
                apex, a, b = (j, i, k) if joined else (i, j, k)
                if not joined:
                    start, end = (0, n) if any_cluster else (cluster_starts[k], cluster_ends[k])
                    j, amount_at_k = _find_max_bottleneck(
                        residuals[k], residuals[i], -1, start, end
                    )
                    if amount_at_k > amount:
                        apex, a, b = k, j, i
                        amount = amount_at_k
                amount = min(amount, abs(residuals[i, k]))
                if amount <= 0:
                    break
                for u, v, delta in ((apex, a, -amount), (apex, b, -amount), (a, b, amount)):
                    residuals[u, v] += delta
                    residuals[v, u] += delta
                gap -= amount
    if max_clusters <= min(_MAX_CLUSTERS_FOR_CLIQUES, n - 1):
        gap -= _pack_negative_cliques(
            residuals, violated_pairs[:violated_count], max_clusters + 1, stop
        )
    return value, gap


@kernel
def _pack_negative_cliques(
    residuals: Array, violated_pairs: Array, clique_size: int, stop: Array
) -> int:
    """Grow each violated negative pair greedily to a negative clique. Return the total packed.

    A clique is packed with the minimum of −residuals[u, v] over its pairs.
    """
    clique = np.empty(clique_size, np.int64)
    capacities = np.empty_like(residuals[0])  # The minimum of −residuals[u, j] over the members u.
    total_amount = 0
    for pair in violated_pairs:
        if is_set(stop):
            break
        clique[0], clique[1] = pair[0], pair[1]
        for _ in range(_MAX_ATTEMPTS):
            amount = -residuals[pair[0], pair[1]]
            if amount <= 0:
                break
            for j in range(len(capacities)):
                capacities[j] = -residuals[pair[0], j]
            for index in range(2, clique_size):
                last_row = residuals[clique[index - 1]]
                node, capacity = _find_max_bottleneck(capacities, last_row, -1, 0, len(capacities))
                clique[index] = node
                amount = min(amount, capacity)
                for j in range(len(capacities)):
                    capacities[j] = min(capacities[j], -last_row[j])
            if amount <= 0:
                break
            for u in clique:
                for v in clique:
                    residuals[u, v] += amount * (u != v)
            total_amount += amount
    return total_amount


@inner_kernel
def _find_max_bottleneck(
    first_row: Array, second_row: Array, sign: int, start: int, end: int
) -> tuple[int, int]:
    """Return the j in [start, end) that maximizes min(first_row[j], sign × second_row[j]).

    Also return that maximum, or 0 if it is not positive. The casts keep the SIMD lanes narrow.
    """
    a, b = first_row[start:end], second_row[start:end]
    maximum = a.dtype.type(0)
    if sign > 0:
        for j in range(len(a)):
            maximum = max(maximum, min(a[j], b[j]))
    else:
        for j in range(len(a)):
            maximum = max(maximum, min(a[j], a.dtype.type(-b[j])))
    j = 0
    while maximum > 0 and (a[j] < maximum or sign * b[j] < maximum):
        j += 1
    return start + j, np.int64(maximum)  # type: ignore[return-value]
