"""Detect the columns that identify rows."""

import re

import numpy as np

from relagg.instances.tabular.columns import Column, find_column
from relagg.instances.tabular.header_keywords import RESPONDENT

_ID_NAME = re.compile(
    r"|unnamed: 0|\.\.\.1|__index_level_0__|index|row ?(names?)?|(.*[ _.-]|case|user|row)?id"
    r"|names?|species|case|#"
)


def is_id_name(name: str) -> bool:
    return bool(
        _ID_NAME.fullmatch(name.casefold()) or re.search("[a-z]I[dD]$", name) or name in RESPONDENT
    )


def is_row_counter(column: Column) -> bool:
    """Return whether the column holds integers that increase by 1 from each row to the next."""
    if len(column.values) < len(column) or (numbers := column.numbers) is None:
        return False
    return bool((np.diff(numbers[column.codes]) == 1).all() and numbers[0] == np.rint(numbers[0]))


def find_id_columns(
    columns: list[Column], candidates: list[Column], id_name: str | None
) -> list[Column]:
    """Return the `candidates` that identify rows, followed by the column named `id_name`.

    The last column supplies the row names. An `id_name` of `"none"` disables detection, unless a
    column has that name.
    """
    if id_name == "none" and not any(column.name == id_name for column in columns):
        return []
    explicit = [] if id_name is None else [find_column(columns, id_name)]
    detected = [
        column
        for column in candidates
        if column not in explicit and _identifies_rows(column, is_first=column is columns[0])
    ]
    # Text is a better row name than a number, so the leftmost text column is sorted last.
    if len(detected) > 1:
        detected = sorted(detected, key=lambda column: column.texts[0].isdigit())[::-1]
    return detected + explicit


def _identifies_rows(column: Column, is_first: bool) -> bool:
    row_count = len(column)
    distinct_count = len(column.values)
    if is_id_name(column.name):
        return distinct_count == row_count or (row_count >= 20 and distinct_count > row_count / 2)
    min_row_count = 5 if is_first else 20
    if row_count < min_row_count or distinct_count < 0.9 * row_count or column.is_temporal:
        return False
    if column.numbers is None:
        return not column.find_non_numeric_keys()
    return row_count >= 10 and is_row_counter(column)
