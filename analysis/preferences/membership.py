"""Each respondent's nearest orders, including ties."""

from dataclasses import dataclass

import numpy as np

from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array
from relagg.core.result import Result
from relagg.problems.orders.packed import PackedMargins
from relagg.problems.orders.problem import OrdersProblem
from relagg.problems.orders.solutions import Orders, Relations


@dataclass(frozen=True, eq=False)
class Membership:
    """The result of `membership`.

    Attributes:
        nearest: Respondents by orders: true for each order at the minimum distance.
        weights: Each respondent's weight.
    """

    nearest: Array
    weights: Array

    @property
    def tied(self) -> Array:
        """For each respondent, whether several orders are at the minimum distance."""
        return np.asarray(self.nearest.sum(axis=1) > 1)

    @property
    def tied_weight(self) -> float:
        """The total weight of the tied respondents."""
        return self.weights[self.tied].sum().item()

    @property
    def sizes(self) -> list[float]:
        """Each order's total weight, with a tied respondent's weight divided equally."""
        divided_weights = self.weights / self.nearest.sum(axis=1)
        return [float(divided_weights[is_member].sum()) for is_member in self.nearest.T]


def membership(result: Result) -> Membership:
    """Find all nearest orders of each respondent. `result.labels` has only the first.

    Args:
        result: A result of an `OrdersProblem`, as `solve` returns it.

    Returns:
        The `nearest` orders, which respondents are `tied`, and the orders' `sizes`.

    Raises:
        InputError: If `result` has no solution or no `OrdersProblem`.
    """
    problem, solution = result.problem, result.solution
    if not isinstance(problem, OrdersProblem) or not isinstance(solution, Orders | Relations):
        raise InputError("result must hold orders and their problem, as solve returns it.")
    if len(solution) == 1:
        return Membership(np.ones((problem.size, 1), bool), problem.weights)
    return Membership(compute_nearest_mask(problem.packed, solution.signs).T, problem.weights)


def compute_nearest_mask(margins: PackedMargins, signs: Array) -> Array:
    """Return a mask of orders by respondents that is true at each respondent's minimum distance."""
    min_distances = margins.find_nearest(signs)[1]
    # The full distance matrix could exhaust the memory, so it is computed one order at a time.
    return np.array([margins.compute_distances(row[None])[0] == min_distances for row in signs])
