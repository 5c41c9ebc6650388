"""Render a table as LaTeX that fits an article's text width and breaks across pages.

Long text is wrapped. If the table is still too wide, the font size is reduced, and the first of two
key columns becomes headings over groups of rows. Columns that still do not fit continue in a
further table. A table with a label is a series of floats, and any other is a `longtable`. All
widths are in ems.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from relagg.reports.formats.escaping import escape_latex
from relagg.reports.parts import ReportTable

# The minimum text width of the article class, by font size.
_TEXT_WIDTHS = {"footnotesize": 38.0, "scriptsize": 42.0}
# The lines of a float that fit a page of the article class, below a caption and a header.
_MAX_FLOAT_LINES = {"footnotesize": 32, "scriptsize": 43}
_MAX_PENDING_FLOATS = 10  # LaTeX fails if too many floats wait for a page.
_COLUMN_PADDING = 0.7
_MIN_WRAP_WIDTH = 9.0
_MAX_NUMBER_WIDTH = 12.0  # A wider numeric column is wrapped like text.
# Upper bounds on the widths of Computer Modern's characters.
_CHARACTER_WIDTHS = {
    **dict.fromkeys("0123456789acegosz/$_", 0.5),
    **dict.fromkeys("bdhknpquvxy", 0.56),
    **dict.fromkeys("fijlrtI .,:;'!()[]-", 0.39),
    **dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZmw%=+<>#&", 0.84),
}
_DEFAULT_CHARACTER_WIDTH = 1.1
_CODE_POINT_WIDTH = 6  # For a character that pdfLaTeX prints as [U+XXXX].
_BOLD_WIDTH_FACTOR = 1.16


class _TableLayout(NamedTuple):
    """`column_blocks` holds the column indices of each block that the table is split into."""

    font_size: str
    groups_rows: bool
    column_blocks: list[list[int]]


def render_latex_table(table: ReportTable) -> str:
    packages = "booktabs,longtable" if table.label is None else "booktabs"
    lines = [rf"% Needs \usepackage{{{packages}}}"]
    if table.headings:
        natural_widths = [_measure_column(table, j) for j in range(len(table.headings))]
        min_widths = [
            width if is_numeric and width <= _MAX_NUMBER_WIDTH else min(width, _MIN_WRAP_WIDTH)
            for width, is_numeric in zip(natural_widths, table.is_numeric, strict=True)
        ]
        layouts = _generate_layouts(table, min_widths)
        layout = min(layouts, key=lambda candidate: _count_pieces(table, candidate))
        text_width = _TEXT_WIDTHS[layout.font_size]
        blocks = [
            _ColumnBlock(table, _allocate_widths(columns, min_widths, natural_widths, text_width))
            for columns in layout.column_blocks
        ]
        render_blocks = _render_longtables if table.label is None else _render_floats
        lines += render_blocks(blocks, layout)
    return "\n".join(lines) + "\n"


def _count_pieces(table: ReportTable, layout: _TableLayout) -> int:
    """Return the number of `longtable`s, or an estimate of the number of floats."""
    if table.label is None:
        return len(layout.column_blocks)
    float_count = math.ceil(len(table.rows) / _MAX_FLOAT_LINES[layout.font_size])
    return len(layout.column_blocks) * float_count


def _measure_character(character: str) -> float:
    if character in _CHARACTER_WIDTHS:
        return _CHARACTER_WIDTHS[character]
    return _CODE_POINT_WIDTH if "U+" in escape_latex(character) else _DEFAULT_CHARACTER_WIDTH


@lru_cache(maxsize=10_000)
def _measure_text(text: str) -> float:
    return sum(map(_measure_character, text))


def _measure_cell(table: ReportTable, i: int, j: int) -> float:
    return _measure_text(table.cells[i][j]) * (_BOLD_WIDTH_FACTOR if table.is_bold(i, j) else 1)


def _measure_column(table: ReportTable, j: int) -> float:
    """Return the minimum width at which only the heading wraps."""
    cell_widths = (_measure_cell(table, i, j) for i in range(len(table.rows)))
    group_name = table.group_names[j]
    group_width = min(_MIN_WRAP_WIDTH, max(map(_measure_text, group_name.split()), default=0))
    group_share = group_width / table.group_names.count(group_name)
    return max([group_share, *map(_measure_text, table.subheadings[j].split()), *cell_widths])


def _generate_layouts(table: ReportTable, min_widths: list[float]) -> Iterator[_TableLayout]:
    """Yield the candidate layouts in order of preference."""
    key_count = len(table.key_columns)
    can_group_rows = key_count == 2 and not table.is_numeric[0] and table.label is None
    padded_widths = [width + _COLUMN_PADDING for width in min_widths]
    for groups_rows in [False, True] if can_group_rows else [False]:
        key_columns = range(1 if groups_rows else 0, key_count)
        for font_size, text_width in _TEXT_WIDTHS.items():
            blocks = table.split_columns(key_columns, padded_widths, text_width)
            yield _TableLayout(font_size, groups_rows, blocks)


def _allocate_widths(
    columns: list[int], min_widths: list[float], natural_widths: list[float], text_width: float
) -> dict[int, float]:
    """Return each column's width, with the slack divided by max-min fairness among the columns."""
    slack = text_width - sum(min_widths[j] + _COLUMN_PADDING for j in columns)
    widths = {j: min_widths[j] for j in columns}
    by_demand = sorted(columns, key=lambda j: natural_widths[j] - min_widths[j])
    for index, j in enumerate(by_demand):
        widths[j] = min(natural_widths[j], min_widths[j] + slack / (len(columns) - index))
        slack -= widths[j] - min_widths[j]
    return widths


def _render_parbox(text: str, width: float, anchor: str = "t", alignment: str = "l") -> str:
    # A word that is wider than the box may break after any character.
    words = (
        r"\allowbreak{}".join(map(escape_latex, word))
        if _measure_text(word) > width
        else escape_latex(word)
        for word in text.split()
    )
    command = {"l": r"\raggedright", "c": r"\centering", "r": r"\raggedleft"}[alignment]
    return rf"\parbox[{anchor}]{{{width:.2f}em}}{{{command} {' '.join(words)}\strut}}"


def _count_lines(text: str, width: float) -> int:
    """Return the lines that `text` needs in a box of `width`, as `_render_parbox` wraps it."""
    line_count, line_width = 1, 0.0
    for word in text.split():
        for piece in word if _measure_text(word) > width else [word]:
            line_width += _measure_text(piece)
            if line_width > width + 1e-9:
                line_count, line_width = line_count + 1, _measure_text(piece)
        line_width += _measure_text(" ")
    return line_count


def _fit_heading(text: str, width: float, alignment: str) -> str:
    if _measure_text(text) > width:
        return _render_parbox(text, width, "b", alignment)
    return escape_latex(text)


@dataclass(frozen=True)
class _ColumnBlock:
    """The columns of `table` that are the keys of `widths`."""

    table: ReportTable
    widths: dict[int, float]

    @property
    def column_specification(self) -> str:
        return "".join(map(self._get_alignment, self.widths))

    def render_header(self) -> Iterator[str]:
        yield r"\toprule"
        if any(self.table.group_names[j] for j in self.widths):
            yield from self._render_group_names()
        headings = (
            _fit_heading(self.table.subheadings[j], width, self._get_alignment(j))
            for j, width in self.widths.items()
        )
        yield " & ".join(headings) + r" \\"
        yield r"\midrule"

    def render_row(self, i: int, blank_count: int = 0) -> str:
        """Return row `i`, without its first `blank_count` cells."""
        cells = ("" if j < blank_count else self._render_cell(i, j) for j in self.widths)
        rule = "\\midrule\n" if i == self.table.body_row_count else ""
        return rule + " & ".join(cells) + r" \\"

    def estimate_line_count(self, i: int) -> int:
        return max(_count_lines(self.table.cells[i][j], width) for j, width in self.widths.items())

    def estimate_extra_header_lines(self) -> int:
        """Return the lines that wrapping adds to the two header rows."""
        table = self.table
        group_lines = max(
            _count_lines(table.group_names[group[0]], self._measure_group(group))
            for group in table.group_columns(self.widths)
        )
        heading_lines = max(
            _count_lines(table.subheadings[j], width) for j, width in self.widths.items()
        )
        return group_lines + heading_lines - 2

    def _measure_group(self, group: list[int]) -> float:
        return sum(self.widths[j] + _COLUMN_PADDING for j in group) - _COLUMN_PADDING

    def _get_alignment(self, j: int) -> str:
        return "r" if self.table.is_numeric[j] else "l"

    def _render_cell(self, i: int, j: int) -> str:
        table = self.table
        if _measure_cell(table, i, j) > self.widths[j]:
            text = _render_parbox(table.cells[i][j], self.widths[j], "t", self._get_alignment(j))
        else:
            text = escape_latex(table.cells[i][j])
        return rf"\textbf{{{text}}}" if table.is_bold(i, j) else text

    def _render_group_names(self) -> Iterator[str]:
        cells = []
        rules = []
        last_position = 0
        for group in self.table.group_columns(self.widths):
            first_position = last_position + 1
            last_position += len(group)
            if name := self.table.group_names[group[0]]:
                width = self._measure_group(group)
                cells.append(
                    rf"\multicolumn{{{len(group)}}}{{c}}{{{_fit_heading(name, width, 'c')}}}"
                )
                rules.append(rf"\cmidrule(lr){{{first_position}-{last_position}}}")
            else:
                cells.append("")
        yield " & ".join(cells) + r" \\"
        yield "".join(rules)


def _render_style(layout: _TableLayout) -> str:
    return rf"\{layout.font_size}\setlength{{\tabcolsep}}{{{_COLUMN_PADDING / 2}em}}"


def _render_longtables(blocks: list[_ColumnBlock], layout: _TableLayout) -> Iterator[str]:
    # A `longtable` fails in two columns, so such an article changes to one column around it.
    yield r"\let\relaggrestore\relax"
    yield r"\csname if@twocolumn\endcsname\onecolumn\let\relaggrestore\twocolumn\fi"
    yield r"\begingroup" + _render_style(layout)
    for index, block in enumerate(blocks):
        yield from _render_longtable(block, layout.groups_rows, is_continuation=index > 0)
    yield r"\endgroup\relaggrestore\relax"


def _render_longtable(
    block: _ColumnBlock, groups_rows: bool, is_continuation: bool
) -> Iterator[str]:
    table, widths = block.table, block.widths
    if is_continuation:
        yield r"\addtocounter{table}{-1}"
    yield rf"\begin{{longtable}}{{{block.column_specification}}}"
    if is_continuation:
        yield r"\caption[]{Further columns.} \\"
    else:
        yield rf"\caption{{{escape_latex(table.caption)}}} \\"
    yield from [*block.render_header(), r"\endfirsthead", *block.render_header(), r"\endhead"]
    for i, (group_name, *_) in enumerate(table.cells):
        if groups_rows and (i == 0 or group_name != table.cells[i - 1][0]):
            title = _render_parbox(group_name, max(_MIN_WRAP_WIDTH, sum(widths.values())))
            spacing = r"\addlinespace" if i > 0 else ""
            yield rf"{spacing}\multicolumn{{{len(widths)}}}{{l}}{{\slshape{title}}} \\*"
        yield block.render_row(i)
    yield from [r"\bottomrule", r"\end{longtable}"]


def _render_floats(blocks: list[_ColumnBlock], layout: _TableLayout) -> Iterator[str]:
    """Yield `table*` floats, which span the page in one and in two columns, with one number."""
    max_lines = _MAX_FLOAT_LINES[layout.font_size]
    pieces = [(block, rows) for block in blocks for rows in _split_rows(block, max_lines)]
    for index, (block, rows) in enumerate(pieces):
        table = block.table
        yield r"\begin{table*}[tp]\centering"
        if index == 0:
            yield rf"\caption{{{escape_latex(table.caption)}}}\label{{{table.label}}}"
        else:
            yield r"\addtocounter{table}{-1}\caption[]{Continued.}"
        yield r"\smallskip" + _render_style(layout)
        yield rf"\begin{{tabular}}{{{block.column_specification}}}"
        yield from block.render_header()
        for i in rows:
            yield block.render_row(i, 0 if i == rows[0] else _count_repeated_keys(table, i))
        yield from [r"\bottomrule", r"\end{tabular}", r"\end{table*}"]
        if (index + 1) % _MAX_PENDING_FLOATS == 0:
            yield r"\clearpage"


def _split_rows(block: _ColumnBlock, max_lines: int) -> list[list[int]]:
    """Return the row indices of each float. The footer stays with the last row of the body."""
    max_lines -= block.estimate_extra_header_lines()
    chunks: list[list[int]] = [[]]
    line_count = 0
    for i in range(len(block.table.rows)):
        row_line_count = block.estimate_line_count(i)
        if (
            chunks[-1]
            and line_count + row_line_count > max_lines
            and i < block.table.body_row_count
        ):
            chunks.append([])
            line_count = 0
        chunks[-1].append(i)
        line_count += row_line_count
    return chunks


def _count_repeated_keys(table: ReportTable, i: int) -> int:
    """Return how many leading key cells of row `i` equal those of the row above."""
    previous, current = table.cells[i - 1], table.cells[i]
    return next((j for j in table.key_columns if previous[j] != current[j]), 0)
