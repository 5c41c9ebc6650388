"""A user's model as it stands, as a problem whose solutions are values of its variables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from relagg.core.errors import InputError, MethodError
from relagg.core.jit.kernels import Array
from relagg.core.problem import Answer, Problem, Solution
from relagg.core.rounding import TOLERANCE
from relagg.solvers.mip.model import LinearModel
from relagg.solvers.mip.native.library import Library, Objective
from relagg.solvers.mip.native.objective import ScaledObjective, scale_objective


@dataclass(frozen=True, eq=False)
class VariableValues(Solution):
    """The value of every variable, and the solution of the original problem that they encode."""

    name: ClassVar[str] = "values"
    values: Array
    decoded: Solution
    labels: Array
    rows: Sequence[str] | None = None


def compute_native_objective(base: LinearModel) -> Objective:
    """Return the objective of `base` in the problem's units."""
    if base.scale == 1:
        return Objective(base.sense, base.objective, base.constant)
    return Objective(base.sense, base.objective / base.scale, base.constant / base.scale)


class ExtendedProblem(Problem[VariableValues]):
    """The problem that `native` states. `base` is the formulation that it was built from.

    It scores a solution by the model's objective. The problem's own score could be better, since
    added constraints can keep a respondent from the nearest order.

    Attributes:
        has_own_objective: Whether the objective differs from that of `problem`.
        model: `native` for a back end. It has no constraints until `read_constraints` is called.
    """

    solutions = (VariableValues,)

    def __init__(self, problem: Problem, base: LinearModel, library: Library, native: Any) -> None:
        self.problem = problem
        self.size = problem.size
        self._base = base
        self._library = library
        self._native = native
        self._objective = library.read_objective(native)
        self._domains = lower, upper, is_integer = library.read_domains(native)
        base_count, added_count = base.variable_count, len(lower) - base.variable_count
        if added_count < 0:
            raise InputError(f"The model has lost {-added_count} of its own variables.")
        # Only 0 and 1 encode a solution, whatever the user's domains allow.
        lower[:base_count] = np.maximum(lower[:base_count], 0)
        upper[:base_count] = np.minimum(upper[:base_count], 1)
        is_integer[:base_count] = True

        sense, coefficients, constant = self._objective
        original = compute_native_objective(base)
        signed_coefficients = sense * base.sense * coefficients
        self._is_used = signed_coefficients != np.pad(original.coefficients, (0, added_count))
        self.has_own_objective = bool(
            self._is_used.any() or sense != base.sense or constant != float(original.constant)
        )
        self._is_used |= (lower > 0) | (upper < 1)
        if self.has_own_objective or not base.has_integer_costs:
            scaled = scale_objective(self._objective, self._domains)
        else:  # PuLP's copy is in floating point.
            integers = Objective(sense, np.pad(base.objective, (0, added_count)), base.constant)
            scaled = ScaledObjective(integers, base.scale, is_exact=True)
        self._is_exact = scaled.is_exact
        self.kind = problem.kind
        self.sense = sense
        self.integral = scaled.is_exact and scaled.scale == 1
        self.model = LinearModel(
            *scaled.objective,
            scale=scaled.scale,
            rounding_error=scaled.error,
            variable_names=base.variable_names + [f"added_{i}" for i in range(added_count)],
            domains=self._domains,
        )

    @property
    def tolerance(self) -> float:
        return 0.0 if self._is_exact else TOLERANCE

    @property
    def has_empty_domain(self) -> bool:
        return bool((self._domains.lower > self._domains.upper).any())

    def read_constraints(self, is_stopped: Callable[[], bool]) -> bool:
        """Fill `model` with its constraints. Return `False` if `is_stopped()` became true first."""
        used_indices = self._library.read_constraints(
            self._native, self.model, self._base.constraint_count, is_stopped
        )
        if used_indices is None:
            return False
        self._is_used[used_indices] = True
        if self._base.linearization is not None:
            self._base.linearization.add_definitions(self.model, self._is_used)
        return True

    def solution(self, answer: Answer) -> VariableValues:
        """Return the solution for rounded values that satisfy the constraints of `model`."""
        base, values = self._base, np.array(answer)
        base_values = values[: base.variable_count].astype(np.int64)
        if base.linearization is None:
            decoded = base.decode_values(base_values)
        else:
            base.linearization.complete_values(base_values, self._is_used)
            decoded = base.linearization.decode_solution(base_values)
        if not base.is_feasible(base_values):
            raise MethodError(
                "A solution of the model breaks one of the constraints that it was built with, "
                "so it solves another problem. Restore that constraint, or change the problem."
            )
        values[: base.variable_count] = base_values
        if not isinstance(decoded, self.problem.solutions):
            decoded = self.problem.solution(decoded)
        return VariableValues(values, decoded, decoded.labels)

    def score(self, solution: VariableValues) -> float:
        if self._is_exact:
            return self.model.convert_cost(self.model.compute_cost(solution.values))
        return self.evaluate_objective(solution.values)

    def evaluate_objective(self, values: Array) -> float:
        """Return the objective in floating point, for `values` that may be fractional."""
        return float(self._objective.coefficients @ values + self._objective.constant)

    def loose_bound(self) -> float:
        """Return the problem's trivial bound, which holds unless `has_own_objective`."""
        return self.problem.loose_bound()
