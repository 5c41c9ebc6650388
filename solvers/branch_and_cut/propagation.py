"""Fix the pair variables that transitivity implies, for every class of relations."""

import numpy as np

from relagg.core.jit.kernels import Array, inner_kernel, kernel
from relagg.core.relation_class import RelationClass


@kernel
def propagate_transitivity(
    lower: Array, upper: Array, n: int, reverse_offset: int, relation_class: RelationClass
) -> bool:
    """Tighten the bounds of `PairVariables`. Return `False` if they are infeasible.

    Let R be the reflexive transitive closure of the pairs that are fixed to 1. Then x_ab is 1 if
    a R b. It is 0 if some x_cd is fixed to 0, with c R a and b R d. One pass reaches the fixed
    point. A matrix is stored as one bitset per row.
    """
    allows_tie, _, allows_incomparable = relation_class
    is_linear = not (allows_tie or allows_incomparable)
    shape = n, (n + 63) // 64
    successors = np.zeros(shape, np.uint64)
    fixed_zeros = np.zeros(shape, np.uint64)
    pair = 0
    for i in range(n):
        _set_bit(successors, i, i, True)
        for j in range(i + 1, n):
            forward_one, forward_zero = lower[pair] > 0, upper[pair] < 1
            reverse = pair + reverse_offset
            reverse_one = forward_zero if is_linear else lower[reverse] > 0
            reverse_zero = forward_one if is_linear else upper[reverse] < 1
            _set_bit(successors, i, j, forward_one or (reverse_zero and not allows_incomparable))
            _set_bit(successors, j, i, reverse_one or (forward_zero and not allows_incomparable))
            _set_bit(fixed_zeros, i, j, forward_zero)
            _set_bit(fixed_zeros, j, i, reverse_zero)
            pair += 1
    for j in range(n):  # Warshall's algorithm.
        for i in range(n):
            if _get_bit(successors, i, j):
                _merge_row(successors, j, successors, i)
    predecessors = np.zeros(shape, np.uint64)
    for i in range(n):
        for j in range(n):
            _set_bit(predecessors, j, i, _get_bit(successors, i, j))
    excluded = np.zeros(shape, np.uint64)
    unreachable = np.zeros((1, shape[1]), np.uint64)  # The nodes b with b R d and x_cd = 0.
    for c in range(n):
        unreachable[:] = 0
        for d in range(n):
            if _get_bit(fixed_zeros, c, d) and not _get_bit(unreachable, 0, d):
                _merge_row(predecessors, d, unreachable, 0)
        for a in range(n):
            if _get_bit(successors, c, a):
                _merge_row(unreachable, 0, excluded, a)
    pair = 0
    for i in range(n):
        for j in range(i + 1, n):
            forward_one, reverse_one = _get_bit(successors, i, j), _get_bit(successors, j, i)
            forward_zero = _get_bit(excluded, i, j) or (reverse_one and not allows_tie)
            reverse_zero = _get_bit(excluded, j, i) or (forward_one and not allows_tie)
            if (forward_one and forward_zero) or (reverse_one and reverse_zero):
                return False
            lower[pair], upper[pair] = forward_one, not forward_zero
            if reverse_offset:
                reverse = pair + reverse_offset
                lower[reverse], upper[reverse] = reverse_one, not reverse_zero
            pair += 1
    return True


@inner_kernel
def _get_bit(matrix: Array, row: int, column: int) -> bool:
    return bool(matrix[row, column >> 6] >> np.uint64(column & 63) & np.uint64(1))


@inner_kernel
def _set_bit(matrix: Array, row: int, column: int, value: bool) -> None:
    """Set the bit if `value` is true, and otherwise leave it unchanged."""
    matrix[row, column >> 6] |= np.uint64(value) << np.uint64(column & 63)


@inner_kernel
def _merge_row(source: Array, source_row: int, target: Array, target_row: int) -> None:
    for word in range(source.shape[1]):
        target[target_row, word] |= source[source_row, word]
