"""Detect the column that says how often each row of preferences counts."""

import numpy as np

from relagg.core.errors import make_ambiguity_error
from relagg.instances.input_source import InputSource
from relagg.instances.readers.preferences.answer_columns import REPEAT_INDEX, find_candidate_columns
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.header_keywords import (
    AMBIGUOUS_COUNT,
    COUNT,
    COVARIATE,
    DURATION,
    WEIGHT,
)
from relagg.instances.tabular.id_columns import is_id_name, is_row_counter
from relagg.instances.tabular.messages import format_flag
from relagg.instances.tabular.variable_selection import has_unique_rows


def find_frequency_column(
    source: InputSource, other_columns: list[Column], answer_columns: list[Column]
) -> Column | None:
    """Return the frequency column among `other_columns`, or raise an error if it is ambiguous."""
    if (weight_column := source.find_weight_column()) is not None:
        return weight_column
    candidates = [column for column in find_candidate_columns(source) if column in other_columns]
    for column in other_columns:
        if column.name in COUNT or (column.name in AMBIGUOUS_COUNT and column.numbers is not None):
            return column
    ambiguous_columns = [c for c in candidates if c.name in WEIGHT and c.numbers is not None]
    count_columns = [column for column in candidates if _may_hold_counts(column)]
    # Aggregated data has distinct answers, no respondent, no date, and few other numeric columns.
    has_individual_rows = any(is_id_name(c.name) or c.is_temporal for c in other_columns)
    is_aggregated = (
        0 < len(count_columns) <= 2 and not has_individual_rows and has_unique_rows(answer_columns)
    )
    has_header = source.sheet.has_header
    if is_aggregated and len(count_columns) == 1 and not has_header:
        # Without a header, a wide range distinguishes counts from codes and ages.
        numbers = np.asarray(count_columns[0].numbers)
        if numbers.max() >= 4 * numbers.min() > 0:
            return count_columns[0]
    if is_aggregated or not has_header:
        ambiguous_columns += count_columns
    if ambiguous_columns:
        name = ambiguous_columns[0].name
        raise make_ambiguity_error(
            f"Column {name!r} may say how much each row counts.",
            (f"{name!r} is a weight", format_flag("weights", name)),
            (f"{name!r} is no weight", format_flag("ignore", name)),
        )
    return None


def _may_hold_counts(column: Column) -> bool:
    numbers = column.numbers
    if numbers is None or len(numbers) < 2:
        return False
    if any(
        column.name in pattern for pattern in (COVARIATE, DURATION, REPEAT_INDEX)
    ) or is_row_counter(column):
        return False
    # An ambiguous numeral such as `1.200` may be an integer.
    return bool(column.ambiguous_numeral or ((numbers >= 0) & (numbers == np.rint(numbers))).all())
