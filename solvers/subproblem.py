"""Subproblems: what an engine submits its candidates and bounds to, and gets its cutoff from."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from relagg.core.jit.kernels import Array
from relagg.core.rounding import Rounding
from relagg.core.run import Run

# Maps a candidate to the value and the answer of a solution near it, or to `None` if infeasible.
type Polisher = Callable[[Array], tuple[int, Array] | None]


class Subproblem(Protocol):
    """A maximization problem with integer values: a run's problem, or a component of it."""

    @property
    def incumbent_value(self) -> int:
        """The value of the best known solution, or less than any value if there is none."""

    @property
    def cutoff(self) -> int:
        """The minimum value of interest. A node whose bound is below it can be pruned."""

    @property
    def solved(self) -> bool:
        """Whether nothing is left to prove."""

    def submit_candidate(self, candidate: Array) -> None:
        """Update the incumbent if possible. `candidate` may be infeasible or below the cutoff."""

    def submit_bound(self, bound: float) -> None:
        """State that `bound` holds for every unsubmitted solution that reaches the cutoff."""


@dataclass
class RunSubproblem:
    """A run's entire problem, in which a solution's value is sense × (objective − `offset`).

    Attributes:
        min_value: A lower bound on the value of every solution.
    """

    run: Run
    offset: int
    min_value: int
    polish_candidate: Polisher

    @property
    def incumbent_value(self) -> int:
        if self.run.objective is None:
            return self.min_value - 1
        return int(self.run.problem.sense * (self.run.objective - self.offset))

    @property
    def cutoff(self) -> int:
        return self.incumbent_value + self.run.absolute_tolerance + 1

    @property
    def solved(self) -> bool:
        return self.run.solved

    def submit_candidate(self, candidate: Array) -> None:
        polished = self.polish_candidate(candidate)
        if polished is None:
            return
        value, answer = polished
        if value > self.incumbent_value:
            self.run.offer(answer)

    def submit_bound(self, bound: float) -> None:
        if bound < self.cutoff:
            self.run.prove_exhausted()
        else:
            self.run.prove(self.offset + self.run.problem.sense * math.floor(bound))


@dataclass
class ListingSubproblem:
    """A subproblem with a constant cutoff, so an engine submits every solution that reaches it."""

    cutoff: int
    submit_candidate: Callable[[Array], None]
    solved: bool = False

    @property
    def incumbent_value(self) -> int:
        return self.cutoff

    def submit_bound(self, bound: float) -> None:
        """Ignore `bound`, because the optimal value is already known."""


def compute_worst_optimal_score(run: Run, rounding: Rounding) -> int:
    """Return a score, in the units of `rounding`, that every optimum of a proven `run` reaches."""
    if not run.tolerance:
        return int(rounding.problem.score(run.incumbent))
    sense = run.problem.sense
    worst_objective = run.incumbent_objective - sense * run.tolerance * abs(run.incumbent_objective)
    return int(worst_objective * rounding.scale) - sense
