"""A memetic algorithm for a dense signed graph, whose local search is simulated annealing."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from relagg.core.jit.kernels import Array, kernel
from relagg.core.jit.random import create_random_state, random_below, shuffle_in_place
from relagg.core.run import Run
from relagg.heuristics.condorcet.annealing import DESCENT_SCHEDULE, Annealer
from relagg.heuristics.condorcet.labels import UNASSIGNED
from relagg.heuristics.population import INFEASIBILITY_PENALTY, Individual, evolve_population
from relagg.problems.condorcet.graph import ClusterLimits, SignedGraph

# Temperatures are fractions of the median loss of a move. At this one, the start is forgotten.
_INITIAL_TEMPERATURE = 0.8
# An offspring is reheated to one of these, which dissolve small clusters and large ones' borders.
_REHEAT_TEMPERATURES = np.linspace(0.3, 0.7, 20)
# Below this temperature almost no move is accepted, so the schedule cools faster.
_FREEZING_TEMPERATURE = 0.15
# With more clusters than this, the merge-split mutation is applied twice as often.
_FREQUENT_MUTATION_CLUSTERS = 12
# On this many nodes or fewer, the first epoch is shorter than the start-up of a thread pool.
_MAX_SERIAL_NODES = 200


def search_graph(
    graph: SignedGraph, run: Run, epochs: range, start_labels: Array | None
) -> Iterator[Array]:
    """Yield feasible node labels, each better than the previous ones."""
    operators = _GraphOperators(graph, run)
    incumbent = None
    if start_labels is not None:
        random_state = create_random_state(run.seed)
        incumbent = operators.improve_labels(start_labels, DESCENT_SCHEDULE, random_state)
        if graph.is_feasible(incumbent.encoding):
            yield incumbent.encoding
    if len(graph) <= _MAX_SERIAL_NODES and epochs.stop == 1:
        run = copy(run)
        run.threads = 1
    for individual in evolve_population(run, operators, epochs, incumbent):
        if graph.is_feasible(individual.encoding):
            yield individual.encoding


def reheat_labels(graph: SignedGraph, run: Run, labels: Array) -> Array:
    """Return the best node labels of one short annealing run from `labels`."""
    return (
        _GraphOperators(graph, run).reheat_labels(0, labels, create_random_state(run.seed)).encoding
    )


class _GraphOperators:
    """The `GeneticOperators` for partitions of a dense graph, encoded as node labels."""

    def __init__(self, graph: SignedGraph, run: Run) -> None:
        self.graph = graph
        self.annealer = Annealer(graph, run.stop)
        # The move losses at one local optimum calibrate the temperatures.
        random_state = create_random_state(run.seed)
        start_labels = self._draw_labels(random_state)
        local_optimum = self.improve_labels(start_labels, DESCENT_SCHEDULE, random_state)
        self.temperature_scale = _compute_median_loss(graph.weights, local_optimum.encoding)

    def plan_epoch(self, epoch: int) -> tuple[int, int]:
        population_size = min(max(4, 2 * epoch - 6), 32)
        generation_count = round(3 * 1.7 ** min(epoch, 50))
        return population_size, generation_count

    def create_individual(self, epoch: int, random_state: Array) -> Individual:
        schedule = self._build_cooling_schedule(epoch, _INITIAL_TEMPERATURE)
        return self.improve_labels(self._draw_labels(random_state), schedule, random_state)

    def create_offspring(
        self, epoch: int, first_parent: Individual, second_parent: Individual, random_state: Array
    ) -> Individual:
        """Mutate or reheat `first_parent`, or with probability 2/5 reheat a crossover of both."""
        labels = first_parent.encoding
        cluster_count = int(labels.max()) + 1
        # Merges and splits matter most among many clusters, or where the minimum count is binding.
        prefers_mutation = (
            cluster_count > _FREQUENT_MUTATION_CLUSTERS or cluster_count == self.graph.min_clusters
        )
        operator_index = random_below(random_state, 5)
        if operator_index == 0 or (operator_index == 1 and prefers_mutation):
            return self._search_merges_and_splits(first_parent, random_state)
        if operator_index >= 3:
            crossed_labels = _cross_partitions(labels, second_parent.encoding, random_state)
            # The annealer repairs clusters above the maximum size.
            if self.graph.has_max_size or self.graph.is_feasible(crossed_labels):
                labels = crossed_labels
        return self.reheat_labels(epoch, labels, random_state)

    def reheat_labels(self, epoch: int, labels: Array, random_state: Array) -> Individual:
        temperature = _REHEAT_TEMPERATURES[random_below(random_state, len(_REHEAT_TEMPERATURES))]
        schedule = self._build_cooling_schedule(epoch, temperature)
        return self.improve_labels(labels, schedule, random_state)

    def compute_distances(self, encodings: Array) -> Array:
        return _compute_partition_distances(encodings)

    def improve_labels(self, labels: Array, temperatures: Array, random_state: Array) -> Individual:
        fitness, labels = self.annealer.anneal_labels(labels, temperatures, random_state)
        has_size_limits = self.graph.min_size > 1 or self.graph.has_max_size
        if has_size_limits and not self.graph.is_feasible(labels):
            fitness -= INFEASIBILITY_PENALTY
        return Individual(fitness, labels)

    def _search_merges_and_splits(self, individual: Individual, random_state: Array) -> Individual:
        """Run iterated local search with merges and splits, which single moves cannot reach."""
        graph = self.graph
        trial_count = min(2 * int(individual.encoding.max()) + 4, 100)
        for _ in range(trial_count):
            labels = _merge_and_split(
                graph.weights, individual.encoding, graph.cluster_limits, random_state
            )
            if graph.min_clusters <= np.count_nonzero(np.bincount(labels)) <= graph.max_clusters:
                candidate = self.improve_labels(labels, DESCENT_SCHEDULE, random_state)
                if candidate.fitness >= individual.fitness:
                    individual = candidate
        return individual

    def _draw_labels(self, random_state: Array) -> Array:
        graph = self.graph
        if graph.min_size == 1:
            cluster_count = min(max(8, graph.min_clusters), graph.max_clusters)
        else:
            # No single move opens or closes a cluster, so the count is drawn, favouring small ones.
            span = 1 + random_below(random_state, graph.max_clusters - graph.min_clusters + 1)
            cluster_count = graph.min_clusters + random_below(random_state, span)
        return _draw_balanced_labels(graph.sizes, cluster_count, random_state)

    def _build_cooling_schedule(self, epoch: int, start_temperature: float) -> Array:
        """Cool linearly to the freezing temperature, and then to 0 in an eighth of the sweeps."""
        sweep_count = int(80 * 1.35 ** min(epoch, 12))
        progress = np.arange(sweep_count) / sweep_count
        cooling = start_temperature + (_FREEZING_TEMPERATURE - start_temperature) * progress
        quenching = _FREEZING_TEMPERATURE * (1 - progress[::8])
        return self.temperature_scale * np.concatenate([cooling, quenching])


def _compute_median_loss(weights: Array, labels: Array) -> float:
    """Return the median nonzero loss of a node's best move."""
    nodes = np.arange(len(labels))
    order = np.argsort(labels)
    cluster_starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    gains = np.add.reduceat(weights[:, order], cluster_starts, 1)
    current_gains = gains[nodes, labels]
    gains[nodes, labels] = 0
    losses = np.abs(current_gains - gains.max(axis=1))
    return float(np.median(losses[losses > 0])) if losses.any() else 1.0


@kernel
def _draw_balanced_labels(node_sizes: Array, cluster_count: int, random_state: Array) -> Array:
    """Assign nodes in random order to the smallest cluster, those of several rows first."""
    order = np.arange(len(node_sizes))
    shuffle_in_place(random_state, order)
    labels = np.empty(len(node_sizes), np.int64)
    cluster_sizes = np.zeros(cluster_count, np.int64)
    for has_several_rows in (True, False):
        for i in order:
            if (node_sizes[i] > 1) == has_several_rows:
                labels[i] = cluster_sizes.argmin()
                cluster_sizes[labels[i]] += node_sizes[i]
    return labels


@kernel
def _merge_and_split(
    weights: Array, labels: Array, limits: ClusterLimits, random_state: Array
) -> Array:
    """Return `labels` after a random merge, a random split, or both if the count is at a limit.

    A merge joins a random node's cluster with one to which the node has a large weight. A split
    opens a cluster at a random seed node. It takes either the nodes of the seed's cluster that
    prefer the seed to a random pivot, or the seed's `min_size` − 1 nearest nodes there.
    """
    min_clusters, max_clusters, min_size, _ = limits
    n = len(labels)
    k = labels.max() + 1
    labels = labels.copy()
    prefers_split = random_below(random_state, 3) == 0
    if not prefers_split or k == max_clusters:
        i = random_below(random_state, n)
        source_label, best_score = 0, -np.inf
        for j in range(n):
            # The multiplicative noise gives every cluster a chance of being selected.
            score = (max(weights[i, j], 0) + 0.01) * (1 + random_below(random_state, 1024)) ** 4.0
            if labels[j] != labels[i] and score > best_score:
                source_label, best_score = labels[j], score
        target_label = labels[i]
        for j in range(n):
            labels[j] = target_label if labels[j] == source_label else labels[j]
    if prefers_split or k == min_clusters:
        seed_node = random_below(random_state, n)
        pivot = random_below(random_state, n)
        split_label = labels[seed_node]
        labels[seed_node] = k
        if random_below(random_state, 2) == 1:
            for j in range(n):
                is_candidate = labels[j] == split_label and j != pivot
                if is_candidate and weights[seed_node, j] > weights[pivot, j]:
                    labels[j] = k
        else:
            for _ in range(min_size - 1):
                nearest = seed_node
                for j in range(n):
                    if labels[j] == split_label and (
                        nearest == seed_node or weights[seed_node, j] > weights[seed_node, nearest]
                    ):
                        nearest = j
                labels[nearest] = k
    return labels


@kernel
def _cross_partitions(first_parent: Array, second_parent: Array, random_state: Array) -> Array:
    """Return the offspring of Galinier and Hao's greedy partition crossover (GPX).

    The parents alternately contribute their cluster with the most unassigned nodes, up to the
    cluster count of `first_parent`. The remaining nodes join random clusters.
    """
    n = len(first_parent)
    offspring = np.full(n, UNASSIGNED)
    k = 0
    while k <= first_parent.max():
        parent = second_parent if k % 2 else first_parent
        unassigned_counts = np.zeros(n, np.int64)
        for i in range(n):
            unassigned_counts[parent[i]] += offspring[i] < 0
        largest = unassigned_counts.argmax()
        if unassigned_counts[largest] == 0:
            break
        for i in range(n):
            offspring[i] = k if offspring[i] < 0 and parent[i] == largest else offspring[i]
        k += 1
    for i in range(n):
        if offspring[i] < 0:
            offspring[i] = random_below(random_state, k)
    return offspring


@kernel
def _compute_partition_distances(partitions: Array) -> Array:
    """Return the van Dongen distances d(A, B) + d(B, A) between the rows of `partitions`.

    d(A, B) = n − Σ over the clusters of A of the largest overlap with a cluster of B.
    """
    partition_count, n = partitions.shape
    distances = np.zeros((partition_count, partition_count), np.int64)
    overlaps = np.zeros((partitions.max() + 1, partitions.max() + 1), np.int32)
    max_overlaps = np.zeros(len(overlaps), np.int32)
    for a in range(partition_count):
        for b in range(partition_count):
            max_overlaps[:] = 0
            for i in range(n):
                row, column = partitions[a, i], partitions[b, i]
                overlaps[row, column] += 1
                max_overlaps[row] = max(max_overlaps[row], overlaps[row, column])
            for i in range(n):
                overlaps[partitions[a, i], partitions[b, i]] = 0
            distances[a, b] += n - max_overlaps.sum()
            distances[b, a] = distances[a, b]
    return distances
