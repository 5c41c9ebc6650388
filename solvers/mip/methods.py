"""The methods `ilp` and `cpsat`, which pass a formulation to a general-purpose solver."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from relagg.core.errors import Unsupported, make_unknown_name_error
from relagg.core.jit.kernels import Array
from relagg.core.problem import Problem, Solution
from relagg.core.run import Run
from relagg.solvers.mip.backends import select_backend, validate_backend
from relagg.solvers.mip.job import BackendChoice, BackendOptions
from relagg.solvers.mip.model import LinearModel
from relagg.solvers.mip.supervisor import solve_in_worker
from relagg.solvers.registry import FORMULATIONS

MAX_CONSTRAINTS = 2_000_000


@dataclass(frozen=True)
class Formulation[ProblemT: Problem]:
    """One way to model a kind of problem.

    Attributes:
        build_model: Builds the model of a problem.
        estimate_constraint_count: Estimates that model's size without building it.
        find_warm_start: The heuristic that offers a run its initial solution.
        build_extensible_model: Builds the model for users to extend, if that has more variables.
    """

    build_model: Callable[[ProblemT], LinearModel]
    estimate_constraint_count: Callable[[ProblemT], int]
    find_warm_start: Callable[[ProblemT, Run], None]
    build_extensible_model: Callable[[ProblemT], LinearModel] | None = None

    def check_size(self, problem: ProblemT) -> None:
        """Raise `Unsupported` if the model would exceed `MAX_CONSTRAINTS`."""
        if (constraint_count := self.estimate_constraint_count(problem)) > MAX_CONSTRAINTS:
            raise Unsupported(
                f"The model would have about {constraint_count:,} constraints, and the limit is "
                f"{MAX_CONSTRAINTS:,}. The solvers exact and search need no model."
            )

    def solve_with_pulp(
        self,
        problem: ProblemT,
        run: Run,
        backend: str = "highs",
        warm_start: bool = True,
        backend_options: BackendOptions | None = None,
    ) -> None:
        """Solve with `backend`, which is `highs`, `cbc`, or another solver that PuLP finds."""
        choice = select_backend(validate_backend(backend), backend_options)
        self._solve_with_backend(problem, run, choice, warm_start)

    def solve_with_cpsat(
        self,
        problem: ProblemT,
        run: Run,
        warm_start: bool = True,
        backend_options: BackendOptions | None = None,
    ) -> None:
        self._solve_with_backend(problem, run, select_backend("cpsat", backend_options), warm_start)

    def _solve_with_backend(
        self, problem: ProblemT, run: Run, backend: BackendChoice, warm_start: bool
    ) -> None:
        self.check_size(problem)
        run.prove(problem.loose_bound())
        if warm_start:
            self.find_warm_start(problem, run)
        if not (run.stopped or run.infeasible):
            build_model = partial(_build_with_start, self.build_model, problem, run.solution)
            solve_in_worker(run, backend, build_model)


def load_formulation(problem: Problem, name: str) -> Formulation:
    """Return the formulation `name`. Raise `InputError` if it cannot model `problem`."""
    paths = FORMULATIONS.get(problem.kind, {})
    if name not in paths:
        raise make_unknown_name_error("model", name, paths)
    formulation: Formulation = pkgutil.resolve_name(paths[name])
    formulation.check_size(problem)
    return formulation


def _build_with_start[ProblemT: Problem](
    build_model: Callable[[ProblemT], LinearModel], problem: ProblemT, start: Solution | None
) -> tuple[LinearModel, Array | None]:
    model = build_model(problem)
    return model, None if start is None else model.encode_solution(start)
