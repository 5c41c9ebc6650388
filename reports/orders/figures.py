"""The figures of the report on orders."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator, PercentFormatter

from relagg.core.jit.kernels import Array
from relagg.problems.orders.solutions import Orders
from relagg.reports.plotting import COLORS, MIN_FONT_SIZE, create_axes_grid, format_labels

# A figure has at most this many options, the best-ranked ones.
MAX_PLOTTED_OPTIONS = 60
# A heat map's cells are annotated with their values up to these numbers of columns.
_MAX_ANNOTATED_OPTIONS = 12
_MAX_ANNOTATED_ORDERS = 20
_MAX_LABELED_ORDERS = 40


def plot_margins(names: Sequence[str], counts: Array) -> Figure:
    """Plot the relative pairwise margins. `counts[a, b]` is how often a was chosen over b."""
    option_count = len(names)
    totals = counts + counts.T
    margins = (counts - counts.T) / np.where(totals > 0, totals, np.nan)
    height = float(np.clip(2 + 0.42 * option_count, 4, 8))
    figure, ((axes,),) = create_axes_grid(1, 1, height, height + 1.8)
    image = _plot_heat_map(axes, margins, names, "RdBu", (-1, 1))
    if option_count <= _MAX_ANNOTATED_OPTIONS:
        _annotate_cells(axes, image, margins, "+.0%")
    labels = format_labels(names, 24)
    axes.set_xticks(range(option_count), labels, rotation=90, fontsize=_get_font_size(option_count))
    figure.colorbar(
        image,
        label="margin of the row",
        shrink=0.7,
        format=PercentFormatter(1),
        ticks=np.linspace(-1, 1, 5),
        # Many columns need the whole width for their labels.
        location="right" if option_count <= _MAX_ANNOTATED_OPTIONS // 2 else "top",
        aspect=30,
    )
    return figure


def plot_rank_intervals(intervals: dict[str, tuple[int, int]]) -> Figure:
    """Plot each option's rank and its interval. `intervals` lists the options best first."""
    names = list(intervals)[:MAX_PLOTTED_OPTIONS]
    rows = np.arange(len(names))
    lower, upper = np.array([intervals[name] for name in names]).T
    figure, ((axes,),) = create_axes_grid(1, 1, 0.8 + min(0.3 * len(names), 8), 7)
    axes.barh(rows, upper - lower + 0.6, 0.6, lower - 0.3, color=COLORS[5])
    axes.plot(rows + 1, rows, "o", color="black", markersize=4)
    _label_rows(axes, names)
    axes.set(xlabel="rank", xlim=(0.4, upper.max() + 0.6), ylim=(len(names) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def plot_ranks(
    solution: Orders, proportions: Array, x_label: str = "order", column_order: Array | None = None
) -> Figure:
    """Plot each order's proportion above a heat map of its rank for each option."""
    ranks = np.argsort(solution.orders, axis=1) + 1
    order_count, option_count = ranks.shape
    options = np.argsort(proportions @ ranks, kind="stable")[:MAX_PLOTTED_OPTIONS]
    columns = np.arange(order_count)
    if column_order is None:
        column_order = columns
    height = 0.4 + min(0.3 * len(options), 7)
    width = 4 + 0.5 * order_count
    figure, ((bar_axes,), (rank_axes,)) = create_axes_grid(
        2, 1, (height + 1.3) / 2, width, sharex=True, height_ratios=[1, height]
    )
    bar_axes.bar(columns, proportions[column_order], color=COLORS[0])
    bar_axes.set_ylabel("share")
    bar_axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    bar_axes.grid(False, axis="x")
    names = [solution.options[a] for a in options]
    cells = ranks[np.ix_(column_order, options)].T
    image = _plot_heat_map(rank_axes, cells, names, "viridis_r", (1, option_count))
    if order_count <= _MAX_ANNOTATED_ORDERS:
        _annotate_cells(rank_axes, image, cells, ".0f")
    stride = math.ceil(order_count / _MAX_LABELED_ORDERS)
    rank_axes.set_xticks(
        columns[::stride],
        column_order[::stride],
        fontsize=_get_font_size(order_count),
        rotation=90 if order_count > _MAX_ANNOTATED_ORDERS else 0,
    )
    rank_axes.set_xlabel(x_label)
    colorbar = figure.colorbar(image, ax=rank_axes, label="rank", ticks=MaxNLocator(integer=True))
    colorbar.ax.invert_yaxis()
    return figure


def _get_font_size(label_count: int) -> int:
    return 9 if label_count <= 30 else MIN_FONT_SIZE


def _label_rows(axes: Axes, names: Sequence[str]) -> None:
    labels = format_labels(names, 28)
    axes.set_yticks(range(len(names)), labels, fontsize=_get_font_size(len(names)))


def _plot_heat_map(
    axes: Axes, values: Array, row_names: Sequence[str], colormap: str, limits: tuple[int, int]
) -> AxesImage:
    vmin, vmax = limits
    image = axes.imshow(
        values, aspect="auto", interpolation="nearest", cmap=colormap, vmin=vmin, vmax=vmax
    )
    axes.set_facecolor("0.75")  # The color of a cell that is NaN.
    axes.grid(False)
    _label_rows(axes, row_names)
    return image


def _annotate_cells(axes: Axes, image: AxesImage, values: Array, number_format: str) -> None:
    font_size = max(MIN_FONT_SIZE, _get_font_size(len(values)) - 1)
    for row, column in np.argwhere(np.isfinite(values)):
        value = values[row, column]
        luminance = np.dot(image.to_rgba(value)[:3], (0.3, 0.6, 0.1))
        color = "white" if luminance < 0.5 else "black"
        text = format(value, number_format)
        axes.text(column, row, text, ha="center", va="center", color=color, fontsize=font_size)
