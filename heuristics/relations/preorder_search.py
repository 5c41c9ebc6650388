"""The genetic operators for preorders and partial orders, which anneal each individual."""

import math

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.jit.random import create_random_state, random_below
from relagg.heuristics.population import Individual
from relagg.heuristics.relations.preorder_moves import (
    anneal_relation,
    build_move_data,
    pack_relation,
    unpack_relation,
)
from relagg.problems.relations.solutions import compose_with_self

# The factor by which real gains are multiplied before they are rounded to integers.
_SURROGATE_SCALE = 1024
# The standard deviation of the logarithm of a row's or a column's random factor.
_NOISE_SCALE = 0.4
_MAX_CROSSOVER_CENTERS = 3
# The first and last temperatures, as multiples of the mean magnitude of the nonzero gains.
_NOISY_TEMPERATURE_RANGE = 0.6, 0.2
_TEMPERATURE_RANGE = 0.22, 0.08
# The sweeps per individual, by epoch. The first epochs are short, since proofs wait for them.
_SWEEP_COUNTS = 2, 12, 50
_NO_TEMPERATURES = np.zeros(0)


class PreorderOperators:
    """The `GeneticOperators` for a preorder or a partial order, encoded as successor bitsets."""

    def __init__(self, gains: Array, required: Array, allows_ties: bool, stop: Array) -> None:
        self.gains = gains
        self.required = required
        self.stop = stop
        self.data = build_move_data(gains, required, allows_ties)
        self.mean_gain = np.abs(gains[gains != 0]).mean() if gains.any() else 1.0

    def plan_epoch(self, epoch: int) -> tuple[int, int]:
        population_size = min(round(2 * 1.35 ** min(epoch, 30)), 50)
        generation_count = math.ceil(1.8 ** min(epoch - 1, 30))
        return population_size, generation_count

    def create_individual(self, epoch: int, random_state: Array) -> Individual:
        """Anneal on randomly scaled gains, so that individuals differ, then on the true ones."""
        rng = _create_generator(random_state)
        n = len(self.gains)
        is_positive = self.gains > 0
        # Each row and each column has a factor, and so have all pairs and the mutual ones.
        noise = rng.normal(size=(n, 1)) + rng.normal(size=n)
        noise += (rng.normal() + rng.normal() * is_positive.T) / 2
        gains = self.gains / self.mean_gain * np.exp(_NOISE_SCALE * noise * is_positive)
        relation = pack_relation(self.required)
        temperatures = _plan_temperatures(epoch)
        noisy_temperatures = np.geomspace(*_NOISY_TEMPERATURE_RANGE, len(temperatures) // 5)
        self._anneal_surrogate(gains, relation, noisy_temperatures, random_state)
        return self._anneal_individual(relation, temperatures, random_state)

    def create_offspring(
        self, epoch: int, first_parent: Individual, second_parent: Individual, random_state: Array
    ) -> Individual:
        """Give some options the pairs that they have in `second_parent`, repair, and anneal.

        They are a few random options, and all those with which these have a pair that differs.
        """
        rng = _create_generator(random_state)
        first, second = (
            self.decode_matrix(first_parent.encoding),
            self.decode_matrix(second_parent.encoding),
        )
        differences = (first != second) | (first != second).T
        candidates = np.flatnonzero(differences.any(axis=1))
        centers = rng.permutation(candidates)[: rng.integers(_MAX_CROSSOVER_CENTERS) + 1]
        is_selected = differences[centers].any(axis=0)
        is_selected[centers] = True
        target = np.where(is_selected[:, None] | is_selected, second, first)
        relation = pack_relation(first & second)  # An intersection of solutions is a solution.
        self._anneal_surrogate(target - 0.5, relation, _NO_TEMPERATURES, random_state)
        return self._anneal_individual(relation, _plan_temperatures(epoch), random_state)

    def compute_distances(self, encodings: Array) -> Array:
        words = encodings.reshape(len(encodings), -1)
        return np.array(
            [np.bitwise_count(words ^ row).sum(axis=1, dtype=np.int64) for row in words]
        )

    def polish_matrix(self, matrix: Array) -> Individual:
        """Return a local optimum near the real `matrix`, and no worse if that is feasible."""
        random_state = create_random_state(0)
        rounded = matrix > 0.5
        np.fill_diagonal(rounded, False)
        if self._is_feasible(rounded):
            relation = pack_relation(rounded)
        else:
            relation = pack_relation(self.required)
            rounding_gains = np.clip(matrix, 0, 1) - 0.5
            self._anneal_surrogate(rounding_gains, relation, _NO_TEMPERATURES, random_state)
        return self._anneal_individual(relation, _NO_TEMPERATURES, random_state)

    def decode_matrix(self, encoding: Array) -> Array:
        """Return the Boolean matrix of `encoding`."""
        return unpack_relation(encoding)

    def _is_feasible(self, matrix: Array) -> bool:
        strict = matrix & ~matrix.T
        if (self.required & ~strict).any():
            return False
        if not self.data.allows_ties and (matrix != strict).any():
            return False
        implied = compose_with_self(matrix)
        np.fill_diagonal(implied, False)
        return not implied[~matrix].any()

    def _anneal_surrogate(
        self, real_gains: Array, relation: Array, temperatures: Array, random_state: Array
    ) -> None:
        """Anneal `relation` in place on `real_gains`, whose typical magnitude is about 1."""
        gains = np.rint(_SURROGATE_SCALE * real_gains).astype(np.int64)
        data = build_move_data(gains, self.required, self.data.allows_ties)
        anneal_relation(data, relation, _SURROGATE_SCALE * temperatures, random_state, self.stop)

    def _anneal_individual(
        self, relation: Array, temperatures: Array, random_state: Array
    ) -> Individual:
        anneal_relation(self.data, relation, self.mean_gain * temperatures, random_state, self.stop)
        return Individual(int(self.gains[self.decode_matrix(relation[0])].sum()), relation[0])


def _plan_temperatures(epoch: int) -> Array:
    """Return the temperature of each sweep."""
    return np.geomspace(*_TEMPERATURE_RANGE, _SWEEP_COUNTS[min(epoch, len(_SWEEP_COUNTS) - 1)])


def _create_generator(random_state: Array) -> np.random.Generator:
    return np.random.default_rng(random_below(random_state, 2**31))
