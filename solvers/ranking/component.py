"""A strong component of the majority graph, as a subproblem with its own incumbent and bound."""

from collections.abc import Callable

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.run import Run
from relagg.heuristics.orders.ranking_search import (
    penalize_margins,
    run_insert_descent,
    search_ranking,
)
from relagg.problems.orders.solutions import Orders
from relagg.solvers.ranking.polytope import OrderPolytope


class ComponentSubproblem:
    """The linear ordering problem on `options`, with the values of `OrderPolytope`.

    Attributes:
        incumbent: The best known order, as indices into `options`.
        on_progress: Called after the bound or the incumbent may have improved.
    """

    def __init__(
        self,
        options: Array,
        margins: Array,
        required: Array,
        run: Run[Orders],
        on_progress: Callable[[], None],
    ) -> None:
        self.options = options.copy()
        self.run = run
        self.on_progress = on_progress
        block = np.ix_(options, options)
        margins, required = margins[block], required[block]
        self.penalized_margins = penalize_margins(margins, required)
        self.polytope = OrderPolytope(margins, required, run.stop)
        self.bound = self.trivial_bound = int(np.maximum(self.polytope.gains, 0).sum())
        self.incumbent_value = int(np.minimum(self.polytope.gains, 0).sum()) - 1
        if run.solution is not None:
            ranks = np.argsort(run.solution.orders[0])
            self.submit_candidate(np.argsort(ranks[options]))
        borda_scores = self.penalized_margins.sum(axis=1)
        self.submit_candidate(np.argsort(-borda_scores, kind="stable"))

    @property
    def cutoff(self) -> int:
        tolerance = int(self.run.tolerance * (self.trivial_bound - self.incumbent_value))
        return self.incumbent_value + 1 + tolerance

    @property
    def solved(self) -> bool:
        return self.bound < self.cutoff

    def submit_candidate(self, candidate: Array) -> None:
        order = candidate.copy()
        never_stop = np.zeros(1, np.uint8)
        run_insert_descent(self.penalized_margins, order, never_stop)
        value = self.polytope.compute_value(order)
        if value > self.incumbent_value:
            self.incumbent = order
            self.incumbent_value = value

    def submit_bound(self, bound: float) -> None:
        self.bound = min(self.bound, int(max(bound, self.cutoff - 1)))
        self.on_progress()

    def run_epochs(self, epochs: range) -> None:
        """Run the heuristic on this component, starting from its incumbent."""
        for order in search_ranking(self.penalized_margins, self.run, epochs, self.incumbent):
            self.submit_candidate(order)
            if self.solved:
                break
        self.on_progress()
