"""The k-orders paper's Figures 3 to 6, for the user's own data."""

import math
from itertools import batched, chain

import networkx as nx
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from relagg.analysis.preferences.study import Study
from relagg.analysis.structure import TradeOffAnalysis, compute_state_distances, structure_graph
from relagg.core.jit.kernels import Array
from relagg.reports.plotting import (
    COLORS,
    MAX_WIDTH_INCHES,
    MIN_FONT_SIZE,
    add_legend,
    create_axes_grid,
    format_label,
    format_labels,
    get_series_style,
)

_MAX_LABELED_PAIRS = 45
_MAX_LABELED_STATES = 55


def plot_structure(study: Study) -> Figure:
    """Plot the graph of the states, and their probabilities, as in Figures 3 and 5."""
    structure = study.structures["k-orders"]
    trade_offs = study.components
    probabilities = structure.fit.probabilities
    state_count = len(structure.signs)
    figure, ((graph_axes, bar_axes),) = create_axes_grid(
        1, 2, min(7.0, 3.6 + state_count / 20), width_ratios=[3, 2]
    )
    distance_graph = nx.from_numpy_array(compute_state_distances(structure.signs))
    positions = _compute_layout(distance_graph)
    bar_order = np.arange(state_count)[::-1]
    if trade_offs is None:
        graph_axes.set_axis_off()
    else:
        weights = trade_offs.weights[:, 0]
        bar_order = np.argsort(weights, kind="stable")
        positions = np.c_[positions[:, 0].argsort().argsort(), weights]
        balanced_weight = trade_offs.weights[0].sum() / 2
        graph_axes.axhline(balanced_weight, color="grey", linestyle="--")
        midrank = (weights < balanced_weight).sum() + (weights == balanced_weight).sum() / 2 - 0.5
        bar_axes.axhline(midrank, color="grey", linestyle="--")
        graph_axes.set_ylabel(format_label(f"trade-offs settled for {trade_offs.names[0]}", 60))
        graph_axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    for edge in nx.minimum_spanning_tree(distance_graph).edges:
        graph_axes.plot(*positions[list(edge)].T, zorder=1, color="0.75", linestyle=":")
    for edge in structure_graph(structure.signs).edges:
        graph_axes.plot(*positions[list(edge)].T, zorder=1, color="black", linewidth=1.5)
    graph_axes.scatter(
        *positions.T, s=130 + 900 * probabilities, color="#cfe5f5", edgecolors=COLORS[0], zorder=2
    )
    for state, position in enumerate(positions):
        graph_axes.text(*position, str(state), ha="center", va="center", fontsize=8)
    graph_axes.set_xticks([])
    graph_axes.margins(0.1)
    bar_axes.barh(np.arange(state_count), probabilities[bar_order], color=COLORS[0])
    labeled_bars = np.arange(0, state_count, math.ceil(state_count / _MAX_LABELED_STATES))
    bar_axes.set_yticks(labeled_bars, bar_order[labeled_bars], fontsize=MIN_FONT_SIZE)
    bar_axes.set(xlabel="probability", ylabel="state")
    return figure


def _compute_layout(distance_graph: nx.Graph) -> Array:
    """Return Kamada–Kawai coordinates. An offset on the distances prevents overlapping nodes."""
    target_distances = {
        a: {b: edge["weight"] + 2 for b, edge in distance_graph[a].items()} for a in distance_graph
    }
    return np.array(list(nx.kamada_kawai_layout(distance_graph, dist=target_distances).values()))


def plot_error_rates(study: Study) -> Figure:
    """Plot each pair's two error rates, as in Figure 4."""
    fit = study.structures["k-orders"].fit
    trade_offs = study.components
    pairs = study.item_pairs
    if trade_offs is None:
        all_rates = np.array([fit.beta, fit.eta])
        titles = ["β: second chosen in error", "η: first chosen in error"]
    else:
        all_rates = trade_offs.error_rates
        titles = format_labels(f"false {name}" for name in trade_offs.names)
        pairs = [pairs[item] for item in np.flatnonzero(trade_offs.is_trade_off)]
    y_limit = 1.05 * max(0.1, np.nan_to_num(all_rates).max())
    figure, grid = create_axes_grid(2, 1, 2.3, sharex=True, sharey=True)
    for series, (axes, rates, title) in enumerate(zip(grid[:, 0], all_rates, titles, strict=True)):
        is_defined = np.isfinite(rates)
        axes.bar(np.flatnonzero(is_defined), rates[is_defined], color=COLORS[series])
        undefined = np.flatnonzero(~is_defined)
        axes.plot(
            undefined, np.zeros(len(undefined)), "x", color="grey", clip_on=False, in_layout=False
        )
        axes.set_title(title, loc="left", fontsize=10)
        axes.set(ylabel="error rate", ylim=(0, y_limit))
    if len(pairs) <= _MAX_LABELED_PAIRS:
        option_labels = format_labels(chain.from_iterable(pairs), 12)
        labels = [f"{a} : {b}" for a, b in batched(option_labels, 2, strict=True)]
        grid[1, 0].set_xticks(range(len(pairs)), labels, rotation=90, fontsize=MIN_FONT_SIZE)
    else:
        grid[1, 0].set_xlabel("pair")
    return figure


def plot_favoring_probabilities(trade_offs_by_group: dict[str, TradeOffAnalysis]) -> Figure:
    """Plot each group's probability of favoring each component, as in Figure 6."""
    group_count = len(trade_offs_by_group)
    figure, ((axes,),) = create_axes_grid(1, 1, 3.2, 6 if group_count < 3 else MAX_WIDTH_INCHES)
    for series, trade_offs in enumerate(trade_offs_by_group.values()):
        axes.plot([0, 1], trade_offs.favoring_probabilities, **get_series_style(series))
        axes.set_xticks([0, 1], format_labels(trade_offs.names))
    axes.set(ylabel="probability of favouring", ylim=(-0.02, 1.02), xlim=(-0.3, 1.3))
    if group_count > 1:
        add_legend(figure, list(trade_offs_by_group))
    return figure
