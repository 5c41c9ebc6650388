"""Stop a solve on a condition, so that a test does not depend on the machine's speed."""

from relagg import solve


def solve_until(problem, condition, solver="auto"):
    """Solve until `condition(run)` holds. The time limit only ends a failing test."""

    def stop_if_met(run):
        if run.objective is not None and run.bound is not None and condition(run):
            run.stop[0] = 1

    return solve(problem, solver, time_limit=120, progress=stop_if_met)
