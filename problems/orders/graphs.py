"""A directed graph as pooled preferences."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from relagg.core import validation
from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array
from relagg.core.nodes import NodeNames, name_nodes
from relagg.problems.orders.preferences import MAX_OPTIONS, Preferences, SparsePreferences

if TYPE_CHECKING:
    from networkx import Graph


class Arcs(NamedTuple):
    """A graph's arcs as they were listed. A weight may be 0 or negative, and an arc may repeat."""

    sources: Array
    targets: Array
    weights: Array
    names: list[str]

    def check_wins(self) -> None:
        """Raise `InputError` if a weight is negative, so that it is not a number of wins."""
        if self.weights.min() < 0:
            arc = self.weights.argmin()
            nodes = self.names.nodes if isinstance(self.names, NodeNames) else self.names
            raise InputError(
                f"The arc {nodes[self.sources[arc]]!r} → {nodes[self.targets[arc]]!r} has the "
                f"negative weight {self.weights[arc]:.10g}."
            )


@dataclass(frozen=True, eq=False, repr=False)
class GraphPreferences(Preferences):
    """One pooled respondent, whose wins are the positive weights of `arcs`."""

    arcs: Arcs = field(kw_only=True)


def convert_digraph(graph: Graph) -> Preferences | SparsePreferences:
    """Return the preferences in which an arc a → b is `weight` (1) wins of a over b.

    Parallel arcs are summed, and self-loops are ignored.
    """
    if not graph.is_directed():
        raise InputError("An undirected graph has no winners. Pass a DiGraph or a MultiDiGraph.")
    indices = {node: index for index, node in enumerate(graph)}
    arcs = [arc for arc in graph.edges(data="weight", default=1) if arc[0] != arc[1]]
    weights = validation.to_numeric_array([weight for _, _, weight in arcs], "arc weights")
    winners, losers = np.array([(indices[a], indices[b]) for a, b, _ in arcs]).reshape(-1, 2).T
    return convert_arcs(winners, losers, weights, name_nodes(list(indices)))


def convert_arcs(
    winners: Array, losers: Array, weights: Array, names: list[str]
) -> Preferences | SparsePreferences:
    """Return the preferences in which `winners[e]` has `weights[e]` wins over `losers[e]`."""
    from scipy.sparse import coo_array

    if not len(weights):
        raise InputError("The graph has no arc between two different nodes.")
    arcs = Arcs(winners, losers, weights, names)
    entries = coo_array((np.maximum(weights, 0), (winners, losers)), (len(names), len(names)))
    counts = validation.widen_sparse(entries, "arc weights")
    if len(names) > MAX_OPTIONS:
        arcs.check_wins()
        return SparsePreferences(list(names), counts)
    pooled = Preferences.from_counts(counts.toarray(), list(names))
    return GraphPreferences(pooled.options, pooled.wins, pooled.losses, arcs=arcs)
