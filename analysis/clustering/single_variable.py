"""Detect a partition that one variable determines, and that the other variables barely support."""

import numpy as np

from relagg.analysis.clustering.observations import merge_ordinal_columns, scale_to_effective_size
from relagg.core.jit.kernels import Array
from relagg.problems.condorcet.problem import CondorcetProblem
from relagg.problems.condorcet.table import Table

# A variable determines a partition if predicting the labels from it avoids this fraction of the
# errors of predicting the largest cluster (Goodman and Kruskal's lambda).
_MIN_ERROR_REDUCTION = 0.8
_MAX_SLOT_COUNTS = 2**22


def find_splitting_column(table: Table, labels: Array, frequencies: Array) -> str | None:
    """Return the name of the column that makes the partition alone, or `None`.

    That column nearly determines `labels`, and has more mutual information with them than all
    other columns together. `table` must have one column per ordinal variable.
    """
    cluster_count = int(labels.max()) + 1
    if len(table.columns) < 2 or cluster_count * table.offsets[-1] > _MAX_SLOT_COUNTS:
        return None
    sizes = np.bincount(labels, frequencies)
    if np.count_nonzero(sizes) < 2:
        return None
    counts = table.count_slots(labels, frequencies, cluster_count)
    counts[table.offsets[:-1]] = 0  # Missing cells carry no information.
    starts = table.offsets[:-1]
    observed_sizes = np.add.reduceat(counts, starts)
    # Entropies and mutual informations are in nats, times the number of observed cells.
    entropies = _compute_entropies(observed_sizes)
    conditional_entropies = np.add.reduceat(_compute_entropies(counts), starts)
    # An independent column has half its degrees of freedom in expectation (Miller and Madow).
    category_counts = np.add.reduceat(counts.any(axis=1), starts, dtype=np.int64)
    biases = (category_counts - 1).clip(0) * (np.count_nonzero(sizes) - 1) / 2
    informations = (entropies - conditional_entropies - biases).clip(0)
    j = int(informations.argmax())
    if informations[j] <= informations.sum() / 2 or observed_sizes[j].sum() <= sizes.sum() / 2:
        return None
    column_counts = counts[table.offsets[j] : table.offsets[j + 1]]
    # A category of a single row predicts nothing: an identifier would determine any partition.
    correct_count = column_counts[column_counts.sum(axis=1) >= 2].max(axis=1).sum()
    error_count = observed_sizes[j].sum() - correct_count
    baseline_error_count = observed_sizes[j].sum() - observed_sizes[j].max()
    is_determined = error_count <= (1 - _MIN_ERROR_REDUCTION) * baseline_error_count
    return table.columns[j] if is_determined else None


def find_splitting_variable(problem: CondorcetProblem, labels: Array) -> str | None:
    """Return the name of the variable of `problem` that makes the partition alone, or `None`."""
    if problem.table is None:
        return None
    frequencies = problem.weights
    if problem.weight_type != "frequency":  # An undeclared type barely changes the outcome.
        frequencies = scale_to_effective_size(problem.weights)
    return find_splitting_column(merge_ordinal_columns(problem.table), labels, frequencies)


def describe_single_variable_split(problem: CondorcetProblem, labels: Array) -> str | None:
    """Return a sentence for the terminal and the page, if one variable makes the partition."""
    if (name := find_splitting_variable(problem, labels)) is None:
        return None
    return (
        f"One variable makes this split alone: {name}. It tells more about the clusters than all "
        "others together. For segments, leave it out or lower its --variable-weight."
    )


def _compute_entropies(counts: Array) -> Array:
    """Return each row's entropy times its total. It avoids scipy, which is slow to import."""
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return np.asarray(-(counts * np.log(np.where(counts > 0, fractions, 1))).sum(axis=1))
