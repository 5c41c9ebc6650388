"""`exact` and `search` on every instance that has no published proof. It takes over an hour."""

from measure import PublishedInstance, load_instances, run_parts

from relagg import Result, solve

# Every instance gets a screening run, and a full run if the remaining gap is small enough to close.
SCREENING_TIME_LIMIT = 2
FULL_TIME_LIMIT = 60
MAX_SMALL_EXTENT = 100
MAX_SMALL_INSTANCE_GAPS = {"condorcet": 0.12, "orders": 0.04}
MAX_LARGE_INSTANCE_GAP = 0.025


def report_result(instance: PublishedInstance, result: Result) -> None:
    name, problem, published_value = instance
    line = (
        f"{name}: {result.objective}, bound {result.bound}, published {published_value}, "
        f"{result.seconds:.1f} s"
    )
    if result.status == "optimal":
        line += " proven"
    if published_value is not None and problem.sense * (result.objective - published_value) > 0:
        line += " improved"
    print(line, flush=True)


def run_proofs() -> None:
    for instance in load_instances("", "open"):
        problem = instance.problem
        is_small = problem.extent <= MAX_SMALL_EXTENT
        max_gap = MAX_SMALL_INSTANCE_GAPS[problem.kind] if is_small else MAX_LARGE_INSTANCE_GAP
        result = solve(problem, "exact", time_limit=SCREENING_TIME_LIMIT)
        if result.gap and result.gap <= max_gap:
            result = solve(problem, "exact", time_limit=FULL_TIME_LIMIT)
        report_result(instance, result)


def run_searches() -> None:
    for instance in load_instances("", "open"):
        is_small = instance.problem.extent <= MAX_SMALL_EXTENT
        time_limit = 1 if instance.published_value is None or is_small else 5
        report_result(instance, solve(instance.problem, "search", time_limit=time_limit, seed=2000))


if __name__ == "__main__":
    run_parts(__doc__, {"proofs": run_proofs, "searches": run_searches})
