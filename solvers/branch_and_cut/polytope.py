"""The interface through which branch and cut sees a problem."""

from collections.abc import Iterator
from typing import Protocol, Self

from relagg.core.jit.kernels import Array
from relagg.solvers.branch_and_cut.inequalities import Cuts, VariableMap
from relagg.solvers.branch_and_cut.relaxation import Relaxation


class Polytope(Protocol):
    """A problem's 0/1 variables, with their separation, propagation, branching and rounding.

    Attributes:
        objective_gcd: A solution's value is `objective_gcd` × gains · x. Values differ by
            multiples of it, so a bound can be rounded down to one.
        sdp_size: The order of the semidefinite constraint: a partition's node count, or else 0.
        separation_work: The work of the last call of `separate_cuts`.
    """

    objective_gcd: int
    sdp_size: int
    separation_work: float

    def create_root(self) -> Relaxation:
        """Return the root relaxation, with no rows."""

    def initialize_root(self, root: Relaxation) -> Iterator[float]:
        """Give `root` its first rows and duals, and yield the work of each step."""

    def build_variable_map(self) -> VariableMap:
        """Return the pair that each variable stands for."""

    def copy_for_worker(self, worker_index: int) -> Self:
        """Return a copy that another thread can use."""

    def propagate_bounds(self, lower: Array, upper: Array) -> bool:
        """Fix the variables that the fixed ones imply. Return `False` if they are infeasible."""

    def separate_cuts(self, relaxation: Relaxation, expensive: bool) -> Iterator[Cuts]:
        """Yield cuts that `relaxation.point` violates. `expensive` enables every separator."""

    def select_branching_variable(self, branching_scores: Array, lower: Array) -> int:
        """Return a variable with a positive score, or any variable if every pair is fixed."""

    def round_point(self, point: Array) -> Array:
        """Return a candidate near `point`. If `point` is a solution, return that solution."""
