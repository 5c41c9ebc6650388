"""Bradley–Terry strengths beside choix, and the agreement of the returned optimum with them."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from measure import run_parts, time_call
from scipy.special import expit
from scipy.stats import kendalltau

from relagg import OrdersProblem, fit_strengths, load, solve
from relagg.core.jit.kernels import Array
from relagg.heuristics.orders.strengths import compute_points
from relagg.solvers.registry import get_method

_REPETITIONS = 15
# choix stops at this change between iterations, and must then be this near to our strengths.
_PEER_TOLERANCE, _MAX_DIFFERENCE = 1e-5, 1e-3


def simulate_league(option_count: int, game_count: int) -> OrdersProblem:
    rng = np.random.default_rng(0)
    strengths = rng.normal(size=option_count)
    first = rng.integers(option_count, size=game_count)
    second = (first + rng.integers(1, option_count, game_count)) % option_count
    is_win = rng.random(game_count) < expit(strengths[first] - strengths[second])
    counts = np.zeros((option_count, option_count), np.int64)
    np.add.at(counts, (np.where(is_win, first, second), np.where(is_win, second, first)), 1)
    return OrdersProblem(counts=counts)


def load_leaderboards() -> dict[str, OrdersProblem]:
    directory = Path(os.environ["RELAGG_DATA"], "leaderboards")
    football = load(directory / "football_2022.csv.gz", problem="orders", better="high")
    return {
        "football_2022": OrdersProblem(football),
        "llmfao": OrdersProblem(load(directory / "llmfao.csv.gz", problem="orders")),
        "200 simulated options": simulate_league(200, 800),
        "1,000 simulated options": simulate_league(1000, 5000),
    }


def fit_with_choix(points: Array) -> Array:
    """Fit the same model by choix's fastest routine. The virtual opponent is the last option."""
    import choix

    parameters = choix.ilsr_pairwise_dense(points, max_iter=1000, tol=_PEER_TOLERANCE)
    return parameters[:-1] - parameters[-1]


def measure_fit() -> None:
    for name, problem in load_leaderboards().items():
        points = np.pad(compute_points(problem).astype(float), (0, 1), constant_values=1)
        np.fill_diagonal(points, 0)
        seconds, strengths = time_call(partial(fit_strengths, problem), _REPETITIONS)
        peer_seconds, peer_strengths = time_call(partial(fit_with_choix, points), _REPETITIONS)
        difference = np.abs(strengths - peer_strengths).max()
        assert difference < _MAX_DIFFERENCE, name
        print(
            f"{name}: {1000 * seconds:.2f} ms, {peer_seconds / seconds:.1f} times faster than "
            f"choix, and within {difference:.0e} of it"
        )


def measure_agreement() -> None:
    methods = {
        "auto, before tie-breaking": replace(get_method("orders", "auto"), tie_breaker=None),
        **{name: get_method("orders", name) for name in ("auto", "bradley-terry", "borda")},
    }
    for name, problem in load_leaderboards().items():
        strengths = fit_strengths(problem)
        for label, method in methods.items():
            result = solve(problem, method, threads=1)
            ranks = np.argsort(result.solution.orders[0])
            tau = kendalltau(-ranks, strengths).statistic
            print(f"{name}, {label}: τ = {tau:.2f}. {result.verdict}", flush=True)


if __name__ == "__main__":
    run_parts(__doc__, {"fit": measure_fit, "agreement": measure_agreement})
