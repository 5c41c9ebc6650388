"""Row names that retain the graph nodes which they were made from."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np


class NodeNames(list[str]):
    """The rows' names, for printing and saving. `nodes[i]` is row i's node in the user's graph."""

    def __init__(self, names: Iterable[str], nodes: Sequence[Hashable]) -> None:
        super().__init__(names)
        self.nodes = nodes


def name_nodes(nodes: Sequence[Hashable]) -> list[str]:
    """Return each node's `str`, or its `repr` if two nodes have the same `str`, as 1 and "1" do."""
    names = list(map(str, nodes))
    if all(isinstance(node, str) for node in nodes):
        return names
    return NodeNames(names if len(set(names)) == len(names) else map(repr, nodes), nodes)


def encode_nodes(nodes: Sequence[Hashable]) -> list[object] | None:
    """Return the nodes in JSON types, or `None` unless all are numbers, strings or their tuples."""

    def encode_node(node: object) -> object:
        if isinstance(node, tuple):
            return list(map(encode_node, node))
        value = node.item() if isinstance(node, np.number | np.bool_) else node
        if not isinstance(value, str | int | float | None):
            raise TypeError
        return value

    try:
        return list(map(encode_node, nodes))
    except TypeError:
        return None


def decode_node(value: object) -> Hashable:
    """Invert `encode_nodes` for one node. A node is hashable, so a list was a tuple."""
    return tuple(map(decode_node, value)) if isinstance(value, list) else value
