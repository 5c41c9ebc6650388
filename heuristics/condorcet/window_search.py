"""Large neighbourhood search on a large table whose maximum size forces many clusters.

A sample would hold too few rows of each cluster. So the first partition comes from recursive
bisection, and each pass reoptimizes disjoint windows, which are sets of similar clusters. Passes
alternate between wide windows, whose rows are reassigned at once, and narrow annealed ones.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.run import Run
from relagg.heuristics.condorcet.feasibility import find_feasible_labels
from relagg.heuristics.condorcet.graph_search import reheat_labels
from relagg.heuristics.condorcet.labels import UNASSIGNED, assign_singleton_labels, compact_labels
from relagg.heuristics.condorcet.rebalancing import rebalance_clusters
from relagg.heuristics.condorcet.table_moves import compute_cluster_gains, run_row_descent
from relagg.problems.condorcet.graph import build_graph
from relagg.problems.condorcet.partition import Partition
from relagg.problems.condorcet.problem import CondorcetProblem

# A narrow window has about this many rows, or the rows of this many full clusters if that is more.
_NARROW_WINDOW_ROWS = 200
_NARROW_WINDOW_CLUSTERS = 6
# A wide window of full clusters has about this many pairs of a row and a cluster.
_WIDE_WINDOW_GAINS = 10_000_000
# A window of up to this many rows is annealed as a dense graph.
_MAX_GRAPH_ROWS = 500
# A larger one may open this many clusters in a pass. It is skipped if its array of gains or of slot
# counts would have more than this many entries.
_MAX_OPENED_CLUSTERS = 64
_MAX_ARRAY_ENTRIES = 30_000_000
_BISECTION_ITERATIONS = 3
_LEAF_ROWS = 50
# The first epoch has enough passes to visit this many rows, clipped to this range of passes.
_EPOCH_ROW_VISITS = 100_000
_EPOCH_PASS_RANGE = (4, 20)


class _Window(NamedTuple):
    """The rows of some clusters, their labels from 0, and the range of their cluster count."""

    rows: Array
    labels: Array
    clusters: tuple[int, int]


def search_windows(problem: CondorcetProblem, run: Run[Partition], epochs: range) -> None:
    """Offer the result of each pass. The number of passes doubles with each of `epochs`."""
    is_ordered = run.solution is None  # Whether similar clusters have consecutive labels.
    labels = _construct_labels(problem, run) if run.solution is None else run.solution.labels
    if labels is None:
        return
    run.offer(labels)
    initial_pass_count = int(np.clip(_EPOCH_ROW_VISITS // problem.size, *_EPOCH_PASS_RANGE))
    max_size = problem.constraints.max_size
    narrow_rows = max(_NARROW_WINDOW_ROWS, _NARROW_WINDOW_CLUSTERS * max_size)
    wide_rows = max(narrow_rows, math.isqrt(_WIDE_WINDOW_GAINS * max_size))
    for epoch in epochs:
        rng = np.random.default_rng([run.seed, epoch])
        for pass_index in range(initial_pass_count * 2**epoch):
            if run.stopped or run.solved:
                return
            window_rows = narrow_rows if pass_index % 2 else wide_rows
            if not is_ordered:
                labels = _order_clusters(problem, labels, window_rows, rng, run)
            is_ordered = False
            labels = _improve_windows(
                problem, _list_windows(problem, labels, window_rows, rng), rng, run
            )
            run.offer(labels)


def _construct_labels(problem: CondorcetProblem, run: Run[Partition]) -> Array | None:
    """Return feasible labels, with similar unconstrained rows in the same or in nearby clusters."""
    labels = find_feasible_labels(problem, run)
    if labels is None:
        return None
    rows = np.flatnonzero(~problem.constraints.is_constrained)
    sorted_labels = np.sort(labels[rows])
    boundaries = np.flatnonzero(np.diff(sorted_labels)) + 1
    rng = np.random.default_rng(run.seed)
    labels[_sort_rows(problem, rows, boundaries, _LEAF_ROWS, rng, run)] = sorted_labels
    return compact_labels(labels)


def _order_clusters(
    problem: CondorcetProblem,
    labels: Array,
    window_rows: int,
    rng: np.random.Generator,
    run: Run[Partition],
) -> Array:
    """Return `labels` renumbered in the order that `_sort_rows` gives a random row of each."""
    shuffled_rows = rng.permutation(problem.size)
    representatives = np.empty(labels.max() + 1, np.int64)
    representatives[labels[shuffled_rows]] = shuffled_rows
    leaf_size = max(2, len(representatives) * window_rows // (2 * problem.size))
    boundaries = np.arange(1, len(representatives))
    order = labels[_sort_rows(problem, representatives, boundaries, leaf_size, rng, run)]
    return np.argsort(order)[labels]


def _sort_rows(
    problem: CondorcetProblem,
    rows: Array,
    boundaries: Array,
    leaf_size: int,
    rng: np.random.Generator,
    run: Run[Partition],
) -> Array:
    """Return `rows` in an order that keeps similar rows close, by recursive bisection.

    A range of more than `leaf_size` rows is split at a central one of the indices `boundaries`, by
    2-means with fixed sizes from two random rows.
    """
    table = replace(problem.get_table(), rows=None)
    rows = rows.copy()
    ranges = [(0, len(rows))]
    while ranges and not run.stopped:
        start, end = ranges.pop()
        first, last = boundaries.searchsorted([start + 1, end])
        if end - start <= leaf_size or first == last:
            continue
        split = int(boundaries[first + int((last - first) * rng.uniform(0.35, 0.65))])
        subtable = table.take(rows[start:end])
        sides = np.full(end - start, UNASSIGNED)
        sides[rng.choice(end - start, 2, replace=False)] = 0, 1
        for _ in range(_BISECTION_ITERATIONS):
            counts = subtable.count_slots(sides, np.ones_like(sides), 2)
            gains = compute_cluster_gains(subtable, counts, problem.threshold)
            mean_gains = gains / np.bincount(sides[sides >= 0])
            order = np.argsort(mean_gains[:, 1] - mean_gains[:, 0], kind="stable")
            sides[order] = np.arange(start, end) >= split
        rows[start:end] = rows[start:end][order]
        ranges += [(start, split), (split, end)]
    return rows


def _improve_windows(
    problem: CondorcetProblem, windows: list[_Window], rng: np.random.Generator, run: Run[Partition]
) -> Array:
    """Return the labels of all rows, numbered from 0 with no gap, after one pass."""
    first_task_index = int(rng.integers(2**31))

    def improve_window(index: int) -> Array:
        if run.stopped:
            return windows[index].labels
        return _improve_window(
            problem, windows[index], run.create_task_run(first_task_index + index)
        )

    new_labels = np.empty(problem.size, np.int64)
    cluster_count = 0
    results = run.map(improve_window, range(len(windows)))
    for window, window_labels in zip(windows, results, strict=True):
        new_labels[window.rows] = cluster_count + window_labels
        cluster_count += window_labels.max() + 1
    return new_labels


def _list_windows(
    problem: CondorcetProblem, labels: Array, window_rows: int, rng: np.random.Generator
) -> list[_Window]:
    """Split the clusters into runs of consecutive labels, which share the slack in the count."""
    cluster_sizes = np.bincount(labels)
    offset = rng.integers(window_rows) if window_rows < problem.size else -1
    cluster_windows = compact_labels((np.cumsum(cluster_sizes) + offset) // window_rows)
    row_counts = np.bincount(cluster_windows[labels])
    counts = np.bincount(cluster_windows)
    min_counts = -(-row_counts // problem.constraints.max_size)
    max_counts = row_counts // problem.min_size
    closable = _share_slack(len(cluster_sizes) - problem.min_clusters, counts - min_counts, rng)
    openable = _share_slack(problem.max_clusters - len(cluster_sizes), max_counts - counts, rng)
    row_groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(row_counts)[:-1])
    return [
        _Window(rows, labels[rows] - labels[rows[0]], (int(low), int(high)))
        for rows, low, high in zip(row_groups, counts - closable, counts + openable, strict=True)
    ]


def _share_slack(slack: int, limits: Array, rng: np.random.Generator) -> Array:
    """Return random shares of `slack`, each at most its entry of `limits`."""
    return rng.multivariate_hypergeometric(limits, min(slack, int(limits.sum())))


def _improve_window(problem: CondorcetProblem, window: _Window, run: Run[Partition]) -> Array:
    """Return feasible labels for the window that are no worse than its current ones."""
    subproblem = problem.take(window.rows).with_clusters(window.clusters)
    subproblem = subproblem.with_sizes(problem.min_size, problem.max_size)
    constraints = subproblem.constraints
    if subproblem.size <= _MAX_GRAPH_ROWS:
        graph = build_graph(subproblem, constraints.groups)
        labels = reheat_labels(graph, run, graph.get_node_labels(window.labels))[graph.groups]
    else:
        cluster_count = int(window.labels.max()) + 1
        slot_count = int(subproblem.get_table().offsets[-1])
        if cluster_count * max(subproblem.size, slot_count) > _MAX_ARRAY_ENTRIES:
            return window.labels
        labels = rebalance_clusters(subproblem, window.labels, constraints.is_constrained, run)
        capacity = min(subproblem.max_clusters, cluster_count + _MAX_OPENED_CLUSTERS)
        run_row_descent(subproblem, labels, constraints.is_constrained, capacity, run.stop)
        labels = compact_labels(assign_singleton_labels(labels))
    is_worse = subproblem.compute_objective(labels) < subproblem.compute_objective(window.labels)
    return window.labels if is_worse or constraints.find_violation(labels) else labels
