"""A linear model that is independent of any solver library. Back ends translate it."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from relagg.core.jit.kernels import Array
from relagg.core.problem import Answer, Problem
from relagg.solvers.branch_and_cut.inequalities import ConstraintRows, build_rows

# The violation allowed in a row with fractions: relative to its terms, and absolute if one of its
# variables is continuous.
_RELATIVE_ROW_TOLERANCE = 1e-12
_CONTINUOUS_ROW_TOLERANCE = 2e-6


class ConstraintFamily(NamedTuple):
    """Constraints of one form, under their name in the manual."""

    name: str
    rows: ConstraintRows
    is_equality: bool


class LinearConstraint(NamedTuple):
    """One constraint. Each term is a variable's index and its nonzero coefficient."""

    name: str
    terms: list[tuple[int, int]]
    is_equality: bool
    rhs: int


class VariableDomains(NamedTuple):
    """Each variable's bounds, which may be infinite, and whether it is an integer."""

    lower: Array
    upper: Array
    is_integer: Array


class Linearization(Protocol):
    """Variables that stand for products, and that the objective alone pushes to their values.

    A user's constraint can push them the other way. `is_used` marks the variables that occur in
    one, or whose bounds or cost the user changed.
    """

    def add_definitions(self, model: LinearModel, is_used: Array) -> None:
        """Add to `model` the omitted inequalities of the products that are used."""

    def complete_values(self, values: Array, is_used: Array) -> None:
        """Give each product in `values` its true value, which changes none that is used."""

    def decode_solution(self, values: Array) -> Answer:
        """Return the answer for completed `values`, with the clusters that they assign."""


@dataclass
class LinearModel:
    """Optimise (`constant` + `objective` · x) / `scale`, in the problem's sense and units.

    Attributes:
        sense: 1 to maximise, and -1 to minimise.
        rounding_error: The most by which the true objective can be better than that value.
        subscripts: For each letter, the index of the variable at each of its subscripts.
        domains: The variables' domains, or `None` if all are binary.
        cpsat_variables, cpsat_constraints: A user's CP-SAT model in the protobuf text format, which
            `families` extends. The first also holds its search strategy, hint and assumptions.
        decode_values: Maps the variables' values to labels, orders or a relation's matrix.
        encode_solution: Maps a solution to the variables' values.
    """

    sense: int
    objective: Array
    constant: float = 0
    scale: float = 1
    rounding_error: float = 0
    variable_names: list[str] = field(default_factory=list)
    subscripts: dict[str, dict[Any, int]] = field(default_factory=dict)
    domains: VariableDomains | None = None
    families: list[ConstraintFamily] = field(default_factory=list)
    cpsat_variables: str = ""
    cpsat_constraints: list[str] = field(default_factory=list)
    linearization: Linearization | None = None
    decode_values: Callable[[Array], Array] = np.asarray
    encode_solution: Callable[..., Array] = field(init=False)

    @classmethod
    def for_problem(cls, problem: Problem) -> Self:
        """Return an empty model with the sense and the coefficient dtype of `problem`."""
        return cls(problem.sense, np.zeros(0, np.int64 if problem.integral else np.float64))

    @property
    def variable_count(self) -> int:
        return len(self.variable_names)

    @property
    def constraint_count(self) -> int:
        return len(self.cpsat_constraints) + sum(len(family.rows.rhs) for family in self.families)

    @property
    def costs(self) -> Array:
        """The objective coefficients of the equivalent minimisation, without the constant."""
        return -self.sense * self.objective

    @property
    def has_integer_costs(self) -> bool:
        """Whether `costs` · x is an integer for every solution x."""
        return self.objective.dtype.kind == "i"

    def add_variables(self, letter: str, mask: Array) -> Array:
        """Add a binary variable for each true entry of `mask`, named like `y_1_2` for y[0, 1].

        Return an array of the shape of `mask` with the variables' indices, and 0 elsewhere.
        """
        positions = mask.nonzero()
        start, count = self.variable_count, len(positions[0])
        indices = np.zeros(mask.shape, np.int64)
        indices[positions] = np.arange(start, start + count)
        axes = [axis.tolist() for axis in positions]
        keys = axes[0] if mask.ndim == 1 else zip(*axes, strict=True)
        self.subscripts[letter] = dict(zip(keys, range(start, start + count), strict=True))
        format_name = (letter + "_{}" * mask.ndim).format
        numbers = [(axis + 1).tolist() for axis in positions]
        self.variable_names += map(format_name, *numbers, strict=True)
        self.objective = np.concatenate([self.objective, np.zeros(count, np.int64)])
        return indices

    def add_inequalities(
        self, name: str, variables: ArrayLike, coefficients: ArrayLike, rhs: ArrayLike
    ) -> None:
        """Add Σ coefficients[r] × x[variables[r]] ≤ rhs[r] for each row r of `variables`."""
        rows = build_rows(variables, coefficients, rhs)
        self.families.append(ConstraintFamily(name, rows, is_equality=False))

    def add_equalities(
        self, name: str, variables: ArrayLike, coefficients: ArrayLike, rhs: ArrayLike
    ) -> None:
        """Add Σ coefficients[r] × x[variables[r]] = rhs[r] for each row r of `variables`."""
        rows = build_rows(variables, coefficients, rhs)
        self.families.append(ConstraintFamily(name, rows, is_equality=True))

    def iterate_constraints(self) -> Iterator[LinearConstraint]:
        """Yield each constraint, named by its family and its number in the family."""
        counts: Counter[str] = Counter()
        for name, arrays, is_equality in self.families:
            lists = (array.tolist() for array in arrays)
            for indices, coefficients, rhs in zip(*lists, strict=True):
                counts[name] += 1
                terms = [term for term in zip(indices, coefficients, strict=True) if term[1]]
                yield LinearConstraint(f"{name}_{counts[name]}", terms, is_equality, rhs)

    def round_values(self, values: Array) -> Array:
        """Return a solver's `values` with those of the integer variables rounded."""
        if self.domains is None or self.domains.is_integer.all():
            return np.rint(values).astype(np.int64)
        lower, upper, is_integer = self.domains
        return np.where(is_integer, np.rint(values), np.clip(values, lower, upper))

    def is_feasible(self, values: Array) -> bool:
        """Return whether the rounded `values` are in their domains and satisfy every family."""
        lower, upper = (0, 1) if self.domains is None else self.domains[:2]
        if ((values < lower) | (values > upper)).any():
            return False
        for _, rows, is_equality in self.families:
            terms = values[rows.variables] * rows.coefficients
            excess = terms.sum(axis=1) - rows.rhs
            tolerance = 0
            if rows.coefficients.dtype.kind == "f" and self.domains is not None:
                is_continuous = ~self.domains.is_integer[rows.variables]
                tolerance = _RELATIVE_ROW_TOLERANCE * np.abs(terms).sum(axis=1)
                magnitudes = is_continuous * np.maximum(1, np.abs(terms))
                tolerance += _CONTINUOUS_ROW_TOLERANCE * magnitudes.sum(axis=1)
            if ((np.abs(excess) if is_equality else excess) > tolerance).any():
                return False
        return True

    def compute_cost(self, values: Array) -> float:
        """Return `costs` · `values`, which is exact if the costs are integers."""
        return (self.costs @ values.astype(self.objective.dtype)).item()

    def convert_cost(self, cost: float) -> float:
        """Return the best objective that a solution x with `costs` · x = `cost` can have."""
        objective = self.constant - self.sense * cost
        if self.scale == 1 and not self.rounding_error:
            return objective
        return objective / self.scale + self.sense * self.rounding_error

    def convert_dual_bound(self, cost_bound: float) -> float:
        """Return a safe bound on the objective, from a floating-point bound on `costs` · x."""
        # Floating-point error is proportional to the terms, even if their sum is small.
        tolerance = 1e-4 + 1e-9 * abs(cost_bound) + 1e-12 * float(np.abs(self.objective).sum())
        if self.has_integer_costs:
            return self.convert_cost(math.ceil(cost_bound - tolerance))
        return self.convert_cost(cost_bound - tolerance - 1e-7 * abs(cost_bound))


def stack_terms(*columns: ArrayLike) -> Array:
    """Broadcast the arrays of variable indices, and return one row per element of the result."""
    terms = np.empty((*np.broadcast(*columns).shape, len(columns)), np.int64)
    for position, column in enumerate(columns):
        terms[..., position] = column
    return terms.reshape(-1, len(columns))


def list_triples(size: int) -> tuple[Array, ...]:
    """Return three arrays that list every i < j < k below `size`."""
    i = np.arange(size)
    return np.nonzero((i[:, None, None] < i[:, None]) & (i[:, None] < i))
