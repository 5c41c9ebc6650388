"""Identify the respondent of each row, and extract the respondents' covariates."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array
from relagg.core.labels import relabel_by_first_row
from relagg.instances.input_source import InputSource
from relagg.instances.tabular.columns import Column
from relagg.problems.orders.preferences import MAX_CELLS, check_size

# A column with more distinct values per respondent cannot be constant for each respondent, even
# with variant spellings.
_MAX_VALUES_PER_RESPONDENT = 10


class Respondents(NamedTuple):
    """Each row's respondent index, and the fields of `Preferences` that describe respondents."""

    indices: Array
    names: list[str] | None
    weights: Array | None = None
    has_ambiguous_counts: bool = False


def group_comparisons(
    source: InputSource,
    respondent_column: Column | None,
    weight_column: Column | None,
    option_count: int,
    notes: list[str],
) -> Respondents:
    """Assign rows of comparisons to respondents.

    If the result has no `weights`, then `weight_column` says how often each row was answered.
    """
    declared_type = source.read_options.weight_type
    is_sampling = declared_type == "sampling"
    indices, names = index_respondents(source, respondent_column)
    is_pooled = respondent_column is None
    if is_sampling and is_pooled:
        notes.append("No column names the respondent (see --id), so each row is one.")
        indices, names, is_pooled = np.arange(len(indices)), None, False
    elif names is None:
        notes.append("No column names the respondent (see --id), so all rows are pooled.")
    respondent_count = int(indices.max()) + 1
    check_size(respondent_count if is_sampling else 1, option_count)
    if respondent_count * math.comb(option_count, 2) > MAX_CELLS:
        notes.append("There are too many respondents to keep apart, so all rows are pooled.")
        indices, names, is_pooled = np.zeros_like(indices), None, True
    # A column named like `count` repeats comparisons, even if it is constant for each respondent.
    if weight_column is None or source.read_options.get_weight_type(weight_column) != declared_type:
        return Respondents(indices, names)
    if is_pooled:
        is_ambiguous = declared_type is None and bool(weight_column.parse_weights().max() > 1)
        return Respondents(indices, names, None, is_ambiguous)
    return Respondents(indices, names, extract_weights(weight_column, indices, is_sampling))


def index_respondents(
    source: InputSource, respondent_column: Column | None
) -> tuple[Array, list[str] | None]:
    """Return each row's respondent index, and the respondents' names if a column supplies them.

    A person who occurs in several groups of `--by` is a separate respondent in each group.
    """
    key_columns = [c for c in (respondent_column, source.find_group_column()) if c is not None]
    indices = np.zeros(len(source.sheet), np.int64)
    if not key_columns:
        return indices, None
    for column in key_columns:
        column.check_no_missing("a name")
    indices = split_groups(indices, key_columns)
    # The indices are numbered by first row, so each new respondent raises the running maximum.
    first_rows = np.flatnonzero(np.diff(np.maximum.accumulate(indices), prepend=-1))
    name_parts = ([c.texts[code] for code in c.codes[first_rows].tolist()] for c in key_columns)
    return indices, list(map(" / ".join, zip(*name_parts, strict=True)))


def split_groups(indices: Array, columns: Iterable[Column]) -> Array:
    """Return each row's group index, after the groups in `indices` are split by the `columns`."""
    for column in columns:
        keys = indices.astype(np.int64) * len(column.values) + _canonicalize_codes(column)
        indices = relabel_by_first_row(keys)
    return indices


def extract_covariates(columns: list[Column], respondent_indices: Array) -> dict[str, Array]:
    """Return each respondent's value in the `columns` that are constant for every respondent."""
    respondent_codes = np.zeros(respondent_indices.max() + 1, np.int64)
    covariates = {}
    for column in columns:
        if len(column.values) <= _MAX_VALUES_PER_RESPONDENT * len(respondent_codes):
            codes = _canonicalize_codes(column)
            respondent_codes[respondent_indices] = codes
            if (codes == respondent_codes[respondent_indices]).all():
                covariates[column.name] = np.array(column.texts, object)[respondent_codes]
    return covariates


def extract_weights(column: Column, respondent_indices: Array, is_required: bool) -> Array | None:
    """Return each respondent's weight. If it varies: `None`, or an error if `is_required`."""
    row_weights = column.parse_weights()
    weights = np.zeros(respondent_indices.max() + 1)
    weights[respondent_indices] = row_weights
    if (weights[respondent_indices] == row_weights).all():
        return weights
    if is_required:
        raise InputError("A respondent's weight must be the same in all of their rows.")
    return None


def _canonicalize_codes(column: Column) -> Array:
    """Return each row's code, with one code for all spellings of a category."""
    code_by_key = {key: code for code, key in enumerate(column.category_keys)}
    return np.array([code_by_key[key] for key in column.category_keys])[column.codes]
