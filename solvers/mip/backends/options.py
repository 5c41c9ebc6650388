"""The checks of `backend_options` that the back ends share."""

import inspect
import re
from collections.abc import Collection
from numbers import Real

from relagg.core.errors import InputError, make_unknown_name_error
from relagg.solvers.mip.job import BackendOptions

_PULP_RESERVED_PATTERN = "mip|msg|timeLimit|timeMode|warmStart|keepFiles|logPath"
PULP_GAP_OPTIONS = ("gapRel", "gapAbs")


def check_option_names(
    backend: str, options: BackendOptions, names: Collection[str], reserved_pattern: str
) -> None:
    """Raise `InputError` for an option that matches `reserved_pattern`, or is not in `names`."""
    for option in options:
        if re.fullmatch(reserved_pattern, option):
            raise InputError(
                f"The option {option!r} of {backend} cannot be set: the time limit, the status or "
                "the validity of the bound depends on it."
            )
        if option not in names:
            choices = [name for name in names if not re.fullmatch(reserved_pattern, name)]
            raise make_unknown_name_error(f"option of {backend}", option, choices)


def make_value_error(backend: str, option: str, value: object) -> InputError:
    return InputError(f"The option {option!r} of {backend} cannot be {value!r}.")


def check_pulp_options(backend: str, options: BackendOptions, solver_class: type) -> None:
    """Raise `InputError` unless `options` are keywords of PuLP's `solver_class`."""
    parameters = inspect.signature(solver_class).parameters
    names = [name for name, item in parameters.items() if item.kind is not item.VAR_KEYWORD]
    if len(names) < len(parameters):  # It passes other keywords to the solver, which checks them.
        names += options
    check_option_names(backend, options, names, _PULP_RESERVED_PATTERN)
    for option in PULP_GAP_OPTIONS:
        if not (isinstance(gap := options.get(option, 0), Real) and float(gap) >= 0):
            raise make_value_error(backend, option, gap)


def compute_gap_allowance(options: BackendOptions, cost: float, cost_unit: int) -> float:
    """Return how far below `cost` the optimum can be, if a PuLP solver calls `cost` optimal."""
    relative_gap, absolute_gap = (options.get(option, 0) for option in PULP_GAP_OPTIONS)
    if relative_gap >= 1:
        return float("inf")
    # Some solvers divide the gap by the bound, and some add 1 to the divisor.
    relative_allowance = (abs(cost) + cost_unit) * relative_gap / (1 - relative_gap)
    return max(relative_allowance, absolute_gap * cost_unit)
