"""Write columns to a CSV, Excel or Parquet file."""

import gzip
import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from relagg.core.atomic_write import replace_atomically, write_bytes
from relagg.core.errors import InputError
from relagg.core.text import escape_control_characters, escape_formula
from relagg.instances.tabular.columns import Column

if TYPE_CHECKING:
    import polars as pl

_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".parquet")
_MAX_EXCEL_ROWS = 1_048_575
_MAX_EXCEL_COLUMNS = 16_384
_CSV_BLOCK_CELLS = 10_000_000
_WORKBOOK_OPTIONS = {
    "strings_to_formulas": False,
    "strings_to_urls": False,
    "in_memory": True,
    "use_zip64": True,
}


def check_suffix(path: Path, *extra_suffixes: str) -> None:
    """Raise unless `write_columns` supports `path`'s suffix, or it is one of `extra_suffixes`."""
    suffixes = (*_SUFFIXES, *extra_suffixes)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: The name must end in {', '.join(suffixes)}.")


def write_columns(path: Path, columns: Sequence[Column], separator: str = ",") -> None:
    """Write the file atomically. Cells keep their text, and never become formulas."""
    import polars as pl

    suffix = path.suffix.lower()
    row_count = len(columns[0].codes)
    if suffix == ".xlsx" and (row_count > _MAX_EXCEL_ROWS or len(columns) > _MAX_EXCEL_COLUMNS):
        raise InputError(
            f"{path}: Excel cannot hold {row_count:,} rows of {len(columns):,} columns. "
            "Write a CSV."
        )
    dictionaries = _build_dictionaries(columns, suffix)

    def build_frame(rows: slice) -> pl.DataFrame:
        return pl.DataFrame(
            [
                dictionary.gather(column.codes[rows].astype("u4"))
                for dictionary, column in zip(dictionaries, columns, strict=True)
            ]
        )

    # XlsxWriter and Polars wrap a failed write in their own errors, so they write to memory.
    buffer = io.BytesIO()
    if suffix == ".xlsx":
        from xlsxwriter import Workbook

        with Workbook(buffer, _WORKBOOK_OPTIONS) as workbook:
            build_frame(slice(None)).write_excel(workbook)
        write_bytes(path, buffer.getvalue())
    elif suffix == ".parquet":
        build_frame(slice(None)).write_parquet(buffer)
        write_bytes(path, buffer.getvalue())
    else:
        separator = "\t" if suffix == ".tsv" else separator
        block_size = max(1, _CSV_BLOCK_CELLS // len(columns))
        open_file = gzip.open if suffix == ".gz" else open
        with replace_atomically(path) as temporary_path, open_file(temporary_path, "wb") as file:
            for start in range(0, max(1, row_count), block_size):  # No rows still have a header.
                block = build_frame(slice(start, start + block_size))
                file.write(block.write_csv(include_header=start == 0, separator=separator).encode())


def _build_dictionaries(columns: Sequence[Column], suffix: str) -> list[pl.Series]:
    """Return each column's distinct values, escaped, under a name that is unique ignoring case."""
    import polars as pl

    dictionaries = []
    used_names = set[str]()
    for column in columns:
        name = _escape_cell(column.name, suffix, is_header=True)
        while name.casefold() in used_names:
            name += "_"
        used_names.add(name.casefold())
        if isinstance(column.values, np.ndarray):
            dictionaries.append(pl.Series(name, column.values))
        else:
            texts = [_escape_cell(value, suffix) or None for value in column.values]
            dictionaries.append(pl.Series(name, texts, pl.String))
    return dictionaries


def _escape_cell(text: str, suffix: str, is_header: bool = False) -> str:
    if suffix == ".xlsx":
        return escape_control_characters(text, keep="" if is_header else "\t\n\r")
    return text if suffix == ".parquet" else escape_formula(text)
