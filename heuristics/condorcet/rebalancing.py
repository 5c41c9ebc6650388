"""Reassign all rows of a table at once, under limits on the size of clusters."""

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.run import Run
from relagg.heuristics.condorcet.table_moves import compute_cluster_gains
from relagg.problems.condorcet.problem import CondorcetProblem

_ITERATION_COUNT = 6


def rebalance_clusters(
    problem: CondorcetProblem, labels: Array, is_fixed: Array, run: Run
) -> Array:
    """Assign each row to its best cluster, and then restore the size limits at least loss.

    Unlike single moves, this can exchange rows between clusters that are at a limit. The rows in
    `is_fixed` keep their labels, so the result may be infeasible.
    """
    table = problem.get_table()
    cluster_count = int(labels.max()) + 1
    for _ in range(_ITERATION_COUNT):
        counts = table.count_slots(labels, problem.weights, cluster_count)
        gains = compute_cluster_gains(table, counts, problem.threshold)
        labels = np.where(is_fixed, labels, gains.argmax(axis=1))
        _shrink_oversized_clusters(problem, labels, is_fixed, gains)
        _fill_undersized_clusters(problem, labels, is_fixed, gains)
        if run.stopped:
            break
    return labels


def _shrink_oversized_clusters(
    problem: CondorcetProblem, labels: Array, is_fixed: Array, gains: Array
) -> None:
    """Move rows until no cluster exceeds `max_size`. Each step repairs one cluster or fills one."""
    while True:
        capacities = problem.constraints.max_size - np.bincount(labels, minlength=gains.shape[1])
        c = capacities.argmin()
        open_clusters = np.flatnonzero(capacities > 0)
        rows = np.flatnonzero((labels == c) & ~is_fixed)
        if capacities[c] >= 0 or not len(open_clusters) or not len(rows):
            return
        targets = open_clusters[gains[np.ix_(rows, open_clusters)].argmax(axis=1)]
        losses = (gains[rows, c] - gains[rows, targets]) * problem.weights[rows]
        selected = np.argsort(losses, kind="stable")[: -capacities[c]]
        rows, targets = rows[selected], targets[selected]
        for target in np.unique(targets):
            labels[rows[targets == target][: capacities[target]]] = target


def _fill_undersized_clusters(
    problem: CondorcetProblem, labels: Array, is_fixed: Array, gains: Array
) -> None:
    """Move rows from clusters above `min_size` to those below it."""
    cluster_count = gains.shape[1]
    rows = np.arange(problem.size)
    for c in range(cluster_count):
        surpluses = np.bincount(labels, minlength=cluster_count) - problem.min_size
        if surpluses[c] >= 0:
            continue
        losses = (gains[rows, labels] - gains[:, c]) * problem.weights
        candidates = np.argsort(losses)
        candidates = candidates[~is_fixed[candidates]]
        can_leave = np.zeros(len(candidates), bool)
        for source in np.flatnonzero(surpluses > 0):
            source_indices = np.flatnonzero(labels[candidates] == source)
            can_leave[source_indices[: surpluses[source]]] = True
        labels[candidates[can_leave][: -surpluses[c]]] = c
