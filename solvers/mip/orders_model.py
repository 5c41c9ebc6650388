"""The model of k orders with assignment. Variables and families are named as in the manual."""

from collections.abc import Callable
from math import comb
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.labels import find_unique_rows, relabel_by_first_row
from relagg.heuristics.orders.search import search_orders
from relagg.problems.orders.problem import OrdersProblem
from relagg.problems.orders.solutions import Orders, compute_order_signs
from relagg.solvers.mip.methods import Formulation
from relagg.solvers.mip.model import LinearModel, list_triples, stack_terms


def build_orders_model(problem: OrdersProblem) -> LinearModel:
    """Build the model in which x_cab = 1 if order c ranks option a before option b."""
    n, k = len(problem.options), _count_orders(problem)
    off_diagonal = np.broadcast_to(~np.eye(n, dtype=bool), (k, n, n))
    model = LinearModel.for_problem(problem)
    x = model.add_variables("x", off_diagonal)

    a, b = problem.pairs
    model.add_equalities("asymmetry_and_completeness", stack_terms(x[:, a, b], x[:, b, a]), 1, 1)
    first, second, third = list_triples(n)
    for p, q, r in ((first, second, third), (third, second, first)):
        cycles = stack_terms(x[:, p, q], x[:, q, r], x[:, r, p])
        model.add_inequalities("transitivity", cycles, 1, 2)
    model.add_equalities("required_pair", stack_terms(x[:, problem.required]), 1, 1)
    model.decode_values = lambda values: np.argsort(-(values[x] * off_diagonal).sum(axis=2), axis=1)

    if k == 1:
        model.objective[x[off_diagonal]] = problem.counts.T[off_diagonal[0]]
        model.encode_solution = lambda solution: _encode_orders(solution.orders[:1])
    else:
        _add_assignment(model, x, problem)
    return model


class _Contradictions(NamedTuple):
    """The variables e_ip = Σ_c z_ic x_cba, where pattern i prefers a to b on the pair p."""

    problem: OrdersProblem
    x: Array
    z: Array
    e: Array
    is_assignable: Array
    decode_orders: Callable[[Array], Array]

    def list_terms(self, is_selected: Array) -> Array:
        """Return a row z_ic, x_cba, e_ip for each selected answer and each order c."""
        a, b = self.problem.pairs
        i, p, c = np.nonzero(is_selected[:, :, None] & self.is_assignable[:, None])
        prefers_first = self.problem.patterns.margins[i, p] > 0
        x_reversed = np.where(prefers_first, self.x[c, b[p], a[p]], self.x[c, a[p], b[p]])
        return stack_terms(self.z[i, c], x_reversed, self.e[i, p])

    def add_definitions(self, model: LinearModel, is_used: Array) -> None:
        terms = self.list_terms((self.problem.patterns.margins != 0) & is_used[self.e])
        model.add_inequalities("agreement", terms, [1, -1, 1], 1)

    def complete_values(self, values: Array, is_used: Array) -> None:
        """Also move each pattern to its nearest order, unless a variable z or e is used."""
        margins = self.problem.patterns.margins
        is_answered = margins != 0
        z, e = self.z[self.is_assignable], self.e[is_answered]
        is_contradicted = margins * compute_order_signs(self.decode_orders(values))[:, None] < 0
        if not (is_used[z].any() or is_used[e].any()):
            distances = (is_contradicted * np.abs(margins)).sum(axis=2).T
            nearest = np.where(self.is_assignable, distances, distances.max() + 1).argmin(axis=1)
            values[z] = (nearest[:, None] == np.arange(len(self.x)))[self.is_assignable]
        labels = self._decode_labels(values)
        values[e] = is_contradicted[labels, np.arange(len(labels))][is_answered]

    def decode_solution(self, values: Array) -> Orders:
        """Return the used orders in the model's numbering. Respondents follow their pattern."""
        problem = self.problem
        orders, pattern_labels = self.decode_orders(values), self._decode_labels(values)
        used_indices, pattern_labels = np.unique(pattern_labels, return_inverse=True)
        orders = orders[used_indices]
        pattern_count = len(pattern_labels)
        unique_indices, inverse_indices = find_unique_rows(
            np.vstack([problem.patterns.margins, problem.margins])
        )
        pattern_indices = unique_indices[inverse_indices[pattern_count:]]
        # A respondent of weight 0 may have no pattern.
        has_pattern = pattern_indices < pattern_count
        labels = problem.find_nearest_centroids(compute_order_signs(orders))[0]
        labels[has_pattern] = pattern_labels[pattern_indices[has_pattern]]
        return Orders(orders, labels, problem.options, problem.rows)

    def _decode_labels(self, values: Array) -> Array:
        return (values[self.z] * self.is_assignable).argmax(axis=1)


def _add_assignment(model: LinearModel, x: Array, problem: OrdersProblem) -> None:
    """Add the variables, objective and constraints that assign response patterns to orders.

    z_ic = 1 if pattern i follows order c, and e_ip = 1 if its answer on pair p is contradicted.
    """
    k = len(x)
    a, b = problem.pairs
    margins, weights = problem.patterns.margins, problem.patterns.weights
    is_answered = margins != 0
    # Symmetry breaking: pattern i follows one of the first i orders.
    is_assignable = np.tri(len(margins), k, dtype=bool)
    z = model.add_variables("z", is_assignable)
    e = model.add_variables("e", is_answered)
    first, second = a.tolist(), b.tolist()
    model.subscripts["e"] = {
        key: index
        for (i, p), index in model.subscripts["e"].items()
        for key in ((i, first[p], second[p]), (i, second[p], first[p]))
    }
    model.constant = problem.unavoidable_cost
    model.objective[e[is_answered]] = (np.abs(margins) * weights[:, None])[is_answered]

    model.add_equalities("cluster_count", z, is_assignable, 1)
    contradictions = _Contradictions(problem, x, z, e, is_assignable, model.decode_values)
    model.add_inequalities("contradiction", contradictions.list_terms(is_answered), [1, 1, -1], 1)
    model.linearization = contradictions

    def encode_solution(solution: Orders) -> Array:
        is_contradicted = margins * solution.signs[:, None] < 0
        nearest_orders = (is_contradicted * np.abs(margins)).sum(axis=2).argmin(axis=0)
        # Renumber the orders to satisfy the symmetry breaking.
        labels = relabel_by_first_row(nearest_orders)
        order_indices = np.zeros(k, int)
        order_indices[labels] = nearest_orders
        return np.r_[
            _encode_orders(solution.orders[order_indices]),
            (labels[:, None] == np.arange(k))[is_assignable],
            is_contradicted[nearest_orders, np.arange(len(labels))][is_answered],
        ]

    model.encode_solution = encode_solution


def _encode_orders(orders: Array) -> Array:
    """Return the values of the variables x for `orders`."""
    ranks = orders.argsort(axis=1)
    precedes = ranks[:, :, None] < ranks[:, None]
    return precedes[:, ~np.eye(orders.shape[1], dtype=bool)].ravel()


def _count_orders(problem: OrdersProblem) -> int:
    """Return the number of orders to model. No solution uses more than there are patterns."""
    if problem.clusters == 1 or problem.size == 1:
        return 1
    return min(problem.clusters, len(problem.patterns.weights))


def _estimate_constraint_count(problem: OrdersProblem) -> int:
    k = _count_orders(problem)
    answer_count = int(np.count_nonzero(problem.patterns.margins)) if k > 1 else 0
    return k * (2 * comb(len(problem.options), 3) + answer_count)


PAIRS = Formulation(
    build_orders_model,
    _estimate_constraint_count,
    lambda problem, run: search_orders(problem, run, False),
)
