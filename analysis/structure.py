"""Describe a preference structure: its graph, and how its states weight two design components."""

from collections.abc import Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np

from relagg.analysis.blim import Fit
from relagg.core.jit.kernels import Array
from relagg.problems.orders.packed import PackedMargins
from relagg.problems.orders.problem import OrdersProblem


def structure_graph(signs: Array) -> nx.Graph:
    """Build the graph of a preference structure.

    Args:
        signs: States by pairs (a, b): 1 where the state prefers a, and -1 where it prefers b.

    Returns:
        A graph with a node for each state, numbered from 0, and an edge between each two states
        that differ on exactly one pair.
    """
    graph = nx.empty_graph(len(signs))
    graph.add_edges_from(np.argwhere(compute_state_distances(signs) == 1).tolist())
    return graph


def compute_state_distances(signs: Array) -> Array:
    """Return the matrix of Kendall distances between the states."""
    return PackedMargins.from_margins(signs).compute_distances(signs)


@dataclass(frozen=True, eq=False)
class TradeOffAnalysis:
    """How the states decide the trade-offs: the pairs where each option is better on one component.

    Attributes:
        names: The names of the two components.
        weights: States by components: the number of trade-offs decided for the component.
        favoring_probabilities: For each component, the total probability of the states that give
            it the larger weight.
        error_rates: Components by trade-off items: the probability of a response for the component
            in a state that decides the pair for the other. NaN where no state does.
        is_trade_off: For each item of the model, whether it is a trade-off.
    """

    names: Sequence[str]
    weights: Array
    favoring_probabilities: Array
    error_rates: Array
    is_trade_off: Array


def analyze_trade_offs(
    problem: OrdersProblem, signs: Array, fit: Fit, items: Array
) -> TradeOffAnalysis | None:
    """Return `None` unless the design has two components and one of `items` is a trade-off."""
    design = problem.preferences.design
    if design is None or len(design.components) != 2:
        return None
    ranks = design.compute_ranks(problem.options)
    first, second = problem.pairs
    advantages = np.sign(ranks[second] - ranks[first])
    # 1 where a pair's first option is better on component 0 only, and -1 for component 1 only.
    directions = np.where(advantages[:, 0] == -advantages[:, 1], advantages[:, 0], 0)
    item_directions = directions[items]
    is_trade_off = item_directions != 0
    if not is_trade_off.any():
        return None
    weights = np.stack([(signs * directions == sign).sum(axis=1) for sign in (1, -1)], axis=1)
    error_rates = np.where(item_directions > 0, [fit.eta, fit.beta], [fit.beta, fit.eta])
    return TradeOffAnalysis(
        names=list(design.components),
        weights=weights,
        favoring_probabilities=fit.probabilities @ (weights > weights[:, ::-1]),
        error_rates=error_rates[:, is_trade_off],
        is_trade_off=is_trade_off,
    )
