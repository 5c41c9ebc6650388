"""A large problem as a sparse signed graph, where it has one."""

from typing import TYPE_CHECKING

from relagg.problems.condorcet.problem import CondorcetProblem

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A table or a dense matrix counts as sparse if at most this many pairs per row can share a cluster.
_MAX_PAIRS_PER_ROW = 50


def build_sparse_weights(
    problem: CondorcetProblem, max_pairs: int | None = None
) -> csr_array | None:
    """Return a sparse matrix with the same optimum as `problem`, row weights included.

    If the problem is separable, no cluster needs to span two components of the positive weights,
    so the pairs across components are dropped. Few pairs remain if clusters are many and small.
    Unless the weights are already sparse, return `None` if more than `max_pairs` pairs remain.
    """
    if max_pairs is None:
        max_pairs = _MAX_PAIRS_PER_ROW * problem.size
    return problem.pair_weights.to_sparse(problem.constraints.is_separable, max_pairs)
