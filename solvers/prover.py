"""The methods `exact` and `auto`, for any problem that has a heuristic and exact engines."""

from collections.abc import Callable
from dataclasses import dataclass

from relagg.core.jit.kernels import Array
from relagg.core.problem import Problem
from relagg.core.run import Run
from relagg.solvers.portfolio import Engine, run_portfolio


@dataclass(frozen=True)
class Prover[P: Problem]:
    """The problem-specific parts of `exact`, `auto` and `all_optima`.

    Attributes:
        run_heuristic: The method `search`. If its third argument is true, it continues until the
            time limit.
        select_engines: Returns the engines that apply to the problem. Its presolve may offer
            solutions and bounds to the run.
        check_listing: Raises `Unsupported` if the problem's optima cannot be listed.
        create_listing_engine: Returns, for a proven run, an engine that passes every optimum to a
            callback.
        check_certificate: Raises `Unsupported` if no engine that logs a proof applies.
    """

    run_heuristic: Callable[[P, Run, bool], None]
    select_engines: Callable[[P, Run], list[Engine]]
    check_listing: Callable[[P], None]
    create_listing_engine: Callable[[Run, Callable[[Array], None]], Engine]
    check_certificate: Callable[[P], None] = lambda problem: None

    def solve_exact(self, problem: P, run: Run) -> None:
        """Prove an optimum. If stopped early, or if `problem` is too large, leave a valid bound."""
        engines = self.select_engines(problem, run)
        run_portfolio(run, engines)
        if run.solved or (run.stopped and run.solution is not None):
            return
        if run.time_limit is not None or not engines:
            self.run_heuristic(problem, run, True)

    def solve_auto(self, problem: P, run: Run) -> None:
        """Run the heuristic at its default effort and then the engines, until there is a proof."""
        run.prove(problem.loose_bound())
        if not run.solved:
            self.run_heuristic(problem, run, False)
        run_portfolio(run, [] if run.solved or run.stopped else self.select_engines(problem, run))
        if run.time_limit is not None and not (run.solved or run.stopped):
            self.run_heuristic(problem, run, True)
