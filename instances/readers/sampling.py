"""Sample rows, so that the time of layout detection does not grow with the input."""

from collections.abc import Sequence

import numpy as np

from relagg.instances.tabular.columns import Column

SAMPLE_ROW_COUNT = 1000


def sample_columns(columns: Sequence[Column]) -> dict[Column, Column]:
    """Map each column to its cells in the same random rows. A prefix would be biased if sorted."""
    if not columns or (row_count := len(columns[0])) <= SAMPLE_ROW_COUNT:
        return {column: column for column in columns}
    rows = np.sort(np.random.default_rng(0).choice(row_count, SAMPLE_ROW_COUNT, replace=False))
    return {column: column.take(rows) for column in columns}
