"""Whether a row's weight counts identical rows, or corrects a sample.

The objective is the same for both types. The sample size is not, so model selection, significance
tests and bootstraps call `has_frequency_weights`.
"""

from typing import Literal, Protocol, get_args

from relagg.core.errors import (
    InputError,
    add_keyword_hint,
    make_ambiguity_error,
    make_unknown_name_error,
)
from relagg.core.jit.kernels import Array

type WeightType = Literal["frequency", "sampling"]


class WeightedRows(Protocol):
    """A problem's validated row weights, and their type or `None` if that is unknown."""

    @property
    def weights(self) -> Array: ...

    @property
    def weight_type(self) -> WeightType | None: ...


def check_weight_type(weight_type: object) -> None:
    """Raise `InputError` unless `weight_type` is a `WeightType` or `None`."""
    choices = get_args(WeightType.__value__)
    if weight_type not in (None, *choices):
        raise make_unknown_name_error("weight type", weight_type, choices)


def infer_weight_type(weights: Array, declared_type: WeightType | None) -> WeightType | None:
    """Return the type of validated `weights`, or `None` for undeclared integers above 1."""
    check_weight_type(declared_type)
    if weights.dtype.kind == "f":
        if declared_type == "frequency":
            row = int((weights % 1 > 0).argmax())
            raise InputError(
                f"A frequency must be an integer, but row {row + 1} has the weight {weights[row]}."
            )
        return "sampling"
    return "frequency" if weights.max() <= 1 else declared_type


def has_frequency_weights(problem: WeightedRows) -> bool:
    """Return whether a row of weight w is w observations. Otherwise it is one observation.

    Raises:
        AmbiguityError: If the weights are integers of an undeclared type.
    """
    if problem.weights.dtype.kind == "f":
        return False
    if problem.weight_type is None:
        with add_keyword_hint():
            raise make_ambiguity_error(
                "This analysis needs the sample size, which depends on what the weights mean.",
                ("a row of weight 3 is three identical observations", "--weight-type frequency"),
                ("each row is one observation with a survey weight", "--weight-type sampling"),
            )
    return problem.weight_type == "frequency"
