"""Separate the odd closed walk inequalities (Müller, 1996), which hold for every preorder.

For a closed walk v of odd length k, Σ x[v_i, v_i+1] − Σ x[v_i, v_i+2] ≤ (k − 1) / 2. Exact
separation is a shortest path problem with n³ arcs from each of n² sources, so this is a heuristic.
"""

import numpy as np

from relagg.core.jit.kernels import Array, float_kernel, inner_kernel, is_set
from relagg.core.jit.random import random_below

# The distance from 0 and 1 at which x counts as fractional, and the minimum violation of a cut.
_TOLERANCE = 0.05
_MAX_PASSES = 3
# The scores are perturbed by up to this, to select among equally good nodes at random.
_NOISE = 0.02
_EXCLUDED_SCORE = -10.0


@float_kernel
def separate_odd_walks(
    x: Array, index: Array, length: int, max_start_count: int, rng_state: Array, stop: Array
) -> tuple[Array, int]:
    """Return the variables of violated walks of `length` arcs, and the number of walks tried.

    A row alternates between an arc x[v_i, v_i+1] and its chord x[v_i, v_i+2]. Each walk starts
    with a fractional arc, is extended greedily, and is improved by replacing one node at a time.
    """
    n = len(x)
    x_transposed = np.empty_like(x)
    fractional_arcs = np.empty(n * n, np.int64)
    fractional_count = 0
    for a in range(n):
        for b in range(n):
            x_transposed[b, a] = x[a, b]
            fractional_arcs[fractional_count] = a * n + b
            fractional_count += _TOLERANCE < x[a, b] < 1 - _TOLERANCE
    noise_table = np.empty(2 * n, np.float32)
    for v in range(2 * n):
        noise_table[v] = _NOISE * random_below(rng_state, 1024) / 1024
    start_count = min(max_start_count, fractional_count)
    variables = np.empty((start_count, 2 * length), np.int64)
    walk = np.empty(length, np.int64)
    scores = np.empty(n, np.float32)
    cut_count = 0
    for _ in range(start_count):
        if is_set(stop):
            break
        walk[0], walk[1] = divmod(fractional_arcs[random_below(rng_state, fractional_count)], n)
        for i in range(2, length):
            noise = noise_table[random_below(rng_state, n) :]
            arcs, chords = x[walk[i - 1]], x[walk[i - 2]]
            for v in range(n):  # A violated walk has few arcs with x = 1, so those get no bonus.
                scores[v] = min(arcs[v], np.float32(0.5)) - chords[v] + noise[v]
            scores[walk[i - 1]] = scores[walk[i - 2]] = _EXCLUDED_SCORE
            walk[i] = _find_best_node(scores)
        violation = -np.inf
        for _ in range(_MAX_PASSES):
            noise = noise_table[random_below(rng_state, n) :]
            for i in range(length - 1, -1, -1):
                a, b, c, d = walk[i - 2], walk[i - 1], walk[i + 1 - length], walk[i + 2 - length]
                from_a, from_b, to_c, to_d = x[a], x[b], x_transposed[c], x_transposed[d]
                for v in range(n):
                    scores[v] = from_b[v] + to_c[v] - from_a[v] - to_d[v] + noise[v]
                scores[a] = scores[b] = scores[c] = scores[d] = _EXCLUDED_SCORE
                walk[i] = _find_best_node(scores)
            previous_violation = violation
            violation = -(length // 2)
            for i in range(length):
                violation += x[walk[i - 1], walk[i]] - x[walk[i - 2], walk[i]]
            if violation < previous_violation + _TOLERANCE:
                break
        if violation > _TOLERANCE:
            for i in range(length):
                variables[cut_count, 2 * i] = index[walk[i - 2], walk[i - 1]]
                variables[cut_count, 2 * i + 1] = index[walk[i - 2], walk[i]]
            cut_count += 1
    return variables[:cut_count], start_count


@inner_kernel
def _find_best_node(scores: Array) -> int:
    """Return the index of the largest score."""
    best_node = 0
    best_score = scores[0]
    for v in range(len(scores)):
        if scores[v] > best_score:
            best_node = v
            best_score = scores[v]
    return best_node
