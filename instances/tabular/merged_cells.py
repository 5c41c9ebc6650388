"""Copy the value of each merged range of a worksheet to all of its cells."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree import ElementTree

# The zero-based row and column of a range's first cell and of its last cell.
type CellRange = tuple[tuple[int, int], tuple[int, int]]

_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def fill_merged_cells(rows: list[list[Any]], ranges: Iterable[CellRange]) -> int:
    """Fill the `ranges` below the header in place, and return their count.

    A title, a footnote and a heading over several columns stay in their first cell.
    """
    header_index = next((i for i, row in enumerate(rows) if len(row) - row.count("") > 1), 0)
    range_count = 0
    for (top, left), (bottom, right) in sorted(ranges):
        is_in_data = header_index < top < len(rows) and left < len(rows[top])
        if is_in_data and (top < bottom or len(rows[top]) - rows[top].count("") > 1):
            range_count += 1
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
    return range_count


def iterate_ods_ranges(content: bytes, sheet_name: str) -> Iterator[CellRange]:
    """Yield the merged ranges of an OpenDocument sheet, which calamine does not report."""
    document = zipfile.ZipFile(io.BytesIO(content)).read("content.xml")
    if b"covered-table-cell" not in document:
        return
    tables = ElementTree.fromstring(document).iter(f"{_ODS_TABLE}table")
    table = next(table for table in tables if table.get(f"{_ODS_TABLE}name") == sheet_name)

    def get_count(element: ElementTree.Element, name: str) -> int:
        return int(element.get(f"{_ODS_TABLE}number-{name}", 1))

    top = 0
    for row in table.iter(f"{_ODS_TABLE}table-row"):
        left = 0
        for cell in row:
            height, width = get_count(cell, "rows-spanned"), get_count(cell, "columns-spanned")
            if height * width > 1:
                yield (top, left), (top + height - 1, left + width - 1)
            left += get_count(cell, "columns-repeated")
        top += get_count(row, "rows-repeated")
