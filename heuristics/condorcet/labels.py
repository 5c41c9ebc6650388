"""Cluster labels as the local searches hold them."""

import numpy as np

from relagg.core.jit.kernels import Array, kernel

# The label of a row or node that is in no cluster yet.
UNASSIGNED = -1


@kernel
def compact_labels(labels: Array) -> Array:
    """Return each label's rank among the labels in use. No label may be `UNASSIGNED`."""
    ranks = np.zeros(labels.max() + 2, np.int64)
    for label in labels:
        ranks[label + 1] = 1
    for label in range(1, len(ranks)):
        ranks[label] += ranks[label - 1]
    compacted = np.empty(len(labels), np.int64)
    for i in range(len(labels)):
        compacted[i] = ranks[labels[i]]
    return compacted


def assign_singleton_labels(labels: Array) -> Array:
    """Return `labels` with a new label for each `UNASSIGNED` row."""
    is_unassigned = labels == UNASSIGNED
    return np.where(is_unassigned, labels.max() + np.cumsum(is_unassigned), labels)
