from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from relagg.reports.relations.figures import plot_hasse_diagram
from relagg.reports.relations.layout import assign_layers, compute_layout


def generate_covers(node_count, density, seed):
    is_edge = np.triu(np.random.default_rng(seed).random((node_count, node_count)) < density, 1)
    return list(nx.transitive_reduction(nx.DiGraph(is_edge)).edges)


@pytest.mark.parametrize("capacity", [2, 20])
@pytest.mark.parametrize("seed", range(3))
def test_layout_segments_imply_exactly_the_edges(capacity, seed):
    edges = generate_covers(20, 0.2, seed)
    layers = assign_layers(20, edges, capacity)
    layout = compute_layout(layers, edges, [1] * 20, 0.1)
    assert np.bincount(layers).max() <= capacity
    assert all(layout.layers[b] == layout.layers[a] + 1 for a, b in layout.segments)
    drawn = nx.transitive_closure(nx.DiGraph(layout.segments)).subgraph(range(20))
    assert set(drawn.edges) == set(nx.transitive_closure(nx.DiGraph(edges)).edges)


@pytest.mark.parametrize("density", [0, 0.1, 0.4])
def test_hasse_diagram_boxes_do_not_overlap(density):
    nodes = [[f"option ${a}$ {b}" for b in range(1 + a % 6)] for a in range(16)]
    figure = plot_hasse_diagram(nodes, generate_covers(16, density, 0)).figure
    figure.draw_without_rendering()
    boxes = [text.get_bbox_patch().get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) == 16
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
