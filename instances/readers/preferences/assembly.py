"""Combine parsed preferences with the sheet's other columns: names, frequencies and covariates."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.instances.input_source import InputSource
from relagg.instances.loaded_input import LoadedInput
from relagg.instances.read_options import ResolvedOptions
from relagg.instances.readers.preferences.frequency_column import find_frequency_column
from relagg.instances.readers.preferences.respondents import extract_covariates
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.id_columns import find_id_columns
from relagg.instances.tabular.messages import format_names
from relagg.problems.orders.preferences import Preferences


def assemble_respondent_rows(
    source: InputSource,
    preferences: Preferences,
    answer_columns: list[Column],
    layout: str,
    notes: Iterable[str] = (),
    **resolved_options: Unpack[ResolvedOptions],
) -> LoadedInput:
    """Add names, frequencies and covariates to `preferences`, which has a respondent per row."""
    other_columns = [column for column in source.columns if column not in answer_columns]
    frequency_column = None
    if preferences.weights is None or source.read_options.weights is not None:
        frequency_column = find_frequency_column(source, other_columns, answer_columns)
        other_columns = [column for column in other_columns if column is not frequency_column]
    id_candidates = other_columns if source.sheet.has_header else []
    id_columns = find_id_columns(source.columns, id_candidates, source.read_options.id)
    if frequency_column is not None:
        inline_counts = 1 if preferences.weights is None else preferences.weights
        preferences = replace(
            preferences,
            weights=frequency_column.parse_weights() * inline_counts,
            weight_type=source.read_options.get_weight_type(frequency_column),
        )
    return assemble_input(
        source,
        replace(preferences, rows=id_columns[-1].get_cells() if id_columns else None),
        layout,
        other_columns=[column for column in other_columns if column not in id_columns],
        respondent_indices=np.arange(len(source.sheet)),
        frequency_column=frequency_column,
        notes=[*notes, *(f"Column {c.name!r} names the respondents." for c in id_columns)],
        **resolved_options,
    )


def assemble_input(
    source: InputSource,
    preferences: Preferences,
    layout: str,
    *,
    other_columns: list[Column],
    respondent_indices: Array | None = None,
    frequency_column: Column | None = None,
    notes: Iterable[str] = (),
    **resolved_options: Unpack[ResolvedOptions],
) -> LoadedInput:
    """Add the notes to `preferences`, and the covariates from the non-answer `other_columns`.

    `respondent_indices` has each row's respondent. It is `None` if the respondents are columns.
    """
    all_notes = [*source.sheet.notes, *preferences.notes, *notes]
    other_names = [column.name for column in other_columns]
    resolved_options["ignore"] = list(other_names)
    if frequency_column is not None:
        resolved_options["ignore"].append(frequency_column.name)
        if source.read_options.weights is None:
            all_notes.append(f"Column {frequency_column.name!r} says how often each row counts.")
    if other_names:
        all_notes.append(f"Not answers: {format_names(other_names, 30)}.")
    sheet = None
    covariates = {}
    if respondent_indices is not None:
        sheet = source.sheet
        covariates = extract_covariates(other_columns, respondent_indices)
    preferences = replace(preferences, covariates=covariates, notes=tuple(all_notes))
    return LoadedInput(
        preferences,
        sheet,
        respondent_indices,
        layout,
        resolved_options,
        unused_columns=other_columns,
    )
