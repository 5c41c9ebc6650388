"""Render a report as an HTML page."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from relagg.reports.parts import ReportFigure, ReportPart, ReportTable

# The page truncates longer tables. The exported files have all rows.
_MAX_PAGE_ROWS = 3000
# The characters that fit a printed row at the smallest font size in `page.css`.
_MAX_PRINTED_ROW_LENGTH = 110
_TEMPLATE_DIRECTORY = Path(__file__).parent.parent / "templates"


def render_html_page(
    title: str,
    findings: Sequence[str],
    parts: Sequence[ReportPart],
    files: Mapping[str, bytes],
    *,
    embed_files: bool,
) -> str:
    """Return the page, with a link to each of `files`.

    The links are data URLs if `embed_files` is true, and relative URLs otherwise. The images that
    the page displays are always embedded.
    """
    from jinja2 import Environment, FileSystemLoader

    def build_data_url(path: str) -> str:
        media_type = "image/png" if path.endswith(".png") else "application/octet-stream"
        return f"data:{media_type};base64,{base64.b64encode(files[path]).decode()}"

    export_paths = {
        path
        for part in parts
        if isinstance(part, ReportTable | ReportFigure)
        for path in part.export_paths
    }
    loader = FileSystemLoader(_TEMPLATE_DIRECTORY)
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True)
    return environment.get_template("page.html").render(
        title=title,
        findings=findings,
        parts=[(type(part).__name__, part) for part in parts],
        attachment_paths=[path for path in files if path not in export_paths],
        build_url=build_data_url if embed_files else quote,
        build_data_url=build_data_url,
        compute_layout=_compute_layout,
        max_rows=_MAX_PAGE_ROWS,
    )


class _HtmlTableLayout(NamedTuple):
    """Lengths are in characters.

    Attributes:
        cell_lengths: The longest cell of each column.
        text_key_count: The number of key columns that can wrap.
        print_blocks: The column indices of each table that the printed page splits it into.
        print_length: The longest row of a block. It determines the print font size.
    """

    cell_lengths: list[int]
    text_key_count: int
    print_blocks: list[list[int]]
    print_length: int


def _compute_layout(table: ReportTable) -> _HtmlTableLayout:
    rows = table.cells[:_MAX_PAGE_ROWS]
    cell_lengths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    printed_lengths = []
    for j, cell_length in enumerate(cell_lengths):
        wrap_length = 24 if table.is_numeric[j] else 16
        group_name = table.group_names[j]
        group_share = _measure_longest_word(group_name) // table.group_names.count(group_name)
        heading_length = max(group_share, _measure_longest_word(table.subheadings[j]))
        printed_lengths.append(2 + min(wrap_length, max(heading_length, cell_length)))
    blocks = table.split_columns(table.key_columns, printed_lengths, _MAX_PRINTED_ROW_LENGTH)
    return _HtmlTableLayout(
        cell_lengths,
        text_key_count=max(1, sum(not table.is_numeric[j] for j in table.key_columns)),
        print_blocks=blocks,
        print_length=max(sum(printed_lengths[j] for j in block) for block in blocks),
    )


def _measure_longest_word(text: str) -> int:
    return max(map(len, text.split()), default=0)
