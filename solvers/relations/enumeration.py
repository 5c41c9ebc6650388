"""Exhaustive enumeration of the relations of a class: the oracle for tiny problems."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from relagg.core.errors import Unsupported
from relagg.core.jit.kernels import Array
from relagg.core.relation_class import PARTIAL_ORDER, PREORDER, WEAK_ORDER
from relagg.core.run import Run
from relagg.problems.relations.problem import RelationProblem

# At these sizes, each class has between 6 and 10 million relations.
MAX_OPTIONS = {WEAK_ORDER: 9, PARTIAL_ORDER: 7, PREORDER: 7}
_BATCH_SIZE = 5_000


def enumerate_relations(problem: RelationProblem, run: Run) -> None:
    size, relation_class = problem.size, problem.relation_class
    if size > MAX_OPTIONS[relation_class]:
        raise Unsupported(
            f"enumerate takes at most {MAX_OPTIONS[relation_class]} options for a "
            f"{relation_class.noun}, not {size}. Use exact."
        )
    run.prove(problem.loose_bound())
    pairs = [(a, b) for b in range(size) for a in range(b)]
    for batch in _generate_relations(problem, np.zeros((size, size, 1), bool), pairs):
        if run.stopped:
            return
        feasible = batch
        if problem.has_tier_limit:
            tier_counts = _count_tiers(batch)
            is_feasible = (problem.min_tiers <= tier_counts) & (tier_counts <= problem.max_tiers)
            feasible = batch[:, :, is_feasible]
        if feasible.size:
            values = np.einsum("ab,abi->i", problem.gains, feasible)
            run.offer(feasible[:, :, values.argmax()])
    run.prove_exhausted()


def _generate_relations(
    problem: RelationProblem, prefixes: Array, pairs: list[tuple[int, int]]
) -> Iterator[Array]:
    """Yield, in batches, every transitive way to give `pairs` a state in one of `prefixes`.

    A batch has the shape (n, n, relations). `pairs` is sorted by (b, a), so a state for (a, b)
    completes exactly the triangles whose third option is below a.
    """
    if not pairs:
        yield prefixes
        return
    a, b = pairs[0]
    if problem.required[b, a]:
        states = np.array([(False, True)])
    elif problem.required[a, b]:
        states = np.array([(True, False)])
    else:
        states = np.array(problem.relation_class.states, bool)
    batch = np.tile(prefixes, len(states))
    batch[a, b], batch[b, a] = np.repeat(states.T, prefixes.shape[2], axis=1)
    is_violated = np.zeros(batch.shape[2], bool)
    triangle: list[int | slice] = [a, b, slice(a)]
    for i, j, k in permutations(triangle):
        is_violated |= (batch[i, j] & batch[j, k] & ~batch[i, k]).any(axis=0)
    batch = batch.compress(~is_violated, axis=2)
    for start in range(0, batch.shape[2], _BATCH_SIZE):
        yield from _generate_relations(problem, batch[:, :, start : start + _BATCH_SIZE], pairs[1:])


def _count_tiers(batch: Array) -> Array:
    """Return, per weak order, the number of options that are tied with no option of lower index."""
    is_lower = np.tri(len(batch), k=-1, dtype=bool)[:, :, None]
    return (~(batch & batch.swapaxes(0, 1) & is_lower).any(axis=1)).sum(axis=0)
