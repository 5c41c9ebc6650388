"""The k-orders paper's algorithms: k-modes, and k-orders with either centroid adjustment."""

from collections.abc import Callable

import numpy as np

from relagg.core.errors import Unsupported
from relagg.core.jit.kernels import Array, kernel
from relagg.core.jit.random import create_random_state
from relagg.core.problem import Solution
from relagg.core.run import Run
from relagg.heuristics import adjustments
from relagg.problems.orders.packed import PackedMargins
from relagg.problems.orders.problem import OrdersProblem
from relagg.problems.orders.solutions import Orders, compute_order_signs

MAX_MATRIX_ENTRIES = 200_000_000

# Takes a cluster's margins and its current centroid, and returns its new centroid.
type CentroidAdjustment = Callable[[Array, Array], Array]


def run_tca(problem: OrdersProblem, run: Run) -> Array:
    """Return the orders of k-orders with the path-finding TCA."""
    return run_tca_from(problem, run, _create_initial_orders(problem, run))


def run_tca_from(problem: OrdersProblem, run: Run, orders: Array) -> Array:
    """Return the orders of k-orders with the path-finding TCA, started from `orders`."""

    def adjust_centroid(margins: Array, order: Array) -> Array:
        return adjustments.path_finding_tca(margins, order, problem.required)

    return run_korders(problem, run, orders, adjust_centroid)


def run_greedy_tca(problem: OrdersProblem, run: Run) -> Array:
    """Return the orders of k-orders with the greedy TCA."""

    def adjust_centroid(margins: Array, _: Array) -> Array:
        return adjustments.greedy_tca(margins, problem.pairs, problem.required)

    return run_korders(problem, run, _create_initial_orders(problem, run), adjust_centroid)


def run_kmodes(problem: OrdersProblem, run: Run) -> Solution:
    """Return the centroids of k-modes, which may be cyclic.

    Each pair follows its cluster's majority, even against a required pair. Ties are broken at
    random, except on pairs that no respondent decided.
    """
    preferences = problem.preferences
    margins = preferences.wins - preferences.losses
    is_decided = preferences.decided.any(axis=0)
    rng = np.random.default_rng(run.seed)

    def adjust_centroid(cluster_margins: Array, signs: Array) -> Array:
        has_majority = np.abs(cluster_margins) > adjustments.TIE_TOLERANCE
        signs = np.where(has_majority, np.sign(cluster_margins), signs).astype(np.int8)
        is_tied = ~has_majority & is_decided
        signs[is_tied] = np.where(rng.random(np.count_nonzero(is_tied)) < 0.5, 1, -1)
        return signs

    signs = compute_order_signs(_create_initial_orders(problem, run))
    packed = PackedMargins.from_margins(margins)
    signs = _run_lloyd_iteration(
        margins, problem.weights, signs, packed.compute_distances, adjust_centroid, run
    )
    return problem.build_relaxed_solution(signs)


def run_korders(
    problem: OrdersProblem, run: Run, orders: Array, adjust_centroid: CentroidAdjustment
) -> Array:
    """Return the orders of k-orders with any centroid adjustment, started from `orders`."""

    def compute_distances(centroids: Array) -> Array:
        return problem.packed.compute_distances(compute_order_signs(centroids))

    return _run_lloyd_iteration(
        problem.margins, problem.weights, orders, compute_distances, adjust_centroid, run
    )


def _create_initial_orders(problem: OrdersProblem, run: Run) -> Array:
    """Return the warm start's orders, if there are any, followed by random admissible orders."""
    entry_count = problem.clusters * max(problem.size, len(problem.free))
    if entry_count > MAX_MATRIX_ENTRIES:
        raise Unsupported(
            f"For this method, clusters times respondents or pairs may be at most "
            f"{MAX_MATRIX_ENTRIES:,}, not {entry_count:,}. Use search."
        )
    random_state = create_random_state(run.seed)
    orders = adjustments.sample_admissible_orders(problem.required, problem.clusters, random_state)
    if isinstance(run.solution, Orders):
        orders[: len(run.solution)] = run.solution.orders
    return orders


def _run_lloyd_iteration(
    margins: Array,
    weights: Array,
    centroids: Array,
    compute_distances: Callable[[Array], Array],
    adjust_centroid: CentroidAdjustment,
    run: Run,
) -> Array:
    """Alternate classification and adjustment until the cost stops falling.

    Return the best centroids. The centroid of an empty cluster is not adjusted.
    """
    best_centroids, best_cost = centroids, np.inf
    while True:
        distances = compute_distances(centroids)
        cluster_margins, cluster_weights, cost = _classify_patterns(distances, margins, weights)
        if cost >= best_cost:
            return best_centroids
        best_centroids, best_cost = centroids, cost
        if run.stopped:
            return best_centroids
        centroids = centroids.copy()
        for c in np.flatnonzero(cluster_weights):
            centroids[c] = adjust_centroid(cluster_margins[c], centroids[c])


@kernel
def _classify_patterns(
    distances: Array, margins: Array, weights: Array
) -> tuple[Array, Array, int]:
    """Return the clusters' margins and weights, and Σ_i weights[i] × min_c distances[c, i].

    A pattern's weight is split equally among its nearest centroids.
    """
    cluster_margins = np.zeros((len(distances), margins.shape[1]))
    cluster_weights = np.zeros(len(distances))
    cost = 0
    for i in range(len(margins)):
        min_distance, tie_count = distances[0, i], 0
        for c in range(len(distances)):
            if distances[c, i] < min_distance:
                min_distance, tie_count = distances[c, i], 0
            tie_count += distances[c, i] == min_distance
        cost += min_distance * weights[i]
        split_weight = weights[i] / tie_count
        for c in range(len(distances)):
            if distances[c, i] == min_distance:
                cluster_weights[c] += split_weight
                for pair in range(margins.shape[1]):
                    cluster_margins[c, pair] += split_weight * margins[i, pair]
    return cluster_margins, cluster_weights, cost
