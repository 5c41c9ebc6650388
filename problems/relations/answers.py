"""Convert a method's or a user's answer to a Boolean matrix, and check that it is a relation."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array
from relagg.core.relation_class import RelationClass
from relagg.problems.orders.option_index import find_option_indices
from relagg.problems.orders.solutions import Orders
from relagg.problems.relations.solutions import Relation, compose_with_self


def parse_relation(answer: Any, options: Sequence[str], relation_class: RelationClass) -> Array:
    """Return a new Boolean matrix with a false diagonal, for any answer of `RelationProblem`."""
    if isinstance(answer, np.ndarray) and answer.shape == (len(options), len(options)):
        matrix = _parse_matrix(answer)
    elif Relation in type(answer).__mro__:  # isinstance is slow on a protocol's subclass.
        matrix = _align_relation(answer, options)
    elif type(answer) is Orders and len(answer) == 1:
        matrix = _parse_tiers(answer.centroids()["orders"][0], options)
    elif isinstance(answer, Mapping) and "tiers" in answer:
        matrix = _parse_tiers(answer["tiers"], options)
    elif isinstance(answer, Mapping) and "arcs" in answer:
        matrix = _parse_arcs(answer["arcs"], options)
    else:
        matrix = _parse_lists(_to_lists(answer), options, relation_class)
    np.fill_diagonal(matrix, False)
    return matrix


def check_relation(matrix: Array, options: Sequence[str], relation_class: RelationClass) -> None:
    """Raise `InputError` unless `matrix` is transitive, and `relation_class` allows its pairs."""
    is_pair = ~np.eye(len(matrix), dtype=bool)
    for is_allowed, has_state, state_name in (
        (relation_class.allows_tie, matrix & matrix.T, "tied"),
        (relation_class.allows_incomparable, is_pair & ~(matrix | matrix.T), "unordered"),
    ):
        if not is_allowed and has_state.any():
            a, b = np.argwhere(has_state)[0]
            raise InputError(
                f"{options[a]!r} and {options[b]!r} cannot be {state_name} "
                f"in a {relation_class.noun}."
            )
    is_missing = compose_with_self(matrix) & is_pair & ~matrix
    if is_missing.any():
        a, c = np.argwhere(is_missing)[0]
        b = int(np.argmax(matrix[a] & matrix[:, c]))
        raise InputError(
            f"The relation is not transitive: it has ({options[a]!r}, {options[b]!r}) and "
            f"({options[b]!r}, {options[c]!r}), but not ({options[a]!r}, {options[c]!r})."
        )


def _parse_lists(
    lists: list[list[Any]], options: Sequence[str], relation_class: RelationClass
) -> Array:
    lengths = set(map(len, lists))
    are_pairs = relation_class.allows_incomparable and lengths <= {2}
    if lengths == {len(lists)} == {len(options)}:
        values = np.array(lists)
        if values.dtype.kind == "b" or not are_pairs:
            return _parse_matrix(values)
    return _parse_arcs(lists, options) if are_pairs else _parse_tiers(lists, options)


def _parse_matrix(values: Array) -> Array:
    if values.dtype.kind != "b" and not np.isin(values, (0, 1)).all():
        raise InputError("A relation's matrix must hold only 0 and 1, or Booleans.")
    return values.astype(bool, order="C")


def _align_relation(relation: Relation, options: Sequence[str]) -> Array:
    """Return the matrix of `relation` with its options matched to `options` by name."""
    if relation.rows is options:
        return relation.matrix.copy()
    indices = _find_permutation(relation.rows or range(len(relation.labels)), options).argsort()
    return relation.matrix[np.ix_(indices, indices)]


def _parse_tiers(answer: object, options: Sequence[str]) -> Array:
    tiers = _to_lists(answer)
    indices = _find_permutation([key for tier in tiers for key in tier], options)
    levels = np.repeat(np.arange(len(tiers)), list(map(len, tiers)))[indices.argsort()]
    return levels[:, None] <= levels


def _parse_arcs(answer: object, options: Sequence[str]) -> Array:
    arcs = _to_lists(answer)
    if any(len(arc) != 2 for arc in arcs):
        raise InputError("Each arc must be a pair of options.")
    indices = _find_indices([key for arc in arcs for key in arc], options)
    matrix = np.zeros((len(options), len(options)), bool)
    matrix[indices[::2], indices[1::2]] = True
    return matrix


def _to_lists(answer: object) -> list[list[Any]]:
    """Return each item of `answer` as a list. A single option becomes a list of one."""
    if not isinstance(answer, Iterable) or isinstance(answer, str | Mapping):
        raise InputError(f"Expected a matrix, tiers or arcs, not {type(answer).__name__}.")
    return [
        list(item) if isinstance(item, Iterable) and not isinstance(item, str) else [item]
        for item in answer
    ]


def _find_permutation(keys: Sequence[Any], options: Sequence[str]) -> Array:
    indices = _find_indices(keys, options)
    if sorted(indices.tolist()) != list(range(len(options))):
        raise InputError(f"The answer must list each of the {len(options)} options once.")
    return indices


def _find_indices(keys: Sequence[Any], options: Sequence[str]) -> Array:
    """Return the index of each of `keys`, which are all indices, or else names."""
    if not all(isinstance(key, Integral) for key in keys):
        return np.array(find_option_indices(options, keys))
    for key in keys:
        if not 0 <= key < len(options):
            raise InputError(f"An option's index must be from 0 to {len(options) - 1}, not {key}.")
    return np.array(keys, np.int64)
