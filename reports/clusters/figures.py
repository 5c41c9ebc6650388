"""The figures of the cluster report."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from relagg.analysis.clustering.sweep import SweepPoint
from relagg.core.jit.kernels import Array
from relagg.problems.condorcet.problem import CondorcetProblem
from relagg.problems.condorcet.table import Table
from relagg.reports.plotting import (
    COLORS,
    MIN_FONT_SIZE,
    create_axes_grid,
    format_labels,
    get_series_style,
)

MAX_PLOTTED_ROWS = 400
_MAX_LABELED_ROWS = 50
_MAX_CLUSTER_BORDERS = 60
# In a stacked bar of sizes, this many clusters have their own color. The rest are pooled.
_MAX_STACKED_CLUSTERS = 6


def plot_agreement(problem: CondorcetProblem, labels: Array) -> Figure:
    """Plot a heat map of the pairwise similarities of evenly spaced rows, in cluster order."""
    positions = np.linspace(0, problem.size - 1, min(problem.size, MAX_PLOTTED_ROWS))
    rows = np.argsort(labels, kind="stable")[positions.round().astype(int)]
    if problem.table is None:
        values = problem.pair_weights.compute_block(rows).astype(float)
        center = 0.0
        min_value, max_value = -np.inf, np.inf
        colorbar_label = "pair weight"
    else:
        values = _compute_agreement_rates(problem.table, rows)
        center = float(problem.threshold)
        min_value, max_value = 0, 1
        colorbar_label = "share of variables that agree"
    row_labels = labels[rows]
    within_cluster_sums = np.nansum(values * (row_labels[:, None] == row_labels), axis=1)
    order = np.lexsort((-within_cluster_sums, row_labels))
    rows, values = rows[order], values[np.ix_(order, order)]
    half_range = np.abs(np.nan_to_num(values - center)).max() or 1
    vmin, vmax = center - half_range, center + half_range
    figure, ((axes,),) = create_axes_grid(1, 1, 6)
    image = axes.imshow(values, cmap="RdBu", vmin=vmin, vmax=vmax, interpolation="nearest")
    colorbar = figure.colorbar(image, label=colorbar_label, shrink=0.7)
    colorbar.ax.set_ylim(max(min_value, vmin), min(max_value, vmax))
    for border in np.flatnonzero(np.diff(row_labels))[:_MAX_CLUSTER_BORDERS] + 0.5:
        axes.axhline(border, color="black", linewidth=0.8)
        axes.axvline(border, color="black", linewidth=0.8)
    names = []
    if len(rows) <= _MAX_LABELED_ROWS:
        names = format_labels((problem.rows[i] if problem.rows else i + 1 for i in rows), 24)
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=MIN_FONT_SIZE)
    axes.set_yticks(range(len(names)), names, fontsize=MIN_FONT_SIZE)
    axes.grid(False)
    return figure


def _compute_agreement_rates(table: Table, rows: Array) -> Array:
    """Return the fraction of each pair's compared variables that agree, or NaN if it has none."""
    diagonal = np.eye(len(rows)) * table.observed_shares[rows]
    agreements = table.compute_pair_weights(rows, 0, 1) + diagonal
    comparisons = table.compute_pair_weights(rows, -1, 0) + diagonal
    return np.asarray(agreements / np.where(comparisons > 0, comparisons, np.nan))


def plot_sweep(
    x_values: Sequence[float], points: Sequence[SweepPoint], x_label: str, marked_x: float
) -> Figure:
    """Plot objective, stability, evidence and sizes against a parameter, with a line at `marked_x`.

    If `marked_x` is an integer, so are the ticks.
    """
    curves = {
        "objective": [point.candidate.objective for point in points],
        "stability": [point.stability for point in points],
        "evidence": [point.candidate.evidence for point in points],
    }
    figure, grid = create_axes_grid(2, 2, 2.4, sharex=True)
    for axes, (name, values) in zip(grid.flat, curves.items(), strict=False):
        axes.plot(x_values, values, **get_series_style(0))
        axes.set(ylabel=name, ylim=(0, 1.05) if name == "stability" else None)
    grid[1, 0].set_visible(any(curves["evidence"]))
    _plot_cluster_sizes(grid[1, 1], x_values, [point.candidate.sizes for point in points])
    for axes in grid.flat:
        if min(x_values) <= marked_x <= max(x_values):
            axes.axvline(marked_x, color=COLORS[1], linestyle=":", zorder=0)
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=isinstance(marked_x, int)))
    for axes in grid[1]:
        axes.set_xlabel(x_label)
    return figure


def _plot_cluster_sizes(axes: Axes, x_values: Sequence[float], all_sizes: list[Array]) -> None:
    """Plot each partition's relative cluster sizes as a stacked bar."""
    width = 0.8 * np.diff(x_values).min(initial=1).clip(0.015)
    all_fractions = [np.sort(sizes)[::-1] / sizes.sum() for sizes in all_sizes]
    layers = [(slice(rank, rank + 1), COLORS[rank]) for rank in range(_MAX_STACKED_CLUSTERS)]
    layers.append((slice(_MAX_STACKED_CLUSTERS, None), "0.8"))
    bottom = np.zeros(len(x_values))
    for ranks, color in layers:
        heights = [fractions[ranks].sum() for fractions in all_fractions]
        axes.bar(x_values, heights, width, bottom, color=color, edgecolor="white", linewidth=0.5)
        bottom += heights
    axes.set_ylabel("sizes, largest first")
