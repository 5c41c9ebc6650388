"""A memetic algorithm for the linear ordering problem, with descent in the insert neighbourhood.

`margins[a, b]` is the weight for a over b minus that for b over a. The fitness of an order is the
sum of `margins[a, b]` over the pairs with a before b.
"""

from collections.abc import Iterator

import numpy as np

from relagg.core.jit.kernels import Array, inner_kernel, is_set, kernel, select_int_dtype
from relagg.core.jit.random import random_below, shuffle_in_place
from relagg.core.run import Run
from relagg.core.validation import check_overflow
from relagg.heuristics.population import Individual, evolve_population


def penalize_margins(margins: Array, required: Array) -> Array:
    """Return `margins` in which a required pair outweighs any insert move that would violate it.

    If a required pair is violated, some insert move repairs one and violates no other. So every
    local optimum is admissible.
    """
    if required.any():
        penalty = int(np.abs(margins).sum(axis=1).max()) + 1
        check_overflow(float(penalty) * required.size, "counts")
        margins = margins + penalty * (required.astype(np.int64) - required.T)
    return margins.astype(select_int_dtype(np.abs(margins).sum(axis=1).max(), np.int32))


def search_ranking(
    margins: Array, run: Run, epochs: range, start_order: Array | None
) -> Iterator[Array]:
    """Yield orders, each better than the previous ones. `margins` is from `penalize_margins`.

    The default start is the Borda order.
    """
    if start_order is None:
        order = np.argsort(-margins.sum(axis=1), kind="stable")
    else:
        order = start_order.copy()
    operators = _RankingOperators(margins, run.stop)
    incumbent = operators.improve_order(order)
    yield incumbent.encoding
    for individual in evolve_population(run, operators, epochs, incumbent):
        if not run.stopped:  # An interrupted descent may still violate a required pair.
            yield individual.encoding


class _RankingOperators:
    """The `GeneticOperators` for one order, encoded as a permutation of the options."""

    def __init__(self, margins: Array, stop: Array) -> None:
        self.margins = margins
        self.stop = stop

    def plan_epoch(self, epoch: int) -> tuple[int, int]:
        population_size = min(round(6 * 1.2 ** min(epoch, 30)), 100)
        generation_count = round(4 * 2.2 ** min(epoch, 30))
        return population_size, generation_count

    def create_individual(self, epoch: int, random_state: Array) -> Individual:
        order = np.arange(len(self.margins))
        shuffle_in_place(random_state, order)
        return self.improve_order(order)

    def create_offspring(
        self, epoch: int, first_parent: Individual, second_parent: Individual, random_state: Array
    ) -> Individual:
        order = cross_orders(first_parent.encoding, second_parent.encoding, random_state)
        return self.improve_order(order)

    def compute_distances(self, encodings: Array) -> Array:
        return compute_footrule_distances(encodings)

    def improve_order(self, order: Array) -> Individual:
        """Run insert descent on `order` in place."""
        return Individual(run_insert_descent(self.margins, order, self.stop), order)


@kernel
def run_insert_descent(margins: Array, order: Array, stop: Array) -> int:
    """Improve `order` in place to a local optimum of the insert neighbourhood. Return its fitness.

    Inserting b after a prefix P contributes Σ margins[a, b] over a in P, up to a constant and a
    factor of 2. One vectorized pass computes these prefix sums for all b. Only the options whose
    maximum prefix sum exceeds their current one are then scanned individually.
    """
    n = len(order)
    prefix_sums = np.empty(n, margins.dtype)
    max_prefix_sums = np.empty(n, margins.dtype)
    current_sums = np.empty(n, np.int64)
    positions = np.empty(n, np.int64)
    while True:
        for a in range(n):
            prefix_sums[a] = max_prefix_sums[a] = 0
        for position in range(n):
            a = order[position]
            current_sums[a] = prefix_sums[a]
            positions[a] = position
            row = margins[a]
            for b in range(n):
                prefix_sums[b] += row[b]
                max_prefix_sums[b] = max(max_prefix_sums[b], prefix_sums[b])
        has_improved = False
        if not is_set(stop):
            for a in range(n):
                if max_prefix_sums[a] > current_sums[a]:
                    has_improved |= _apply_best_insert(margins[a], order, positions, positions[a])
        if not has_improved:
            return int(current_sums.sum())


@inner_kernel
def _apply_best_insert(option_margins: Array, order: Array, positions: Array, source: int) -> bool:
    """Apply the best insert move of the option at position `source`. Return whether it gained.

    Passing option b gains `option_margins[b]` leftwards, and loses it rightwards.
    """
    a = order[source]
    target, best_gain = source, 0
    gain = 0
    for position in range(source - 1, -1, -1):
        gain += option_margins[np.uint64(order[np.uint64(position)])]
        target = position if gain > best_gain else target
        best_gain = max(best_gain, gain)
    gain = 0
    for position in range(source + 1, len(order)):
        gain -= option_margins[np.uint64(order[np.uint64(position)])]
        target = position if gain > best_gain else target
        best_gain = max(best_gain, gain)
    step = 1 if target > source else -1
    for position in range(source, target, step):
        b = order[np.uint64(position + step)]
        order[np.uint64(position)], positions[np.uint64(b)] = b, position
    order[target], positions[a] = a, target
    return best_gain > 0


@kernel
def cross_orders(first_parent: Array, second_parent: Array, random_state: Array) -> Array:
    """Return the offspring of an order-based crossover, mutated by two random swaps.

    The options in a random segment of `first_parent` take their relative order in `second_parent`.
    """
    n = len(first_parent)
    offspring = first_parent.copy()
    i, j = random_below(random_state, n), random_below(random_state, n)
    position = min(i, j)
    is_in_segment = np.zeros(n, np.bool_)
    for a in first_parent[position : max(i, j) + 1]:
        is_in_segment[a] = True
    for a in second_parent:
        if is_in_segment[a]:
            offspring[position] = a
            position += 1
    for _ in range(2):
        i, j = random_below(random_state, n), random_below(random_state, n)
        offspring[i], offspring[j] = offspring[j], offspring[i]
    return offspring


@kernel
def compute_footrule_distances(orders: Array) -> Array:
    """Return Spearman's footrule, Σ over options of |position difference|, between all `orders`."""
    order_count, n = orders.shape
    positions = np.empty((order_count, n), np.int32)
    distances = np.zeros((order_count, order_count), np.int64)
    for i in range(order_count):
        for position in range(n):
            positions[i, orders[i, position]] = position
        for j in range(i):
            distance = 0
            for option in range(n):
                distance += abs(positions[i, option] - positions[j, option])
            distances[i, j] = distances[j, i] = distance
    return distances
