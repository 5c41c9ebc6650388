"""The partial order that every solution of an orders problem must extend."""

from collections.abc import Iterable, Sequence

import numpy as np

from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array
from relagg.problems.orders.design import Design
from relagg.problems.orders.option_index import find_option_indices

# Option names, best first, as "A>B>C" or ("A", "B", "C").
type Chain = str | Sequence[str]


def list_chains(required: Iterable[Chain]) -> list[Chain]:
    """Return the chains in `required`, which may be the text of a single chain."""
    return [required] if isinstance(required, str) else list(required)


def build_required_relation(
    options: Sequence[str], design: Design | None, required: Iterable[Chain]
) -> Array:
    """Return the transitive closure of the chains `required` and of the design's dominance.

    Entry [a, b] is true if a must precede b. Raise `InputError` if the relation has a cycle.
    """
    chains = list_chains(required)
    if design is None:
        precedes = np.zeros((len(options), len(options)), bool)
    else:
        precedes = design.compute_dominance(options)
    if not chains:
        return precedes
    for chain in chains:
        names = [name.strip() for name in chain.split(">")] if isinstance(chain, str) else chain
        if len(names) < 2:
            raise InputError(f"A required pair is written 'A>B', not {chain!r}.")
        indices = find_option_indices(options, names)
        precedes[indices[:-1], indices[1:]] = True
    if precedes.diagonal().any():
        option = options[int(precedes.diagonal().argmax())]
        raise InputError(f"Option {option!r} cannot be required before itself.")

    import networkx as nx  # It is slow to import, and most problems have no chains.

    graph = nx.DiGraph(np.argwhere(precedes).tolist())
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [options[a] for a, _ in nx.find_cycle(graph)]
        raise InputError(f"The required pairs form a cycle: {' > '.join([*cycle, cycle[0]])}.")
    for a in reversed(list(nx.topological_sort(graph))):
        precedes[a] |= precedes[precedes[a]].any(axis=0)
    return precedes
