"""The HiGHS back end.

PuLP loads the model, and highspy runs it: PuLP has no callbacks for solutions and bounds, and its
status can be "Optimal" after a time limit.
"""

import math
from contextlib import suppress

import highspy
import numpy as np
import pulp

from relagg.core.errors import MethodError
from relagg.core.jit.kernels import Array
from relagg.solvers.mip.backends.options import check_option_names, make_value_error
from relagg.solvers.mip.backends.pulp_model import compute_cost_unit, translate_model
from relagg.solvers.mip.job import BackendJob, BackendOptions, make_unbounded_error
from relagg.solvers.mip.model import LinearModel

_RESERVED_PATTERN = (
    "time_limit|solver|solve_relaxation|objective_(bound|target)|.*_tolerance|infinite_.*"
    "|.*_matrix_value|user_.*_scale|read_.*"
)
_STATUS = highspy.HighsModelStatus
_NODE_REPORT_SECONDS = 0.1


class _ResultsReported(Exception):
    """Leaves PuLP's `solve` before it reads back results that were already reported."""


def check_options(options: BackendOptions) -> None:
    solver = highspy.Highs()
    solver.silent()
    names = [name for name in dir(solver.getOptions()) if not name.startswith("_")]
    # `HighsOptions` lacks the attributes of some options.
    names += [name for name in options if solver.getOptionType(name)[0] == highspy.HighsStatus.kOk]
    check_option_names("HiGHS", options, dict.fromkeys(names), _RESERVED_PATTERN)
    for name, value in options.items():
        is_scalar = isinstance(value, str | int | float)
        if not is_scalar or solver.setOptionValue(name, value) != highspy.HighsStatus.kOk:
            raise make_value_error("HiGHS", name, value)


def solve_with_highs(job: BackendJob) -> None:
    problem = translate_model(job.model).problem

    class ReportingHighs(pulp.HiGHS):
        def callSolver(self, lp: pulp.LpProblem, **_: object) -> None:
            assert lp.solverModel is not None
            _run_highs(lp.solverModel, job)
            raise _ResultsReported

    absolute_gap = 0.99 if job.model.has_integer_costs else 0
    with suppress(_ResultsReported):
        problem.solve(ReportingHighs(msg=False, gapRel=0, gapAbs=absolute_gap, threads=1))


def solve_relaxation(model: LinearModel) -> Array | None:
    """Return an optimum of the linear relaxation of `model`, or `None` if it is infeasible."""
    pulp_model = translate_model(model, compute_cost_unit(model))
    highspy.Highs.resetGlobalScheduler(True)
    status = pulp_model.problem.solve(pulp.HiGHS(mip=False, msg=False, threads=1)).status
    if status == pulp.LpSolveStatus.Infeasible:
        return None
    if status == pulp.LpSolveStatus.Unbounded:
        raise make_unbounded_error()
    if status != pulp.LpSolveStatus.Optimal:
        raise MethodError(f"HiGHS ended the relaxation with the status {status.name}.")
    return pulp_model.get_values()


def _run_highs(solver: highspy.Highs, job: BackendJob) -> None:
    """Run `solver`, whose first columns are the model's variables."""
    variable_count = job.model.variable_count
    # Otherwise the first solve in a process fixes the number of threads.
    highspy.Highs.resetGlobalScheduler(True)
    options = {"random_seed": job.seed % 2**31, "time_limit": job.remaining_seconds, **job.options}
    for name, value in options.items():
        solver.setOptionValue(name, value)
    if job.initial_values is not None:
        columns = np.arange(variable_count, dtype=np.int32)
        solver.setSolution(variable_count, columns, job.initial_values.astype(np.float64))
    root_bound = -math.inf
    next_report_seconds = 0.0

    def report_incumbent(event: highspy.HighsCallbackEvent) -> None:
        job.report_solution(np.asarray(event.data_out.mip_solution)[:variable_count])

    def report_progress(event: highspy.HighsCallbackEvent) -> None:
        nonlocal root_bound, next_report_seconds
        bound, node_count = event.data_out.mip_dual_bound, event.data_out.mip_node_count
        if node_count == 0:
            root_bound = bound
        elif job.elapsed_seconds >= next_report_seconds:
            next_report_seconds = job.elapsed_seconds + _NODE_REPORT_SECONDS
            job.report_root_bound(root_bound)
            job.report_statistic("node_count", node_count)
        job.report_bound(bound)

    solver.cbMipImprovingSolution.subscribe(report_incumbent)
    solver.cbMipInterrupt.subscribe(report_progress)
    job.report_built()
    solver.run()
    status, info = solver.getModelStatus(), solver.getInfo()
    job.report_statistic("node_count", max(0, info.mip_node_count))
    if status == _STATUS.kInfeasible:
        job.report_infeasible()
    elif status in (_STATUS.kUnbounded, _STATUS.kUnboundedOrInfeasible):
        raise make_unbounded_error()
    elif status in (_STATUS.kOptimal, _STATUS.kTimeLimit, _STATUS.kSolutionLimit):
        if info.mip_node_count > 1:
            job.report_root_bound(root_bound)
        elif info.mip_node_count == 1 or status == _STATUS.kOptimal:
            job.report_root_bound(info.mip_dual_bound)
        if info.primal_solution_status == highspy.kSolutionStatusFeasible:
            job.report_solution(np.asarray(solver.getSolution().col_value)[:variable_count])
        job.report_bound(info.mip_dual_bound)
