"""The `Library` for CP-SAT. A `CpModel` cannot be pickled, so a worker receives it as text."""

import re
from collections.abc import Callable

import numpy as np
from ortools.sat.python import cp_model

from relagg.core.jit.kernels import Array
from relagg.solvers.mip.backends.cpsat import build_cpsat_model
from relagg.solvers.mip.model import LinearModel, VariableDomains
from relagg.solvers.mip.native.library import Objective

_ROWS_PER_STOP_CHECK = 1000
# An integer field of a constraint's text, unless the field is known to hold no variable.
_REFERENCE_PATTERN = re.compile(r"^ *(?!coeffs|domain|offset|values)\w+: (-?\d+)$", re.MULTILINE)


def build_native(
    model: LinearModel, objective: Objective
) -> tuple[cp_model.CpModel, list[cp_model.IntVar]]:
    native = build_cpsat_model(model)
    proto = native.proto
    variables = [cp_model.IntVar(proto, index) for index in range(model.variable_count)]
    indices = np.flatnonzero(objective.coefficients)
    coefficients = objective.coefficients[indices]
    if coefficients.dtype.kind == "f":
        message = proto.floating_point_objective
        message.maximize = objective.sense > 0
        message.offset = objective.constant
        message.coeffs.extend(coefficients.tolist())
        message.vars.extend(indices.tolist())
    else:
        integer_message = proto.objective  # It is always minimised.
        integer_message.scaling_factor = -objective.sense
        integer_message.offset = -objective.sense * objective.constant
        integer_message.coeffs.extend((-objective.sense * coefficients).tolist())
        integer_message.vars.extend(indices.tolist())
    return native, variables


def get_index(variable: cp_model.IntVar) -> int:
    return variable.index


def read_objective(native: cp_model.CpModel) -> Objective:
    proto = native.proto
    if proto.has_floating_point_objective():
        message = proto.floating_point_objective
        coefficients = np.zeros(len(proto.variables))
        np.add.at(coefficients, list(message.vars), list(message.coeffs))
        return Objective(1 if message.maximize else -1, coefficients, message.offset)
    integers = np.zeros(len(proto.variables), np.int64)
    if not proto.has_objective():
        return Objective(-1, integers, 0)
    integer_message = proto.objective
    np.add.at(integers, list(integer_message.vars), list(integer_message.coeffs))
    sense = 1 if integer_message.scaling_factor < 0 else -1
    return Objective(sense, -sense * integers, -sense * integer_message.offset)


def read_domains(native: cp_model.CpModel) -> VariableDomains:
    domains = [list(variable.domain) for variable in native.proto.variables]
    return VariableDomains(
        np.array([min(domain, default=1) for domain in domains]),
        np.array([max(domain, default=0) for domain in domains]),
        np.ones(len(domains), bool),
    )


def read_constraints(
    native: cp_model.CpModel, model: LinearModel, base_count: int, is_stopped: Callable[[], bool]
) -> list[int] | None:
    """Convert one constraint at a time, because one call for all could not be stopped."""
    proto = native.proto
    texts = [f"variables {{{variable}}}" for variable in proto.variables]
    texts += [f"search_strategy {{{strategy}}}" for strategy in proto.search_strategy]
    texts.append(f"assumptions: {list(proto.assumptions)}")
    if proto.has_solution_hint():
        texts.append(f"solution_hint {{{proto.solution_hint}}}")
    model.cpsat_variables = "\n".join(texts)
    for row, constraint in enumerate(proto.constraints):
        if row % _ROWS_PER_STOP_CHECK == 0 and is_stopped():
            return None
        model.cpsat_constraints.append(str(constraint))
    added_text = "\n".join(model.cpsat_constraints[base_count:])
    references = [*map(int, _REFERENCE_PATTERN.findall(added_text)), *proto.assumptions]
    # The negation of variable i is -i - 1.
    indices = (max(reference, -reference - 1) for reference in references)
    return [index for index in indices if index < model.variable_count]


def store_values(native: cp_model.CpModel, values: Array | None) -> None:
    """Do nothing: in CP-SAT, values belong to a solver."""
