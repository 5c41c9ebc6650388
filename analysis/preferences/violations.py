"""Count each respondent's violations of monotonicity and of transitivity."""

from dataclasses import dataclass

import numpy as np

from relagg.analysis.blim import Undefined
from relagg.core.jit.kernels import Array
from relagg.problems.orders.problem import OrdersProblem

# The approximate limit on the elements of a temporary array.
_MAX_BLOCK_ELEMENTS = 2**22


@dataclass(frozen=True, eq=False)
class Monotonicity:
    """The agreement of the answers with the required pairs.

    Attributes:
        answers: Each respondent's number of answers on required pairs.
        violations: The number of those answers that contradict the required pair.
        p_hat: The k-orders paper's p̂: one minus the mean violation rate, among the respondents
            who answered a required pair.
    """

    answers: Array
    violations: Array
    p_hat: float | Undefined


def measure_monotonicity(problem: OrdersProblem) -> Monotonicity:
    wins, losses = problem.preferences.wins, problem.preferences.losses
    forward, backward = problem.required[problem.pairs], problem.required.T[problem.pairs]
    violations = losses[:, forward].sum(axis=1) + wins[:, backward].sum(axis=1)
    answers = violations + wins[:, forward].sum(axis=1) + losses[:, backward].sum(axis=1)
    rows = (answers > 0) & (problem.weights > 0)
    if not rows.any():
        reason = "no required pair was asked" if problem.required.any() else "no pair is required"
        return Monotonicity(answers, violations, Undefined(reason))
    violation_rate = np.average(violations[rows] / answers[rows], weights=problem.weights[rows])
    return Monotonicity(answers, violations, 1 - float(violation_rate))


def count_triples(problem: OrdersProblem) -> tuple[Array, Array]:
    """Return each respondent's number of cyclic triples, and of triples with three decided pairs.

    With the adjacency matrix A of the preferences, these are tr(A³) / 3 and tr((A + Aᵀ)³) / 6.
    """
    margins = problem.preferences.wins - problem.preferences.losses
    n = len(problem.options)
    first, second = problem.pairs
    block_count = min(len(margins), -(-len(margins) * n * n // _MAX_BLOCK_ELEMENTS))
    cyclic_counts, complete_counts = [], []
    for block in np.array_split(margins, block_count):
        directed = np.zeros((len(block), n, n))
        directed[:, first, second] = block > 0
        directed[:, second, first] = block < 0
        undirected = directed + directed.transpose(0, 2, 1)
        cyclic_counts.append(np.einsum("iab,iba->i", directed @ directed, directed) / 3)
        complete_counts.append(np.einsum("iab,iba->i", undirected @ undirected, undirected) / 6)
    return np.concatenate(cyclic_counts).astype(int), np.concatenate(complete_counts).astype(int)
