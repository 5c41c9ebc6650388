"""The pydantic models of a suite's keys, and the messages for invalid values."""

import json
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, replace
from datetime import date
from typing import Annotated, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StrictBool,
    StrictFloat,
    StrictInt,
    ValidationError,
    WrapValidator,
    model_validator,
)
from pydantic_core import ErrorDetails

from relagg.core.errors import InputError, make_unknown_name_error
from relagg.core.method import MethodFunction
from relagg.core.problem import Problem
from relagg.core.problem_registry import PROBLEM_KINDS
from relagg.harness.metrics import DEFAULT_DIRECTIONS, METRIC_LABELS, Direction
from relagg.harness.tasks import RunLimits


def ensure_list(value: object) -> list[object]:
    """Return the items of a list, a tuple, a range or an array, or else `[value]`."""
    items = value if isinstance(value, list | tuple | range | np.ndarray) else [value]
    return [_convert_numpy_scalar(item) for item in items]


def _convert_numpy_scalar(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else value


def _convert_to_text(value: object) -> object:
    """Convert a path, or an unquoted TOML number or date as in `title = 2024`, to a string."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return str(value) if isinstance(value, int | float | date) else value


def _validate_setting(value: object) -> object:
    """Return `value` if a record can store it."""
    value = _convert_numpy_scalar(value)
    try:
        json.dumps(value, sort_keys=True)
    except TypeError, ValueError:
        raise InputError(
            f"Expected a number, text, a Boolean, or a list or table of those, not {value!r}. "
            "In Python, bind any other value with functools.partial."
        ) from None
    return value


def _validate_solver(value: object) -> object:
    solver = _convert_to_text(value)
    if not (isinstance(solver, str) or callable(solver)):
        raise InputError(f"Expected a solver's name or a function, not {value!r}.")
    return solver


def _validate_source(value: object) -> object:
    source = _convert_to_text(value)
    if not isinstance(source, str) and (
        isinstance(source, type) or not hasattr(source, "loose_bound")
    ):
        raise InputError(
            "Expected a name, a path, or a problem such as CondorcetProblem(data), "
            f"not a {type(value).__name__}."
        )
    return source


def _require_choice(description: str, choices: Collection[str]) -> AfterValidator:
    """Return a validator that suggests the nearest of `choices` for any other value."""

    def validate_choice(value: str) -> str:
        if value not in choices:
            raise make_unknown_name_error(description, value, choices)
        return value

    return AfterValidator(validate_choice)


def _describe_expected(description: str) -> WrapValidator:
    """Return a validator that replaces the errors of a compound type by one message."""

    def validate_value(value: object, handler: Callable[[object], object]) -> object:
        try:
            return handler(value)
        except ValidationError:
            raise InputError(f"Expected {description}, not {value!r}.") from None

    return WrapValidator(validate_value)


def _expand_shorthand(key: str) -> BeforeValidator:
    """Return a validator that reads a bare value as a table with only `key`."""
    return BeforeValidator(lambda value: value if isinstance(value, Mapping) else {key: value})


type OneOrMore[T] = Annotated[list[T], BeforeValidator(ensure_list)]
type Text = Annotated[str, BeforeValidator(_convert_to_text)]
type Setting = Annotated[object, AfterValidator(_validate_setting)]
type Solver = Annotated[str | MethodFunction, PlainValidator(_validate_solver)]
type Source = Annotated[str | Problem, PlainValidator(_validate_source)]
type Count = Annotated[StrictInt, Field(ge=1)]
type Limit = Annotated[StrictFloat, Field(gt=0, lt=10**9, allow_inf_nan=False)]
type FiniteNumber = StrictInt | Annotated[StrictFloat, Field(allow_inf_nan=False)]
type ProblemName = Annotated[str, _require_choice("problem", PROBLEM_KINDS)]
type MetricName = Annotated[str, _require_choice("metric", METRIC_LABELS)]
type Command = Annotated[
    list[Annotated[Text, Field(pattern=r"^[^\x00]*$")]],
    Field(min_length=1),
    _describe_expected('a list of arguments, such as ["./mine", "{instance}"] (no shell reads it)'),
]
type BestKnownSetting = Annotated[
    str | OneOrMore[FiniteNumber],
    BeforeValidator(lambda value: os.fspath(value) if isinstance(value, os.PathLike) else value),
    _describe_expected("a number or a file of values, or a list of numbers"),
]
type PaperValues = Annotated[
    OneOrMore[StrictInt | StrictFloat | str], _describe_expected("a number or a list of numbers")
]


class _SuiteTable(BaseModel):
    """A table in a suite. An unknown key is reported with the nearest valid one."""

    model_config = ConfigDict(frozen=True)

    @classmethod
    def list_keys(cls) -> list[str]:
        return list(cls.model_fields)

    @model_validator(mode="before")
    @classmethod
    def reject_unknown_keys(cls, table: object) -> object:
        if isinstance(table, Mapping):
            valid_keys = cls.list_keys()
            for key in table:
                if key not in valid_keys:
                    raise make_unknown_name_error("key", key, valid_keys)
        return table


class _LimitOverrides(_SuiteTable):
    """The fields of `RunLimits`. `None` inherits the value."""

    time_limit: Limit | None = None
    memory_limit: Limit | None = None
    repetitions: Count | None = None
    threads: Count | None = None
    certificates: StrictBool | None = None
    stop_at_best_known: StrictBool | None = None

    def override_limits(self, defaults: RunLimits) -> RunLimits:
        overrides = self.model_dump(include=set(asdict(defaults)), exclude_none=True)
        return replace(defaults, **overrides)


class MethodConfig(_LimitOverrides):
    """An entry of a suite's `methods`."""

    solver: Solver | None = None
    command: Command | None = None
    name: Text | None = None
    problem: OneOrMore[ProblemName] = Field(default_factory=lambda: list(PROBLEM_KINDS))
    settings: dict[str, Setting] = {}
    grid: dict[str, OneOrMore[Setting]] = {}
    files: OneOrMore[Text] = []

    @model_validator(mode="after")
    def require_solver_or_command(self) -> Self:
        if (self.solver is None) == (self.command is None):
            raise InputError("A method needs either a 'solver' or a 'command'.")
        return self


class InstanceConfig(_SuiteTable):
    """An entry of a suite's `instances`."""

    model_config = ConfigDict(extra="allow")

    source: OneOrMore[Source]
    problem: ProblemName | None = None
    name: Text | None = None
    factors: dict[str, object] | None = None
    read: dict[str, object] = {}
    methods: OneOrMore[Text] | None = None
    paper: dict[str, dict[str, PaperValues]] = {}
    best_known: BestKnownSetting | None = None
    time_limit: Limit | None = None

    @classmethod
    def list_keys(cls) -> list[str]:
        keywords = (
            keyword for kind in PROBLEM_KINDS.values() for keyword in kind.problem_class.keywords
        )
        return list(dict.fromkeys([*cls.model_fields, *keywords]))

    @property
    def problem_options(self) -> dict[str, object]:
        """The keys that are a problem's `keywords`. Its constructor validates their values."""
        return self.model_extra or {}


class FigureConfig(_SuiteTable):
    """An entry of a suite's `figures`: the metrics `y` against the factor `x`.

    Attributes:
        panels: A factor whose values each get a panel.
        where: The factor values that an instance needs in order to be included.
    """

    title: Text = ""
    x: str
    y: OneOrMore[MetricName]
    panels: str | None = None
    where: dict[str, object] = {}

    def includes_instance(self, factors: Mapping[str, object]) -> bool:
        return self.x in factors and all(
            factors.get(factor) == value for factor, value in self.where.items()
        )


class TableConfig(_SuiteTable):
    """An entry of a suite's `tables`.

    Attributes:
        title: The caption.
        note: A paragraph before the table.
        label: The LaTeX label.
        rows: What identifies a row: "instance", "size", "method" or a factor. Without "method",
            each method is a group of columns.
        columns: "objective", "best", "bound", "hits", a metric, or a statistic's name.
        methods: The methods to show, in order. The default is all of them.
        where: The values that each factor may have for an instance to be included.
        paper: Whether to show `paper` values beside the runs', and only instances that have any.
    """

    title: Text = ""
    note: Text = ""
    label: Annotated[str, Field(pattern=r"^[A-Za-z0-9:._-]+$")] | None = None
    rows: OneOrMore[str] = Field(default=["instance", "size"], min_length=1)
    columns: OneOrMore[str] = Field(default=["objective", "primal_gap", "seconds"], min_length=1)
    methods: OneOrMore[Text] | None = None
    where: dict[str, OneOrMore[object]] = {}
    paper: StrictBool = False


class SuiteConfig(_LimitOverrides):
    """The top-level table of a suite."""

    title: Text | None = None
    seed: Annotated[StrictInt, Field(ge=0)] = 0
    rank_by: Annotated[str, Field(min_length=1)] | None = None
    better: Direction | None = None
    methods: OneOrMore[Annotated[MethodConfig, _expand_shorthand("solver")]] = Field(min_length=1)
    instances: OneOrMore[Annotated[InstanceConfig, _expand_shorthand("source")]] = Field(
        min_length=1
    )
    figures: OneOrMore[FigureConfig] = []
    tables: OneOrMore[TableConfig] = []

    @model_validator(mode="after")
    def require_ranking_direction(self) -> Self:
        if self.rank_by is None:
            if self.better is not None:
                raise InputError("'better' is the direction of 'rank_by', which is not set.")
        elif self.better is None and self.rank_by not in DEFAULT_DIRECTIONS:
            error = make_unknown_name_error("metric to rank by", self.rank_by, DEFAULT_DIRECTIONS)
            raise InputError(
                f'rank_by: {error} For any other statistic, also set better = "lower" or "higher".'
            )
        return self


def validate_suite(table: Mapping[str, object]) -> SuiteConfig:
    """Return the typed form of `table`, or raise `InputError` for its first invalid key."""
    try:
        return SuiteConfig.model_validate(table)
    except ValidationError as error:
        raise InputError(_format_validation_error(error.errors()[0])) from None


def _format_validation_error(error: ErrorDetails) -> str:
    """Return a message such as `methods, entry 2, threads: Input should be ...`."""
    match error["type"]:
        case "value_error":
            message = str(error["ctx"]["error"])
        case "missing":
            message = "This key is required."
        case "too_short":
            message = "Expected at least one entry."
        case "dict_type" | "model_type":
            message = f"Expected a table, such as {{ name = value }}, not {error['input']!r}."
        case _:
            message = f"{error['msg']}, not {error['input']!r}."
    location = [f"entry {part + 1}" if isinstance(part, int) else part for part in error["loc"]]
    return f"{', '.join(location)}: {message}" if location else message
