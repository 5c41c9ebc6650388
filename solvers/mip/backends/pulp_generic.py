"""The back end for any other solver that PuLP finds, such as GLPK, SCIP, Gurobi or CPLEX."""

import inspect
import math

import numpy as np
import pulp

from relagg.core.errors import Unsupported, make_unknown_name_error
from relagg.solvers.mip.backends.options import (
    PULP_GAP_OPTIONS,
    check_pulp_options,
    compute_gap_allowance,
)
from relagg.solvers.mip.backends.pulp_model import translate_job
from relagg.solvers.mip.job import BackendJob, BackendOptions

# PuLP gives only a status, which any other option could make a false "Optimal".
_TRUSTED_OPTIONS = {*PULP_GAP_OPTIONS, "threads", "path"}


def find_solver_classes(name: str) -> list[type[pulp.LpSolver]]:
    """Return PuLP's interfaces to a solver such as `scip`, or the one named, such as `scip_cmd`."""
    classes = {solver.name.lower(): solver for solver in pulp.apis._all_solvers}
    # A library is preferred to a command, which needs the model written to a file.
    matches = [classes[key] for key in (name, f"{name}_py", f"{name}_cmd") if key in classes]
    if not matches:
        names = sorted({key.removesuffix("_cmd").removesuffix("_py") for key in classes})
        raise make_unknown_name_error("back end", name, dict.fromkeys(["highs", "cbc", *names]))
    return matches


def find_installed_class(name: str) -> type[pulp.LpSolver]:
    """Return the first installed interface to the solver `name`."""
    for solver_class in find_solver_classes(name):
        if solver_class(msg=False).available():
            return solver_class
    raise Unsupported(f"PuLP does not find {name}. Install its Python package or its program.")


def check_options(name: str, options: BackendOptions) -> None:
    check_pulp_options(name, options, find_installed_class(name))


def solve_with_class(solver_class: type[pulp.LpSolver], job: BackendJob) -> None:
    """Solve through PuLP alone, which gives the final solution and a status, but no bound."""
    pulp_model = translate_job(job)
    time_limit = max(
        0.01, 0.95 * job.remaining_seconds - job.elapsed_seconds, job.remaining_seconds / 2
    )
    is_glpk = solver_class is pulp.GLPK_CMD
    if is_glpk and time_limit < math.inf:
        time_limit = max(1, int(time_limit))  # GLPK accepts only integer seconds.
    options = {
        "timeLimit": None if time_limit == math.inf else time_limit,
        "gapRel": 0,
        "threads": 1,
        "warmStart": job.initial_values is not None,
    }
    parameters = inspect.signature(solver_class).parameters
    accepted_options = {key: value for key, value in options.items() if key in parameters}
    solver = solver_class(msg=False, **{**accepted_options, **job.options})
    solver.tmpDir = str(job.directory)  # type: ignore[attr-defined]
    job.report_built()
    start_seconds = job.elapsed_seconds
    try:
        status = pulp_model.problem.solve(solver).status
    except Exception as error:  # Each solver has its own exceptions, such as for a licence.
        raise Unsupported(f"{solver_class.name} could not solve the model: {error}") from None
    cost = job.report_solution(pulp_model.get_values())
    # PuLP reports "Optimal" after a time limit too, so only an early status is trusted.
    is_late = job.elapsed_seconds - start_seconds > 0.9 * time_limit
    if is_late or not _TRUSTED_OPTIONS.issuperset(job.options):
        return
    if cost is not None and status == pulp.LpSolveStatus.Optimal:
        # GLPK prunes within 1e-7 of its incumbent. A solver without `gapRel` may stop within 1e-4.
        relative_gap = 2e-7 if is_glpk or "gapRel" in parameters else 2e-4
        max_coefficient = int(np.abs(job.model.objective).max())
        allowance = compute_gap_allowance(job.options, cost, pulp_model.cost_unit)
        job.report_bound(cost - allowance - relative_gap * max(abs(cost), max_coefficient))
    elif job.initial_values is None and status == pulp.LpSolveStatus.Infeasible:
        job.report_infeasible()
