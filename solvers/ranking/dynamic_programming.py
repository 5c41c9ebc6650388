"""Split the majority graph into strong components, and order small ones by dynamic programming."""

import numpy as np

from relagg.core.jit.kernels import Array, kernel, popcount

# Dynamic programming over subsets orders components of up to this many options.
MAX_DP_OPTIONS = 14
_INFEASIBLE = -(2**62)


@kernel
def solve_small_components(margins: Array, required: Array, max_size: int) -> tuple[Array, Array]:
    """Return an order of the options, and the (start, end) in it of each unsolved component.

    The strong components of the majority graph are in topological order, as in some optimum. Those
    of up to `max_size` options are ordered optimally.
    """
    n = len(margins)
    reachable = np.zeros((n, (n + 63) // 64), np.uint64)  # Bitsets, closed by Warshall's algorithm.
    for a in range(n):
        for b in range(n):
            has_arc = a == b or margins[a, b] > 0 or required[a, b]
            reachable[a, b >> 6] |= np.uint64(has_arc) << np.uint64(b & 63)
    for b in range(n):
        for a in range(n):
            if reachable[a, b >> 6] >> np.uint64(b & 63) & np.uint64(1):
                for word in range(reachable.shape[1]):
                    reachable[a, word] |= reachable[b, word]
    # A component reaches more options than its successors do. So an insertion sort by the key
    # (the component's first option) − n × (reachable options) gives a topological order.
    keys = np.zeros(n, np.int64)
    order = np.empty(n, np.int64)
    for a in range(n):
        representative = 0
        while not (
            reachable[a, representative >> 6] >> np.uint64(representative & 63)
            & reachable[representative, a >> 6] >> np.uint64(a & 63)
            & np.uint64(1)
        ):
            representative += 1
        keys[a] = representative
        for bits in reachable[a]:
            keys[a] -= n * popcount(bits)
        index = a
        while index and keys[order[index - 1]] > keys[a]:
            order[index] = order[index - 1]
            index -= 1
        order[index] = a
    unsolved = np.empty((n, 2), np.int64)
    unsolved_count = 0
    start = 0
    for end in range(1, n + 1):
        if end == n or keys[order[end]] != keys[order[start]]:
            if end - start > max_size:
                unsolved[unsolved_count, 0], unsolved[unsolved_count, 1] = start, end
                unsolved_count += 1
            elif end - start > 1:
                sort_by_subset_dp(margins, required, order[start:end])
            start = end
    return order, unsolved[:unsolved_count]


@kernel
def sort_by_subset_dp(margins: Array, required: Array, options: Array) -> None:
    """Sort `options` in place into an optimal order, by the Held–Karp recurrence over prefixes.

    f(S) = max over a ∈ S of f(S − a) + Σ_{b ∈ S} margins[b, a], where the last option a must have
    no required successor in S.
    """
    n = len(options)
    original = options.copy()
    # The sum over S is two table look-ups, one for the low bits of S and one for its high bits.
    half = n // 2
    low_sums = np.zeros((1 << half, n), np.int64)
    high_sums = np.zeros((1 << (n - half), n), np.int64)
    successors = np.zeros(n, np.int64)
    values = np.zeros(1 << n, np.int64)
    for b in range(n):
        sums, bit = (low_sums, 1 << b) if b < half else (high_sums, 1 << (b - half))
        for a in range(n):
            successors[a] |= required[original[a], original[b]] << b
            for subset in range(bit):
                sums[bit + subset, a] = sums[subset, a] + margins[original[b], original[a]]

    def evaluate_last_option(subset: int, a: int) -> int:
        gain = low_sums[subset & ((1 << half) - 1), a] + high_sums[subset >> half, a]
        return _INFEASIBLE if subset & successors[a] else values[subset ^ (1 << a)] + gain

    for subset in range(1, 1 << n):
        best_value = _INFEASIBLE
        remaining = subset
        while remaining:
            lowest_option = popcount(np.uint64((remaining & -remaining) - 1))
            best_value = max(best_value, evaluate_last_option(subset, lowest_option))
            remaining &= remaining - 1
        values[subset] = best_value
    subset = (1 << n) - 1
    for index in range(n - 1, -1, -1):
        a = 0
        while not (subset >> a & 1 and evaluate_last_option(subset, a) == values[subset]):
            a += 1
        options[index] = original[a]
        subset ^= 1 << a
