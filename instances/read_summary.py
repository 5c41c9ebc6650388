"""Summarize in one line how an input was read, so that the user can notice a misreading."""

from itertools import groupby

import numpy as np

from relagg.core.labels import list_pairs
from relagg.core.sparse import get_entries, is_sparse
from relagg.core.text import format_count
from relagg.instances.loaded_input import LoadedInput
from relagg.problems.condorcet.table import Table
from relagg.problems.condorcet.weight_matrix import WeightMatrix
from relagg.problems.orders.preferences import Preferences, SparsePreferences

_MAX_LISTED_NAMES = 8
_MAX_LISTED_PAIRS = 3


def summarize_input(loaded: LoadedInput) -> str:
    """Return the layout, the dimensions, and the first row or respondent."""
    content = loaded.content
    if isinstance(content, Table):
        summary = _summarize_table(content)
    elif isinstance(content, SparsePreferences):
        summary = _summarize_sparse_preferences(content)
    elif isinstance(content, Preferences):
        indices = loaded.respondent_indices
        summary = _summarize_preferences(content, indices is not None and len(indices) == 1)
    else:
        summary = _summarize_weight_matrix(content)
    return f"Read as {loaded.layout}: {summary}."


def _summarize_table(table: Table) -> str:
    first_codes = table.codes[0, :_MAX_LISTED_NAMES]
    cells = [
        f"{name} {labels[code] if code >= 0 else '?'}"
        for name, labels, code in zip(table.columns, table.categories, first_codes, strict=False)
    ]
    return (
        f"{format_count(len(table), 'row')}, {format_count(len(table.variables), 'variable')}. "
        f"The first row: {_join_truncated(cells, len(table.columns))}"
    )


def _summarize_weight_matrix(matrix: WeightMatrix) -> str:
    row_count = matrix.values.shape[0]
    pair_count = int(np.count_nonzero(get_entries(matrix.values))) // 2
    names = matrix.rows or range(1, row_count + 1)
    first_row = matrix.values[[0]]
    weights = (first_row.toarray() if is_sparse(first_row) else first_row)[0]
    neighbors = np.flatnonzero(weights).tolist()
    pairs = [f"{names[j]} {weights[j]:.10g}" for j in neighbors[:_MAX_LISTED_PAIRS]]
    return (
        f"{format_count(row_count, 'row')}, {format_count(pair_count, 'pair')} with a weight. "
        f"The first row ({names[0]}) is paired with "
        f"{_join_truncated(pairs, len(neighbors)) or 'no other'}"
    )


def _summarize_sparse_preferences(preferences: SparsePreferences) -> str:
    arcs = preferences.counts.tocoo()
    names = preferences.options
    first_arcs = zip(arcs.row[:_MAX_LISTED_PAIRS], arcs.col[:_MAX_LISTED_PAIRS], strict=True)
    pairs = [f"{names[winner]} over {names[loser]}" for winner, loser in first_arcs]
    return (
        f"{format_count(arcs.sum(), 'comparison')}, {format_count(len(names), 'option')}. "
        f"The first pairs: {_join_truncated(pairs, arcs.nnz)}"
    )


def _summarize_preferences(preferences: Preferences, has_one_input_row: bool) -> str:
    is_pooled = (
        len(preferences) == 1
        and not has_one_input_row
        and preferences.rows is None
        and preferences.weights is None
    )
    subject = f"The first ({preferences.rows[0]})" if preferences.rows else "The first"
    if is_pooled:
        tallies = (preferences.wins, preferences.losses, preferences.ties)
        size = format_count(sum(t.sum() for t in tallies if t is not None), "comparison")
        subject = "The first pairs"
    elif preferences.weights is None:
        size = format_count(len(preferences), "respondent")
    elif preferences.weight_type == "frequency":
        respondents = format_count(preferences.weights.sum(), "respondent")
        size = f"{respondents} in {format_count(len(preferences), 'row')}"
    else:
        size = format_count(len(preferences), "weighted respondent")
    answers = _describe_first_respondent(preferences, is_pooled)
    return f"{size}, {format_count(len(preferences.options), 'option')}. {subject}: {answers}"


def _describe_first_respondent(preferences: Preferences, is_pooled: bool) -> str:
    """Return the answers as a ranking if they form a weak order, or else as the first few pairs."""
    names = preferences.options
    wins = preferences.wins[0]
    losses = preferences.losses[0]
    ties = np.zeros_like(wins) if preferences.ties is None else preferences.ties[0]
    answered = np.flatnonzero(wins.astype(bool) | losses.astype(bool) | ties.astype(bool))
    if not len(answered):
        return "no answer"
    first, second = (indices[answered] for indices in list_pairs(len(names)))
    wins = wins[answered]
    losses = losses[answered]

    # Answers form a weak order if they are complete and agree with the options' numbers of defeats.
    defeats = np.bincount(first, losses > 0, len(names)) + np.bincount(second, wins > 0, len(names))
    order = sorted(np.union1d(first, second).tolist(), key=lambda option: defeats[option])
    is_complete = len(answered) == len(order) * (len(order) - 1) // 2
    margins = defeats[second] - defeats[first]
    is_consistent = ((wins == (margins > 0)) & (losses == (margins < 0))).all()
    if not is_pooled and is_complete and is_consistent:
        tiers = groupby(order[:_MAX_LISTED_NAMES], lambda option: defeats[option])
        ranking = " > ".join(" = ".join(names[option] for option in tier) for _, tier in tiers)
        return f"{ranking} and more" if len(order) > _MAX_LISTED_NAMES else ranking
    pairs = [
        _describe_pair(names[first[k]], names[second[k]], wins[k].item(), losses[k].item())
        for k in range(min(_MAX_LISTED_PAIRS, len(answered)))
    ]
    return _join_truncated(pairs, len(answered))


def _describe_pair(first: str, second: str, win_count: float, loss_count: float) -> str:
    if loss_count > win_count:
        return _describe_pair(second, first, loss_count, win_count)
    text = f"{first} {'level with' if win_count == loss_count else 'over'} {second}"
    if win_count + loss_count not in (0, 1):
        text += f" by {win_count:,.10g} to {loss_count:,.10g}"
    return text


def _join_truncated(items: list[str], total_count: int) -> str:
    """Join the first `items` of a list of `total_count` items."""
    return ", ".join([*items, "and more"] if total_count > len(items) else items)
