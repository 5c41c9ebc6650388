"""The α-Condorcet paper's indexes, and agreement with known classes."""

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.problems.condorcet.table import PairTotals, Table


def compute_criteria(
    all_pairs: PairTotals, within_clusters: PairTotals, unit: int, integral: bool
) -> dict[str, float]:
    """Return Condorcet's criterion f, the paper's g, and the quality: f per comparison.

    The totals are in multiples of 1/`unit`. If `integral`, f and g are returned as integers.
    """
    disagreements = all_pairs.comparisons - all_pairs.agreements
    f = disagreements + 2 * within_clusters.agreements - within_clusters.comparisons
    g = 2 * disagreements + 3 * within_clusters.agreements - 2 * within_clusters.comparisons
    criteria: dict[str, float]
    if integral:
        criteria = {"f": int(f), "g": int(g)}
    else:
        criteria = {"f": float(f / unit), "g": float(g / unit)}
    if all_pairs.comparisons:
        criteria["quality"] = float(f / all_pairs.comparisons)
    return criteria


def compute_inertia(table: Table, labels: Array, weights: Array) -> float:
    """Return the χ² inertia within clusters (the paper's Equation 13).

    Missing cells form one more category of their column. `weights` must be integers.
    """
    slot_totals = table.count_slots(np.zeros(len(table), np.int64), weights, 1)[:, 0]
    counts = table.count_occupied_slots(labels, weights)
    cluster_weights = np.bincount(labels, weights)
    slot_fractions = counts.weights / np.maximum(slot_totals[counts.slots], 1)
    cluster_fractions = counts.weights / np.maximum(cluster_weights[counts.clusters], 1)
    explained = float((slot_fractions * table.slot_shares[counts.slots]) @ cluster_fractions)
    total = int(table.slot_shares @ (slot_totals > 0))
    return max(0.0, (total - explained) / table.total_shares)


def compute_accuracy(labels: Array, truth: Array) -> float:
    """Return the fraction of rows in their class, under the best one-to-one matching of labels."""
    from scipy import sparse
    from sklearn.metrics.cluster import contingency_matrix

    overlaps = sparse.csr_array(contingency_matrix(truth, labels, sparse=True))
    # A dummy cluster per class guarantees a full matching. Weights are offset by 1, so that the
    # dummy edges, whose overlap is 0, are stored.
    overlaps.data += 1
    overlaps = sparse.hstack([overlaps, sparse.eye_array(overlaps.shape[0])], "csr")
    matching = sparse.csgraph.min_weight_full_bipartite_matching(overlaps, maximize=True)
    return float((overlaps[matching] - 1).sum() / len(labels))


def compute_adjusted_rand(labels: Array, truth: Array) -> float:
    """Return Hubert and Arabie's adjusted Rand index."""
    from sklearn.metrics import adjusted_rand_score

    return float(adjusted_rand_score(truth, labels))
