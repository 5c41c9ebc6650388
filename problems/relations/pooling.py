"""Sum preferences over their respondents, as counts of answers or as weights of arcs."""

import numpy as np

from relagg.core import validation
from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array
from relagg.core.labels import list_pairs
from relagg.problems.orders.graphs import GraphPreferences
from relagg.problems.orders.lolib import LolibPreferences
from relagg.problems.orders.preferences import Preferences
from relagg.problems.relations.objective import scale_exactly


def pool_answers(preferences: Preferences) -> tuple[Array, int]:
    """Return the matrices of wins and of ties, stacked and multiplied by a scale, and that scale.

    They are integers if the counts and the respondents' weights are short decimals.
    """
    if isinstance(preferences, GraphPreferences):
        preferences.arcs.check_wins()
    tallies = [preferences.wins, preferences.losses]
    if preferences.ties is not None:
        tallies.append(preferences.ties)
    weights = validation.validate_row_weights(preferences.weights, len(preferences))
    scale = 1
    if np.result_type(*tallies).kind == "f":
        scaled_tallies, scale = scale_exactly(np.array(tallies), 1)
        tallies = list(scaled_tallies)
    max_answer_count = sum(counts.max(axis=0).sum(dtype=np.float64) for counts in tallies)
    weights, weight_scale = scale_exactly(weights, max(max_answer_count, scale))
    wins, losses, *ties = (np.einsum("i,ij->j", weights, counts) for counts in tallies)
    option_count = len(preferences.options)
    pooled = np.zeros((2, option_count, option_count), np.result_type(wins, losses, *ties))
    first, second = list_pairs(option_count)
    pooled[0, first, second], pooled[0, second, first] = wins, losses
    if ties:
        pooled[1, first, second] = pooled[1, second, first] = ties[0]
    if not pooled.any():
        raise InputError("There are no answers: no pair is compared.")
    return pooled, scale * weight_scale


def build_arc_weights(preferences: Preferences, absent_weight: float) -> Array:
    """Return the matrix in which an arc has its weight, and any other pair `absent_weight`."""
    absent = validation.to_numeric_array(absent_weight, "absent weight")
    if absent.ndim:
        raise InputError(f"The absent weight must be one number, not {absent_weight!r}.")
    if isinstance(preferences, GraphPreferences):
        arcs = preferences.arcs
        arc_weights, scale = scale_exactly(arcs.weights, 1)
        weights = np.zeros((len(arcs.names), len(arcs.names)), arc_weights.dtype)
        np.add.at(weights, (arcs.sources, arcs.targets), arc_weights)
        is_listed = np.zeros(weights.shape, bool)
        is_listed[arcs.sources, arcs.targets] = True
    elif isinstance(preferences, LolibPreferences):
        weights, scale = preferences.matrix, 1
        is_listed = weights != 0
    else:
        (weights, ties), scale = pool_answers(preferences)
        if ties.any():
            raise InputError("An absent weight applies to a directed graph, but the data has ties.")
        is_listed = weights != 0
    return np.where(is_listed, weights / scale, absent)
