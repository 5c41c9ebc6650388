"""Canonical numbering of clusters and of pairs, and detection of duplicate rows."""

import numpy as np

from relagg.core.jit.kernels import Array


def relabel_by_size(labels: Array) -> Array:
    """Renumber clusters from 0 by decreasing size, breaking ties by their first row."""
    if labels.min() < 0 or labels.max() > 2 * len(labels):
        labels = np.unique(labels, return_inverse=True)[1]
    sizes = np.bincount(labels)
    first_rows = np.full(len(sizes), len(labels))
    np.minimum.at(first_rows, labels, np.arange(len(labels)))
    return np.argsort(np.lexsort((first_rows, -sizes)))[labels]


def relabel_by_first_row(labels: Array) -> Array:
    """Renumber arbitrary labels from 0, in the order of their first appearance."""
    _, first_rows, inverse_indices = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[inverse_indices]


def find_unique_rows(rows: Array) -> tuple[Array, Array]:
    """Return the index of each unique row's first occurrence, and the inverse indices.

    Rows are compared as byte strings, which is much faster than `np.unique(axis=0)`.
    """
    row_bytes = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    return np.unique(row_bytes, return_index=True, return_inverse=True)[1:]


def list_pairs(item_count: int) -> tuple[Array, Array]:
    """Return the pairs a < b in the order of every array over pairs: (0, 1), (0, 2), ..."""
    items = np.arange(item_count)
    first, second = np.nonzero(items[:, None] < items)
    return first, second


def get_pair_index(a: Array | int, b: Array | int, item_count: int) -> Array:
    """Return the index of the unordered pair {a, b} in `list_pairs(item_count)`."""
    low, high = np.minimum(a, b), np.maximum(a, b)
    return np.asarray(low * (2 * item_count - low - 3) // 2 + high - 1)
