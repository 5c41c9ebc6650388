"""Single-linkage agglomerative clustering: the α-Condorcet paper's Algorithm 1."""

import numpy as np

from relagg.core.errors import Unsupported
from relagg.core.jit.kernels import Array, inner_kernel, is_set, kernel
from relagg.core.run import Run
from relagg.problems.condorcet.graph import build_graph
from relagg.problems.condorcet.problem import CondorcetProblem

MAX_ROWS = 10_000


def run_agglomerative(problem: CondorcetProblem, run: Run) -> Array | None:
    """Merge the two clusters that hold the most similar pair of rows, until α clusters are left.

    Similarity is the number of agreements in a table, and the pair's weight in a matrix. Ties go to
    the merge with the largest gain. For a range of counts, the best partition in the hierarchy is
    returned. The result is `None` if the run stops before the count is in range.
    """
    row_count = problem.size
    if row_count > MAX_ROWS:
        raise Unsupported(
            f"agglomerative stores a matrix of all pairs, so it takes at most {MAX_ROWS:,} rows, "
            f"not {row_count:,}. Use search."
        )
    similarities = problem.pair_weights.compute_similarities()
    weights = build_graph(problem, np.arange(row_count)).weights
    merges = _merge_clusters(similarities, weights, row_count - problem.min_clusters, run.stop)
    min_merge_count = row_count - problem.max_clusters
    if len(merges) < min_merge_count:
        return None
    objectives = np.r_[0, np.cumsum(merges[:, 2])]
    merge_count = min_merge_count + objectives[min_merge_count:].argmax()
    labels = np.arange(row_count)
    for target, source, _ in merges[:merge_count][::-1]:
        labels[source] = labels[target]
    return labels


@inner_kernel
def _find_nearest_cluster(similarities: Array, weights: Array, is_active: Array, i: int) -> int:
    """Return the active cluster j ≠ i with the largest key (similarities[i, j], weights[i, j])."""
    nearest = -1
    for j in range(len(is_active)):
        if not is_active[j] or j == i:
            continue
        key = similarities[i, j], weights[i, j]
        if nearest < 0 or key > (similarities[i, nearest], weights[i, nearest]):
            nearest = j
    return nearest


@kernel
def _merge_clusters(similarities: Array, weights: Array, merge_count: int, stop: Array) -> Array:
    """Return a row (target cluster, source cluster, gain) per merge. Overwrites both matrices.

    The selection is lazy greedy: no merge of cluster i has a key (similarity, weight) above
    `bounds[i]`, and a bound is recomputed only when it is the largest.
    """
    row_count = len(similarities)
    merges = np.zeros((merge_count, 3), np.int64)
    is_active = np.ones(row_count, np.bool_)
    bounds = np.full((row_count, 2), np.iinfo(np.int64).max)
    step = 0
    while step < merge_count and not is_set(stop):
        i = -1
        for j in range(row_count):
            if is_active[j] and (
                i < 0 or (bounds[j, 0], bounds[j, 1]) > (bounds[i, 0], bounds[i, 1])
            ):
                i = j
        j = _find_nearest_cluster(similarities, weights, is_active, i)
        if (similarities[i, j], weights[i, j]) < (bounds[i, 0], bounds[i, 1]):
            bounds[i, 0], bounds[i, 1] = similarities[i, j], weights[i, j]
            continue
        merges[step, 0], merges[step, 1], merges[step, 2] = i, j, weights[i, j]
        is_active[j] = False
        step += 1
        for c in range(row_count):
            if is_active[c]:
                linkage = max(similarities[i, c], similarities[j, c])
                similarities[c, i] = similarities[i, c] = linkage
                weights[c, i] = weights[i, c] = weights[i, c] + weights[j, c]
        bounds[i, 0] = np.iinfo(np.int64).max
    return merges[:step]
