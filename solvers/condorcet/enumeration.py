"""Exhaustive enumeration of partitions: the oracle for tiny problems."""

from collections.abc import Iterator

import numpy as np

from relagg.core.errors import Unsupported
from relagg.core.jit.kernels import Array
from relagg.core.labels import list_pairs
from relagg.core.run import Run
from relagg.problems.condorcet.graph import build_graph
from relagg.problems.condorcet.problem import CondorcetProblem

MAX_ROWS = 12
_BATCH_SIZE = 10_000


def enumerate_partitions(problem: CondorcetProblem, run: Run) -> None:
    if problem.size > MAX_ROWS:
        raise Unsupported(
            f"enumerate takes at most {MAX_ROWS} rows, not {problem.size}. Use exact."
        )
    run.prove(problem.loose_bound())
    first, second = list_pairs(problem.size)
    weights = build_graph(problem, np.arange(problem.size)).weights[first, second]
    for batch in _generate_labelings(np.zeros((1, 1), np.int8), problem.size):
        if run.stopped:
            return
        feasible = batch[_find_feasible(problem, batch)]
        if len(feasible):
            values = (feasible[:, first] == feasible[:, second]) @ weights
            run.offer(feasible[values.argmax()])
    run.prove_exhausted()


def _find_feasible(problem: CondorcetProblem, batch: Array) -> Array:
    """Return a mask of the rows of `batch` that satisfy the constraints of `problem`."""
    cluster_sizes = (batch[:, :, None] == np.arange(problem.size)).sum(axis=1)
    cluster_counts = batch.max(axis=1) + 1
    mask = (problem.min_clusters <= cluster_counts) & (cluster_counts <= problem.max_clusters)
    mask &= ((cluster_sizes == 0) | (cluster_sizes >= problem.min_size)).all(axis=1)
    mask &= cluster_sizes.max(axis=1) <= problem.constraints.max_size
    mask &= (batch[:, problem.together[:, 0]] == batch[:, problem.together[:, 1]]).all(axis=1)
    mask &= (batch[:, problem.apart[:, 0]] != batch[:, problem.apart[:, 1]]).all(axis=1)
    return mask


def _generate_labelings(prefixes: Array, size: int) -> Iterator[Array]:
    """Yield, in batches, every restricted growth string of length `size` with one of `prefixes`.

    In such a string, each label exceeds the maximum of the earlier labels by at most 1.
    """
    if prefixes.shape[1] == size:
        yield prefixes
        return
    prefix_indices, labels = np.nonzero(np.arange(size) <= prefixes.max(axis=1)[:, None] + 1)
    extended = np.c_[prefixes[prefix_indices], labels.astype(np.int8)]
    for start in range(0, len(extended), _BATCH_SIZE):
        yield from _generate_labelings(extended[start : start + _BATCH_SIZE], size)
