"""Convert tables for an interactive session: to a frame, to plain text, or to an HTML fragment."""

import io
from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from relagg.core.text import escape_control_characters
from relagg.reports.parts import ReportTable

if TYPE_CHECKING:
    import polars as pl

_MAX_DISPLAYED_ROWS = 30
_MAX_TEXT_WIDTH = 1000


def build_frame(table: ReportTable) -> pl.DataFrame:
    """Return the unformatted values, with the columns of the table's CSV file."""
    import polars as pl

    columns = ([row[j] for row in table.rows] for j in table.visible_columns)
    return pl.DataFrame(dict(zip(table.headings, columns, strict=True)), strict=False)


def render_text(title: str, tables: Iterable[ReportTable]) -> str:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    buffer = io.StringIO()
    console = Console(file=buffer, width=_MAX_TEXT_WIDTH, color_system=None, force_jupyter=False)
    console.print(Text(escape_control_characters(title)))
    for table in tables:
        grid = Table(box=None, pad_edge=False)
        for heading, is_numeric in zip(table.headings, table.is_numeric, strict=True):
            grid.add_column(Text(heading), justify="right" if is_numeric else "left")
        for row in table.cells[:_MAX_DISPLAYED_ROWS]:
            grid.add_row(*(Text(escape_control_characters(cell)) for cell in row))
        console.print("", grid, _describe_omitted_rows(table), end="")
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def render_html(title: str, tables: Iterable[ReportTable]) -> str:
    html = f"<p><b>{escape(title)}</b></p>"
    for table in tables:
        rows = [_render_row(table, "th", table.headings)]
        rows += [_render_row(table, "td", row) for row in table.cells[:_MAX_DISPLAYED_ROWS]]
        html += f"<div style='overflow-x:auto'><table>{''.join(rows)}</table></div>"
        html += f"<p>{_describe_omitted_rows(table)}</p>"
    return html


def _render_row(table: ReportTable, tag: str, cells: list[str]) -> str:
    elements = (
        f"<{tag} style='text-align:{'right' if is_numeric else 'left'}'>{escape(cell)}</{tag}>"
        for cell, is_numeric in zip(cells, table.is_numeric, strict=True)
    )
    return f"<tr>{''.join(elements)}</tr>"


def _describe_omitted_rows(table: ReportTable) -> str:
    omitted_count = len(table.rows) - _MAX_DISPLAYED_ROWS
    return f"and {omitted_count:,} more rows\n" if omitted_count > 0 else ""
