"""The CP-SAT back end.

It uses one worker and full linearisation, which is deterministic, and its strongest setting here.
"""

from itertools import compress

import numpy as np
from ortools.sat.python import cp_model, cp_model_helper

from relagg.core.errors import Unsupported
from relagg.core.jit.kernels import Array
from relagg.solvers.mip.backends.options import check_option_names, make_value_error
from relagg.solvers.mip.job import BackendJob, BackendOptions
from relagg.solvers.mip.model import LinearModel

_RESERVED_PATTERN = "max_time_in_seconds|catch_sigint_signal|fix_variables_to_their_hinted_value"
_GAP_OPTIONS = {"relative_gap_limit", "absolute_gap_limit"}


def check_options(options: BackendOptions) -> None:
    solver = cp_model.CpSolver()
    members = vars(type(solver.parameters)).items()
    names = [name for name, member in members if isinstance(member, property)]
    check_option_names("CP-SAT", options, names, _RESERVED_PATTERN)
    _set_options(solver, options)


def build_cpsat_model(model: LinearModel) -> cp_model.CpModel:
    """Return a CP-SAT model with the variables and constraints of `model`, and no objective."""
    cpsat_model = cp_model.CpModel()
    proto = cpsat_model.proto
    # Copying one reused message is several times faster than building an expression for each row.
    templates = cp_model_helper.CpModelProto()
    if model.cpsat_variables:
        texts = (f"constraints {{{text}}}" for text in model.cpsat_constraints)
        if not proto.parse_text_format("".join([model.cpsat_variables, *texts])):
            raise Unsupported("CP-SAT cannot parse its own text form of this model.")
    else:
        variable = templates.variables.add()
        variable.domain.extend([0, 1])
        append_variable = proto.variables.append
        for name in model.variable_names:
            variable.name = name
            append_variable(variable)
    constraint = templates.constraints.add()
    linear = constraint.linear
    indices, coefficients, domain = linear.vars, linear.coeffs, linear.domain
    append_constraint = proto.constraints.append
    for _, rows, is_equality in model.families:
        previous_coefficients = previous_rhs = None
        lists = (array.tolist() for array in rows)
        for row_indices, row_coefficients, rhs in zip(*lists, strict=True):
            if 0 in row_coefficients:
                row_indices = list(compress(row_indices, row_coefficients))
                row_coefficients = list(filter(None, row_coefficients))
            indices.clear()
            indices.extend(row_indices)
            if row_coefficients != previous_coefficients:
                previous_coefficients = row_coefficients
                coefficients.clear()
                coefficients.extend(row_coefficients)
            if rhs != previous_rhs:
                previous_rhs = rhs
                domain.clear()
                domain.extend([rhs if is_equality else cp_model.INT_MIN, rhs])
            append_constraint(constraint)
    return cpsat_model


def solve_with_cpsat(job: BackendJob) -> None:
    cpsat_model = build_cpsat_model(job.model)
    costs = job.model.costs
    objective = cpsat_model.proto.objective
    objective.vars.extend(np.flatnonzero(costs).tolist())
    objective.coeffs.extend(costs[costs != 0].tolist())

    class SolutionReporter(cp_model.CpSolverSolutionCallback):
        def on_solution_callback(self) -> None:
            job.report_statistic("node_count", self.num_branches)
            job.report_solution(np.array(self.response_proto.solution))

    job.report_built()
    if job.initial_values is not None and not cpsat_model.proto.has_solution_hint():
        _set_hint(cpsat_model, job.initial_values)
        if job.model.cpsat_variables:
            _complete_hint(cpsat_model, job)
    solver = _create_solver(job)
    _set_options(solver, job.options)
    # Only this callback is trusted: after a stop in presolve, the response has the bound 0.
    solver.best_bound_callback = job.report_bound
    status = solver.solve(cpsat_model, SolutionReporter())
    if status == cp_model.MODEL_INVALID:
        raise Unsupported(
            f"CP-SAT refuses this model or its options: {solver.solution_info()[:200]}"
        )
    job.report_statistic("node_count", solver.num_branches)
    if status == cp_model.INFEASIBLE:
        job.report_infeasible()
    elif status == cp_model.OPTIMAL:
        values = np.array(solver.response_proto.solution)
        if _GAP_OPTIONS.isdisjoint(job.options):
            job.report_optimum(values)
        else:  # The status then means only that the gap is within the limit.
            job.report_solution(values)
            job.report_bound(solver.best_objective_bound)


def _create_solver(job: BackendJob) -> cp_model.CpSolver:
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.linearization_level = 2
    solver.parameters.random_seed = job.seed % 2**31
    # The default gap is compared in floating point, which ends the search early past 2**53.
    solver.parameters.absolute_gap_limit = 0
    solver.parameters.catch_sigint_signal = False
    solver.parameters.max_time_in_seconds = job.remaining_seconds
    return solver


def _set_options(solver: cp_model.CpSolver, options: BackendOptions) -> None:
    """Set parameters. An enumeration takes its member's name, and a repeated field a list."""
    for name, value in options.items():
        default = getattr(solver.parameters, name)
        try:
            if hasattr(default, "extend"):
                default.extend([value] if isinstance(value, str) else value)
            else:
                members = getattr(default, "__members__", {})
                setattr(solver.parameters, name, members.get(value, value))
        except TypeError, AttributeError:
            raise make_value_error("CP-SAT", name, value) from None


def _set_hint(cpsat_model: cp_model.CpModel, values: Array) -> None:
    cpsat_model.proto.solution_hint.vars.extend(range(len(values)))
    cpsat_model.proto.solution_hint.values.extend(values.astype(np.int64).tolist())


def _complete_hint(cpsat_model: cp_model.CpModel, job: BackendJob) -> None:
    """Extend the hint to a solution of a user's model and report that, or else drop the hint."""
    solver = _create_solver(job)
    solver.parameters.fix_variables_to_their_hinted_value = True
    solver.parameters.stop_after_first_solution = True
    solver.parameters.max_deterministic_time = 1
    status = solver.solve(cpsat_model)
    cpsat_model.proto.clear_solution_hint()
    if status in (cp_model.FEASIBLE, cp_model.OPTIMAL):
        values = np.array(solver.response_proto.solution)
        job.report_solution(values)
        _set_hint(cpsat_model, values)
