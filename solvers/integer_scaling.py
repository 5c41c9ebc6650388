"""Run a method that requires integer coefficients on a problem that may have fractions."""

from relagg.core.method import MethodFunction
from relagg.core.result import Result
from relagg.core.rounding import Rounding
from relagg.core.run import Run

# The fraction of a run's tolerance for the method's own gap. Rounding error may use the rest.
_METHOD_TOLERANCE_FRACTION = 0.5
_MAX_PASSES = 5


def call_method(function: MethodFunction, run: Run) -> None:
    """Call `function` on the run's problem, and offer the answer that it returns, if any.

    Of a `Result`, it takes the solution and the statistics. Its bound may be that of a restriction.
    """
    answer = function(run.problem, run)
    if isinstance(answer, Result):
        for name, value in answer.statistics.items():
            if name not in run.statistics:
                run.record_statistic(name, value)
        answer = answer.solution
    if answer is not None:
        run.offer(answer)


def solve_in_integers(function: MethodFunction, run: Run, precise: bool) -> None:
    """Solve the rounded problem, and report its solutions and bounds to `run` in original units.

    If coefficients span many orders of magnitude, rounding can erase those that decide the
    optimum. The incumbent then shows which large terms can be capped, and the next pass uses a
    finer scale. `precise` is passed to `Problem.rounded`.
    """
    if run.problem.integral:
        call_method(function, run)
        return
    previous_scale = None
    for _ in range(_MAX_PASSES):
        rounding = run.problem.rounded(run.objective, precise)
        if rounding.scale == previous_scale:
            return
        previous_scale = rounding.scale
        child = _solve_rounded(function, run, rounding)
        if run.proven or run.stopped or child.solution is None:
            return
        true_objective = run.offer(rounding.lift_solution(child.solution))
        rounding_error = abs(rounding.unscale_objective(child.incumbent_objective) - true_objective)
        allowed_error = (
            (1 - _METHOD_TOLERANCE_FRACTION) * run.tolerance * abs(run.incumbent_objective)
        )
        if rounding_error <= allowed_error:
            return


def _solve_rounded(function: MethodFunction, run: Run, rounding: Rounding) -> Run:
    """Run one pass on `rounding.problem`, and return its run."""
    last_solution = None

    def forward_progress(child: Run) -> None:
        nonlocal last_solution
        if child.solution is not last_solution:
            last_solution = child.solution
            run.offer(rounding.lift_solution(child.solution))
        if child.infeasible:
            run.prove_infeasible()
        elif child.bound is not None:
            run.prove(rounding.unscale_bound(child.bound))
        if child.sampled_bound is not None:
            run.record_sampled_bound(rounding.unscale_bound(child.sampled_bound))

    def forward_statistic(name: str, value: float) -> None:
        run.record_statistic(name, rounding.unscale_bound(value) if name == "root_bound" else value)

    child = run.create_child(rounding.problem, forward_progress, forward_statistic)
    child.tolerance = _METHOD_TOLERANCE_FRACTION * run.tolerance
    if run.proof is not None:
        run.proof.start_pass(child, rounding, run.objective)
    if run.solution is not None:
        child.offer(rounding.project_solution(run.solution))
    call_method(function, child)
    run.build_seconds += child.build_seconds
    return child
