"""`relagg report`."""

import re
import sys
from argparse import Namespace
from collections.abc import Collection
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table as TerminalTable
from rich.text import Text

from relagg.cli.printing import print_findings
from relagg.core.text import escape_control_characters
from relagg.reports.document import Document
from relagg.reports.parts import ReportTable

_MAX_PRINTED_ROWS = 150
_LOG_WIDTH = 140
_PRINTED_INSTANCE_HEADINGS = {
    "instance",
    "method",
    "result",
    "objective",
    "primal gap",
    "quality",
    "inertia",
    "recall",
    "seconds",
    "seconds to best",
}
_OMITTED_RANKING_HEADINGS = {
    "runs",
    "worst gap",
    "primal integral",
    "CPU seconds",
    "failed",
    "mean rank",
}


def run_command(args: Namespace) -> None:
    write_and_print_report(args.out)


def write_and_print_report(output_directory: Path) -> None:
    """Write the report on a stored comparison. Its summary is printed even if a write fails."""
    from relagg.reports.comparison.report import load_report  # `bench` starts without matplotlib.

    report = load_report(output_directory)
    try:
        page_path = report.write_files(output_directory)
    finally:
        _print_tables(report.document)
        print_findings(report.document.findings)
    print(f"The report is {page_path}")


def _print_tables(document: Document) -> None:
    tables = [part for part in document.parts if isinstance(part, ReportTable)]
    for table in tables:
        if table.name.endswith("instances") and len(table.rows) <= _MAX_PRINTED_ROWS:
            _print_table(table, _PRINTED_INSTANCE_HEADINGS)
    for table in tables:
        if re.search(r"-ranking(-\d+)?$", table.name):
            _print_table(table, set(table.headings) - _OMITTED_RANKING_HEADINGS)


def _print_table(table: ReportTable, headings: Collection[str]) -> None:
    """Print the columns with these `headings`. A repeated value in the first column is blank."""
    terminal_table = TerminalTable(
        title=table.name.replace("-", " "),
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    column_indices = [j for j, heading in enumerate(table.headings) if heading in headings]
    for j in column_indices:
        terminal_table.add_column(
            table.headings[j], justify="right" if table.is_numeric[j] else "left", overflow="fold"
        )
    previous_key = None
    for key, *values in table.cells:
        cells = ["" if key == previous_key else key, *values]
        previous_key = key
        terminal_table.add_row(*(Text(escape_control_characters(cells[j])) for j in column_indices))
    width = None if sys.stdout.isatty() else _LOG_WIDTH
    Console(width=width, color_system=None).print(terminal_table)
