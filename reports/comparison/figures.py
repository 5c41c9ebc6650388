"""The figures of a comparison. A method's index in `methods` selects its style in all of them."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter
from rich.cells import cell_len

from relagg.core.jit.kernels import Array
from relagg.harness.config.schema import FigureConfig
from relagg.harness.evaluation.aggregation import group_by
from relagg.harness.evaluation.criteria import GAP_CRITERION
from relagg.harness.evaluation.ranking import MethodRanking
from relagg.harness.evaluation.runs import EvaluatedRun, compute_mean_metric, group_by_method
from relagg.harness.evaluation.significance import PairwiseTest, find_cliques
from relagg.harness.metrics import METRIC_LABELS
from relagg.reports.plotting import (
    add_legend,
    create_axes_grid,
    format_label,
    format_labels,
    get_series_style,
)

_MIN_SECONDS = 1e-4  # Shorter times are clipped to this.
_WIDTH_INCHES = 6.2  # The text width of an article.
_POINTS_PER_CURVE = 400
_MARKERS_PER_CURVE = 7
# A gap axis is linear up to this gap, and logarithmic above it.
_LINEAR_GAP_LIMIT = 1e-3
# Similar sizes share a bin, so that a curve over many instances stays readable.
_SIZE_BINS_PER_DOUBLING = 3
_MAX_SIZE_TICKS = 10
# The characters that fit across a figure, and the minimum for one of its panels.
_FIGURE_LENGTH = 64
_MIN_PANEL_LENGTH = 12
_MAX_LEVEL_LENGTH = 24
_ROTATED_LABEL_INCHES = 1.5


def plot_performance_profile(
    ranking: MethodRanking, methods: list[str], to_proof: bool = False
) -> Figure:
    """Plot Dolan and Moré's profile of the time to the target, or to a proof."""
    times = {run: _get_time_to_target(run, to_proof) for run in ranking.runs}
    min_times = {
        instance: min(times[run] for run in runs)
        for instance, runs in ranking.runs_by_instance.items()
    }
    ratios_by_method = {}
    max_ratio = 1.0
    for method, runs in ranking.runs_by_method.items():
        ratios = [times[run] / min_times[run.instance] for run in runs if times[run] < np.inf]
        max_ratio = max([max_ratio, *ratios])
        if ratios or not to_proof:
            ratios_by_method[method] = ratios
    thresholds = np.geomspace(1, 2 * max_ratio, _POINTS_PER_CURVE)
    figure, axes = _plot_cumulative_fractions(ranking, methods, ratios_by_method, thresholds)
    target = "a proof" if to_proof else "the target"
    axes.set(xscale="log", xlabel=f"time to {target}, over the fastest run's")
    _format_log_ticks(axes.xaxis)
    return figure


def _get_time_to_target(run: EvaluatedRun, to_proof: bool) -> float:
    """Return the time to a proof or to the target, or infinity if it was not reached."""
    seconds = run.seconds_to_proof if to_proof else run.seconds_to_target
    return np.inf if seconds is None else max(seconds, _MIN_SECONDS)


def plot_time_to_target(ranking: MethodRanking, methods: list[str]) -> Figure:
    """Plot the empirical distribution of the time to the target, after Aiex et al. (2007)."""
    times_by_method = {
        method: [_get_time_to_target(run, to_proof=False) for run in ranking.runs_by_method[method]]
        for method in ranking.methods
    }
    return _plot_fractions_against_time(
        ranking, methods, times_by_method, "share of runs at target"
    )


def plot_gap_distribution(ranking: MethodRanking, methods: list[str]) -> Figure:
    gaps_by_method = {
        method: list(map(GAP_CRITERION.get_value, ranking.runs_by_method[method]))
        for method in ranking.methods
    }
    max_gap = max([0.01, *(gap for gaps in gaps_by_method.values() for gap in gaps)])
    thresholds = np.r_[
        np.linspace(0, _LINEAR_GAP_LIMIT, 40),
        np.geomspace(_LINEAR_GAP_LIMIT, min(1, 1.5 * max_gap), _POINTS_PER_CURVE),
    ]
    figure, axes = _plot_cumulative_fractions(ranking, methods, gaps_by_method, thresholds)
    _set_gap_scale(axes, "x")
    axes.set_xlabel("primal gap at most")
    return figure


def plot_proofs_against_time(ranking: MethodRanking, methods: list[str]) -> Figure:
    proven_runs = {
        method: [run for run in runs if run.has_proof]
        for method, runs in ranking.runs_by_method.items()
    }
    times_by_method = {
        method: [run.seconds_to_proof or 0 for run in runs]
        for method, runs in proven_runs.items()
        if runs
    }
    return _plot_fractions_against_time(
        ranking, methods, times_by_method, "share of instances proven"
    )


def _plot_fractions_against_time(
    ranking: MethodRanking,
    methods: list[str],
    times_by_method: Mapping[str, list[float]],
    y_label: str,
) -> Figure:
    times = _create_time_grid(ranking)
    figure, axes = _plot_cumulative_fractions(ranking, methods, times_by_method, times)
    axes.set(xscale="log", xlabel="seconds", ylabel=y_label)
    _format_log_ticks(axes.xaxis)
    return figure


def plot_gap_against_time(ranking: MethodRanking, methods: list[str]) -> Figure:
    times = _create_time_grid(ranking)
    curves = {}
    for method in ranking.methods:
        runs = ranking.runs_by_method[method]
        gap_sums = np.zeros(len(times))
        for run in runs:
            breakpoints, gaps = run.gap_curve
            gap_sums += gaps[np.searchsorted(breakpoints, times, "right") - 1]
        curves[method] = times, gap_sums / len(runs)
    figure, axes = _plot_curves(methods, curves)
    axes.set(xscale="log", xlabel="seconds", ylabel="mean primal gap so far")
    _format_log_ticks(axes.xaxis)
    _set_gap_scale(axes, "y")
    return figure


def plot_time_against_size(ranking: MethodRanking, methods: list[str]) -> Figure | None:
    """Plot the median time to a run's best answer, or return `None` if the sizes are similar."""
    curves = {}
    for method, runs in ranking.runs_by_method.items():
        points = [
            (run.record.size, run.seconds_to_best or 0)
            for run in runs
            if run.has_answer and run.record.size is not None
        ]
        if points:
            bins = group_by(points, lambda point: int(_SIZE_BINS_PER_DOUBLING * np.log2(point[0])))
            medians = [np.median(bins[index], axis=0) for index in sorted(bins)]
            sizes, times = np.maximum(medians, _MIN_SECONDS).T
            curves[method] = sizes, times
    if all(len(sizes) < 2 for sizes, _ in curves.values()):
        return None
    figure, axes = _plot_curves(methods, curves, drawstyle="default")
    axes.set(xscale="log", yscale="log", xlabel=ranking.runs[0].instance.problem.extent)
    axes.set_ylabel("median seconds to its best")
    _format_log_ticks(axes.xaxis)
    _format_log_ticks(axes.yaxis)
    all_sizes = np.concatenate([sizes for sizes, _ in curves.values()])
    axes.set_xticks(_list_size_ticks(round(all_sizes.min()), round(all_sizes.max())))
    return figure


def _list_size_ticks(min_size: int, max_size: int) -> list[int]:
    """Return both ends of a logarithmic axis, and round sizes between them that do not overlap."""
    min_ratio = (max_size / min_size) ** (1 / _MAX_SIZE_TICKS)
    multipliers = (1, 2, 5) if max_size > 10 * min_size else (1, 1.5, 2, 3, 4, 5, 6, 8)
    candidates = sorted(
        round(multiplier * 10**exponent)
        for multiplier in multipliers
        for exponent in range(len(str(max_size)))
    )
    ticks = [min_size]
    for size in candidates:
        if ticks[-1] * min_ratio < size < max_size / min_ratio:
            ticks.append(size)
    return [*ticks, max_size]


def _format_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with plain numbers. Exponents would be too small in print."""
    lower, upper = axis.get_view_interval()
    if upper < 100 * lower:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axis.set_minor_formatter(NullFormatter())


def plot_critical_difference(mean_ranks: dict[str, float], tests: Sequence[PairwiseTest]) -> Figure:
    """Plot Demšar's diagram: mean ranks on an axis, and a bar over methods that do not differ."""
    ranks = list(mean_ranks.values())
    method_count = len(ranks)
    cliques = find_cliques(list(mean_ranks), tests)
    left_label_count = (method_count + 1) // 2
    bars_height = 0.5 * len(cliques)
    height = bars_height + left_label_count + 0.5
    figure, ((axes,),) = create_axes_grid(1, 1, 0.3 * height + 0.2, _WIDTH_INCHES)
    for index, (name, rank) in enumerate(zip(format_labels(mean_ranks, 28), ranks, strict=True)):
        if index < left_label_count:
            x, row, alignment = 0.9, index, "right"
        else:
            x, row, alignment = method_count + 0.1, method_count - 1 - index, "left"
        y = bars_height + row + 1
        axes.plot([rank, rank, x], [0, y, y], color="black", linewidth=0.8, clip_on=False)
        label = f" {name} ({rank:.2f}) "
        axes.text(x, y, label, ha=alignment, va="center", fontsize=9)
    for row, (first, last) in enumerate(cliques):
        y = 0.5 * row + 0.45
        endpoints = [ranks[first] - 0.03, ranks[last] + 0.03]
        axes.plot(endpoints, [y, y], color="black", linewidth=4, clip_on=False)
    axes.set(xlim=(1, method_count), ylim=(height, 0), yticks=[], xlabel="mean rank")
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.grid(False)
    return figure


def plot_metrics_against_factor(
    runs: list[EvaluatedRun], methods: list[str], config: FigureConfig
) -> Figure | None:
    """Plot one of the suite's `figures`, or return `None` if it includes none of `runs`.

    With `config.panels`, the grid has a row per metric and a column per value of that factor.
    Without it, the metrics are side by side.
    """
    runs = [run for run in runs if config.includes_instance(run.instance.factors)]
    if not runs:
        return None
    metrics = ["primal_gap" if metric == "gap" else metric for metric in config.y]
    panel_factor = config.panels
    runs_by_level: dict[object, list[EvaluatedRun]]
    if panel_factor is None:
        runs_by_level = {None: runs}
        figure, grid = create_axes_grid(1, len(metrics), 3.4)
        grid = grid.T
    else:
        runs_by_level = group_by(runs, lambda run: run.instance.factors.get(panel_factor))
        figure, grid = create_axes_grid(
            len(metrics), len(runs_by_level), 2.4, sharex=True, sharey="row"
        )
    column_count = len(metrics) if panel_factor is None else len(runs_by_level)
    panel_length = max(_MIN_PANEL_LENGTH, _FIGURE_LENGTH // column_count)
    panel_titles = format_labels(
        (f"{panel_factor} = {level}" for level in runs_by_level), panel_length
    )
    levels = _sort_levels(run.instance.factors[config.x] for run in runs)
    level_labels = dict(zip(levels, format_labels(levels, _MAX_LEVEL_LENGTH), strict=True))
    is_categorical = not all(isinstance(level, int | float) for level in levels)
    is_crowded = len(levels) * max(map(cell_len, level_labels.values())) > panel_length
    if is_categorical and is_crowded:
        figure.set_figheight(figure.get_figheight() + _ROTATED_LABEL_INCHES)
    for metric, metric_axes in zip(metrics, grid, strict=True):
        for title, level_runs, axes in zip(
            panel_titles, runs_by_level.values(), metric_axes, strict=True
        ):
            if is_categorical:
                axes.xaxis.update_units(list(level_labels.values()))  # This fixes their order.
                axes.tick_params("x", labelrotation=90 if is_crowded else 0)
            for method, method_runs in group_by_method(level_runs).items():
                series_index = methods.index(method)
                _plot_factor_curve(axes, method_runs, config.x, metric, series_index, level_labels)
            if panel_factor is not None and metric == metrics[0]:
                axes.set_title(title, fontsize=10)
            if panel_factor is None or metric == metrics[-1]:
                axes.set_xlabel(format_label(config.x, panel_length))
        _label_metric_axis(metric_axes[0], metric)
    add_legend(figure, methods, {run.method for run in runs})
    return figure


def _sort_levels(levels: Iterable[object]) -> list[object]:
    """Return the distinct levels: numbers and fractions such as "1/3" by value, then the others."""

    def parse_value(level: object) -> float:
        try:
            return float(Fraction(str(level)))
        except ValueError, ZeroDivisionError:
            return np.inf

    return sorted(dict.fromkeys(levels), key=parse_value)


def _plot_factor_curve(
    axes: Axes,
    runs: list[EvaluatedRun],
    factor: str,
    metric: str,
    series_index: int,
    level_labels: Mapping[object, str],
) -> None:
    runs_by_level = group_by(runs, lambda run: run.instance.factors[factor])
    means = {
        level: mean
        for level, level_runs in runs_by_level.items()
        if (mean := compute_mean_metric(level_runs, metric)) is not None
    }
    style = get_series_style(series_index)
    levels = [level for level in level_labels if level in means]
    is_numeric = all(isinstance(level, int | float) for level in level_labels)
    x_values = np.array(levels if is_numeric else [level_labels[level] for level in levels])
    axes.plot(x_values, [means[level] for level in levels], **style)
    if all(isinstance(level, int) for level in level_labels):
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))


def _label_metric_axis(axes: Axes, metric: str) -> None:
    axes.set_ylabel(METRIC_LABELS[metric])
    if metric == "primal_gap":
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def _create_time_grid(ranking: MethodRanking) -> Array:
    max_seconds = max(instance.max_time_limit for instance in ranking.runs_by_instance)
    return np.geomspace(min(_MIN_SECONDS, max_seconds / 100), max_seconds, _POINTS_PER_CURVE)


def _plot_cumulative_fractions(
    ranking: MethodRanking,
    methods: list[str],
    values_by_method: Mapping[str, list[float]],
    thresholds: Array,
) -> tuple[Figure, Axes]:
    """Plot the fraction of all of a method's runs whose value is at most each threshold."""
    curves = {}
    for method, values in values_by_method.items():
        counts = np.searchsorted(np.sort(values), thresholds, "right")
        curves[method] = thresholds, counts / len(ranking.runs_by_method[method])
    figure, axes = _plot_curves(methods, curves)
    axes.set(ylabel="share of runs", ylim=(-0.03, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure, axes


def _plot_curves(
    methods: list[str], curves: Mapping[str, tuple[Array, Array]], drawstyle: str = "steps-post"
) -> tuple[Figure, Axes]:
    figure, ((axes,),) = create_axes_grid(1, 1, 3.2 + 0.1 * len(curves), _WIDTH_INCHES)
    for method, (x, y) in curves.items():
        # Markers distinguish the curves in grayscale. Offsets keep them visible on equal curves.
        series_index = methods.index(method)
        stride = max(1, len(x) // _MARKERS_PER_CURVE)
        offset = stride * series_index // len(methods)
        style = get_series_style(series_index)
        axes.plot(x, y, drawstyle=drawstyle, markevery=(offset, stride), **style)
    if curves:
        add_legend(figure, methods, curves)
    return figure, axes


def _set_gap_scale(axes: Axes, direction: Literal["x", "y"]) -> None:
    """Give one axis a symmetric logarithmic scale in percent, so that it can show a gap of 0."""
    getattr(axes, f"set_{direction}scale")("symlog", linthresh=_LINEAR_GAP_LIMIT, linscale=0.5)
    max_gap = max(getattr(axes, f"get_{direction}lim")()[1], 0.01)
    getattr(axes, f"set_{direction}lim")(-1e-4, max_gap * 1.3)
    getattr(axes, f"{direction}axis").set_major_formatter(lambda gap, _: f"{100 * gap:g}%")
