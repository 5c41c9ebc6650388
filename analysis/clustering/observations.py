"""Prepare a table and its row weights for statistics that assume independent observations."""

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.problems.condorcet.table import Table


def merge_ordinal_columns(table: Table) -> Table:
    """Return `table` with one column per ordinal variable, whose binary columns are dependent."""
    ordinal_groups = [
        columns
        for columns in table.variables
        if columns[0] in table.splits and table.splits[columns[0]].ordinal
    ]
    if not ordinal_groups:
        return table
    nominal_columns = sorted(set(range(len(table.columns))).difference(*ordinal_groups))
    groups = [*ordinal_groups, *([j] for j in nominal_columns)]
    codes = []
    for columns in groups:
        levels = table.codes[:, columns].sum(axis=1).clip(-1)
        # Number the observed levels from 0. The prepended -1 keeps a missing cell at -1.
        codes.append(np.unique(np.r_[-1, levels], return_inverse=True)[1][1:] - 1)
    categories = [[""] * (column.max() + 1) for column in codes]
    names = [table.columns[columns[0]] for columns in groups]
    return Table(np.column_stack(codes), names, categories)


def scale_to_effective_size(weights: Array) -> Array:
    """Return sampling weights scaled so that their sum is Kish's effective sample size."""
    weights = weights / weights.max()
    return np.asarray(weights * (weights.sum() / (weights @ weights)))
