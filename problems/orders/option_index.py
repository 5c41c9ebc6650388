"""Resolve the names and indices by which a user refers to options."""

from collections.abc import Iterable, Sequence

import numpy as np

from relagg.core.errors import InputError, make_unknown_name_error
from relagg.core.jit.kernels import Array, kernel
from relagg.problems.orders.solutions import Orders


def find_option_indices(options: Sequence[str], names: Iterable[str]) -> list[int]:
    """Return the index of each name. Letter case matters only where it distinguishes options."""
    index_by_name = {option: index for index, option in enumerate(options)}
    indices = []
    for name in map(str, names):
        if name in index_by_name:
            matches = [name]
        else:
            matches = [option for option in index_by_name if option.casefold() == name.casefold()]
        if len(matches) != 1:
            raise make_unknown_name_error("option", name, options)
        indices.append(index_by_name[matches[0]])
    return indices


def parse_orders(answer: object, options: Sequence[str]) -> Array:
    """Return rows of option indices for `answer`: `Orders`, or orders of indices or names."""
    if type(answer) is Orders:  # isinstance is slow on a protocol's subclass.
        if answer.options is options:
            answer = answer.orders
        else:
            answer = np.array(answer.options)[answer.orders]
    message = f"Each order must list each of the {len(options)} options once."
    try:
        orders = np.array(answer, ndmin=2, order="C")
    except ValueError:
        raise InputError(message) from None
    if orders.ndim != 2 or orders.shape[1] != len(options) or not len(orders):
        raise InputError(message)
    if orders.dtype.kind in "UO":
        orders = np.array([find_option_indices(options, order) for order in orders.tolist()])
    if orders.dtype.kind not in "iu" or not _are_permutations(orders.astype(np.int64)):
        raise InputError(message)
    return orders.astype(np.int64, copy=False)


@kernel
def _are_permutations(orders: Array) -> bool:
    """Return whether every row is a permutation of 0, ..., n − 1."""
    last_row = np.full(orders.shape[1], -1)
    for row, order in enumerate(orders):
        for option in order:
            if not 0 <= option < len(last_row) or last_row[option] == row:
                return False
            last_row[option] = row
    return True
