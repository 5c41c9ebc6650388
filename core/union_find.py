"""Connected components of an undirected graph, by a vectorised union-find.

A component's representative is its smallest node. This module needs no compilation, and does not
import scipy.sparse.csgraph, which takes longer to load than a small problem takes to solve.
"""

import numpy as np

from relagg.core.jit.kernels import Array


def find_components(node_count: int, first: Array, second: Array) -> Array:
    """Return each node's representative, given the edges (first[e], second[e])."""
    return merge_components(np.arange(node_count), first, second)


def merge_components(representatives: Array, first: Array, second: Array) -> Array:
    """Return each node's representative after adding the edges (first[e], second[e]).

    `representatives` is not modified, and each of its values must be its own representative. Each
    round links every root to its smallest adjacent root, and then compresses all paths.
    """
    while ((a := representatives[first]) != (b := representatives[second])).any():
        representatives = representatives.copy()
        np.minimum.at(representatives, np.maximum(a, b), np.minimum(a, b))
        while ((grandparents := representatives[representatives]) != representatives).any():
            representatives = grandparents
    return representatives


def label_components(representatives: Array) -> Array:
    """Return each node's component, numbered from 0 in the order of the representatives."""
    is_representative = representatives == np.arange(len(representatives))
    return (np.cumsum(is_representative) - 1)[representatives]
