"""Select, of equally good relations, one with no arc that the data does not support."""

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.problems.relations.problem import RelationProblem
from relagg.problems.relations.solutions import Relation, compose_with_self


def remove_neutral_arcs(problem: RelationProblem, solution: Relation, stop: Array) -> Relation:
    """Return `solution` without the arcs of gain 0 that are neither required nor implied.

    The closure of the other arcs is a subset of `solution`, so the objective is unchanged. A weak
    order is returned as it is. `stop` is not polled: the closure takes O(log n) matrix products.
    """
    if not problem.relation_class.allows_incomparable:
        return solution
    closure = solution.matrix & (problem.gains != 0) | problem.required
    np.fill_diagonal(closure, True)
    while not np.array_equal(extended := compose_with_self(closure), closure):
        closure = extended
    return problem.solution(closure)
