"""The clique partitioning polytope with cluster limits: its variables, cuts and rounding."""

from collections.abc import Iterator

import numpy as np

from relagg.core.jit.kernels import Array, copy_into, is_set, kernel
from relagg.core.jit.random import random_below
from relagg.core.relation_class import PARTITION
from relagg.problems.condorcet.graph import SignedGraph
from relagg.solvers.branch_and_cut.inequalities import ConstraintRows, CutRule, Cuts, build_rows
from relagg.solvers.branch_and_cut.relaxation import Relaxation
from relagg.solvers.branch_and_cut.transitivity import VIOLATION_TOLERANCE, PairPolytope
from relagg.solvers.condorcet.capacity import propagate_max_size, separate_capacity_cuts

# The maximum number of nodes in a cut. Larger cuts are seldom tight, and slow down every sweep.
_MAX_SUPPORT = 8
# Tabu searches for 2-partition cuts: the limits per start node, and the target for all nodes.
_MIN_RESTARTS, _MAX_RESTARTS = 2, 8
_TOTAL_RESTARTS = 800
_MAX_TABU_MOVES = 12
_TABU_TENURE = 3
# The increase in violation that adding a node to a 2-partition cut must bring.
_SUPPORT_PENALTY = 0.1
# The distance from 0 and 1 at which x counts as fractional, and the minimum violation of a cut.
_TOLERANCE = 0.02
# The cluster count is one long row, whose dual would converge slowly at the pairs' step size.
_REPRESENTATIVE_STEP_FACTOR = 0.02
# The separators for a maximum size multiply the work of a round by about this.
_CAPACITY_WORK_FACTOR = 4


class PartitionPolytope(PairPolytope):
    """x_ij is 1 if i and j share a cluster, and r_j is 1 if j is the first node of its cluster.

    The rows on r are tight when the nodes that are cheap to isolate come last.

    Attributes:
        representative_variables: The index of each r_j.
    """

    def __init__(self, graph: SignedGraph, stop: Array) -> None:
        super().__init__(len(graph), PARTITION, stop)
        self.graph = graph
        self.weights = graph.weights[self.pairs.first, self.pairs.second]
        self.objective_gcd = max(1, int(np.gcd.reduce(self.weights)))
        self.representative_variables = len(self.pairs) + np.arange(len(graph))
        if graph.has_max_size:
            self.separation_work *= _CAPACITY_WORK_FACTOR

    def create_root(self) -> Relaxation:
        pair_gains = self.weights // self.objective_gcd
        root = Relaxation(np.r_[pair_gains, np.zeros(len(self.graph), np.int64)])
        root.upper[self.pairs.index[tuple(self.graph.apart.T)]] = 0
        root.step_sizes[self.representative_variables] *= _REPRESENTATIVE_STEP_FACTOR
        return root

    def separate_cuts(self, relaxation: Relaxation, expensive: bool) -> Iterator[Cuts]:
        x = self.pairs.to_matrix(relaxation.point)
        r = relaxation.point[self.representative_variables]
        yield self.separate_triangles(relaxation, x)
        if expensive:
            arrays = _separate_two_partitions(x, self.pairs.index, self.rng_state, self.stop)
            yield Cuts(CutRule.SQUARE, ConstraintRows(*arrays))
        if self.graph.min_clusters > 1:
            yield from self._separate_min_clusters(x, r)
        if self.graph.max_clusters < len(self.graph):
            yield from self._separate_max_clusters(x, r)
        if self.graph.min_size > 1:
            yield self._separate_min_size(x)
        if self.graph.has_max_size:
            yield from separate_capacity_cuts(x, self.pairs.index, self.graph, expensive, self.stop)

    def propagate_bounds(self, lower: Array, upper: Array) -> bool:
        if not super().propagate_bounds(lower, upper):
            return False
        graph = self.graph
        return not graph.has_max_size or propagate_max_size(
            lower, upper, self.pairs.index, graph.sizes, graph.max_size
        )

    def round_point(self, point: Array) -> Array:
        return _round_greedily(self.pairs.to_matrix(point))

    def _separate_min_clusters(self, x: Array, r: Array) -> Iterator[Cuts]:
        graph, index, r_index = self.graph, self.pairs.index, self.representative_variables
        yield Cuts(CutRule.MIN_CLUSTERS, build_rows(r_index, -1, -graph.min_clusters))

        x_earlier = np.tril(x, -1)
        j = np.flatnonzero(r + x_earlier.max(axis=1) > 1 + VIOLATION_TOLERANCE)
        i = x_earlier.argmax(axis=1)[j]
        yield Cuts(CutRule.REPRESENTATIVE_UPPER, build_rows(np.c_[r_index[j], index[j, i]], 1, 1))

        implied_max_size = graph.sizes.sum() - (graph.min_clusters - 1) * graph.min_size
        capacities = min(graph.max_size, implied_max_size) - graph.sizes
        j = np.flatnonzero(x @ graph.sizes > capacities + VIOLATION_TOLERANCE)
        coefficients = graph.sizes * (np.arange(len(graph)) != j[:, None])
        yield Cuts(CutRule.MAX_SIZE, build_rows(index[j], coefficients, capacities[j]), j)

    def _separate_max_clusters(self, x: Array, r: Array) -> Iterator[Cuts]:
        graph, index, r_index = self.graph, self.pairs.index, self.representative_variables
        yield Cuts(CutRule.MAX_CLUSTERS, build_rows(r_index, 1, graph.max_clusters))

        j = np.flatnonzero(r + np.tril(x, -1).sum(axis=1) < 1 - VIOLATION_TOLERANCE)
        is_earlier = np.arange(len(graph)) < j[:, None]
        coefficients = np.c_[np.full(len(j), -1), np.where(is_earlier, -1, 0)]
        rows = build_rows(np.c_[r_index[j], index[j]], coefficients, -1)
        yield Cuts(CutRule.REPRESENTATIVE_LOWER, rows, j)

        if graph.max_clusters < _MAX_SUPPORT:
            arrays = _separate_cliques(x, index, graph.max_clusters + 1, self.rng_state)
            yield Cuts(CutRule.SQUARE, ConstraintRows(*arrays))

    def _separate_min_size(self, x: Array) -> Cuts:
        sizes = self.graph.sizes
        deficits = self.graph.min_size - sizes
        j = np.flatnonzero(x @ sizes < deficits - VIOLATION_TOLERANCE)
        coefficients = np.minimum(sizes, deficits[j, None]) * (np.arange(len(sizes)) != j[:, None])
        rows = build_rows(self.pairs.index[j], -coefficients, -deficits[j])
        return Cuts(CutRule.MIN_SIZE, rows, j)


@kernel
def _round_greedily(x: Array) -> Array:
    """Assign each node i to the cluster C, possibly new, that maximizes Σ_{j ∈ C} (x_ij − ½)."""
    labels = np.zeros(len(x), np.int64)
    cluster_count = 0
    for i in range(len(x)):
        affinities = np.zeros(cluster_count + 1)
        for j in range(i):
            affinities[labels[j]] += x[i, j] - 0.5
        labels[i] = affinities.argmax()
        cluster_count = max(cluster_count, labels[i] + 1)
    return labels


@kernel
def _separate_cliques(
    x: Array, index: Array, clique_size: int, rng_state: Array
) -> tuple[Array, Array, Array]:
    """Separate the clique inequalities x(Q, Q) ≥ 1, where Q has one more node than the limit.

    They hold by the pigeonhole principle. A set Q is grown from each node by randomized greedy
    steps.
    """
    n = len(x)
    variables = np.zeros((n, clique_size * (clique_size - 1) // 2), np.int64)
    members = np.empty(clique_size, np.int64)
    cut_count = 0
    for start_node in range(n):
        costs = np.zeros(n)  # costs[j] is x(j, Q).
        lhs = 0.0
        entry = 0
        node = start_node
        for a in range(clique_size):
            members[a] = node
            lhs += costs[node]
            for b in range(a):
                variables[cut_count, entry] = index[node, members[b]]
                entry += 1
            costs[node] = np.inf
            min_score = np.inf
            for j in range(n):
                costs[j] += x[members[a], j]
                score = costs[j] + random_below(rng_state, 64) / 512
                if score < min_score:
                    node = j
                    min_score = score
        cut_count += lhs < 1 - _TOLERANCE
    coefficients = np.full((cut_count, variables.shape[1]), -1)
    return variables[:cut_count], coefficients, np.full(cut_count, -1)


@kernel
def _separate_two_partitions(
    x: Array, index: Array, rng_state: Array, stop: Array
) -> tuple[Array, Array, Array]:
    """Separate Grötschel and Wakabayashi's inequalities x(S, T) − x(S, S) − x(T, T) ≤ |S|.

    Each is found by tabu search from one node in S. With signs[j] = −1 in S, 1 in T and 0
    elsewhere, node j contributes −signs[j] × field[j] to the left side, where field = x · signs.
    The search keeps the sets with the highest violation per node.
    """
    n = len(x)
    restart_count = max(_MIN_RESTARTS, min(_MAX_RESTARTS, _TOTAL_RESTARTS // n))
    variables = np.zeros((n * restart_count, _MAX_SUPPORT * (_MAX_SUPPORT - 1) // 2), np.int64)
    coefficients = np.zeros_like(variables)
    rhs = np.zeros(n * restart_count, np.int64)
    members = np.empty(_MAX_SUPPORT, np.int64)
    signs = np.zeros(n, np.int8)
    best_signs = np.zeros(n, np.int8)
    tabu_until = np.zeros(n, np.int64)
    field = np.empty(n, np.float32)
    scores = np.empty(n, np.float32)
    score_bits = scores.view(np.int32)  # Positive floats compare as their bits, which vectorizes.
    zero, one = np.float32(0), np.float32(1)
    noise_table = np.empty(2 * n, np.float32)
    for j in range(2 * n):  # The offset makes the score of every permitted move positive.
        noise_table[j] = 100 + random_below(rng_state, 64) / 512
    cut_count = 0
    for attempt in range(n * restart_count):
        if is_set(stop):
            break
        start_node = attempt // restart_count
        noise = noise_table[random_below(rng_state, n) :]
        # The first move adds a random node whose pair with the start node is fractional.
        for j in range(n):
            signs[j] = 0
            tabu_until[j] = 0
            field[j] = -x[start_node, j]
            scores[j] = noise[j] * (_TOLERANCE < x[start_node, j] < 1 - _TOLERANCE)
        signs[start_node] = -1
        tabu_until[start_node] = _MAX_TABU_MOVES
        support = 1
        violation = -1.0
        best_ratio = 0.0
        for move in range(1, _MAX_TABU_MOVES):
            max_bits = np.int32(0)
            for i in range(n):
                max_bits = max(max_bits, score_bits[i])
            j = 0
            while score_bits[j] != max_bits:
                j += 1
            if max_bits == 0 or (signs[j] == 0 and support == _MAX_SUPPORT):
                break
            if signs[j]:
                delta = -signs[j]
                support -= 1
            else:
                delta = 1 if field[j] <= 0.5 else -1
                support += 1
            violation -= delta * field[j] + (signs[j] + delta < 0) - (signs[j] < 0)
            signs[j] += delta
            tabu_until[j] = move + _TABU_TENURE
            row = x[j]
            step = np.float32(delta)
            noise = noise_table[random_below(rng_state, n) :]
            penalty = np.float32(_SUPPORT_PENALTY + 50 * (support == _MAX_SUPPORT))
            for i in range(n):
                field[i] += step * row[i]
                add_gain = max(-field[i], field[i] - one) - penalty
                drop_gain = field[i] if signs[i] > 0 else one - field[i]
                gain = drop_gain if signs[i] else add_gain
                scores[i] = gain + noise[i] if tabu_until[i] <= move else zero
            if support > 3 and violation > _TOLERANCE and violation / support > best_ratio:
                best_ratio = violation / support
                copy_into(signs, best_signs)
        if best_ratio == 0:
            continue
        member_count = entry = 0
        for j in range(n):
            if best_signs[j]:
                for i in members[:member_count]:
                    variables[cut_count, entry] = index[i, j]
                    coefficients[cut_count, entry] = -best_signs[i] * best_signs[j]
                    entry += 1
                members[member_count] = j
                member_count += 1
                rhs[cut_count] += best_signs[j] < 0
        cut_count += 1
    return variables[:cut_count], coefficients[:cut_count], rhs[:cut_count]
