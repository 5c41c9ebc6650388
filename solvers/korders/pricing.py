"""The pricing problem: find the admissible orders of highest profit, for given duals.

An order is a path through the lattice of prefix sets. The regret of an arc, for one pattern, is how
much the arc raises that pattern's minimum attainable distance. Regrets are nonnegative, so

    Σ_i max(0, dual_i − weight_i × (min_distance_i + the regrets of a prefix for pattern i))

bounds the profit of every order with that prefix, and equals the profit of a complete order.
"""

from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array, allocate_aligned, inner_kernel, is_set, kernel
from relagg.core.labels import list_pairs

_MAX_OPTIONS = 62  # A prefix set is a bitmask in an int64.
_MAX_SETS = 2**16  # All subsets of 16 options.
_MAX_REGRET_BYTES = 2**30
_MAX_PADDING = 64  # The maximum number of entries that pad a row of regrets.
_STEP_WORK = 2e7  # The work of each part of a search between two yields to the scheduler.
_MAX_SEARCH_COUNT = 8  # It does not depend on the thread count, so neither does the result.

type TaskMapper = Callable[..., Iterator]


class _LatticeArcs(NamedTuple):
    """Set s has the outgoing arcs a with starts[s] ≤ a < starts[s + 1]. Each appends options[a].

    Attributes:
        heads: The set that each arc leads to.
        prefix_masks: The options before each arc, as a bitmask.
        regrets: The regrets, arcs by patterns.
    """

    starts: Array
    options: Array
    heads: Array
    prefix_masks: Array
    regrets: Array


class _PricingState(NamedTuple):
    """The state of a resumable depth-first search of a part of the lattice.

    Attributes:
        depth: One element, the current depth. It is −1 when the search has ended.
        path: The current arc at each depth.
        end_arcs: The arc at which the search of each depth ends.
        slacks: Each pattern's term of the pricing bound, depths by patterns.
    """

    depth: Array
    path: Array
    end_arcs: Array
    slacks: Array

    def split_search(self) -> _PricingState | None:
        """Move the unvisited arcs of the shallowest depth to a new search, if there are any."""
        depth = self.depth[0]
        open_depths = np.flatnonzero(self.path[:depth] + 1 < self.end_arcs[:depth])
        if not len(open_depths):
            return None
        slacks = allocate_aligned(self.slacks.shape, self.slacks.dtype)
        slacks[:] = self.slacks
        new_state = _PricingState(open_depths[:1], self.path.copy(), self.end_arcs.copy(), slacks)
        self.end_arcs[open_depths[0]] = self.path[open_depths[0]] + 1
        return new_state


class PricedColumns(NamedTuple):
    """The orders whose profit exceeds `threshold`, with their distances to the patterns."""

    orders: Array
    profits: Array
    distances: Array
    threshold: int


class PricingLattice:
    """The lattice of the sets of options that can form a prefix, with the regrets of its arcs.

    Attributes:
        min_distances: Each pattern's distance to its nearest admissible order, padded with zeros.
    """

    def __init__(
        self, arc_table: Array, margins: Array, option_count: int, dtype: np.dtype
    ) -> None:
        tails, options, heads, prefix_masks = np.ascontiguousarray(arc_table.T)
        pattern_count = len(margins)
        starts = np.searchsorted(tails, np.arange(heads.max() + 2))
        regrets = allocate_aligned((len(arc_table), pattern_count), dtype)
        self.arcs = _LatticeArcs(starts, options, heads, prefix_masks, regrets)
        self.option_count = option_count
        pair_costs = allocate_aligned((option_count**2, pattern_count), dtype)
        first, second = list_pairs(option_count)
        pair_costs[first * option_count + second, :pattern_count] = np.maximum(-margins, 0).T
        pair_costs[second * option_count + first, :pattern_count] = np.maximum(margins, 0).T
        costs_to_go = allocate_aligned((len(starts), pattern_count), dtype)
        _fill_regrets(self.arcs, pair_costs, costs_to_go)
        self.min_distances = costs_to_go[0].copy()

    def price_columns(
        self,
        duals: Array,
        weights: Array,
        threshold: int,
        max_columns: int,
        stop: Array,
        map_tasks: TaskMapper = map,
    ) -> Generator[float, None, PricedColumns]:
        """Return the orders whose profit exceeds `threshold`. If `stop` is set, some are missing.

        The threshold rises as far as needed to return at most `max_columns` orders. The work is
        yielded in steps, because the search may outlast any time slice. A long search is split
        into parts, which `map_tasks` may run in parallel.
        """
        arcs, n = self.arcs, self.option_count
        slacks = allocate_aligned((n + 1, len(duals)), duals.dtype)
        slacks[0] = np.maximum(duals - weights * self.min_distances, 0)
        root_depth, end_arcs = np.zeros(1, np.int64), np.full(n, arcs.starts[1])
        states = [_PricingState(root_depth, np.full(n, -1), end_arcs, slacks)]
        paths, profits = np.empty((0, n), np.int32), np.empty(0, np.int64)
        arc_work = 10 + duals.nbytes / 16
        max_steps = int(_STEP_WORK / arc_work) + 1

        def resume_search(state: _PricingState) -> tuple[Array, Array, int]:
            return _search_lattice(arcs, weights, state, max_columns, threshold, max_steps, stop)

        while states and not stop[0]:
            outputs = list(map_tasks(resume_search, states))
            new_paths, new_profits, step_counts = zip(*outputs, strict=True)
            yield sum(step_counts) * arc_work
            paths, profits = np.vstack([paths, *new_paths]), np.hstack([profits, *new_profits])
            if len(profits) > max_columns:
                order = np.argsort(-profits, kind="stable")
                threshold = int(profits[order[max_columns]])
                paths, profits = paths[order[:max_columns]], profits[order[:max_columns]]
            states = [state for state in states if state.depth[0] >= 0]
            # A step that only filled its buffer is too short to pay for a thread.
            if max_steps in step_counts:
                splittable = states[: _MAX_SEARCH_COUNT - len(states)]
                states += filter(None, [state.split_search() for state in splittable])
        column_count = len(profits)
        distances = allocate_aligned((column_count, len(duals)), self.min_distances.dtype)
        distances += self.min_distances
        for position in range(n):
            distances += arcs.regrets[paths[:, position]]
        yield column_count * n * arc_work
        return PricedColumns(arcs.options[paths], profits, distances, threshold)


def compute_max_patterns(option_count: int, dtype: np.dtype) -> int:
    """Return how many patterns are certain to fit in a lattice of up to 16 options."""
    max_arc_count = option_count << (option_count - 1)
    return _MAX_REGRET_BYTES // (max_arc_count * dtype.itemsize) - _MAX_PADDING


def build_pricing_lattice(
    margins: Array, required: Array, dtype: np.dtype
) -> PricingLattice | None:
    """Return the lattice of the orders that satisfy `required`, or `None` if it is too large."""
    n = len(required)
    if n > _MAX_OPTIONS:
        return None
    bits = 1 << np.arange(n)
    predecessors = bits @ required
    level = np.zeros(1, np.int64)  # The prefix sets of one size.
    offset = 0  # The index of the first set of `level`.
    arc_blocks = []
    for _ in range(n):
        tails, options = np.nonzero((level[:, None] & (bits | predecessors)) == predecessors)
        next_level, heads = np.unique(level[tails] | bits[options], return_inverse=True)
        next_offset = offset + len(level)
        arc_blocks.append(np.c_[offset + tails, options, next_offset + heads, level[tails]])
        level, offset = next_level, next_offset
        if offset + len(level) > _MAX_SETS:
            return None
    if (
        sum(map(len, arc_blocks)) * (len(margins) + _MAX_PADDING) * dtype.itemsize
        > _MAX_REGRET_BYTES
    ):
        return None
    return PricingLattice(np.vstack(arc_blocks), margins, n, dtype)


@kernel
def _fill_regrets(arcs: _LatticeArcs, pair_costs: Array, costs_to_go: Array) -> None:
    """Set regret(arc) = cost(arc) + h(head) − h(tail) for each pattern, by backward induction.

    h is stored in `costs_to_go`: h(S) is the minimum of cost(arc) + h(head) over the arcs from S.
    Row a × n + b of `pair_costs` is each pattern's cost if a precedes b. An arc that appends a
    costs the sum of those rows over the options b outside its prefix.
    """
    starts, options, heads, prefix_masks, regrets = arcs
    n = int(np.sqrt(len(pair_costs)) + 0.5)
    for tail in range(len(starts) - 3, -1, -1):
        tail_costs = costs_to_go[tail]
        tail_costs[:] = np.iinfo(tail_costs.dtype).max
        for arc in range(starts[tail], starts[tail + 1]):
            regret = regrets[arc]
            head_costs = costs_to_go[heads[arc]]
            for b in range(n):
                if not prefix_masks[arc] >> b & 1:
                    cost = pair_costs[options[arc] * n + b]
                    for i in range(len(regret)):
                        regret[i] += cost[i]
            for i in range(len(regret)):
                regret[i] += head_costs[i]
                tail_costs[i] = min(tail_costs[i], regret[i])
        for arc in range(starts[tail], starts[tail + 1]):
            regret = regrets[arc]
            for i in range(len(regret)):
                regret[i] -= tail_costs[i]


@inner_kernel
def _update_slacks(slacks: Array, weights: Array, regret: Array, new_slacks: Array) -> int:
    """Set new_slacks = max(0, slacks − weights × regret), and return its sum: the pricing bound.

    The casts keep the SIMD lanes narrow.
    """
    bound = zero = slacks.dtype.type(0)
    for i in range(len(weights)):
        new_slacks[i] = max(slacks.dtype.type(slacks[i] - weights[i] * regret[i]), zero)
        bound = slacks.dtype.type(bound + new_slacks[i])
    return bound


@kernel
def _search_lattice(
    arcs: _LatticeArcs,
    weights: Array,
    state: _PricingState,
    max_columns: int,
    threshold: int,
    max_steps: int,
    stop: Array,
) -> tuple[Array, Array, int]:
    """Resume the search for `max_steps`, or until it ends or has more than `max_columns` columns.

    A prefix is pruned if its pricing bound, which never rises along a path, is at most `threshold`.
    Return the paths and the profits of the new columns, and the number of steps.
    """
    starts, heads, regrets = arcs.starts, arcs.heads, arcs.regrets
    depth, path, end_arcs, slacks = state.depth[0], state.path, state.end_arcs, state.slacks
    column_profits = np.empty(min(max_columns + 1, max_steps), np.int64)
    column_paths = np.empty((len(column_profits), len(path)), np.int32)
    column_count = step_count = 0
    while depth >= 0 and column_count < len(column_profits) and not is_set(stop):
        if step_count == max_steps:
            break
        step_count += 1
        arc = path[depth] = path[depth] + 1
        if arc == end_arcs[depth]:
            depth -= 1
            continue
        bound = _update_slacks(slacks[depth], weights, regrets[arc], slacks[depth + 1])
        if bound > threshold:
            if depth + 1 < len(path):
                depth += 1
                path[depth] = starts[heads[arc]] - 1
                end_arcs[depth] = starts[heads[arc] + 1]
            else:
                for position in range(depth + 1):
                    column_paths[column_count, position] = path[position]
                column_profits[column_count] = bound
                column_count += 1
    state.depth[0] = depth
    return column_paths[:column_count], column_profits[:column_count], step_count
