"""Separate a table's variables from its ids, metadata, timestamps and frequencies."""

import math
from collections.abc import Collection

import numpy as np

from relagg.core.errors import InputError, make_ambiguity_error
from relagg.core.labels import find_unique_rows
from relagg.instances.tabular.binning import is_measurement
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.header_keywords import AMBIGUOUS_COUNT, COUNT, DURATION, NamePattern
from relagg.instances.tabular.id_columns import is_id_name
from relagg.instances.tabular.messages import format_flag, format_names
from relagg.instances.tabular.survey_exports import find_metadata_columns

# Unlike `body weight` or `wt`, these names do not say what is weighed.
_ROW_WEIGHT = NamePattern("((row|case|survey|sampl(e|ing)|final) )?weights?|wgt")


def select_variables(
    columns: list[Column],
    included: list[Column],
    untyped: list[Column],
    id_columns: list[Column],
    notes: list[str],
) -> list[Column]:
    """Return the `included` columns that are variables, and append the reasons to `notes`.

    Besides `id_columns`, only `untyped` columns are dropped: those that the user gave no type.
    """
    notes += [f"{_describe_column(c)} names the rows, and is not a variable." for c in id_columns]
    candidates = [column for column in untyped if column not in id_columns]
    metadata = [column for column in find_metadata_columns(columns) if column in candidates]
    timestamps = [
        column
        for column in candidates
        if column not in metadata and column.is_temporal and len(column.values) > len(column) / 2
    ]
    for subject, group in ("The survey tool's own columns", metadata), ("Time stamps", timestamps):
        if group:
            notes.append(f"{subject} are left out: {format_names([c.name for c in group], 20)}.")
    dropped = {*id_columns, *metadata, *timestamps}
    for column in candidates:
        may_be_metadata = column.is_temporal or column.name in DURATION or is_id_name(column.name)
        if may_be_metadata and column not in dropped:
            flag = format_flag("ignore", column.name)
            notes.append(f"{_describe_column(column)} is a variable. To leave it out: {flag}")
    variables = [column for column in included if column not in dropped]
    if not variables:
        raise InputError(" ".join(["The table has no variable left.", *notes]))
    return variables


def _describe_column(column: Column) -> str:
    return f"Column {column.name!r}" if column.name else "The column with no name"


def check_no_frequency_column(variables: list[Column], untyped: Collection[Column]) -> None:
    """Raise an error if one of the `untyped` variables may be the frequency of each row."""
    if len(variables) < 2:
        return
    # If the variables are named a, b, c, ..., then `n` is one of them and not a count.
    has_letter_names = sum(len(column.name) == 1 for column in variables) > len(variables) / 2 + 4
    for column in variables:
        may_be_frequency = (
            column.name in COUNT
            or column.name in _ROW_WEIGHT
            or (column.name in AMBIGUOUS_COUNT and not has_letter_names)
            or (column is variables[-1] and _is_contingency_table(column, variables[:-1]))
        )
        if may_be_frequency and column in untyped and column.numbers is not None:
            type_flag = "bin" if is_measurement(column, has_header=True) else "categorical"
            raise make_ambiguity_error(
                f"Column {column.name!r} may say how often each row occurs.",
                ("it does", format_flag("weights", column.name)),
                ("it is a variable", format_flag(type_flag, column.name)),
            )


def _is_contingency_table(counts: Column, factors: list[Column]) -> bool:
    """Return whether `counts` has one integer for each combination of the text `factors`."""
    row_count = len(counts)
    if len(factors) < 2 or math.prod(len(factor.values) for factor in factors) != row_count:
        return False
    numbers = counts.numbers
    if numbers is None or len(numbers) <= max(2, row_count / 2) or (numbers % 1 != 0).any():
        return False
    are_text = all(factor.numbers is None and len(factor.values) > 1 for factor in factors)
    return are_text and has_unique_rows(factors)


def has_unique_rows(columns: list[Column]) -> bool:
    """Return whether no two rows are equal in all of `columns`."""
    row_count = len(columns[0])
    if math.prod(len(column.values) for column in columns) < row_count:
        return False
    codes = np.column_stack([column.codes for column in columns])
    return len(find_unique_rows(codes)[0]) == row_count
