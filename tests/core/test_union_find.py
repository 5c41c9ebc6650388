import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from relagg.core.labels import relabel_by_first_row
from relagg.core.union_find import find_components, label_components, merge_components


@pytest.mark.parametrize("edge_count", [0, 1, 20, 40, 200])
def test_find_components_matches_scipy(edge_count):
    first, second = np.random.default_rng(edge_count).integers(0, 50, (2, edge_count))
    graph = coo_array((np.ones(edge_count), (first, second)), (50, 50))
    expected = relabel_by_first_row(connected_components(graph, directed=False)[1])

    representatives = find_components(50, first, second)

    assert label_components(representatives).tolist() == expected.tolist()
    assert representatives.tolist() == [expected.tolist().index(label) for label in expected]


def test_merge_components_does_not_modify_its_input():
    representatives = np.array([0, 1, 1, 3, 0])
    merged = merge_components(representatives, np.array([2]), np.array([4]))
    assert merged.tolist() == [0, 0, 0, 3, 0]
    assert representatives.tolist() == [0, 1, 1, 3, 0]
