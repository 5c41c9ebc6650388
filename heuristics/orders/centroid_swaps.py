"""A memetic algorithm for k orders, whose local search is that of `centroid_moves`."""

from collections.abc import Iterator

import numpy as np

from relagg.core.jit.kernels import Array, allocate_aligned, select_int_dtype
from relagg.core.jit.random import create_random_state
from relagg.core.labels import list_pairs
from relagg.core.run import Run
from relagg.heuristics.adjustments import sample_admissible_orders
from relagg.heuristics.orders.centroid_moves import (
    CentroidState,
    PatternKernelData,
    improve_centroids,
)
from relagg.heuristics.population import Individual, evolve_population
from relagg.problems.orders.patterns import ResponsePatterns


class CentroidSwapSearch:
    """The search and its `GeneticOperators`.

    A solution is encoded as one order per row. Its fitness is its negated cost on `patterns`.
    """

    def __init__(
        self, patterns: ResponsePatterns, required: Array, cluster_count: int, stop: Array
    ) -> None:
        option_count = len(required)
        pattern_count = len(patterns.weights)
        self.pattern_count = pattern_count
        self.cluster_count = min(cluster_count, pattern_count)
        self.stop = stop
        max_distance = int(np.abs(patterns.margins).sum(axis=1).max())
        distance_dtype = select_int_dtype(max_distance + 1, np.int16)
        margins = allocate_aligned((option_count**2, pattern_count), distance_dtype)
        a, b = list_pairs(option_count)
        margins[a * option_count + b, :pattern_count] = patterns.margins.T
        margins[b * option_count + a, :pattern_count] = -patterns.margins.T
        cost_dtype = select_int_dtype(max_distance * patterns.weights.sum(), np.int32)
        weights = np.zeros(margins.shape[1], cost_dtype)
        weights[:pattern_count] = patterns.weights
        self.data = PatternKernelData(margins, weights, required)

    def improve_orders(
        self, orders: Array, cluster_count: int, trial_count: int, random_state: Array
    ) -> Individual:
        """Add or remove orders to reach `cluster_count`, then try swaps and perturbations."""
        state = self._allocate_state(max(len(orders), cluster_count) + 1)
        state.orders[: len(orders)] = orders
        cost = improve_centroids(
            self.data, state, len(orders), cluster_count, trial_count, random_state, self.stop
        )
        return Individual(-cost, state.orders[:cluster_count])

    def generate_incumbents(
        self, run: Run, epochs: range, start_orders: Array | None
    ) -> Iterator[Array]:
        """Yield sets of orders, each better than the previous ones."""
        incumbent = None
        if start_orders is not None:
            random_state = create_random_state(run.seed)
            incumbent = self.improve_orders(start_orders, self.cluster_count, 0, random_state)
            yield incumbent.encoding
        for individual in evolve_population(run, self, epochs, incumbent):
            yield individual.encoding

    def plan_epoch(self, epoch: int) -> tuple[int, int]:
        population_size = 2 + epoch
        generation_count = 1 + epoch
        return population_size, generation_count

    def create_individual(self, epoch: int, random_state: Array) -> Individual:
        orders = sample_admissible_orders(self.data.required, 1, random_state)
        return self._run_trials(orders, epoch, random_state)

    def create_offspring(
        self, epoch: int, first_parent: Individual, second_parent: Individual, random_state: Array
    ) -> Individual:
        """Apply union crossover: pool the parents' centroids, and remove the excess greedily."""
        orders = np.vstack([first_parent.encoding, second_parent.encoding])
        return self._run_trials(orders, epoch, random_state)

    def compute_distances(self, encodings: Array) -> Array:
        """Return the sizes of the symmetric differences between the sets of orders."""
        order_sets = [{order.tobytes() for order in orders} for orders in encodings]
        return np.array([[len(a ^ b) for b in order_sets] for a in order_sets])

    def _run_trials(self, orders: Array, epoch: int, random_state: Array) -> Individual:
        trial_count = int((20 + 2 * self.cluster_count) * 1.3 ** min(epoch, 20))
        return self.improve_orders(orders, self.cluster_count, trial_count, random_state)

    def _allocate_state(self, capacity: int) -> CentroidState:
        """Return a zeroed state for `capacity` centroids, all of them dirty."""
        rows = allocate_aligned((capacity + 5, self.pattern_count), self.data.margins.dtype)
        labels, previous_labels = np.zeros((2, rows.shape[1]), np.int32)
        return CentroidState(
            orders=np.zeros((capacity, len(self.data.required)), np.int64),
            distances=rows[5:],
            nearest_distances=rows[0],
            second_distances=rows[1],
            labels=labels,
            previous_labels=previous_labels,
            is_dirty=np.ones(capacity, bool),
            fallback_distances=rows[2],
            buffers=rows[3:5],
        )
