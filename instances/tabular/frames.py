"""Convert an array, or a pandas or polars data frame, to a `Sheet`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from relagg.core.errors import InputError
from relagg.core.jit.kernels import select_int_dtype
from relagg.instances.tabular.cell_text import normalize_text
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.sheet import Sheet
from relagg.instances.tabular.survey_exports import merge_header_rows

if TYPE_CHECKING:
    import polars as pl

# An array, nested lists, or a pandas or polars data frame. Frames are recognized by their
# attributes, so that neither library has to be imported.
type TableLike = Any


def convert_to_sheet(data: TableLike, index: bool = True) -> Sheet:
    """Return `data` as a sheet. With `index`, a pandas index of strings is the first column."""
    columns, has_header = _extract_columns(data)
    if index and columns and hasattr(data, "iloc") and data.index.inferred_type == "string":
        columns.insert(0, Column.from_cells(normalize_text(data.index.name), data.index))
    notes: list[str] = []
    columns = merge_header_rows(columns, notes)
    return Sheet(columns, has_header, notes=tuple(notes))


def _extract_columns(data: TableLike) -> tuple[list[Column], bool]:
    """Return the columns of `data`, and whether they have names."""
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        columns = []
        for name, series in data.items():
            if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
                cells = series.to_numpy()
            else:
                cells = series.astype(object).where(series.notna(), "")
            column = Column.from_cells(normalize_text(name), cells)
            if series.dtype.name == "category":
                order = list(map(str, series.cat.categories)) if series.cat.ordered else []
                column = replace(column, nominal=True, category_order=order)
            columns.append(column)
        return columns, all(isinstance(name, str) for name in data.columns)
    if hasattr(data, "iter_columns"):
        return [_convert_polars_series(series) for series in data.iter_columns()], True
    if isinstance(data, str):
        raise InputError(f"To read {data!r}, pass relagg.load({data!r}).")
    cells = np.asarray(data, dtype=None if isinstance(data, np.ndarray) else object)
    if cells.ndim != 2 and cells.shape != (0,):
        raise InputError("A table needs rows of equal length, each a list of cells.")
    return [Column.from_cells(f"x{j}", column) for j, column in enumerate(cells.T)], False


def _convert_polars_series(series: pl.Series) -> Column:
    import polars as pl

    name = normalize_text(series.name)
    is_numeric = series.dtype.is_numeric()
    if is_numeric and not series.has_nulls() and not series.dtype.is_decimal():
        return Column.from_cells(name, series.to_numpy())
    if not (is_numeric or series.dtype in (pl.String, pl.Categorical, pl.Enum)):
        return Column.from_cells(name, series.to_list())
    categorical = series.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    column = convert_categorical_series(name, categorical, "." if is_numeric else None)
    order = series.dtype.categories.to_list() if isinstance(series.dtype, pl.Enum) else []
    return replace(column, nominal=series.dtype in (pl.Categorical, pl.Enum), category_order=order)


def convert_categorical_series(name: str, series: pl.Series, decimal: str | None = None) -> Column:
    """Return a polars categorical series as a column, reusing its physical codes.

    No other series may share its `Categories`, which are then its distinct values in code order.
    """
    import polars as pl

    assert isinstance(series.dtype, pl.Categorical)
    values = series.dtype.categories.to_series().to_list()
    if series.has_nulls():
        values.append("")
    codes = series.to_physical().fill_null(len(values) - 1).to_numpy()
    return Column(name, codes.astype(select_int_dtype(len(values))), values, decimal=decimal)
