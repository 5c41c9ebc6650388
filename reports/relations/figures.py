"""The Hasse diagram of a partial order or a preorder. Lengths are in inches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from rich.cells import cell_len

from relagg.reports.plotting import COLORS, MAX_WIDTH_INCHES, create_axes_grid, format_labels
from relagg.reports.relations.layout import assign_layers, compute_layout

_FONT_SIZE = 8
_CHARACTER_WIDTH = 0.068
_LINE_HEIGHT = 0.135
_NODE_PADDING = 0.14
_DUMMY_SIZE = 0.04
_MIN_LAYER_GAP = 0.35
_MAX_LAYER_GAP = 1.5
_MAX_LABEL_LINES = 4
_MAX_LABEL_LENGTH = 24
_MIN_TRUNCATED_LENGTH = 10
# The part of the figure's width that a layer's boxes may take, beside its dummy nodes.
_MAX_BOXES_WIDTH = 0.8 * MAX_WIDTH_INCHES


class HasseDiagram(NamedTuple):
    """A figure whose edges lead to the right if `is_horizontal`, and otherwise downward."""

    figure: Figure
    is_horizontal: bool


def plot_hasse_diagram(
    nodes: Sequence[Sequence[str]], edges: Sequence[tuple[int, int]]
) -> HasseDiagram:
    """Plot a box per node with its tied options. Each edge (a, b) has a < b, and a before b."""
    labels, layers, is_horizontal = _select_orientation(nodes, edges)
    widths = np.array(list(map(_measure_width, labels)))
    heights = np.array(list(map(len, labels))) * _LINE_HEIGHT + _NODE_PADDING
    sizes, depths = (heights, widths) if is_horizontal else (widths, heights)
    layout = compute_layout(layers, edges, sizes.tolist(), _DUMMY_SIZE)

    layer_depths = np.zeros(max(layers) + 1)
    np.maximum.at(layer_depths, layers, depths)
    gap = _MIN_LAYER_GAP
    if is_horizontal:
        gap = min(_MAX_LAYER_GAP, (MAX_WIDTH_INCHES - layer_depths.sum()) / max(1, *layers))
    ends = np.cumsum(layer_depths + gap) - gap
    starts = ends - layer_depths
    centers = (starts + ends) / 2

    def get_point(node: int, offsets: np.ndarray) -> tuple[float, float]:
        position, offset = layout.positions[node], offsets[layout.layers[node]]
        return (offset, position) if is_horizontal else (position, offset)

    depth_limits = (-0.05, ends[-1] + 0.05)
    if is_horizontal:
        figure, ((axes,),) = create_axes_grid(1, 1, layout.span, ends[-1] + 0.2)
        axes.set(xlim=depth_limits, ylim=(1, 0))
    else:
        figure, ((axes,),) = create_axes_grid(1, 1, ends[-1], 1.5 * layout.span + 0.5)
        axes.set(xlim=(0, 1), ylim=depth_limits[::-1])
    axes.set_axis_off()
    # An edge is perpendicular to a layer within it, so that it passes behind no other box.
    lines = [
        [get_point(a, centers), get_point(a, ends), get_point(b, starts), get_point(b, centers)]
        for a, b in layout.segments
    ]
    axes.add_collection(LineCollection(lines, colors="0.45", linewidths=0.6), autolim=False)
    box = {"boxstyle": "round,pad=0.35", "facecolor": "white", "edgecolor": COLORS[0]}
    for node, label in enumerate(labels):
        x, y = get_point(node, centers)
        axes.text(x, y, "\n".join(label), ha="center", va="center", size=_FONT_SIZE, bbox=box)
    return HasseDiagram(figure, is_horizontal)


def _select_orientation(
    nodes: Sequence[Sequence[str]], edges: Sequence[tuple[int, int]]
) -> tuple[list[list[str]], list[int], bool]:
    """Return the labels, the layers, and whether the diagram is horizontal.

    It is the first drawing that fits the page, with the longest labels. If none does, wide layers
    are split.
    """
    layers = assign_layers(len(nodes), edges, len(nodes))
    for max_length in range(_MAX_LABEL_LENGTH, _MIN_TRUNCATED_LENGTH - 1, -2):
        labels = _format_node_labels(nodes, max_length)
        widths = list(map(_measure_width, labels))
        if np.bincount(layers, widths).max() <= _MAX_BOXES_WIDTH / 2:
            return labels, layers, False
        column_widths = np.zeros(max(layers) + 1)
        np.maximum.at(column_widths, layers, widths)
        if column_widths.sum() + _MIN_LAYER_GAP * max(layers) <= MAX_WIDTH_INCHES:
            return labels, layers, True
        if np.bincount(layers, widths).max() <= _MAX_BOXES_WIDTH:
            return labels, layers, False
    return labels, assign_layers(len(nodes), edges, int(_MAX_BOXES_WIDTH / max(widths))), False


def _measure_width(lines: list[str]) -> float:
    return max(map(cell_len, lines)) * _CHARACTER_WIDTH + _NODE_PADDING


def _format_node_labels(nodes: Sequence[Sequence[str]], max_length: int) -> list[list[str]]:
    """Return each node's lines: its first names, and the number of the others."""
    names = [name for node in nodes for name in node]
    label_by_name = dict(zip(names, format_labels(names, max_length), strict=True))
    labels = [[label_by_name[name] for name in node] for node in nodes]
    for lines in labels:
        if len(lines) > _MAX_LABEL_LINES:
            lines[_MAX_LABEL_LINES - 1 :] = [f"+{len(lines) - _MAX_LABEL_LINES + 1:,} more"]
    return labels
