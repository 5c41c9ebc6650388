"""Number the names of options or nodes."""

from collections.abc import Iterable

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.instances.input_source import InputSource
from relagg.instances.tabular.cell_text import MISSING_KEYS, make_key
from relagg.instances.tabular.columns import Column


class NameIndex:
    """Assigns indices to names in the order of first occurrence. -1 denotes a missing cell.

    Attributes:
        names: The first spelling of each name.
    """

    def __init__(self, source: InputSource) -> None:
        self._keep_case = source.read_options.keep_case
        self._index_by_key: dict[str, int] = {}
        self.names: list[str] = []

    def add_name(self, name: str) -> int:
        """Return the index of `name`, and add the name if it is new."""
        return self._add_key(make_key(name, self._keep_case), name)

    def _add_key(self, key: str, name: str) -> int:
        index = self._index_by_key.setdefault(key, len(self.names))
        if index == len(self.names):
            self.names.append(name)
        return index

    def encode_column(self, column: Column) -> Array:
        """Return the index of each row's name."""
        keys = [make_key(text, True) for text in column.texts] if self._keep_case else column.keys
        values = zip(keys, column.texts, column.match_keys(MISSING_KEYS).tolist(), strict=True)
        indices = [
            -1 if is_missing else self._add_key(key, text) for key, text, is_missing in values
        ]
        return np.array(indices)[column.codes]

    def encode_columns(self, columns: Iterable[Column]) -> Array:
        """Return the indices of the names, as a matrix of rows by columns."""
        return np.column_stack([self.encode_column(column) for column in columns])

    def sort_names(self, indices: Array) -> Array:
        """Sort `names`, and return `indices` renumbered to match. No name may be added later."""
        order = sorted(
            range(len(self.names)), key=lambda i: (make_key(self.names[i]), self.names[i])
        )
        self.names = [self.names[i] for i in order]
        # The appended entry maps -1 to itself.
        return np.append(np.argsort(order), -1).astype(np.int64)[indices]


def has_duplicate_names(indices: Array) -> Array:
    """Return a Boolean mask of the rows of `indices` in which a name occurs twice."""
    sorted_indices = np.sort(indices, axis=1)
    is_repeat = (sorted_indices[:, 1:] == sorted_indices[:, :-1]) & (sorted_indices[:, 1:] >= 0)
    return is_repeat.any(axis=1)
