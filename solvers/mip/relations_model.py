"""The model of a weak order, a partial order or a preorder. Names are as in the manual."""

from functools import partial
from math import perm

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.labels import list_pairs
from relagg.heuristics.relations.search import search_relations
from relagg.problems.relations.problem import RelationProblem
from relagg.problems.relations.solutions import Relation
from relagg.solvers.mip.methods import Formulation
from relagg.solvers.mip.model import LinearModel, stack_terms


def build_relation_model(problem: RelationProblem) -> LinearModel:
    """Build the model in which x_ab = 1 if option a is before option b, or tied with it."""
    n = len(problem.options)
    off_diagonal = ~np.eye(n, dtype=bool)
    model = LinearModel.for_problem(problem)
    x = model.add_variables("x", off_diagonal)
    model.constant = problem.offset
    model.objective[x[off_diagonal]] = problem.sense * problem.gains[off_diagonal]

    a, b = list_pairs(n)
    if not problem.relation_class.allows_incomparable:
        model.add_inequalities("completeness", stack_terms(x[a, b], x[b, a]), -1, -1)
    if not problem.relation_class.allows_tie:
        model.add_inequalities("antisymmetry", stack_terms(x[a, b], x[b, a]), 1, 1)
    a, b, c = np.nonzero(off_diagonal[:, :, None] & off_diagonal & off_diagonal[:, None])
    model.add_inequalities("transitivity", stack_terms(x[a, b], x[b, c], x[a, c]), [1, 1, -1], 1)
    a, b = np.nonzero(problem.required)
    model.add_equalities("required_pair", stack_terms(x[a, b], x[b, a]), [1, -1], 1)
    if problem.has_tier_limit:
        _add_tier_count(model, x, problem)

    def encode_solution(solution: Relation) -> Array:
        values = solution.matrix[off_diagonal]
        if not problem.has_tier_limit:
            return values
        return np.r_[values, ~np.tril(solution.matrix & solution.matrix.T, -1).any(axis=1)]

    model.encode_solution = encode_solution
    model.decode_values = lambda values: (values[x] == 1) & off_diagonal
    return model


def _add_tier_count(model: LinearModel, x: Array, problem: RelationProblem) -> None:
    """Add r_b = 1 if b is the first option of its tier. A pair is tied if x_ab + x_ba − 1 = 1."""
    n = len(x)
    r = model.add_variables("r", np.ones(n, bool))
    a, b = list_pairs(n)
    model.add_inequalities("first_has_no_earlier", stack_terms(r[b], x[a, b], x[b, a]), 1, 2)
    is_earlier = np.tri(n, k=-1, dtype=int)
    coefficients = -np.c_[np.ones(n, int), is_earlier, is_earlier]
    model.add_inequalities("first_or_follows", np.c_[r, x, x.T], coefficients, -1 - np.arange(n))
    rhs = [problem.max_tiers, -problem.min_tiers]
    model.add_inequalities("tier_count", [r, r], [[1], [-1]], rhs)


PAIRS = Formulation(
    build_relation_model,
    lambda problem: perm(len(problem.options), 3),
    partial(search_relations, until_limit=False),
)
