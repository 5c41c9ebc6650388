"""Split clusters into the connected components of their positive weights."""

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.union_find import merge_components
from relagg.problems.condorcet.constraints import PartitionConstraints
from relagg.problems.condorcet.weights.protocol import PairWeights


def split_disconnected_clusters(
    labels: Array, pair_weights: PairWeights, constraints: PartitionConstraints
) -> Array:
    """Split clusters as far as `constraints` allow. If all are connected, return `labels` itself.

    No pair across two components of a cluster has a positive weight, so the objective cannot fall.
    """
    cluster_count = int(labels.max()) + 1
    next_label = cluster_count
    if next_label == constraints.max_clusters:
        return labels
    representatives = merge_components(
        pair_weights.find_components_within(labels), *constraints.together.T
    )
    roots = np.flatnonzero(representatives == np.arange(len(representatives)))
    if len(roots) == cluster_count:
        return labels

    # Components leave their cluster, smallest first, in batches of at least `min_size` rows. The
    # largest component keeps the label.
    component_sizes = np.bincount(representatives)
    roots = roots[np.lexsort((component_sizes[roots], labels[roots]))]
    cluster_sizes = np.bincount(labels).tolist()
    root_labels = labels.copy()
    min_size = constraints.min_size
    batch: list[int] = []
    batch_label = batch_size = 0
    for root, label in zip(roots.tolist(), labels[roots].tolist(), strict=True):
        if next_label == constraints.max_clusters:
            break
        if label != batch_label:
            batch_label = label
            batch, batch_size = [], 0
        batch.append(root)
        batch_size += int(component_sizes[root])
        if min_size <= batch_size <= cluster_sizes[label] - min_size:
            root_labels[batch] = next_label
            next_label += 1
            cluster_sizes[label] -= batch_size
            batch, batch_size = [], 0
    return root_labels[representatives]
