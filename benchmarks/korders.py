"""The gaps that `auto` leaves for several orders: on real rankings, and in Studies 1 and 2."""

from itertools import product

from measure import run_parts

from relagg import OrdersProblem, Result, load, solve

_REAL_TIME_LIMIT_SECONDS = 60
_STUDY_TIME_LIMIT_SECONDS = 10
_PANELS = {
    "Breakfast": "00035-00000002.soc",
    "Tennis": "00045-00000001.soc",
    "Universities": "00046-00000001.soc",
    "Formula 1": "00052-00000062.soi",
    "Grand Prix": "00053-00000057.soi",
    "Cities": "00034-00000001.soi",
}
_ELECTIONS = {
    "ERS": "00007-00000032.toc",
    "Dublin North": "00001-00000001.soi",
    "Meath": "00001-00000003.soi",
    "San Francisco": "00021-00000011.toi",
}


def format_outcome(result: Result) -> str:
    """Return the time of a proof, or else the gap."""
    return f"{result.seconds:.2f} s" if result.status == "optimal" else f"{result.gap:.2%}"


def measure_files(file_names: dict[str, str], unranked: str) -> None:
    for title, file_name in file_names.items():
        preferences = load(f"preflib/{file_name}", problem="orders", unranked=unranked)
        for k in (2, 4):
            result = solve(OrdersProblem(preferences, k), time_limit=_REAL_TIME_LIMIT_SECONDS)
            print(f"{title}, k = {k}: {format_outcome(result)}", flush=True)


def measure_study(study: str) -> None:
    """Solve one sample of 500 respondents per condition, on one thread."""
    for error, state_count in product((0.0, 0.1, 0.2, 0.3, 0.4, 0.5), (10, 50, 100)):
        preferences = load(f"{study}:states={state_count},error={error}", problem="orders")
        problem = OrdersProblem(preferences, state_count)
        result = solve(problem, time_limit=_STUDY_TIME_LIMIT_SECONDS, threads=1)
        print(f"errors up to {error}, {state_count} states: {format_outcome(result)}", flush=True)


if __name__ == "__main__":
    run_parts(
        __doc__,
        {
            "panels": lambda: measure_files(_PANELS, "uncompared"),
            "elections": lambda: measure_files(_ELECTIONS, "last"),
            "study1": lambda: measure_study("study1"),
            "study2": lambda: measure_study("study2"),
        },
    )
