"""Build the columns of an output file: the input's rows with their cluster, or a ranking."""

from collections.abc import Mapping, Sequence

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.labels import find_unique_rows
from relagg.instances.loaded_input import LoadedInput
from relagg.instances.tabular.columns import Column

_PROBABILITY_DECIMALS = 8


def get_separator(loaded: LoadedInput) -> str:
    """Return the input's field separator, or a comma if it has none."""
    return loaded.sheet.separator if loaded.sheet else ","


def build_cluster_columns(loaded: LoadedInput, labels: Array) -> list[Column]:
    """Return the input's columns, or else its row names or numbers, and then `cluster`."""
    cluster_column = Column.from_cells("cluster", _expand_to_input_rows(loaded, labels))
    if loaded.sheet is not None:
        return [*loaded.sheet.columns, cluster_column]
    if names := loaded.content.rows:
        return [Column.from_cells("name", names), cluster_column]
    return [Column.from_cells("row", np.arange(len(labels)) + 1), cluster_column]


def build_assignment_columns(loaded: LoadedInput, labels: Array, is_clear: Array) -> list[Column]:
    """Return the cluster columns, and then `clear` as yes or no."""
    codes = _expand_to_input_rows(loaded, is_clear).astype(int)
    return [*build_cluster_columns(loaded, labels), Column("clear", codes, ["no", "yes"])]


def build_order_column(
    loaded: LoadedInput, labels: Array, orders: Sequence[Sequence[str]]
) -> Column:
    """Return the column `order`, which spells out each respondent's order."""
    texts = [" > ".join(order) for order in orders]
    return Column("order", _expand_to_input_rows(loaded, labels), texts)


def build_tie_column(loaded: LoadedInput, is_nearest: Array) -> Column:
    """Return the column `equally_near`, which is empty for respondents with one nearest order.

    `is_nearest` is a Boolean matrix of respondents by orders.
    """
    unique_indices, inverse_indices = find_unique_rows(is_nearest)
    label_sets = (np.flatnonzero(row) for row in is_nearest[unique_indices])
    texts = [" or ".join(map(str, labels)) if len(labels) > 1 else "" for labels in label_sets]
    return Column("equally_near", _expand_to_input_rows(loaded, inverse_indices), texts)


def build_probability_columns(loaded: LoadedInput, probabilities: Array) -> list[Column]:
    """Return `probability_0`, `probability_1`, ... from a matrix of respondents by orders."""
    return [
        Column.from_cells(f"probability_{label}", _expand_to_input_rows(loaded, values))
        for label, values in enumerate(probabilities.round(_PROBABILITY_DECIMALS).T)
    ]


def build_ranking_columns(
    order: Sequence[str], extra_columns: Mapping[str, Sequence[object]]
) -> list[Column]:
    """Return `rank`, `option` and `extra_columns`, with one row per option, best first."""
    return [
        Column.from_cells("rank", np.arange(len(order)) + 1),
        Column.from_cells("option", order),
        *(Column.from_cells(name, cells) for name, cells in extra_columns.items()),
    ]


def _expand_to_input_rows(loaded: LoadedInput, values: Array) -> Array:
    """Repeat each respondent's value for each of their rows in the input's sheet."""
    return values if loaded.sheet is None else values[loaded.respondent_indices]
