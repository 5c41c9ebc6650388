"""A layered drawing of an acyclic graph, after Sugiyama, Tagawa and Toda (1981).

The nodes are numbered so that a < b in each edge (a, b).
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count, pairwise
from statistics import fmean
from typing import NamedTuple

_SWEEP_COUNT = 8


class Layout(NamedTuple):
    """The graph's nodes keep their indices. Dummy nodes follow, where edges cross a layer.

    Attributes:
        layers: Each node's layer, from 0.
        positions: Each node's center within its layer, from 0 to 1.
        segments: The edges between consecutive layers. Long edges from one node share segments.
        span: The largest total size of a layer's nodes.
    """

    layers: list[int]
    positions: list[float]
    segments: list[tuple[int, int]]
    span: float


def assign_layers(node_count: int, edges: Sequence[tuple[int, int]], capacity: int) -> list[int]:
    """Return for each node the first layer after its predecessors with under `capacity` nodes."""
    layers: list[int] = []
    for node in range(node_count):
        first = max((layers[a] + 1 for a, b in edges if b == node), default=0)
        layers.append(next(layer for layer in count(first) if layers.count(layer) < capacity))
    return layers


def compute_layout(
    layers: Sequence[int],
    edges: Sequence[tuple[int, int]],
    sizes: Sequence[float],
    dummy_size: float,
) -> Layout:
    """Lay out the nodes, which have these `layers`, and take `sizes` within their layers."""
    indices = {(node, layer): node for node, layer in enumerate(layers)}
    segments: set[tuple[int, int]] = set()
    for a, b in edges:
        path = [
            indices.setdefault((a, layer), len(indices)) for layer in range(layers[a], layers[b])
        ]
        segments.update(pairwise([*path, b]))
    all_layers = [layer for _, layer in indices]
    all_sizes = [*sizes, *[dummy_size] * (len(indices) - len(sizes))]
    rows: list[list[int]] = [[] for _ in range(max(layers) + 1)]
    for node, layer in enumerate(all_layers):
        rows[layer].append(node)
    span = max(sum(all_sizes[node] for node in row) for row in rows)
    positions = _reduce_crossings(rows, sorted(segments), [size / span for size in all_sizes])
    return Layout(all_layers, positions, sorted(segments), span)


def _reduce_crossings(
    rows: list[list[int]], segments: list[tuple[int, int]], sizes: list[float]
) -> list[float]:
    """Return the positions after sorting each row by barycenters, backward and forward in turn."""
    predecessors: defaultdict[int, list[int]] = defaultdict(list)
    successors: defaultdict[int, list[int]] = defaultdict(list)
    for a, b in segments:
        successors[a].append(b)
        predecessors[b].append(a)
    positions = [0.5] * len(sizes)
    for row_order, neighbors in [(rows[::-1], successors), (rows, predecessors)] * _SWEEP_COUNT:
        for row in row_order:
            barycenters = {v: fmean(positions[u] for u in neighbors[v] or [v]) for v in row}
            row.sort(key=barycenters.__getitem__)
            gap = (1 - sum(sizes[node] for node in row)) / len(row)
            start = 0.0
            for node in row:
                positions[node] = start + (sizes[node] + gap) / 2
                start += sizes[node] + gap
    return positions
