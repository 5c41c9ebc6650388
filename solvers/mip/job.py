"""The interface between a back end and the rest of relagg."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from relagg.core.clock import Clock
from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array
from relagg.solvers.mip.model import LinearModel

# Solvers report a missing bound as a value of at least this magnitude.
_INFINITE_BOUND = 1e20

# An event is a tag and a value: "built", "solution" with an answer, "bound", "infeasible", or
# "statistic" with a name and a number.
type EmitEvent = Callable[[tuple[str, object]], None]
type BackendOptions = Mapping[str, Any]


class BackendChoice(NamedTuple):
    """A back end's name, and the user's validated parameters for it."""

    name: str
    options: BackendOptions


@dataclass
class BackendJob:
    """A back end's input, and its channel for results. A back end minimises `model.costs` · x.

    Attributes:
        initial_values: The variables' values in the warm start, if there is one. For a user's
            CP-SAT model, they may be infeasible, and omit the added variables.
        time_limit: The limit in seconds, by `clock`.
        directory: A directory for temporary files.
    """

    emit: EmitEvent
    model: LinearModel
    initial_values: Array | None
    seed: int
    options: BackendOptions
    clock: Clock
    time_limit: float
    directory: Path
    _best_cost_bound: float = field(init=False, default=-math.inf)

    @property
    def elapsed_seconds(self) -> float:
        return self.clock.seconds

    @property
    def remaining_seconds(self) -> float:
        return max(0.0, self.time_limit - self.clock.seconds)

    def report_built(self) -> None:
        """Report that the model is translated, and that solving begins."""
        self.emit(("built", None))

    def report_solution(self, values: Array) -> float | None:
        """Round `values`, and report them if they are feasible. Return their cost, or `None`."""
        values = self.model.round_values(values)
        if not self.model.is_feasible(values):
            return None
        self.emit(("solution", self.model.decode_values(values)))
        return self.model.compute_cost(values)

    def report_optimum(self, values: Array) -> None:
        """Report an optimum that was proven in integer arithmetic, and so needs no tolerance."""
        if (cost := self.report_solution(values)) is not None:
            self.emit(("bound", self.model.convert_cost(cost)))

    def report_bound(self, cost_bound: float) -> None:
        """Report a floating-point lower bound on the cost, if it is finite and an improvement."""
        if cost_bound > self._best_cost_bound and abs(cost_bound) < _INFINITE_BOUND:
            self._best_cost_bound = cost_bound
            self.emit(("bound", self.model.convert_dual_bound(cost_bound)))

    def report_root_bound(self, cost_bound: float) -> None:
        """Report the lower bound on the cost that held when the root node was finished."""
        if abs(cost_bound) < _INFINITE_BOUND:
            self.report_statistic("root_bound", self.model.convert_dual_bound(cost_bound))

    def report_statistic(self, name: str, value: float) -> None:
        self.emit(("statistic", (name, value)))

    def report_infeasible(self) -> None:
        self.emit(("infeasible", None))


def make_unbounded_error() -> InputError:
    return InputError(
        "The model's objective is unbounded, unless the model is infeasible. "
        "Give the added variables finite bounds."
    )
