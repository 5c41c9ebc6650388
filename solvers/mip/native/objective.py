"""Scale the objective of a user's model, so that a back end's bound for it can be trusted."""

import math
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.rounding import MAX_EXACT_SUM, round_outward, scale_decimals
from relagg.solvers.mip.model import VariableDomains
from relagg.solvers.mip.native.library import Objective

# Costs that stay fractional are scaled to lie between these, or as near to the first as possible.
_MIN_FLOAT_COST, _MAX_FLOAT_COST = 2**10, 2**30


class ScaledObjective(NamedTuple):
    """An objective times `scale`. Its coefficients are integers wherever the domains permit.

    Attributes:
        is_exact: Whether no coefficient was rounded, and every solution has an integer value.
        error: The most by which rounding can have made a solution's value worse, in its units.
    """

    objective: Objective
    scale: float
    is_exact: bool
    error: float = 0


def scale_objective(objective: Objective, domains: VariableDomains) -> ScaledObjective:
    sense, coefficients, constant = objective
    is_used = coefficients != 0
    magnitudes = np.abs(coefficients[is_used].astype(np.float64))
    lower, upper = (bounds[is_used].astype(np.float64) for bounds in domains[:2])

    def replace_terms(terms: Array) -> Objective:
        return Objective(sense, terms[:-1], terms[-1].item())

    terms = np.append(coefficients, constant)
    if domains.is_integer[is_used].all():
        extents = np.nan_to_num(np.maximum(np.abs(lower), np.abs(upper)), posinf=1)
        total = float(magnitudes @ extents) + abs(constant)
        if decimals := scale_decimals(terms, max(1, MAX_EXACT_SUM / max(total, 1e-30))):
            return ScaledObjective(replace_terms(decimals[0]), decimals[1], is_exact=True)
        if np.isfinite(lower).all():
            total = max(total, float(magnitudes.sum()))
            integers, scale = round_outward(terms, sense, total)
            # Rounding by less than 2 favours a positive value, and so penalises a negative one.
            rounding_errors = 2 / scale + 1e-10 * magnitudes
            error = float(rounding_errors @ np.maximum(-lower, 0))
            return ScaledObjective(replace_terms(integers), scale, is_exact=False, error=error)
    max_scale = min(_MIN_FLOAT_COST / magnitudes.min(), _MAX_FLOAT_COST / magnitudes.max())
    scale = 2.0 ** math.floor(math.log2(max_scale))
    return ScaledObjective(replace_terms(terms * scale), scale, is_exact=False)
