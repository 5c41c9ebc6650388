"""The cuts, the propagation and the bound that follow from a maximum cluster size S.

In the formulas, s_a is the number of rows in node a. A capacity row is Σ_w s_w x_aw ≤ S − s_a.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from relagg.core.jit.kernels import Array, inner_kernel, is_set, kernel
from relagg.problems.condorcet.graph import SignedGraph
from relagg.problems.condorcet.problem import CondorcetProblem
from relagg.solvers.branch_and_cut.inequalities import ConstraintRows, CutRule, Cuts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The limits on the rows in the set of a packing cut, and on the padded entries of one round's cuts.
_MAX_SET_ROWS = 300
_MAX_PACKING_ENTRIES = 2_000_000
# A round has at most this many product cuts of each rule per node.
_PRODUCT_CUTS_PER_NODE = 2
_MIN_VIOLATION = 0.05
# The distance from 0 and 1 at which x counts as fractional, and at which a term joins a cut.
_TOLERANCE = 0.02


def compute_degree_bound(problem: CondorcetProblem, matrix: csr_array | None) -> int:
    """Return half the sum, over the rows, of a bound on each row's S − 1 largest weights.

    `matrix` has the sparse weights of the integer `problem`, if there are any.
    """
    degree = problem.constraints.max_size - 1
    if matrix is None:
        max_partner_weight = int(np.sort(problem.weights)[::-1][:degree].sum())
        total_weight = int(problem.weights.sum())
        return problem.pair_weights.max_magnitude * total_weight * max_partner_weight // 2
    rows = np.repeat(np.arange(problem.size), np.diff(matrix.indptr))
    descending = matrix.data[np.lexsort((-matrix.data, rows))]
    ranks = np.arange(len(rows)) - matrix.indptr[rows]
    return int(descending[(ranks < degree) & (descending > 0)].sum()) // 2


def separate_capacity_cuts(
    x: Array, index: Array, graph: SignedGraph, expensive: bool, stop: Array
) -> Iterator[Cuts]:
    """Yield packing cuts that the matrix `x` violates, and product cuts if `expensive`."""
    sizes, max_size = graph.sizes, graph.max_size
    sets = _find_overfull_sets(x, sizes, max_size, stop)
    yield Cuts(CutRule.PACKING, ConstraintRows(*_build_packing_rows(*sets, index, sizes, max_size)))
    if not expensive:
        return
    joined_scores, separated_scores = _score_product_cuts(x, sizes, max_size, stop)
    for rule, scores, build_rows in (
        (CutRule.JOINED_CAPACITY, joined_scores, _build_joined_rows),
        (CutRule.SEPARATED_CAPACITY, separated_scores, _build_separated_rows),
    ):
        pairs = _select_best_pairs(scores)
        rows = ConstraintRows(*build_rows(pairs, x, index, sizes, max_size))
        yield Cuts(rule, rows, rows.variables[:, 0])


@kernel
def propagate_max_size(
    lower: Array, upper: Array, index: Array, sizes: Array, max_size: int
) -> bool:
    """Separate the classes whose union exceeds `max_size`. Return `False` if one class does.

    A class is a set of nodes that are fixed together. `lower` must be transitively closed.
    """
    n = len(sizes)
    class_sizes = sizes.copy()
    for i in range(n):
        for j in range(i + 1, n):
            if lower[index[i, j]] > 0:
                class_sizes[i] += sizes[j]
                class_sizes[j] += sizes[i]
    for i in range(n):
        for j in range(i + 1, n):
            if lower[index[i, j]] == 0 and class_sizes[i] + class_sizes[j] > max_size:
                upper[index[i, j]] = 0
    return bool(class_sizes.max() <= max_size)


# Packing cuts: Σ s_a s_b x_ab ≤ (q S² + r² − Σ s_a²) / 2 over a set of q S + r rows, 0 ≤ r < S.


@inner_kernel
def _count_packed_pairs(row_count: int, squared_sizes: int, max_size: int) -> int:
    """Return a packing cut's right side: the pairs across nodes if the rows fill q clusters."""
    q, r = divmod(row_count, max_size)
    return (q * max_size**2 + r**2 - squared_sizes) // 2


@kernel
def _find_overfull_sets(x: Array, sizes: Array, max_size: int, stop: Array) -> tuple[Array, Array]:
    """Return the node sets of violated packing cuts, as padded rows, and their lengths.

    A set is grown greedily from each node that is in no earlier set. Its prefix with the largest
    violation per node is kept.
    """
    n = len(x)
    members = np.zeros((n, min(n, _MAX_SET_ROWS)), np.int64)
    lengths = np.zeros(n, np.int64)
    is_covered = np.zeros(n, np.bool_)
    set_count = 0
    for start_node in range(n):
        if is_covered[start_node] or is_set(stop):
            continue
        joined_rows = np.zeros(n)  # joined_rows[j] is Σ s_a x_aj over the members a.
        lhs = best_ratio = 0.0
        row_count = squared_sizes = length = 0
        node = start_node
        while node >= 0 and row_count + sizes[node] <= _MAX_SET_ROWS:
            size, row = sizes[node], x[node]
            members[set_count, length] = node
            length += 1
            row_count += size
            squared_sizes += size**2
            lhs += size * joined_rows[node]
            violation = lhs - _count_packed_pairs(row_count, squared_sizes, max_size)
            if violation > _MIN_VIOLATION and violation / length > best_ratio:
                best_ratio = violation / length
                lengths[set_count] = length
            joined_rows[node] = -np.inf
            node, max_joined_rows = -1, _TOLERANCE
            for j in range(n):
                joined_rows[j] += size * row[j]
                if joined_rows[j] > max_joined_rows:
                    node, max_joined_rows = j, joined_rows[j]
        for a in members[set_count, : lengths[set_count]]:
            is_covered[a] = True
        set_count += best_ratio > 0
        if set_count * lengths.max() ** 2 > 2 * _MAX_PACKING_ENTRIES:
            set_count -= 1
            break
    return members[:set_count], lengths[:set_count]


@kernel
def _build_packing_rows(
    members: Array, lengths: Array, index: Array, sizes: Array, max_size: int
) -> tuple[Array, Array, Array]:
    max_length = lengths.max() if len(lengths) else 0
    variables = np.zeros((len(lengths), max_length * (max_length - 1) // 2), np.int64)
    coefficients = np.zeros_like(variables)
    rhs = np.zeros_like(lengths)
    for cut in range(len(lengths)):
        entry = row_count = squared_sizes = 0
        for k in range(lengths[cut]):
            b = members[cut, k]
            row_count += sizes[b]
            squared_sizes += sizes[b] ** 2
            for a in members[cut, :k]:
                variables[cut, entry] = index[a, b]
                coefficients[cut, entry] = sizes[a] * sizes[b]
                entry += 1
        rhs[cut] = _count_packed_pairs(row_count, squared_sizes, max_size)
    return variables, coefficients, rhs


# Product cuts multiply a's capacity row by x_ab or by 1 − x_ab, as in Sherali and Adams'
# reformulation-linearization technique, and bound each product from below by a linear term.
# The first variable of a row is x_ab.


@inner_kernel
def _bound_triple(x_ab: float, x_aw: float, x_bw: float) -> tuple[float, float]:
    """Return two lower bounds on x_ab × x_aw: from w's larger pair, and from both its pairs."""
    return x_ab + max(x_aw, x_bw) - 1, (x_ab + x_aw + x_bw - 1) / 2


@kernel
def _score_product_cuts(x: Array, sizes: Array, max_size: int, stop: Array) -> tuple[Array, Array]:
    """Return, for each pair (a, b), the efficacy of its joined cut and of its separated cut.

    The efficacy is the violation over an estimate of the row's norm, or 0 if the cut holds.
    """
    n = len(x)
    joined_scores = np.zeros((n, n))
    separated_scores = np.zeros((n, n))
    for a in range(n):
        if is_set(stop):
            break
        capacity = max_size - sizes[a]
        for b in range(n):
            x_ab = x[a, b]
            if not _TOLERANCE < x_ab < 1 - _TOLERANCE:
                continue
            joined_violation = -(capacity - sizes[b]) * x_ab
            separated_violation = -capacity * (1 - x_ab)
            joined_count = separated_count = 0
            for w in range(n):
                if w != a and w != b:
                    product = max(_bound_triple(x_ab, x[a, w], x[b, w]))
                    joined_violation += sizes[w] * product * (product > _TOLERANCE)
                    joined_count += product > _TOLERANCE
                    difference = x[a, w] - x[b, w]
                    separated_violation += sizes[w] * difference * (difference > _TOLERANCE)
                    separated_count += difference > _TOLERANCE
            if joined_violation > _MIN_VIOLATION:
                squared_norm = joined_count + (joined_count - capacity + 1) ** 2 + 1
                joined_scores[a, b] = joined_violation / np.sqrt(squared_norm)
            if separated_violation > _MIN_VIOLATION:
                squared_norm = 2 * separated_count + capacity**2 + 1
                separated_scores[a, b] = separated_violation / np.sqrt(squared_norm)
    return joined_scores, separated_scores


@kernel
def _select_best_pairs(scores: Array) -> Array:
    """Return each node's pairs of the highest positive scores. This overwrites `scores`."""
    pairs = np.empty((_PRODUCT_CUTS_PER_NODE * len(scores), 2), np.int64)
    pair_count = 0
    for a in range(len(scores)):
        for _ in range(_PRODUCT_CUTS_PER_NODE):
            b = scores[a].argmax()
            if scores[a, b] > 0:
                if scores[b, a] == scores[a, b]:  # A joined cut is symmetric in a and b.
                    scores[b, a] = 0
                scores[a, b] = 0
                pairs[pair_count, 0], pairs[pair_count, 1] = a, b
                pair_count += 1
    return pairs[:pair_count]


@kernel
def _build_joined_rows(
    pairs: Array, x: Array, index: Array, sizes: Array, max_size: int
) -> tuple[Array, Array, Array]:
    """Return Σ_w s_w × `_bound_triple` ≤ (S − s_a − s_b) x_ab, doubled, for each pair (a, b)."""
    variables = np.zeros((len(pairs), 2 * len(x)), np.int64)
    coefficients = np.zeros_like(variables)
    rhs = np.zeros(len(pairs), np.int64)
    for cut in range(len(pairs)):
        a, b = pairs[cut, 0], pairs[cut, 1]
        entry = 1
        for w in range(len(x)):
            by_one_pair, by_both_pairs = _bound_triple(x[a, b], x[a, w], x[b, w])
            if w in (a, b) or max(by_one_pair, by_both_pairs) <= _TOLERANCE:
                continue
            if by_both_pairs > by_one_pair:
                variables[cut, entry], variables[cut, entry + 1] = index[a, w], index[b, w]
                coefficients[cut, entry] = coefficients[cut, entry + 1] = sizes[w]
                rhs[cut] += sizes[w]
                entry += 2
            else:
                variables[cut, entry] = index[a if x[a, w] > x[b, w] else b, w]
                coefficients[cut, entry] = 2 * sizes[w]
                rhs[cut] += 2 * sizes[w]
                entry += 1
        variables[cut, 0] = index[a, b]
        coefficients[cut, 0] = rhs[cut] - 2 * (max_size - sizes[a] - sizes[b])
    return variables, coefficients, rhs


@kernel
def _build_separated_rows(
    pairs: Array, x: Array, index: Array, sizes: Array, max_size: int
) -> tuple[Array, Array, Array]:
    """Return Σ_w s_w (x_aw − x_bw) ≤ (S − s_a)(1 − x_ab) for each pair (a, b)."""
    variables = np.zeros((len(pairs), 2 * len(x)), np.int64)
    coefficients = np.zeros_like(variables)
    rhs = np.zeros(len(pairs), np.int64)
    for cut in range(len(pairs)):
        a, b = pairs[cut, 0], pairs[cut, 1]
        variables[cut, 0] = index[a, b]
        coefficients[cut, 0] = rhs[cut] = max_size - sizes[a]
        entry = 1
        for w in range(len(x)):
            if w != a and w != b and x[a, w] - x[b, w] > _TOLERANCE:
                variables[cut, entry], variables[cut, entry + 1] = index[a, w], index[b, w]
                coefficients[cut, entry], coefficients[cut, entry + 1] = sizes[w], -sizes[w]
                entry += 2
    return variables, coefficients, rhs
