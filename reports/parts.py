"""The parts of a report: headings, paragraphs, tables and figures."""

from collections.abc import Container, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count, groupby
from typing import TYPE_CHECKING

from relagg.reports.output_directory import get_figure_paths, get_table_paths

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class ReportFigure:
    """A matplotlib figure with its caption. `name` is the stem of its exported files.

    Words that no installed font can draw become numbers, and the caption gains their key.
    """

    name: str
    caption: str
    figure: Figure

    def __post_init__(self) -> None:
        from relagg.reports.fonts import resolve_missing_glyphs

        if key := resolve_missing_glyphs(self.figure):
            entries = "; ".join(f"{placeholder} {words}" for placeholder, words in key.items())
            caption = f"{self.caption} No installed font has these names: {entries}."
            object.__setattr__(self, "caption", caption)

    @property
    def export_paths(self) -> list[str]:
        return get_figure_paths(self.name)


@dataclass(frozen=True)
class ReportTable:
    """A table with its caption. Columns without any value are omitted from every format.

    Attributes:
        name: The stem of the table's exported files.
        columns: The number format of each column, by heading: a `format` specification, or
            `"time"`, `"exact"`, `"count"` or `"statistic"`. It is empty for a text column.
        bold_cells: The cells to emphasize, each as its row index and its column heading.
        key_column_count: The number of leading columns that identify a row. They are repeated
            where a wide table is split.
        column_groups: For a heading in a group of columns, the group's name and the subheading.
            CSV and Markdown have one header row, and use the heading itself.
        footer_row_count: The number of trailing rows that summarize the others.
        label: A LaTeX label. A table that has one is a float, and not a `longtable`.
    """

    name: str
    caption: str
    columns: dict[str, str]
    rows: Sequence[Sequence[object]]
    bold_cells: Set[tuple[int, str]] = frozenset()
    key_column_count: int = 1
    column_groups: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    footer_row_count: int = 0
    label: str | None = None

    @property
    def export_paths(self) -> list[str]:
        return get_table_paths(self.name)

    @cached_property
    def visible_columns(self) -> list[int]:
        """The indices of the columns that hold at least one value."""
        indices = range(len(self.columns))
        return [j for j in indices if any(row[j] not in (None, "") for row in self.rows)]

    @cached_property
    def headings(self) -> list[str]:
        return [list(self.columns)[j] for j in self.visible_columns]

    @cached_property
    def group_names(self) -> list[str]:
        """For each visible column, the name of its group, or an empty string."""
        return [self.column_groups.get(heading, ("", ""))[0] for heading in self.headings]

    @cached_property
    def subheadings(self) -> list[str]:
        """For each visible column, its heading without the name of its group."""
        return [self.column_groups.get(heading, ("", heading))[1] for heading in self.headings]

    @property
    def key_columns(self) -> range:
        """The indices, among the visible columns, of those that identify a row."""
        return range(sum(j < self.key_column_count for j in self.visible_columns))

    @property
    def body_row_count(self) -> int:
        return len(self.rows) - self.footer_row_count

    @cached_property
    def is_numeric(self) -> list[bool]:
        """For each visible column, whether it has a number format."""
        return [bool(self.columns[heading]) for heading in self.headings]

    @cached_property
    def cells(self) -> list[list[str]]:
        """The formatted values, as rows by visible columns."""
        formats = list(self.columns.values())
        return [
            [format_cell(row[j], formats[j]) for j in self.visible_columns] for row in self.rows
        ]

    def is_bold(self, row: int, column: int) -> bool:
        return (row, self.headings[column]) in self.bold_cells

    def group_columns(self, columns: Iterable[int]) -> list[list[int]]:
        """Split the indices of visible `columns` into groups. An ungrouped column is its own."""
        groups = groupby(columns, key=lambda j: self.group_names[j] or j)
        return [list(group) for _, group in groups]

    def split_columns(
        self, key_columns: range, widths: Sequence[float], max_width: float
    ) -> list[list[int]]:
        """Return blocks of visible columns that start with `key_columns`, and fit `max_width`.

        A group of columns is split only if it does not fit a block of its own.
        """

        def is_too_wide(columns: list[int]) -> bool:
            return sum(widths[j] for j in columns) > max_width

        blocks = [list(key_columns)]
        for group in self.group_columns(range(key_columns.stop, len(widths))):
            units = [[j] for j in group] if is_too_wide([*key_columns, *group]) else [group]
            for unit in units:
                if len(blocks[-1]) > len(key_columns) and is_too_wide(blocks[-1] + unit):
                    blocks.append(list(key_columns))
                blocks[-1] += unit
        return blocks


type ReportPart = Heading | Paragraph | ReportTable | ReportFigure


def make_unique_heading(heading: str, existing_headings: Container[str]) -> str:
    """Return `heading`, with a number such as `(2)` if it is in `existing_headings`."""
    candidates = chain([heading], (f"{heading} ({number})" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in existing_headings)


def format_cell(value: object, number_format: str) -> str:
    if value is None:
        return ""
    if not isinstance(value, int | float):
        return str(value)
    match number_format:
        case "time":
            if value >= 100:
                return f"{value:.0f}"
            return f"{value:.2f}" if value >= 0.995 else f"{value:.4f}"
        case "exact":
            return str(value) if isinstance(value, int) else f"{value:.12g}"
        case "count":  # A weighted count can be fractional.
            if isinstance(value, float) and value.is_integer():
                return f"{value:.0f}"
            return str(round(value, 1))
        case "statistic":
            return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    return format(value, number_format)
