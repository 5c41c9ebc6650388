"""The triangle inequalities x_ij + x_jk − x_ik ≤ 1, for every class of relations."""

from collections.abc import Iterator
from copy import copy
from typing import Self

import numpy as np

from relagg.core.jit.kernels import Array, float_kernel, is_set, kernel
from relagg.core.jit.random import create_random_state, random_below
from relagg.core.labels import list_pairs
from relagg.core.relation_class import LINEAR_ORDER, PARTITION, RelationClass
from relagg.solvers.branch_and_cut.inequalities import ConstraintRows, CutRule, Cuts, VariableMap
from relagg.solvers.branch_and_cut.propagation import propagate_transitivity
from relagg.solvers.branch_and_cut.relaxation import Relaxation

# A row counts as violated if it exceeds its right-hand side by more than this.
VIOLATION_TOLERANCE = 1e-4
# A pair's residual weight is its |reduced cost| plus this fraction of its regularized |gain|.
_MIN_RESIDUAL_FRACTION = 0.1


class PairVariables:
    """A variable x_ij for each pair i < j, and then each x_ji unless x_ij determines it.

    Attributes:
        first, second: Variable v is x_ij for i = first[v] and j = second[v].
        index: The variable of each ordered pair. In a linear order, x_ji is its complement.
    """

    def __init__(self, node_count: int, relation_class: RelationClass) -> None:
        self.node_count = node_count
        self.relation_class = relation_class
        first, second = list_pairs(node_count)
        if relation_class.variables_per_pair == 2:
            first, second = np.r_[first, second], np.r_[second, first]
        self.first, self.second = first, second
        self.index = np.zeros((node_count, node_count), np.int64)
        self.index[second, first] = np.arange(len(first))
        self.index[first, second] = np.arange(len(first))
        # The variable of x_ji is this far after that of x_ij, for i < j.
        self.reverse_offset = len(first) - node_count * (node_count - 1) // 2

    def __len__(self) -> int:
        return len(self.first)

    def to_matrix(self, point: Array) -> Array:
        """Return x_ij for every ordered pair, with a zero diagonal."""
        is_linear = self.relation_class == LINEAR_ORDER
        return _expand_to_matrix(point, self.node_count, self.reverse_offset, is_linear)


class PairPolytope:
    """The base of the polytopes that have a variable for every pair."""

    def __init__(self, node_count: int, relation_class: RelationClass, stop: Array) -> None:
        self.pairs = PairVariables(node_count, relation_class)
        self.relation_class = relation_class
        self.stop = stop
        self.rng_state = create_random_state(0)
        self.separation_work = 0.3 * node_count**3 + 50.0 * node_count**2
        self.sdp_size = node_count if relation_class == PARTITION else 0

    def initialize_root(self, root: Relaxation) -> Iterator[float]:
        return iter(())

    def build_variable_map(self) -> VariableMap:
        nodes = np.arange(self.sdp_size)  # A partition's representative variables follow its pairs.
        first = np.r_[self.pairs.first, nodes]
        second = np.r_[self.pairs.second, nodes]
        return VariableMap(first, second, np.zeros(len(first), bool), self.relation_class)

    def copy_for_worker(self, worker_index: int) -> Self:
        clone = copy(self)
        clone.rng_state = create_random_state(worker_index)
        return clone

    def propagate_bounds(self, lower: Array, upper: Array) -> bool:
        pairs = self.pairs
        return propagate_transitivity(
            lower, upper, pairs.node_count, pairs.reverse_offset, self.relation_class
        )

    def select_branching_variable(self, branching_scores: Array, lower: Array) -> int:
        if self.relation_class.allows_tie:
            return _select_pair_between_classes(branching_scores, lower, self.pairs.index)
        return int(branching_scores[: len(self.pairs)].argmax())

    def separate_triangles(self, relaxation: Relaxation, x: Array) -> Cuts:
        """Return at most one triangle inequality per pair that the matrix `x` violates."""
        pairs, relation_class = self.pairs, self.relation_class
        residuals = _expand_to_matrix(
            np.abs(relaxation.reduced_costs) + _MIN_RESIDUAL_FRACTION / relaxation.step_sizes,
            pairs.node_count,
            pairs.reverse_offset,
            False,
        )
        arrays = _separate_triangles(
            (x, np.ascontiguousarray(x.T) if relation_class.allows_strict else x),
            (residuals, np.ascontiguousarray(residuals.T) if pairs.reverse_offset else residuals),
            pairs.index,
            relation_class,
            self.rng_state,
            self.stop,
        )
        return Cuts(CutRule.CYCLE, ConstraintRows(*arrays))


@kernel
def _expand_to_matrix(point: Array, n: int, reverse_offset: int, complement: bool) -> Array:
    """Return `point` as an n × n matrix. If `complement`, it has 1 − x_ij below the diagonal."""
    x = np.zeros((n, n), np.float32)
    pair = 0
    for i in range(n):
        for j in range(i + 1, n):
            x[i, j] = point[pair]
            x[j, i] = 1 - point[pair] if complement else point[pair + reverse_offset]
            pair += 1
    return x


@float_kernel
def _separate_triangles(
    x_and_transpose: tuple[Array, Array],
    residuals_and_transpose: tuple[Array, Array],
    index: Array,
    relation_class: RelationClass,
    rng_state: Array,
    stop: Array,
) -> tuple[Array, Array, Array]:
    """Return, for each pair (i, k), the violated triangle (i, j, k) of the highest score.

    The score is (x_ij + x_jk − x_ik − 1) × min(residual_ij, residual_jk) × a random factor in
    [1, 3). The residual weights estimate how large a dual the row can get.
    """
    x, x_transposed = x_and_transpose
    residuals, residuals_transposed = residuals_and_transpose
    is_linear = not (relation_class.allows_tie or relation_class.allows_incomparable)
    n = len(x)
    variables = np.empty((n * n, 3), np.int64)
    coefficients = np.empty((n * n, 3), np.int64)
    rhs = np.ones(n * n, np.int64)
    scores = np.empty(n, np.float32)
    score_bits = scores.view(np.int32)  # Positive floats compare as their bits, which vectorizes.
    noise_table = np.empty(2 * n, np.float32)
    for j in range(2 * n):
        noise_table[j] = 1 + random_below(rng_state, 1024) / 512
    cut_count = 0
    for i in range(n):
        if is_set(stop):
            break
        for k in range(0 if relation_class.allows_strict else i + 1, n):
            threshold = np.float32(1 + VIOLATION_TOLERANCE) + x[i, k]
            if i == k or threshold >= 2:
                continue
            noise = noise_table[random_below(rng_state, n) :]
            max_bits = np.int32(0)
            for j in range(n):
                violation = x[i, j] + x_transposed[k, j] - threshold
                scores[j] = violation * min(residuals[i, j], residuals_transposed[k, j]) * noise[j]
            for j in range(n):
                max_bits = max(max_bits, score_bits[j])
            if max_bits > 0:
                j = 0
                while score_bits[j] != max_bits:
                    j += 1
                for term, (a, b, sign) in enumerate(((i, j, 1), (j, k, 1), (i, k, -1))):
                    complemented = a > b and is_linear
                    variables[cut_count, term] = index[a, b]
                    coefficients[cut_count, term] = -sign if complemented else sign
                    rhs[cut_count] -= sign * complemented
                cut_count += 1
    return variables[:cut_count], coefficients[:cut_count], rhs[:cut_count]


@kernel
def _select_pair_between_classes(branching_scores: Array, lower: Array, index: Array) -> int:
    """Return the variable between the two equivalence classes A, B that maximize S_AB × S_A × S_B.

    Nodes that are fixed together branch as one class. S_AB sums the branching scores of the pairs
    between A and B, and S_A sums S_AB over all B. If x_AB and x_BA are different variables, each
    has its own S_AB.
    """
    n = len(index)
    representatives = np.arange(n)
    for i in range(n):
        for j in range(i + 1, n):
            if lower[index[i, j]] > 0 and lower[index[j, i]] > 0:
                representatives[j] = min(representatives[j], representatives[i])
    pair_scores = np.zeros((n, n))
    for i in range(n):
        for j in range(i + 1, n):
            pair_scores[representatives[i], representatives[j]] += branching_scores[index[i, j]]
            pair_scores[representatives[j], representatives[i]] += branching_scores[index[j, i]]
    class_scores = np.zeros(n)
    for i in range(n):
        for j in range(n):
            class_scores[i] += pair_scores[i, j] + pair_scores[j, i]
    best_variable = 0
    best_score = 0.0
    for i in range(n):
        for j in range(i + 1, n):
            a, b = (j, i) if pair_scores[j, i] > pair_scores[i, j] else (i, j)
            score = pair_scores[a, b] * class_scores[i] * class_scores[j]
            if score > best_score:
                best_variable = index[a, b]
                best_score = score
    return best_variable
