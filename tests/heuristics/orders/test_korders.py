import numpy as np

from relagg import OrdersProblem, solve
from relagg.heuristics.orders.korders import _classify_patterns


def test_classify_patterns_splits_weight_equally_among_nearest_centroids():
    distances = np.array([[1], [1], [2]])
    margins = np.array([[1, -1]], np.int8)
    cluster_margins, cluster_weights, cost = _classify_patterns(distances, margins, np.array([3]))
    assert cluster_margins.tolist() == [[1.5, -1.5], [1.5, -1.5], [0, 0]]
    assert cluster_weights.tolist() == [1.5, 1.5, 0]
    assert cost == 3


def test_kmodes_reports_cyclic_centroid_as_relaxed():
    result = solve(OrdersProblem(counts=[[0, 9, 0], [0, 0, 3], [5, 0, 0]], options="ABC"), "kmodes")
    assert (result.status, result.objective, result.gap) == ("relaxed", 0, None)
    assert result.relations == [[("A", "B"), ("C", "A"), ("B", "C")]]
