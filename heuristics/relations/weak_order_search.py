"""The genetic operators for weak orders: split a linear order optimally, then move options."""

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.jit.random import random_below, shuffle_in_place
from relagg.heuristics.orders.ranking_search import cross_orders
from relagg.heuristics.population import Individual
from relagg.heuristics.relations.weak_order_moves import run_tier_descent, split_order
from relagg.problems.relations.solutions import convert_tier_indices

_MAX_RANDOM_TIERS = 12


def compute_chain_heights(required: Array) -> Array:
    """Return the number of options below each one in its longest chain of `required` pairs."""
    heights = np.zeros(len(required), np.int64)
    successor_counts = required.sum(axis=1)
    for a in np.argsort(successor_counts):
        if successor_counts[a]:
            heights[a] = heights[required[a]].max() + 1
    return heights


class WeakOrderOperators:
    """The `GeneticOperators` for a weak order, encoded as each option's tier."""

    def __init__(
        self, gains: Array, required: Array, tier_range: tuple[int, int], stop: Array
    ) -> None:
        self.gains = np.array(gains, np.int64, order="C")
        self.required = np.array(required, bool, order="C")
        self.tier_range = tier_range
        self.stop = stop
        self.heights = compute_chain_heights(required)
        self.is_feasible = bool(self.heights.max() < tier_range[1])
        self.margins = self.gains - self.gains.T
        self.borda_scores = self.margins.sum(axis=1)

    def plan_epoch(self, epoch: int) -> tuple[int, int]:
        population_size = min(round(6 * 1.2 ** min(epoch, 30)), 100)
        generation_count = round(2 * 2.2 ** min(epoch, 30))
        return population_size, generation_count

    def create_individual(self, epoch: int, random_state: Array) -> Individual:
        order = np.arange(len(self.gains))
        shuffle_in_place(random_state, order)
        # Descent from most orders ends in the same basin, unless the tier count varies at first.
        tier_count = 2 + random_below(random_state, _MAX_RANDOM_TIERS - 1)
        if self.heights.max() < tier_count <= len(order) and random_below(random_state, 4) > 0:
            tiers = self._split_and_descend(order, (tier_count, tier_count)).encoding
            order = self._shuffle_ties(tiers, random_state)
        return self._improve_order(order)

    def create_offspring(
        self, epoch: int, first_parent: Individual, second_parent: Individual, random_state: Array
    ) -> Individual:
        """Return a crossover or, one time in four, a new individual from a random order."""
        if random_below(random_state, 4) == 0:
            return self.create_individual(epoch, random_state)
        first_order = self._shuffle_ties(first_parent.encoding, random_state)
        second_order = self._shuffle_ties(second_parent.encoding, random_state)
        return self._improve_order(cross_orders(first_order, second_order, random_state))

    def compute_distances(self, encodings: Array) -> Array:
        """Return Spearman's footrule between the options' doubled mid-ranks."""
        ranks = np.empty_like(encodings)
        for index, tiers in enumerate(encodings):
            sizes = np.bincount(tiers)
            ranks[index] = (2 * sizes.cumsum() - sizes)[tiers]
        return np.array([np.abs(ranks - row).sum(axis=1) for row in ranks])

    def polish_matrix(self, matrix: Array) -> Individual:
        """Return a local optimum near the real `matrix`, and no worse if that is feasible."""
        net_losses = matrix.sum(axis=0, dtype=float) - matrix.sum(axis=1, dtype=float)
        return self._improve_order(np.lexsort((-self.borda_scores, net_losses)))

    def decode_matrix(self, encoding: Array) -> Array:
        """Return the Boolean matrix of `encoding`."""
        return convert_tier_indices(encoding)

    def _shuffle_ties(self, tiers: Array, random_state: Array) -> Array:
        order = np.arange(len(tiers))
        shuffle_in_place(random_state, order)
        return order[np.argsort(tiers[order], kind="stable")]

    def _improve_order(self, order: Array) -> Individual:
        """Alternate between the best split and descent, until the value stops improving."""
        individual = self._split_and_descend(order, self.tier_range)
        while not self.stop[0]:
            tiers = individual.encoding
            scores_in_tier = self.margins.sum(axis=1, where=tiers[:, None] == tiers)
            order = np.lexsort((-scores_in_tier, tiers))
            candidate = self._split_and_descend(order, self.tier_range)
            if candidate.fitness <= individual.fitness:
                break
            individual = candidate
        return individual

    def _split_and_descend(self, order: Array, tier_range: tuple[int, int]) -> Individual:
        gains, required = self.gains, self.required
        if self.heights.any():
            order = self._sort_topologically(order)
        tiers = np.empty(len(order), np.int64)
        if not split_order(gains, required, order, *tier_range, tiers):
            order = self._group_into_antichains(order, tier_range[1])
            split_order(gains, required, order, *tier_range, tiers)
        return Individual(run_tier_descent(gains, required, tiers, *tier_range, self.stop), tiers)

    def _sort_topologically(self, order: Array) -> Array:
        """Return `order` with each option delayed until after its required predecessors."""
        positions = np.argsort(order)
        earliest_positions = (self.required * positions[:, None]).max(axis=0)
        return np.lexsort((-self.heights, np.maximum(positions, earliest_positions)))

    def _group_into_antichains(self, order: Array, max_tiers: int) -> Array:
        """Return the topological `order`, changed so that it splits into `max_tiers` tiers."""
        tiers = np.zeros(len(order), np.int64)
        for position, a in enumerate(order):
            last_tier = max_tiers - 1 - self.heights[a]
            first_tier = tiers[self.required[:, a]].max(initial=-1) + 1
            tiers[a] = np.clip(position * max_tiers // len(order), first_tier, last_tier)
        return order[np.argsort(tiers[order], kind="stable")]
