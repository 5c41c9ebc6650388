"""Local search on weak orders, stored as each option's tier. Tier 0 is the best, and none is empty.

A weak order's value is the sum of `gains[a, b]` over the pairs with `tiers[a] <= tiers[b]`.
"""

import numpy as np

from relagg.core.jit.kernels import Array, is_set, kernel

_UNREACHABLE = -(2**63)


@kernel
def run_tier_descent(
    gains: Array, required: Array, tiers: Array, min_tiers: int, max_tiers: int, stop: Array
) -> int:
    """Move single options of the feasible `tiers` in place, to a local optimum. Return its value.

    An option moves to a slot: slot 2t + 1 is tier t, and slot 2t is a new tier just before it.
    """
    n = len(tiers)
    tier_sizes = np.empty(n + 1, np.int64)
    # `slot_gains[s]` is the gain of moving the option from slot s to slot s + 1.
    slot_gains = np.empty(2 * n + 1, np.int64)
    tier_count = 0
    for a in range(n):
        tier_count = max(tier_count, tiers[a] + 1)
    a, stall_count = 0, 0
    while stall_count < n and not is_set(stop):
        for tier in range(tier_count):
            tier_sizes[tier] = slot_gains[2 * tier] = slot_gains[2 * tier + 1] = 0
        first_slot, last_slot = 0, 2 * tier_count
        for b in range(n):
            tier = tiers[b]
            tier_sizes[tier] += 1
            slot_gains[np.uint64(2 * tier)] += gains[b, a]
            slot_gains[np.uint64(2 * tier + 1)] -= gains[a, b]
            if required[b, a]:
                first_slot = max(first_slot, 2 * tier + 2)
            if required[a, b]:
                last_slot = min(last_slot, 2 * tier)
        source = tiers[a]
        is_alone = tier_sizes[source] == 1
        other_tier_count = tier_count - 1 if is_alone else tier_count
        can_join, can_create = other_tier_count >= min_tiers, other_tier_count < max_tiers
        value, current_value, best_value, best_slot = 0, 0, _UNREACHABLE, 0
        for slot in range(first_slot, last_slot + 1):
            if slot == 2 * source + 1:
                current_value = value
            elif value > best_value and (can_join if slot % 2 else can_create):
                best_value, best_slot = value, slot
            value += slot_gains[slot]
        stall_count += 1
        if best_value > current_value:
            stall_count = 1
            target = best_slot // 2
            if best_slot % 2 == 0:
                tier_count += 1
                for b in range(n):
                    tiers[b] += tiers[b] >= target
            source = tiers[a]
            tiers[a] = target
            if is_alone:
                tier_count -= 1
                for b in range(n):
                    tiers[b] -= tiers[b] > source
        a = (a + 1) % n
    total = 0
    for a in range(n):
        for b in range(n):
            total += gains[a, b] if tiers[a] <= tiers[b] else 0
    return total


@kernel
def split_order(
    gains: Array, required: Array, order: Array, min_tiers: int, max_tiers: int, tiers: Array
) -> bool:
    """Write the best split of `order` into `tiers`, by dynamic programming over its prefixes.

    `order` must respect `required`. Return whether some split has `min_tiers` to `max_tiers` tiers.
    """
    n = len(order)
    # The state is the number of tiers. If there is no maximum, the last state means "or more".
    has_maximum = max_tiers < n
    last_state = max_tiers if has_maximum else min_tiers
    values = np.empty((n + 1, last_state + 1), np.int64)
    starts = np.empty((n + 1, last_state + 1), np.int64)
    previous_states = np.empty((n + 1, last_state + 1), np.int64)
    # `tie_gains[start]` is the gain of tying `order[start:end]`.
    tie_gains = np.empty(n, np.int64)
    for end in range(n + 1):
        for state in range(last_state + 1):
            values[end, state] = _UNREACHABLE
    values[0, 0] = 0
    first_start = 0
    for end in range(1, n + 1):
        b = order[end - 1]
        tie_gains[end - 1] = row_gain = 0
        for start in range(end - 1, first_start - 1, -1):
            if required[order[start], b]:
                first_start = start + 1
                break
            row_gain += gains[b, order[start]]
            tie_gains[start] += row_gain
            # Only states from which `min_tiers` is still reachable are extended.
            for state in range(max(0, min_tiers - 1 - (n - end)), min(start, last_state) + 1):
                if values[start, state] == _UNREACHABLE or (has_maximum and state == last_state):
                    continue
                next_state = min(state + 1, last_state)
                value = values[start, state] + tie_gains[start]
                if value > values[end, next_state]:
                    values[end, next_state] = value
                    starts[end, next_state], previous_states[end, next_state] = start, state
    state = min_tiers
    for candidate in range(min_tiers, last_state + 1):
        if values[n, candidate] > values[n, state]:
            state = candidate
    if values[n, state] == _UNREACHABLE:
        return False
    end, tier_count = n, 0
    while end > 0:
        start, state = starts[end, state], previous_states[end, state]
        for position in range(start, end):
            tiers[order[position]] = tier_count
        end = start
        tier_count += 1
    for a in range(n):
        tiers[a] = tier_count - 1 - tiers[a]
    return True
