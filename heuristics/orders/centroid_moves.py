"""Iterated local search for k centroid orders, with centroid swaps and insert moves.

The cost is Σ_i weights[i] × min_c distance(order c, pattern i), a k-median objective. Each move is
evaluated on that cost, with every pattern reassigned to its nearest centroid. This escapes many
fixed points of alternating assignment and adjustment.
"""

from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array, copy_into, inner_kernel, is_set, kernel
from relagg.core.jit.random import random_below

# A perturbation applies between 1 and this many random insert moves.
_MAX_PERTURBATION_MOVES = 3


class PatternKernelData(NamedTuple):
    """The response patterns as the kernels take them, padded to whole SIMD vectors.

    Attributes:
        margins: margins[a × n + b, i] is pattern i's margin for a over b, among n options. It is
            the increase in the pattern's distance when a moves from just before b to just after.
        weights: Each pattern's weight.
        required: True at [a, b] if a must precede b.
    """

    margins: Array
    weights: Array
    required: Array


class CentroidState(NamedTuple):
    """The current centroids and the assignment of the patterns to them.

    Attributes:
        orders: The centroids, with one extra row for a swap's new centroid.
        distances: Centroids by patterns.
        nearest_distances: Each pattern's distance to its nearest centroid.
        second_distances: Each pattern's distance to its second-nearest centroid.
        labels: Each pattern's nearest centroid.
        previous_labels: The labels at the last update of `is_dirty`.
        is_dirty: Whether each centroid's cluster has changed since the centroid was fitted.
        fallback_distances: Scratch space for one row of distances.
        buffers: Scratch space for two rows of distances.
    """

    orders: Array
    distances: Array
    nearest_distances: Array
    second_distances: Array
    labels: Array
    previous_labels: Array
    is_dirty: Array
    fallback_distances: Array
    buffers: Array


@kernel
def improve_centroids(
    data: PatternKernelData,
    state: CentroidState,
    k: int,
    target_count: int,
    trial_count: int,
    random_state: Array,
    stop: Array,
) -> int:
    """Go from the first k of `state.orders` to `target_count` orders, and return their cost.

    Centroids are removed or added greedily. The trials then alternate between a centroid swap and a
    perturbation of one centroid. A trial is accepted unless it raises the cost.
    """
    orders, distances = state.orders, state.distances
    # numba would compile a separate copy of a callee for each integer literal that it is passed.
    zero, one = min(target_count, 0), min(target_count, 1)
    for c in range(k):
        _compute_distances(data.margins, orders[c], distances[c])
    while k > target_count:
        _remove_centroid(data.weights, state, k, zero)
        k -= 1
    cost = _refit_dirty_centroids(data, state, k, zero)
    while k < target_count:
        if is_set(stop):
            copy_into(orders[0], orders[k])
            copy_into(distances[0], distances[k])
        else:
            _add_centroid(data, state, k, random_state)
            cost = _refit_dirty_centroids(data, state, k + 1, zero)
        k += 1
    best_orders, best_distances = orders[:k].copy(), distances[:k].copy()
    for trial in range(trial_count):
        if is_set(stop) or cost == 0:
            break
        c = random_below(random_state, k)
        if trial % 2:
            for _ in range(1 + random_below(random_state, _MAX_PERTURBATION_MOVES)):
                _apply_random_insert(data, orders[c], distances[c], random_state)
            state.is_dirty[c] = True
        else:
            _add_centroid(data, state, k, random_state)
            _remove_centroid(data.weights, state, k + 1, one)
        # Centroid c is refitted last, since refitting it first would undo its perturbation.
        trial_cost = _refit_dirty_centroids(data, state, k, c + 1)
        if trial_cost <= cost:
            cost = trial_cost
            copy_into(orders[:k], best_orders)
            copy_into(distances[:k], best_distances)
        else:
            copy_into(best_orders, orders[:k])
            copy_into(best_distances, distances[:k])
            _assign_patterns(state, k)
            state.is_dirty[:] = False
    return cost


@inner_kernel
def _compute_distances(margins: Array, order: Array, distances: Array) -> None:
    """Set distances[i] = Σ max(pattern i's margin for b over a, 0) over a before b in `order`."""
    distances[:] = 0
    for position in range(len(order)):
        for later_position in range(position + 1, len(order)):
            opposing_margins = margins[order[later_position] * len(order) + order[position]]
            for i in range(len(distances)):
                distances[i] += max(opposing_margins[i], 0)


@inner_kernel
def _apply_insert(margins: Array, order: Array, distances: Array, source: int, target: int) -> None:
    """Move the option at position `source` to `target` by adjacent swaps, updating `distances`."""
    step = 1 if target > source else -1
    for position in range(source, target, step):
        left = min(position, position + step)
        deltas = margins[order[left] * len(order) + order[left + 1]]
        for i in range(len(distances)):
            distances[i] += deltas[i]
        order[left], order[left + 1] = order[left + 1], order[left]


@inner_kernel
def _apply_random_insert(
    data: PatternKernelData, order: Array, distances: Array, random_state: Array
) -> None:
    """Move a random option towards a random position, as far as the required pairs allow."""
    margins, _, required = data
    source = random_below(random_state, len(order))
    drawn_position = random_below(random_state, len(order))
    step = 1 if drawn_position > source else -1
    a = order[source]
    target = source
    while target != drawn_position:
        b = order[target + step]
        if required[a, b] or required[b, a]:
            break
        target += step
    _apply_insert(margins, order, distances, source, target)


@inner_kernel
def _compute_cost(
    weights: Array, distances: Array, deltas: Array, fallback_distances: Array, new_distances: Array
) -> int:
    """Store `distances + deltas`, and return Σ weights × min(new_distances, fallback_distances).

    The casts prevent widening to 64 bits, which would halve the entries per SIMD vector.
    """
    cost = weights.dtype.type(0)
    for i in range(len(weights)):
        new_distances[i] = distances[i] + deltas[i]
        cost = weights.dtype.type(cost + weights[i] * min(new_distances[i], fallback_distances[i]))
    return cost


@kernel
def _refit_centroid(
    data: PatternKernelData,
    order: Array,
    distances: Array,
    fallback_distances: Array,
    buffers: Array,
) -> bool:
    """Descend to a local optimum of `order`'s insert neighbourhood. Return whether it changed.

    The cost is Σ weights × min(distances, fallback_distances), where `fallback_distances` holds
    each pattern's distance to the nearest of the other centroids.
    """
    margins, weights, required = data
    n = len(order)
    zero_deltas = margins[0]  # The margin of option 0 over itself.
    cost = _compute_cost(weights, distances, zero_deltas, fallback_distances, buffers[0])
    has_changed = False
    stall_count = 0
    source = 0
    while stall_count < n:
        a = order[source]
        target = source
        for step in (-1, 1):
            old_distances = distances
            position = source + step
            while 0 <= position < n:
                left, right = (a, order[position]) if step > 0 else (order[position], a)
                if required[left, right]:
                    break
                deltas = margins[left * n + right]
                # Double buffering, because a loop that writes its own input is not vectorized.
                new_distances = buffers[position % 2]
                new_cost = _compute_cost(
                    weights, old_distances, deltas, fallback_distances, new_distances
                )
                if new_cost < cost:
                    cost, target = new_cost, position
                old_distances = new_distances
                position += step
        _apply_insert(margins, order, distances, source, target)
        if target == source:
            stall_count += 1
        else:
            stall_count = 0
            has_changed = True
        source = (source + 1) % n
    return has_changed


@kernel
def _assign_patterns(state: CentroidState, k: int) -> None:
    """Find each pattern's two nearest centroids, and mark the clusters that changed as dirty."""
    nearest_distances, second_distances = state.nearest_distances, state.second_distances
    labels, previous_labels = state.labels, state.previous_labels
    nearest_distances[:] = second_distances[:] = np.iinfo(nearest_distances.dtype).max
    for c in range(k):
        distances = state.distances[c]
        for i in range(len(nearest_distances)):
            labels[i] = c if distances[i] < nearest_distances[i] else labels[i]
            second_distances[i] = min(second_distances[i], max(nearest_distances[i], distances[i]))
            nearest_distances[i] = min(nearest_distances[i], distances[i])
    for i in range(len(nearest_distances)):
        if labels[i] != previous_labels[i]:
            state.is_dirty[labels[i]] = state.is_dirty[previous_labels[i]] = True
            previous_labels[i] = labels[i]


@kernel
def _refit_dirty_centroids(
    data: PatternKernelData, state: CentroidState, k: int, start_index: int
) -> int:
    """Refit dirty centroids cyclically from `start_index` until none is left. Return the cost."""
    nearest_distances, second_distances = state.nearest_distances, state.second_distances
    labels, fallback_distances = state.labels, state.fallback_distances
    _assign_patterns(state, k)
    c = start_index % k
    stall_count = 0
    while stall_count < k:
        stall_count += 1
        if state.is_dirty[c]:
            for i in range(len(fallback_distances)):
                fallback_distances[i] = (
                    second_distances[i] if labels[i] == c else nearest_distances[i]
                )
            if _refit_centroid(
                data, state.orders[c], state.distances[c], fallback_distances, state.buffers
            ):
                _assign_patterns(state, k)
                stall_count = 0
            state.is_dirty[c] = False
        c = (c + 1) % k
    zero_deltas = data.margins[0]  # The margin of option 0 over itself.
    return _compute_cost(
        data.weights, nearest_distances, zero_deltas, nearest_distances, state.buffers[0]
    )


@kernel
def _add_centroid(
    data: PatternKernelData, state: CentroidState, k: int, random_state: Array
) -> None:
    """Create centroid k from a seed pattern, drawn in proportion to its cost as in k-means++.

    The seed's nearest centroid is copied, fitted to the seed by one pass of leftward insert moves,
    and then refitted to all patterns.
    """
    margins, weights, required = data
    nearest_distances = state.nearest_distances
    total_cost = 0.0
    for i in range(len(weights)):
        total_cost += float(weights[i]) * nearest_distances[i]
    draw = total_cost * random_below(random_state, 2**30) / 2**30
    seed = 0
    while seed < len(weights) - 1 and draw >= float(weights[seed]) * nearest_distances[seed]:
        draw -= float(weights[seed]) * nearest_distances[seed]
        seed += 1
    n = len(required)
    order = state.orders[k]
    copy_into(state.orders[state.labels[seed]], order)
    for source in range(1, n):
        a = order[source]
        target = source
        gain = best_gain = 0
        for position in range(source - 1, -1, -1):
            if required[order[position], a]:
                break
            gain += margins[a * n + order[position], seed]
            if gain > best_gain:
                target, best_gain = position, gain
        for position in range(source, target, -1):
            order[position], order[position - 1] = order[position - 1], a
    _compute_distances(margins, order, state.distances[k])
    _refit_centroid(data, order, state.distances[k], nearest_distances, state.buffers)


@kernel
def _remove_centroid(weights: Array, state: CentroidState, k: int, tabu_count: int) -> None:
    """Remove the centroid of minimum removal loss, never one of the last `tabu_count` of the k.

    The loss is Σ weights × (second_distances − nearest_distances) over the centroid's cluster.
    """
    _assign_patterns(state, k)
    losses = np.zeros(k, np.int64)
    for i in range(len(weights)):
        distance_increase = state.second_distances[i] - state.nearest_distances[i]
        losses[state.labels[i]] += weights[i] * distance_increase
    removed = 0
    for c in range(k - tabu_count):
        if losses[c] < losses[removed]:
            removed = c
    copy_into(state.orders[k - 1], state.orders[removed])
    copy_into(state.distances[k - 1], state.distances[removed])
