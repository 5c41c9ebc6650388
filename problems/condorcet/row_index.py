"""Resolve the names, indices and graph nodes by which a user refers to rows."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np

from relagg.core.errors import InputError, make_unknown_name_error
from relagg.core.jit.kernels import Array
from relagg.core.nodes import NodeNames


@dataclass
class RowIndex:
    """A lookup of row indices, for `size` rows that have the given `names` or none."""

    names: Sequence[str] | None
    size: int

    def resolve_groups(self, groups: Iterable[Sequence[Hashable]]) -> list[list[int]]:
        """Return the row indices of each group in a `together` or `apart` argument."""
        groups = list(groups)
        for group in groups:
            if isinstance(group, str | Integral) or len(group) < 2:
                raise InputError(
                    f"`together` and `apart` take groups of two or more rows, not {group!r}."
                )
        resolved = [[self._resolve_row(row) for row in group] for group in groups]
        for group, indices in zip(groups, resolved, strict=True):
            if len(set(indices)) < len(indices):
                raise InputError(f"The group {', '.join(map(str, group))} has one row twice.")
        return resolved

    def label_members(self, clusters: list[list[Hashable]]) -> Array:
        """Return each row's label, given the members of each cluster."""
        labels = np.full(self.size, -1)
        # The k-th occurrence of a duplicate name refers to the k-th row with that name.
        remaining = {name: iter(indices) for name, indices in self._indices_by_name.items()}
        for label, members in enumerate(clusters):
            for row in members:
                if isinstance(row, str) and row in remaining and not self._is_node(row):
                    index = next(remaining[row], -1)
                else:
                    index = self._resolve_row(row)
                if index < 0 or labels[index] >= 0:
                    raise InputError(f"Row {row!r} is listed twice.")
                labels[index] = label
        if labels.min() < 0:
            raise InputError(f"{(labels < 0).sum():,} of the rows are in no cluster.")
        return labels

    def align_labels(self, labels: Array, names: Sequence[str] | None) -> Array:
        """Return `labels`, which follow the order of `names`, in the order of this index.

        If either side has no names, the labels are matched by position.
        """
        if names is None or self.names is None:
            return labels
        if names is self.names or list(names) == list(self.names):
            return labels
        if len(names) != self.size or len(set(names)) != self.size:
            raise InputError(
                f"Expected a partition with {self.size} unique row names, "
                f"got {len(names)} names, {len(set(names))} of them unique."
            )
        # Look up by name only. A name can equal another row's node: "1" among the nodes 1 and "1".
        name_index = RowIndex(list(self.names), self.size)
        return labels[np.argsort([name_index._resolve_row(name) for name in names])]

    @cached_property
    def _indices_by_name(self) -> dict[str, list[int]]:
        indices: dict[str, list[int]] = {}
        for index, name in enumerate(() if self.names is None else self.names):
            indices.setdefault(name, []).append(index)
        return indices

    @cached_property
    def _index_by_node(self) -> dict[Hashable, int]:
        nodes = self.names.nodes if isinstance(self.names, NodeNames) else ()
        return {node: index for index, node in enumerate(nodes)}

    def _is_node(self, row: Hashable) -> bool:
        return isinstance(row, Hashable) and row in self._index_by_node

    def _resolve_row(self, row: Hashable) -> int:
        if self._is_node(row):
            return self._index_by_node[row]
        if not isinstance(row, str):
            if self._index_by_node:
                raise InputError(f"The graph has no node {row!r}.")
            if not isinstance(row, Integral) or not 0 <= row < self.size:
                raise InputError(f"There is no row {row!r}: positions are 0 to {self.size - 1}.")
            return int(row)
        if self.names is None:
            raise InputError(f"There is no row {row!r}: the rows have no names.")
        if row not in self._indices_by_name:
            raise make_unknown_name_error("row", row, self._indices_by_name)
        if len(self._indices_by_name[row]) > 1:
            raise InputError(f"Several rows are named {row!r}.")
        return self._indices_by_name[row][0]
