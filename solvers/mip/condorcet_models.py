"""The α-Condorcet paper's models P and P′. Variables and families are named as in the manual."""

from functools import partial
from math import comb
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.labels import list_pairs, relabel_by_first_row
from relagg.heuristics.condorcet.search import search_first_epoch
from relagg.problems.condorcet.matrices import apply_row_weights
from relagg.problems.condorcet.partition import Partition
from relagg.problems.condorcet.problem import CondorcetProblem
from relagg.solvers.mip.methods import Formulation
from relagg.solvers.mip.model import LinearModel, list_triples, stack_terms

_ROTATIONS = np.array([[1, 1, -1], [1, -1, 1], [-1, 1, 1]])


def build_pair_model(problem: CondorcetProblem) -> LinearModel:
    """Build P: y_ij = 1 if rows i and j share a cluster, and r_j = 1 if j is its first row."""
    n = problem.size
    below_diagonal = np.tri(n, k=-1, dtype=bool)
    off_diagonal = below_diagonal | below_diagonal.T
    model = LinearModel.for_problem(problem)
    y = model.add_variables("y", off_diagonal)
    r = model.add_variables("r", np.ones(n, bool))
    i, j = list_pairs(n)
    model.objective[y[i, j]] = _compute_weights(problem)[i, j]

    model.add_equalities("symmetry", stack_terms(y[i, j], y[j, i]), [1, -1], 0)
    a, b, c = list_triples(n)
    triangles = stack_terms(y[a, b], y[b, c], y[a, c])
    rotations = _ROTATIONS[None].repeat(len(triangles), axis=0).reshape(-1, 3)
    model.add_inequalities("transitivity", triangles.repeat(3, axis=0), rotations, 1)
    model.add_inequalities("first_has_no_earlier", stack_terms(r[j], y[i, j]), 1, 1)
    model.add_inequalities("first_or_follows", np.c_[r, y.T], -1 * np.tri(n, n + 1, dtype=bool), -1)
    _add_cluster_count(model, r, problem)
    if problem.min_size > 1:
        model.add_inequalities("minimum_size", y, -1 * off_diagonal, 1 - problem.min_size)
    if problem.max_size is not None:
        model.add_inequalities("maximum_size", y, off_diagonal, problem.max_size - 1)
    for name, pairs, value in (("together", problem.together, 1), ("apart", problem.apart, 0)):
        if len(pairs):
            model.add_equalities(name, stack_terms(y[tuple(pairs.T)]), 1, value)

    def encode_solution(solution: Partition) -> Array:
        same_cluster = solution.labels[:, None] == solution.labels
        return np.r_[same_cluster[off_diagonal], ~(same_cluster & below_diagonal).any(axis=1)]

    model.encode_solution = encode_solution
    model.decode_values = lambda values: np.where(off_diagonal, values[y], 1).argmax(axis=1)
    return model


class _PairProducts(NamedTuple):
    """The variables y_ij = Σ_c s_ic s_jc of P′, for the pairs in `has_variable`."""

    s: Array
    y: Array
    has_variable: Array
    weights: Array

    def add_upper_rows(self, model: LinearModel, is_selected: Array) -> None:
        i, j = np.nonzero(is_selected)
        for a, b in ((i, j), (j, i)):
            variables = stack_terms(self.y[i, j, None], self.s[a], self.s[b])
            model.add_inequalities("product_at_most", variables, [1, 1, -1], 1)

    def add_lower_rows(self, model: LinearModel, is_selected: Array) -> None:
        i, j = np.nonzero(is_selected)
        variables = stack_terms(self.y[i, j, None], self.s[i], self.s[j])
        model.add_inequalities("product_at_least", variables, [-1, 1, 1], 1)

    def add_definitions(self, model: LinearModel, is_used: Array) -> None:
        is_used_pair = self.has_variable & is_used[self.y]
        self.add_upper_rows(model, is_used_pair & (self.weights <= 0))
        self.add_lower_rows(model, is_used_pair & (self.weights >= 0))

    def complete_values(self, values: Array, is_used: Array) -> None:
        labels = self.decode_solution(values)
        values[self.y[self.has_variable]] = (labels[:, None] == labels)[self.has_variable]

    def decode_solution(self, values: Array) -> Array:
        return values[self.s].argmax(axis=1)


def build_assignment_model(problem: CondorcetProblem, all_pairs: bool = False) -> LinearModel:
    """Build P′: s_ic = 1 if row i is in cluster c, and y_ij linearises Σ_c s_ic s_jc.

    With `all_pairs`, a pair of weight 0 has a variable y_ij too, for a user's constraints.
    """
    n, k = problem.size, problem.max_clusters
    weights = np.triu(_compute_weights(problem))
    has_variable = ~np.tri(n, dtype=bool) if all_pairs else weights != 0
    model = LinearModel.for_problem(problem)
    s = model.add_variables("s", np.ones((n, k), bool))
    u = model.add_variables("u", np.ones(k, bool))
    y = model.add_variables("y", has_variable)
    model.subscripts["y"] |= {(j, i): index for (i, j), index in model.subscripts["y"].items()}
    model.objective[y[has_variable]] = weights[has_variable]
    products = model.linearization = _PairProducts(s, y, has_variable, weights)

    model.add_equalities("one_cluster", s, 1, 1)
    model.add_inequalities("cluster_is_used", stack_terms(s, u), [1, -1], 0)
    model.add_inequalities("cluster_size", np.c_[u, s.T], [problem.min_size] + [-1] * n, 0)
    if problem.max_size is not None:
        model.add_inequalities("maximum_size", np.c_[u, s.T], [-problem.max_size] + [1] * n, 0)
    _add_cluster_count(model, u, problem)
    # s_ic ≤ Σ_{j<i} s_{j,c−1}, so that clusters are numbered in the order of their first rows.
    coefficients = np.c_[np.ones(n, int), -np.tri(n, k=-1, dtype=int)]
    for c in range(1, k):
        variables = np.c_[s[:, c], s[None, :, c - 1].repeat(n, axis=0)]
        model.add_inequalities("symmetry_breaking", variables, coefficients, 0)
    products.add_upper_rows(model, weights > 0)
    products.add_lower_rows(model, weights < 0)
    if len(problem.together):
        model.add_equalities("together", stack_terms(*s[problem.together.T]), [1, -1], 0)
    if len(problem.apart):
        model.add_inequalities("apart", stack_terms(*s[problem.apart.T]), 1, 1)

    def encode_solution(solution: Partition) -> Array:
        labels = relabel_by_first_row(solution.labels)
        same_cluster = labels[:, None] == labels
        membership = labels[:, None] == np.arange(k)
        return np.r_[membership.ravel(), membership.any(axis=0), same_cluster[has_variable]]

    model.encode_solution = encode_solution
    model.decode_values = products.decode_solution
    return model


def _compute_weights(problem: CondorcetProblem) -> Array:
    """Return the dense matrix of the objective's coefficients w_ij."""
    unit_weights = problem.pair_weights.compute_block(np.arange(problem.size))
    return apply_row_weights(unit_weights, problem.weights)


def _add_cluster_count(model: LinearModel, indicators: Array, problem: CondorcetProblem) -> None:
    """Add `min_clusters` ≤ Σ x[indicators] ≤ `max_clusters`."""
    rhs = [problem.max_clusters, -problem.min_clusters]
    model.add_inequalities("cluster_count", [indicators, indicators], [[1], [-1]], rhs)


PAIRS = Formulation(build_pair_model, lambda problem: 3 * comb(problem.size, 3), search_first_epoch)
ASSIGNMENT = Formulation(
    build_assignment_model,
    lambda problem: 2 * comb(problem.size, 2) * problem.max_clusters,
    search_first_epoch,
    partial(build_assignment_model, all_pairs=True),
)
