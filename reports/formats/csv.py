"""Render a table as CSV."""

import csv
import io

from relagg.core.text import escape_formula
from relagg.reports.parts import ReportTable


def render_csv_table(table: ReportTable) -> bytes:
    """Return the table with unformatted numbers: full precision, and percentages as fractions."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(_escape_cell, table.headings))
    writer.writerows([_escape_cell(row[j]) for j in table.visible_columns] for row in table.rows)
    return buffer.getvalue().encode("utf-8-sig")


def _escape_cell(value: object) -> str | float | None:
    if value is None or isinstance(value, int | float):
        return value
    return escape_formula(str(value))
