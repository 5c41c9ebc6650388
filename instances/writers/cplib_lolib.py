"""Write a problem in the CP-Lib or LOLIB format, which external programs read."""

from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.problems.condorcet.matrices import apply_row_weights
from relagg.problems.condorcet.problem import CondorcetProblem
from relagg.problems.orders.problem import OrdersProblem
from relagg.problems.relations.problem import RelationProblem


def write_library_file(
    problem: CondorcetProblem | OrdersProblem | RelationProblem, path: Path
) -> None:
    """Write the size, and then CP-Lib's strict upper triangle or LOLIB's full matrix, by rows."""
    weight_rows: Iterable[Array]
    if isinstance(problem, CondorcetProblem):
        weights = compute_weight_matrix(problem)
        weight_rows = (weights[i, i + 1 :] for i in range(problem.size - 1))
    elif isinstance(problem, RelationProblem):
        weight_rows = problem.gains
    else:
        weight_rows = problem.pair_counts.to_dense()
    with path.open("w") as file:
        print(problem.extent, file=file)
        write_rows(file, weight_rows)


def compute_weight_matrix(problem: CondorcetProblem) -> Array:
    """Return the objective's coefficients, which include the row weights, as a dense matrix."""
    unweighted = problem.pair_weights.compute_block(np.arange(problem.size))
    return apply_row_weights(unweighted, problem.weights)


def write_rows(file: TextIO, rows: Iterable[Array], separator: str = " ") -> None:
    file.writelines(separator.join(map(str, row.tolist())) + "\n" for row in rows)
