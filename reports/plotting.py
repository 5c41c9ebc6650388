"""The style that all figures share."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from itertools import accumulate, zip_longest
from typing import Literal, TypedDict

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.typing import LineStyleType
from rich.cells import cell_len

from relagg.core.text import escape_control_characters
from relagg.harness.evaluation.aggregation import group_by

# Okabe and Ito's palette, which is safe for color-blind readers. Markers and line styles vary too.
COLORS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888"]
# A figure of at most this width is printed unscaled, so no text is below the minimum font size.
MAX_WIDTH_INCHES = 7.2
MIN_FONT_SIZE = 7
_MARKERS = "osD^vP*X<"
_LINE_STYLES: list[LineStyleType] = ["-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1))]


class SeriesStyle(TypedDict):
    """Keyword arguments for `Axes.plot`."""

    color: str
    marker: str
    linestyle: LineStyleType
    markersize: float


def format_label(text: object, max_length: int = 40) -> str:
    return format_labels([text], max_length)[0]


def format_labels(texts: Iterable[object], max_length: int = 40) -> list[str]:
    """Return users' texts truncated to `max_length`, and escaped so that they are not mathtext.

    A wide character, as in Chinese, has the length 2. Different texts get different labels: each
    keeps the part that distinguishes it, or else gets a number.
    """
    names = [escape_control_characters(str(text)) for text in texts]
    unique_names = list(dict.fromkeys(names))
    labels = {name: _truncate_name(name, max_length) for name in unique_names}
    # Each entry has names with equal labels, and the indices that their labels must keep.
    stack: list[tuple[list[str], list[int]]] = [
        (group, []) for group in group_by(unique_names, labels.__getitem__).values()
    ]
    while stack:
        group, indices = stack.pop()
        if len(group) > 1:
            characters = enumerate(zip_longest(*group))
            indices = [*indices, next(i for i, column in characters if len(set(column)) > 1)]
            labels |= {name: _truncate_name(name, max_length, indices) for name in group}
            subgroups = group_by(group, labels.__getitem__).values()
            stack += [(subgroup, indices) for subgroup in subgroups if len(subgroup) < len(group)]
    label_counts = Counter(labels.values())
    for number, name in enumerate(unique_names, 1):
        if label_counts[labels[name]] > 1:
            labels[name] += f" #{number}"
    return [labels[name].replace("$", r"\$") for name in names]


def _truncate_name(name: str, max_length: int, required_indices: Sequence[int] = ()) -> str:
    """Return `name` with ellipses, keeping its start and the ascending `required_indices`."""
    if cell_len(name) > max_length and required_indices:
        label = _take_prefix(name, max_length // 3)
        end = len(label)
        window_length = (max_length - cell_len(label)) // len(required_indices) - 1
        last_start = len(name) - len(_take_prefix(name[::-1], window_length))
        for index in required_indices:
            context = _take_prefix(name[:index][::-1], window_length // 3)
            start = max(end, min(index - len(context), last_start))
            window = _take_prefix(name[start:], window_length)
            label += f"…{window}" if start > end else window
            end = start + len(window)
        name = label + name[end:]
    return name if cell_len(name) <= max_length else f"{_take_prefix(name, max_length - 1)}…"


def _take_prefix(text: str, max_length: int) -> str:
    return text[: bisect_right(list(accumulate(map(cell_len, text))), max_length)]


def create_axes_grid(
    row_count: int,
    column_count: int,
    row_height: float = 3.2,
    width: float = MAX_WIDTH_INCHES,
    *,
    sharex: bool = False,
    sharey: bool | Literal["row"] = False,
    width_ratios: Sequence[float] | None = None,
    height_ratios: Sequence[float] | None = None,
) -> tuple[Figure, np.ndarray]:
    """Return a figure, and a 2-D array of its `Axes`. The sizes are in inches."""
    size = min(width, MAX_WIDTH_INCHES), row_height * row_count + 0.5
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(
        row_count,
        column_count,
        squeeze=False,
        sharex=sharex,
        sharey=sharey,
        width_ratios=width_ratios,
        height_ratios=height_ratios,
    )
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.set_axisbelow(True)
    return figure, grid


def get_series_style(index: int) -> SeriesStyle:
    return {
        "color": COLORS[index % len(COLORS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _LINE_STYLES[index % len(_LINE_STYLES)],
        "markersize": 5,
    }


def add_legend(
    figure: Figure, names: Sequence[str], visible_names: Container[str] | None = None
) -> None:
    """Add a legend in which series i is `names[i]`, restricted to `visible_names` if given."""
    labels = {
        index: label
        for index, (name, label) in enumerate(zip(names, format_labels(names), strict=True))
        if visible_names is None or name in visible_names
    }
    # The width in inches of the legend handle and the longest label.
    entry_width = 0.9 + 0.085 * max(map(cell_len, labels.values()), default=0)
    figure.legend(
        [Line2D([], [], **get_series_style(index)) for index in labels],
        list(labels.values()),
        loc="outside lower center",
        ncols=max(1, min(len(labels), int(figure.get_figwidth() / entry_width))),
        handlelength=3,  # Long enough to show the dash pattern.
        frameon=False,
    )
