"""The `Library` for PuLP."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pulp
from pulp import _rustcore

from relagg.core.errors import Unsupported
from relagg.core.jit.kernels import Array
from relagg.solvers.branch_and_cut.inequalities import ConstraintRows
from relagg.solvers.mip.backends.pulp_model import build_problem
from relagg.solvers.mip.model import ConstraintFamily, LinearModel, VariableDomains
from relagg.solvers.mip.native.library import Objective

_ROWS_PER_STOP_CHECK = 1000


def build_native(
    model: LinearModel, objective: Objective
) -> tuple[pulp.LpProblem, list[pulp.LpVariable]]:
    return build_problem(model, *objective)


def get_index(variable: pulp.LpVariable) -> int:
    return variable.id


def read_objective(native: pulp.LpProblem) -> Objective:
    coefficients = np.zeros(native.toRustModel().num_variables)
    expression = native.objective
    if expression is None:
        expression = pulp.LpAffineExpression.empty()
    for variable, coefficient in expression.items():
        coefficients[variable.id] = coefficient
    sense = 1 if native.sense == pulp.LpMaximize else -1
    return Objective(sense, coefficients, expression.constant)


def read_domains(native: pulp.LpProblem) -> VariableDomains:
    variables = native.variables()
    return VariableDomains(
        np.array([variable.lowBound for variable in variables]),
        np.array([variable.upBound for variable in variables]),
        np.array([variable.cat == pulp.LpInteger for variable in variables]),
    )


def read_constraints(
    native: pulp.LpProblem, model: LinearModel, base_count: int, is_stopped: Callable[[], bool]
) -> list[int] | None:
    """Read every row, since users can edit any. Rows of one length and sense form a family."""
    if native.has_sos():
        raise Unsupported("The back ends take no SOS groups. State them as linear constraints.")
    groups: defaultdict[tuple[int, _rustcore.Sense], tuple[list[int], list[float], list[float]]]
    groups = defaultdict(lambda: ([], [], []))
    used_indices = []
    core = native.toRustModel()
    for row in range(core.num_constraints):
        if row % _ROWS_PER_STOP_CHECK == 0 and is_stopped():
            return None
        constraint = core.get_constraint(row)
        terms = constraint.items()
        indices, coefficients, right_hand_sides = groups[len(terms), constraint.sense]
        for variable, coefficient in terms:
            indices.append(variable.id())
            coefficients.append(coefficient)
        right_hand_sides.append(constraint.rhs)
        if row >= base_count:
            used_indices += [variable.id() for variable, _ in terms]
    for (term_count, sense), (indices, coefficients, right_hand_sides) in groups.items():
        shape = (len(right_hand_sides), term_count)
        sign = -1.0 if sense == _rustcore.Sense.GreaterEqual else 1.0
        rows = ConstraintRows(
            np.array(indices, np.int64).reshape(shape),
            sign * np.array(coefficients).reshape(shape),
            sign * np.array(right_hand_sides),
        )
        model.families.append(ConstraintFamily("row", rows, sense == _rustcore.Sense.Equal))
    return used_indices


def store_values(native: pulp.LpProblem, values: Array | None) -> None:
    for variable in native.variables():
        variable.varValue = None if values is None else float(values[variable.id])
