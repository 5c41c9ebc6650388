"""A memetic algorithm with explicit diversity management, for any solution encoding.

The search restarts in epochs of growing length. Within an epoch, the minimum distance between
survivors falls linearly to 0, so the population explores first and converges at the end. This
replacement rule is that of Lugo, Segura and Miranda's MA-EDM (2022).
"""

import sys
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from relagg.core.jit.kernels import Array, kernel
from relagg.core.jit.random import create_random_state
from relagg.core.run import Run

# The epochs of a search that continues until the time limit.
UNLIMITED_EPOCHS = range(sys.maxsize)
# Subtracted from the fitness of an infeasible individual, so that every feasible one outranks it.
INFEASIBILITY_PENALTY = 2**62
# The final epoch begins once the remaining time is under this multiple of the previous epoch's.
_FINAL_EPOCH_TIME_FACTOR = 40
# The final epoch has the population size that is planned for this many epochs later.
_FINAL_EPOCH_LOOKAHEAD = 6


class Individual(NamedTuple):
    """An encoded solution and its fitness, which is maximized."""

    fitness: int
    encoding: Array


class GeneticOperators(Protocol):
    """The problem-specific part of the memetic algorithm.

    Epochs are indexed from 0. Each should cost two or three times as much as the previous one.
    """

    def plan_epoch(self, epoch: int) -> tuple[int, int]:
        """Return the population size and the number of generations."""

    def create_individual(self, epoch: int, random_state: Array) -> Individual:
        """Return a random solution, improved by local search."""

    def create_offspring(
        self, epoch: int, first_parent: Individual, second_parent: Individual, random_state: Array
    ) -> Individual:
        """Return a crossover or mutation of the parents, improved by local search."""

    def compute_distances(self, encodings: Array) -> Array:
        """Return the matrix of pairwise distances between `encodings`."""


def evolve_population(
    run: Run, operators: GeneticOperators, epochs: range, incumbent: Individual | None
) -> Iterator[Individual]:
    """Yield each individual that improves on `incumbent` and on all those yielded before.

    Every task has its own random state, so the result does not depend on `run.threads`.
    """
    epoch_seconds = 0.0
    for epoch in epochs:
        population_size, generation_count = operators.plan_epoch(epoch)
        is_unlimited = epochs.stop == UNLIMITED_EPOCHS.stop
        if is_unlimited and run.remaining < _FINAL_EPOCH_TIME_FACTOR * epoch_seconds:
            # One long final epoch takes all the remaining time.
            population_size = operators.plan_epoch(epoch + _FINAL_EPOCH_LOOKAHEAD)[0]
            generation_count = sys.maxsize
        start_time = run.seconds
        individuals = _run_epoch(
            run, operators, epoch, population_size, generation_count, incumbent
        )
        for individual in individuals:
            if incumbent is None or individual.fitness > incumbent.fitness:
                incumbent = individual
                yield individual
        if run.stopped:
            return
        epoch_seconds = run.seconds - start_time


def _run_epoch(
    run: Run,
    operators: GeneticOperators,
    epoch: int,
    population_size: int,
    generation_count: int,
    elite: Individual | None,
) -> Iterator[Individual]:
    """Yield every individual of one epoch. `elite` is the best of the earlier epochs."""
    rng = np.random.default_rng([run.seed, epoch])
    start_time = run.seconds
    available_seconds = max(run.remaining, 1e-9)
    random_states = [create_random_state(run.seed, epoch, task) for task in range(population_size)]
    population: list[Individual] = []
    for individual in run.map(partial(operators.create_individual, epoch), random_states):
        population.append(individual)
        yield individual
        if run.stopped:
            return
    initial_mean_distance = _compute_distances(operators, population).mean()
    for generation in range(1, generation_count + 1):
        time_fraction = (run.seconds - start_time) / available_seconds
        progress = max(generation / generation_count, time_fraction)
        # The elite joins only in the second half, which avoids premature convergence on it.
        if elite is not None and progress > 0.5:
            population.append(elite)
            elite = None
        population.sort(key=lambda individual: -individual.fitness)
        # The first parent wins a binary tournament. The second is uniform among the rest.
        first_indices = rng.integers(len(population), size=(population_size, 2)).min(axis=1)
        offsets = rng.integers(1, len(population), size=population_size)
        second_indices = (first_indices + offsets) % len(population)
        tasks = [
            (population[i], population[j], random_state)
            for i, j, random_state in zip(first_indices, second_indices, random_states, strict=True)
        ]
        for offspring in run.map(lambda task: operators.create_offspring(epoch, *task), tasks):
            population.append(offspring)
            yield offspring
            if run.stopped:
                return
        min_distance = initial_mean_distance * max(0.0, 1 - progress)
        population = _select_survivors(operators, population, population_size, min_distance)


def _compute_distances(operators: GeneticOperators, population: list[Individual]) -> Array:
    return operators.compute_distances(np.array([individual.encoding for individual in population]))


def _select_survivors(
    operators: GeneticOperators,
    population: list[Individual],
    survivor_count: int,
    min_distance: float,
) -> list[Individual]:
    population = sorted(population, key=lambda individual: -individual.fitness)
    distances = _compute_distances(operators, population)
    indices = _select_diverse_indices(distances, survivor_count, min_distance)
    return [population[i] for i in indices.tolist()]


@kernel
def _select_diverse_indices(distances: Array, survivor_count: int, min_distance: float) -> Array:
    """Return the survivors' indices by best-non-penalized replacement. Index 0 is the fittest.

    Each step selects the fittest individual that is farther than `min_distance` from every survivor
    or, if there is none, the one that is farthest from its nearest survivor.
    """
    survivors = np.zeros(survivor_count, np.int64)
    nearest_distances = distances[0].copy()
    for step in range(1, survivor_count):
        previous = survivors[step - 1]
        nearest_distances[previous] = -1
        selected = 0
        for i in range(len(nearest_distances)):
            nearest_distances[i] = min(nearest_distances[i], distances[previous, i])
            is_penalized = nearest_distances[selected] <= min_distance
            if is_penalized and nearest_distances[i] > nearest_distances[selected]:
                selected = i
        survivors[step] = selected
    return survivors
