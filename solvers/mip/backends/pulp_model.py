"""Translate a `LinearModel` to PuLP.

A back end's PuLP problem always minimises, because CBC has read warm starts with the wrong
sign under maximisation.
"""

from typing import NamedTuple

import numpy as np
import pulp
from pulp import _rustcore

from relagg.core.jit.kernels import Array
from relagg.solvers.mip.job import BackendJob
from relagg.solvers.mip.model import LinearModel

# With much larger costs, CBC 2.10 reports feasible models as infeasible.
_MAX_COST_BITS = 30


class PulpModel(NamedTuple):
    """A problem that minimises `costs` · x / `cost_unit`, and its variables in model order."""

    problem: pulp.LpProblem
    variables: list[pulp.LpVariable]
    cost_unit: int

    def get_values(self) -> Array:
        """Return the variables' values after a solve, or a value in bounds if one has none."""
        return np.array([variable.valueOrDefault() for variable in self.variables])


def build_problem(
    model: LinearModel, sense: int, coefficients: Array, constant: float = 0
) -> tuple[pulp.LpProblem, list[pulp.LpVariable]]:
    """Return a problem with the variables and constraints of `model`, and the given objective.

    It calls PuLP's core, without the wrapper and the checks that PuLP adds to every expression.
    """
    problem = pulp.LpProblem("relagg", pulp.LpMaximize if sense > 0 else pulp.LpMinimize)
    core = problem.toRustModel()
    handles = core.add_variables_batch(model.variable_names, 0, 1, _rustcore.Category.Integer)
    variables = list(map(pulp.LpVariable, handles))
    if model.domains is not None:
        for variable, lower, upper, is_integer in zip(variables, *model.domains, strict=True):
            variable.lowBound, variable.upBound = float(lower), float(upper)
            variable.cat = "Integer" if is_integer else "Continuous"
    create_expression = _rustcore.AffineExpr.from_constant
    objective = create_expression(constant)
    for handle, coefficient in zip(handles, coefficients.tolist(), strict=True):
        objective.add_term(handle, coefficient)
    core.set_objective(objective)
    row_counts: dict[str, int] = {}
    for name, rows, is_equality in model.families:
        row_sense = _rustcore.Sense.Equal if is_equality else _rustcore.Sense.LessEqual
        row_number = row_counts.get(name, 0)
        lists = (array.tolist() for array in rows)
        for indices, row_coefficients, rhs in zip(*lists, strict=True):
            expression = create_expression(-rhs)
            for position, coefficient in enumerate(row_coefficients):
                if coefficient:
                    expression.add_term(handles[indices[position]], coefficient)
            expression.set_sense(row_sense)
            row_number += 1
            expression.set_name(f"{name}_{row_number}")
            core.add_constraint(expression)
        row_counts[name] = row_number
    return problem, variables


def translate_model(model: LinearModel, cost_unit: int = 1) -> PulpModel:
    return PulpModel(*build_problem(model, -1, model.costs / cost_unit), cost_unit)


def compute_cost_unit(model: LinearModel) -> int:
    """Return the smallest power of two that scales the costs below 2**30."""
    cost_bits = int(np.abs(model.objective).max(initial=0)).bit_length()
    return 2 ** max(0, cost_bits - _MAX_COST_BITS)


def translate_job(job: BackendJob) -> PulpModel:
    """Translate the model with its costs scaled down, and set the warm start."""
    pulp_model = translate_model(job.model, compute_cost_unit(job.model))
    if job.initial_values is not None:
        for variable, value in zip(pulp_model.variables, job.initial_values.tolist(), strict=True):
            variable.setInitialValue(int(value))
    return pulp_model
