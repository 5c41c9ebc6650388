"""Text layout that several commands share."""

import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

from relagg.core.text import escape_control_characters

if TYPE_CHECKING:
    from relagg.reports.parts import ReportTable

MAX_PRINTED_CLUSTERS = 30
MAX_PRINTED_MEMBERS = 20
_LINE_WIDTH = 100


def print_wrapped(text: str, is_indented: bool = False) -> None:
    """Print a paragraph. An indented one has a hanging indent."""
    print(
        textwrap.fill(
            text,
            _LINE_WIDTH,
            initial_indent="  " if is_indented else "",
            subsequent_indent="    " if is_indented else "",
            break_on_hyphens=False,
        )
    )


def print_table(table: ReportTable) -> None:
    """Print aligned columns, numbers to the right. A wide character takes two terminal cells."""
    from rich.cells import cell_len

    headings = [heading.capitalize() for heading in table.headings]
    rows = [[escape_control_characters(cell) for cell in row] for row in [headings, *table.cells]]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        padded_cells = []
        for cell, width, is_numeric in zip(row, widths, table.is_numeric, strict=True):
            padding = " " * (width - cell_len(cell))
            padded_cells.append(padding + cell if is_numeric else cell + padding)
        print("  ".join(padded_cells))


def print_findings(findings: Iterable[str]) -> None:
    for finding in findings:
        print(escape_control_characters(finding))
