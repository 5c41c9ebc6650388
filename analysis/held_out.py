"""Score a partition by how well it predicts held-out rows or respondents.

An objective is no such score: its scale depends on the threshold, and more orders always lower it.
Here the clusters are the classes of a mixture, with the smoothed frequencies of their training
members. A score is a mean log-likelihood minus that of a single cluster, in nats.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

from relagg.analysis.assignment import match_options
from relagg.analysis.clustering.observations import merge_ordinal_columns
from relagg.core.jit.kernels import Array
from relagg.core.labels import list_pairs
from relagg.core.result import Result
from relagg.core.validation import validate_row_weights
from relagg.problems.condorcet.problem import CondorcetProblem
from relagg.problems.condorcet.table import MISSING, Table
from relagg.problems.orders.preferences import Preferences
from relagg.problems.orders.problem import OrdersProblem

# The approximate limit on the elements of a temporary array.
_MAX_BLOCK_ELEMENTS = 2**21
# A cluster's frequencies are shrunk towards the pooled ones by this many rows per category.
_PRIOR_ROWS_PER_CATEGORY = 0.5


def score_held_out_rows(result: Result, table: Table, weights: ArrayLike | None = None) -> float:
    """Return the mean gain in log-likelihood per row of `table`, under a latent class model.

    `table` must be encoded like the table of `result`. An unseen category counts as missing.
    """
    problem = result.problem
    assert isinstance(problem, CondorcetProblem) and problem.table is not None
    row_weights = validate_row_weights(weights, len(table))
    membership = _build_membership(result, problem.weights)
    codes = np.vstack([problem.table.codes, table.codes])
    merged = merge_ordinal_columns(replace(table, codes=codes))
    training_slots = _build_slot_indicators(merged, merged.codes[: problem.size])
    held_out_slots = _build_slot_indicators(merged, merged.codes[problem.size :])

    counts = training_slots.T @ membership  # Slots by clusters.
    slot_totals = counts.sum(axis=1)
    seen_slots = np.flatnonzero(slot_totals)
    counts, slot_totals = counts[seen_slots], slot_totals[seen_slots]
    held_out_slots = held_out_slots[:, seen_slots]
    slot_columns = merged.offsets.searchsorted(seen_slots, "right") - 1
    slot_to_column = csr_array(
        (np.ones(len(seen_slots)), (np.arange(len(seen_slots)), slot_columns)),
        shape=(len(seen_slots), len(merged.columns)),
    )
    column_priors = _PRIOR_ROWS_PER_CATEGORY * np.maximum(slot_to_column.sum(axis=0), 1)
    pooled_frequencies = slot_totals / (slot_totals @ slot_to_column)[slot_columns]
    slot_priors = column_priors[slot_columns] * pooled_frequencies
    # The ratio of a smoothed frequency to the pooled one is a quotient of two terms 1 + n / prior.
    # Their logarithms are 0 where the count n is, so both stay sparse.
    slot_terms = counts.multiply(1 / slot_priors[:, None]).tocsr().log1p()
    column_terms = (slot_to_column.T @ counts).multiply(1 / column_priors[:, None]).tocsr().log1p()

    log_proportions = _compute_log_proportions(membership)
    gains = []
    for rows in _split_rows(len(table), len(log_proportions)):
        slots = held_out_slots[rows]
        log_ratios = (slots @ slot_terms - slots @ slot_to_column @ column_terms).toarray()
        gains.append(logsumexp(log_ratios + log_proportions, axis=1))
    return float(np.average(np.concatenate(gains), weights=row_weights))


def score_held_out_respondents(
    result: Result, preferences: Preferences, weights: ArrayLike | None = None
) -> float:
    """Return the mean gain in log-likelihood per answer of `preferences`.

    A respondent's answers that share an option are dependent even in a single population. So each
    answer is predicted from those on neither of its options. Ties and unseen options are ignored.
    """
    problem = result.problem
    assert isinstance(problem, OrdersProblem)
    training = problem.preferences
    assert training is not None
    respondent_weights = validate_row_weights(
        preferences.weights if weights is None else weights, len(preferences)
    )
    option_count = len(training.options)
    indices = match_options(training.options, preferences.options)
    first, second = (indices[side] for side in list_pairs(len(indices)))
    seen_pairs = np.flatnonzero((first >= 0) & (second >= 0))
    first, second = first[seen_pairs], second[seen_pairs]
    pair_indices = np.zeros((option_count, option_count), np.int64)
    pair_indices[*list_pairs(option_count)] = np.arange(training.wins.shape[1])
    training_pairs = (pair_indices + pair_indices.T)[first, second]

    membership = _build_membership(result, problem.weights)
    # The first axis is the chosen side of a pair, and the others are clusters by pairs.
    counts = np.array([membership.T @ side for side in (training.wins, training.losses)])
    counts = counts[:, :, training_pairs]
    counts = np.where(first < second, counts, counts[::-1])
    pooled_counts = counts.sum(axis=1, keepdims=True)
    pooled = pooled_counts + _PRIOR_ROWS_PER_CATEGORY
    pooled /= pooled.sum(axis=0)
    smoothed = counts + 2 * _PRIOR_ROWS_PER_CATEGORY * pooled
    probabilities = smoothed / smoothed.sum(axis=0)
    log_proportions = _compute_log_proportions(membership)
    single_cluster = pooled_counts + 2 * _PRIOR_ROWS_PER_CATEGORY * pooled
    ratios = probabilities / (single_cluster / single_cluster.sum(axis=0))

    total_gain = 0.0
    total_answers = 0.0
    for rows in _split_rows(len(preferences), ratios.size):
        answers = np.array([preferences.wins[rows], preferences.losses[rows]], np.float64)
        answers = answers[:, :, seen_pairs]
        pair_terms = np.einsum("srp,scp->prc", answers, np.log(ratios))
        option_terms = np.zeros((option_count, *pair_terms.shape[1:]))
        np.add.at(option_terms, first, pair_terms)
        np.add.at(option_terms, second, pair_terms)
        disjoint_terms = pair_terms.sum(axis=0) - option_terms[first] - option_terms[second]
        posterior = softmax(disjoint_terms + pair_terms + log_proportions, axis=2)
        answers *= respondent_weights[rows, None]
        total_gain += (answers * np.log(np.einsum("prc,scp->srp", posterior, ratios))).sum()
        total_answers += answers.sum()
    return float(total_gain / total_answers) if total_answers else 0.0


def _build_membership(result: Result, weights: Array) -> csr_array:
    """Return rows by non-empty clusters. The entries are the positive `weights`, with mean 1."""
    assert result.labels is not None
    rows = np.flatnonzero(weights)
    _, clusters = np.unique(result.labels[rows], return_inverse=True)
    shape = len(weights), clusters.max() + 1
    return csr_array((weights[rows] / weights[rows].mean(), (rows, clusters)), shape=shape)


def _compute_log_proportions(membership: csr_array) -> Array:
    sizes = membership.sum(axis=0)
    return np.asarray(np.log(sizes / sizes.sum()))


def _build_slot_indicators(table: Table, codes: Array) -> csr_array:
    """Return the rows of `codes` by the slots of `table`, with a 1 for each non-missing cell."""
    rows, columns = np.nonzero(codes != MISSING)
    slots = table.offsets[columns] + 1 + codes[rows, columns]
    return csr_array((np.ones(len(rows)), (rows, slots)), shape=(len(codes), table.offsets[-1]))


def _split_rows(row_count: int, elements_per_row: int) -> list[slice]:
    block_size = _MAX_BLOCK_ELEMENTS // max(1, elements_per_row) + 1
    return [slice(start, start + block_size) for start in range(0, row_count, block_size)]
