"""A problem as a file of integers for another program, and that program's answers and bounds."""

import math
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from relagg.core.errors import MethodError, Unsupported
from relagg.core.jit.kernels import Array
from relagg.core.problem import Problem
from relagg.core.rounding import Rounding
from relagg.instances.readers.cplib_lolib import MAX_MATRIX_ROWS
from relagg.instances.writers.cplib_lolib import (
    compute_weight_matrix,
    write_library_file,
    write_rows,
)
from relagg.instances.writers.korders import write_korders_file
from relagg.problems.condorcet.problem import CondorcetProblem
from relagg.problems.orders.problem import OrdersProblem
from relagg.problems.relations.problem import RelationProblem

type FileFormat = Literal["CP-Lib", "LOLIB", "k-orders"]

# A floating-point bound this close to an integer counts as that integer, which only weakens it.
_INTEGRALITY_TOLERANCE = 1e-6


class InstanceFile:
    """The file of `problem`. Fractions are scaled to integers.

    Args:
        file_format: The default is CP-Lib for a partition, k-orders for several orders, or else
            LOLIB. For a `RelationProblem`, LOLIB's matrix holds the gains.

    Raises:
        Unsupported: If `file_format` cannot hold `problem`.
    """

    def __init__(self, problem: Problem, file_format: FileFormat | None = None) -> None:
        formats: list[FileFormat]
        if isinstance(problem, CondorcetProblem):
            formats = ["CP-Lib"]
        elif isinstance(problem, OrdersProblem):
            formats = ["LOLIB", "k-orders"] if problem.clusters == 1 else ["k-orders"]
        elif isinstance(problem, RelationProblem):
            formats = ["LOLIB"]
        else:
            raise Unsupported(f"There is no file format for {problem.kind} problems.")
        self.problem = problem
        self.file_format = file_format or formats[0]
        if self.file_format not in formats:
            raise Unsupported(
                f"A {file_format} file cannot hold {problem!r}. Its format is {formats[0]}."
            )

    @cached_property
    def rounding(self) -> Rounding:
        """The integer problem in the file. Assign another before `write_file` to write that."""
        problem = self.problem
        if not isinstance(problem, CondorcetProblem):
            return problem.rounded()
        # Large penalties may be clipped only against a feasible objective. Singletons score 0.
        has_violation = problem.constraints.find_violation(np.arange(problem.size))
        return problem.rounded(-math.inf if has_violation else 0, precise=True, merge=False)

    @cached_property
    def objective_offset(self) -> int:
        """The objective of `rounding.problem` for a solution whose objective in the file is 0."""
        problem = self.rounding.problem
        if isinstance(problem, RelationProblem):
            return int(problem.offset)
        return int(problem.counts.sum()) if self.file_format == "LOLIB" else 0

    @property
    def file_sense(self) -> int:
        """1 if the file's objective is maximised, and -1 if it is minimised."""
        return -1 if self.file_format == "k-orders" else 1

    def get_parameters(self) -> dict[str, int | str]:
        """Return the class and the limits of a solution. A count that is not fixed is 0."""
        problem = self.problem
        if isinstance(problem, RelationProblem):
            return {
                "relation": problem.relation_class.name,
                "tiers": problem.min_tiers if problem.min_tiers == problem.max_tiers else 0,
                "min_tiers": problem.min_tiers,
                "max_tiers": problem.max_tiers,
            }
        if isinstance(problem, OrdersProblem):
            return {
                "relation": "linear",
                "clusters": problem.clusters,
                "min_clusters": 1,
                "max_clusters": problem.clusters,
                "min_size": 1,
                "max_size": problem.size,
            }
        return {
            "relation": "partition",
            "clusters": problem.min_clusters if problem.min_clusters == problem.max_clusters else 0,
            "min_clusters": problem.min_clusters,
            "max_clusters": problem.max_clusters,
            "min_size": problem.min_size,
            "max_size": problem.max_size or problem.size,
        }

    def write_file(self, path: Path) -> None:
        """Write the file, or raise `Unsupported` if it would exceed its format's size limit."""
        size, extent = self.problem.size, self.problem.extent
        if self.file_format == "k-orders":
            if size * extent**2 > MAX_MATRIX_ROWS**2:  # As many as in the largest LOLIB file.
                raise Unsupported(
                    f"A k-orders file has at most {MAX_MATRIX_ROWS**2:,} counts "
                    f"(respondents × options²), not {size * extent**2:,}."
                )
            write_korders_file(self.rounding.problem, path)
        elif extent > MAX_MATRIX_ROWS:
            raise Unsupported(
                f"A CP-Lib or LOLIB file has at most {MAX_MATRIX_ROWS:,} rows or options, "
                f"not {extent:,}."
            )
        else:
            write_library_file(self._expand_merged_rows(), path)

    def write_table_codes(self, path: Path) -> None:
        """Write the category codes as a CSV with no header, in which missing is -1."""
        if not isinstance(self.problem, CondorcetProblem) or self.problem.table is None:
            raise Unsupported("The instance is not a table, so it has no category codes.")
        with path.open("w") as file:
            write_rows(file, self.problem.table.codes, separator=",")

    def convert_answer(self, numbers: Array) -> Array:
        """Return `numbers` as labels, as a row per order, or as a relation's Boolean matrix."""
        option_count = self.problem.extent
        if isinstance(self.problem, RelationProblem):
            return _convert_to_relation(numbers, option_count)
        if self.file_format == "CP-Lib" or len(numbers) % option_count:
            return numbers
        return numbers.reshape(-1, option_count)

    def convert_bound(self, file_bound: float) -> float:
        """Return the bound on `problem` that a finite bound on the file's objective implies."""
        file_sense = self.file_sense
        if isinstance(file_bound, float):
            file_bound = file_sense * math.floor(file_sense * file_bound + _INTEGRALITY_TOLERANCE)
        bound = self.objective_offset + self.problem.sense * file_sense * file_bound
        return bound if self.problem.integral else self.rounding.unscale_bound(bound)

    def _expand_merged_rows(self) -> CondorcetProblem | OrdersProblem | RelationProblem:
        """Return the integer problem on all rows. One row of a merged group has its weights."""
        if self.rounding.merged_rows is None:
            return self.rounding.problem
        unique_indices, _ = self.rounding.merged_rows
        weights = np.zeros((self.problem.size, self.problem.size), np.int64)
        merged_weights = compute_weight_matrix(self.rounding.problem)
        weights[np.ix_(unique_indices, unique_indices)] = merged_weights
        return CondorcetProblem(matrix=weights)


def _convert_to_relation(numbers: Array, option_count: int) -> Array:
    """Return the Boolean matrix for each option's tier, or for the matrix's entries by rows."""
    if len(numbers) == option_count:
        return numbers[:, None] <= numbers
    if len(numbers) != option_count**2 or not np.isin(numbers, (0, 1)).all():
        raise MethodError(
            f"Expected a tier for each of {option_count} options, or {option_count**2} matrix "
            f"entries of 0 or 1. The answer has {len(numbers)} numbers."
        )
    return numbers.reshape(option_count, option_count) == 1
