"""The interface through which a model builds and reads the object of PuLP or CP-SAT."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from relagg.core.jit.kernels import Array
from relagg.solvers.mip.model import LinearModel, VariableDomains


class Objective(NamedTuple):
    """`constant` + `coefficients` · x, maximised if `sense` is 1 and minimised if it is -1."""

    sense: int
    coefficients: Array
    constant: float


class Library(Protocol):
    """A module. `native` is an `LpProblem` or a `CpModel`, whose variables have indices."""

    def build_native(self, model: LinearModel, objective: Objective) -> tuple[Any, list[Any]]:
        """Return the library's model, and its variables by index."""

    def get_index(self, variable: Any) -> int: ...

    def read_objective(self, native: Any) -> Objective: ...

    def read_domains(self, native: Any) -> VariableDomains: ...

    def read_constraints(
        self, native: Any, model: LinearModel, base_count: int, is_stopped: Callable[[], bool]
    ) -> list[int] | None:
        """Add all constraints of `native` to `model`, or return `None` once `is_stopped()`.

        Return the indices of the variables in all but the first `base_count` constraints.
        """

    def store_values(self, native: Any, values: Array | None) -> None:
        """Give the variables their values in a solution, if the library has a place for them."""
