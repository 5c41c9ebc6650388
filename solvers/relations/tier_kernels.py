"""The depth-first search of `tier_search.py`, which inserts each option into a weak order.

An order of k tiers has 2k + 1 positions: 2t + 1 joins tier t, and 2t opens a new tier before it.
A tied pair has the value 0, and a pair with a strictly before b has the value weights[a, b].
"""

from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array, inner_kernel, is_set, kernel

# Below the value of every weak order.
INFEASIBLE_VALUE = -(2**62)
# The work between two returns to Python.
KERNEL_WORK_LIMIT = 3e6


class SuffixData(NamedTuple):
    """The weights and their transpose, and the table optima[i, q] = f(i, q)."""

    weights: Array
    transposed_weights: Array
    optima: Array


class InsertionState(NamedTuple):
    """The state of a resumable search. A finished search restores its initial state.

    Attributes:
        labels: The label of each inserted option's tier. Tiers are labelled in order of creation.
        tier_labels: The label of each tier, best first.
        gains_before: gains_before[label, j] is the gain of free option j before that tier.
        gains_after: The same for j after that tier.
        positions: The position at which each option was inserted, and −1 for a free option.
        child_bounds: child_bounds[i, p] bounds the untried insertion of option i at position p.
        child_values: The value of the options up to i after that insertion.
        scratch: Three rows for `_compute_cross_bound`.
        cursor: The option to insert next, the tier count, and the number of insertions so far.
    """

    labels: Array
    tier_labels: Array
    gains_before: Array
    gains_after: Array
    positions: Array
    child_bounds: Array
    child_values: Array
    scratch: Array
    cursor: Array


def allocate_state(option_count: int, max_tiers: int) -> InsertionState:
    return InsertionState(
        labels=np.zeros(option_count, np.int64),
        tier_labels=np.zeros(max_tiers, np.int64),
        gains_before=np.zeros((max_tiers, option_count), np.int64),
        gains_after=np.zeros((max_tiers, option_count), np.int64),
        positions=np.full(option_count, -1, np.int64),
        child_bounds=np.zeros((option_count, 2 * max_tiers + 1), np.int64),
        child_values=np.zeros((option_count, 2 * max_tiers + 1), np.int64),
        scratch=np.zeros((3, option_count), np.int64),
        cursor=np.zeros(3, np.int64),
    )


def start_suffix(state: InsertionState, start: int) -> None:
    """Prepare the initial `state` for a search on the options from `start`."""
    state.cursor[:2] = start, 0
    state.child_bounds[start, 0] = -INFEASIBLE_VALUE
    state.child_values[start, 0] = 0


def get_tier_indices(state: InsertionState, start: int) -> Array:
    """Return the tier of each option from `start`, after `search_suffix` has returned a value."""
    return np.argsort(state.tier_labels[: state.cursor[1]])[state.labels[start:]]


@inner_kernel
def _add_gains(data: SuffixData, state: InsertionState, option: int, sign: int) -> None:
    """Add `sign` times the weights between `option` and the later options to its tier's gains."""
    label = state.labels[option]
    before, after = state.gains_before[label, option + 1 :], state.gains_after[label, option + 1 :]
    incoming = data.transposed_weights[option, option + 1 :]
    outgoing = data.weights[option, option + 1 :]
    if sign > 0:
        for j in range(len(before)):
            before[j] += incoming[j]
            after[j] += outgoing[j]
    else:
        for j in range(len(before)):
            before[j] -= incoming[j]
            after[j] -= outgoing[j]


@inner_kernel
def _compute_cross_bound(
    state: InsertionState, first_free: int, k: int, missing_tiers: int, at_limit: bool
) -> int:
    """Return the sum of the free options' maximum gains over the positions among `k` tiers.

    No option opens a tier if the count is `at_limit`. At least `missing_tiers` options do, so that
    many of the smallest losses from doing so are subtracted.
    """
    gains = state.scratch[0, first_free:]
    tied_gains = state.scratch[1, first_free:]
    new_gains = state.scratch[2, first_free:]
    free_count = len(gains)
    for j in range(free_count):
        gains[j] = 0
        tied_gains[j] = INFEASIBLE_VALUE
        new_gains[j] = 0
    # Gains are relative to position 0, whose own gain is the sum of `gains_before`.
    bound = 0
    for tier in range(k):
        before = state.gains_before[state.tier_labels[tier], first_free:]
        after = state.gains_after[state.tier_labels[tier], first_free:]
        for j in range(free_count):
            bound += before[j]
            gain = gains[j] - before[j]
            tied_gains[j] = max(tied_gains[j], gain)
            gains[j] = gain + after[j]
        if not at_limit:
            for j in range(free_count):
                new_gains[j] = max(new_gains[j], gains[j])
    if at_limit:
        for j in range(free_count):
            bound += tied_gains[j]
        return bound
    losses = gains
    for j in range(free_count):
        max_gain = max(tied_gains[j], new_gains[j])
        bound += max_gain
        losses[j] = max_gain - new_gains[j]
    for _ in range(missing_tiers):
        index = 0
        for j in range(free_count):
            if losses[j] < losses[index]:
                index = j
        bound -= losses[index]
        losses[index] = -INFEASIBLE_VALUE
    return bound


@inner_kernel
def _list_children(
    state: InsertionState, option: int, k: int, value: int, bound: int, at_limit: bool
) -> None:
    """Fill in the child values and bounds of `option`, at a node with this `value` and `bound`."""
    values, bounds = state.child_values[option], state.child_bounds[option]
    for tier in range(k):
        value += state.gains_before[tier, option]
    values[0] = value
    for tier in range(k):
        label = state.tier_labels[tier]
        values[2 * tier + 1] = values[2 * tier] - state.gains_before[label, option]
        values[2 * tier + 2] = values[2 * tier + 1] + state.gains_after[label, option]
    max_value = INFEASIBLE_VALUE
    for position in range(2 * k + 1):
        if position & 1 or not at_limit:
            max_value = max(max_value, values[position])
    for position in range(2 * k + 1):
        is_allowed = position & 1 or not at_limit
        bounds[position] = bound - max_value + values[position] if is_allowed else INFEASIBLE_VALUE


@kernel
def search_suffix(
    data: SuffixData,
    start: int,
    min_tiers: int,
    state: InsertionState,
    cutoff: int,
    stop: Array,
) -> tuple[int, float]:
    """Resume the search on the options from `start`, until an order's value reaches `cutoff`.

    Return that value, with the order left in `state`, or `INFEASIBLE_VALUE`; and the work.
    """
    labels, tier_labels, positions = state.labels, state.tier_labels, state.positions
    n, max_tiers = len(labels), len(tier_labels)
    i, k, node_count = state.cursor[0], state.cursor[1], state.cursor[2]
    leaf_value = INFEASIBLE_VALUE
    work = 0.0
    while i >= start and work < KERNEL_WORK_LIMIT and not is_set(stop):
        if positions[i] >= 0:
            _add_gains(data, state, i, -1)
            if not positions[i] & 1:
                k -= 1
                for tier in range(positions[i] >> 1, k):
                    tier_labels[tier] = tier_labels[tier + 1]
            positions[i] = -1
        bounds = state.child_bounds[i]
        position = 0
        for candidate in range(1, 2 * k + 1):
            if bounds[candidate] > bounds[position]:
                position = candidate
        if bounds[position] < cutoff:
            i -= 1
            continue
        bounds[position] = INFEASIBLE_VALUE
        positions[i] = position
        if not position & 1:
            for tier in range(k, position >> 1, -1):
                tier_labels[tier] = tier_labels[tier - 1]
            tier_labels[position >> 1] = k
            k += 1
        labels[i] = tier_labels[position >> 1]
        _add_gains(data, state, i, 1)
        node_count += 1
        free_count = n - 1 - i
        missing_tiers = max(0, min_tiers - k)
        work += 80 + (2 + k + missing_tiers) * (12 + 0.75 * free_count)
        if missing_tiers > free_count:
            continue
        value = state.child_values[i, position]
        at_limit = k == max_tiers
        bound = value + data.optima[i + 1, missing_tiers]
        bound += _compute_cross_bound(state, i + 1, k, missing_tiers, at_limit)
        if bound < cutoff:
            continue
        if free_count == 0:
            leaf_value = value
            break
        i += 1
        if missing_tiers:
            # A child's bound follows from this one only if each option's term is its own maximum.
            bound = value + data.optima[i, missing_tiers]
            bound += _compute_cross_bound(state, i, k, 0, at_limit)
        _list_children(state, i, k, value, bound, at_limit)
    state.cursor[0], state.cursor[1], state.cursor[2] = i, k, node_count
    return leaf_value, work
