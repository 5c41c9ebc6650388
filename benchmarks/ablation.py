"""Switch each exact engine and each search off in turn, on the inputs that select it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from unittest.mock import patch

from measure import run_parts, time_solve

from relagg import CondorcetProblem, OrdersProblem, Problem, load
from relagg.heuristics.condorcet import search as partition_search
from relagg.heuristics.orders import search as order_search
from relagg.solvers.portfolio import Engine

_TIME_LIMIT_SECONDS = 5
type Cases = dict[str, Callable[[], Problem]]

_ENGINE_CASES: Cases = {
    "felines, 8 clusters": lambda: CondorcetProblem(load("felines"), 8),
    "noise, 9 clusters": lambda: CondorcetProblem(load("planted:rows=26,noise=1"), 9, "1/4"),
    "corr40-1": lambda: CondorcetProblem(load("corr40-1")),
    "bitcoin_otc": lambda: CondorcetProblem(load("bitcoin_otc", format="edges")),
    "mushroom": lambda: CondorcetProblem(load("mushroom", truth="class")),
    "60,000 rows": lambda: CondorcetProblem(load("planted:rows=60000,noise=0.1,columns=40")),
    "de Bruijn graph": lambda: OrdersProblem(load("de_Bruijn_n_100_d_3")),
    "12 respondents": lambda: OrdersProblem(load("study1:respondents=12,options=14,error=0.3"), 3),
    "Study 2": lambda: OrdersProblem(load("study2:error=0.3"), 10),
}


def describe_solve(problem: Problem, solver: str, time_limit: float | None) -> str:
    seconds, result = time_solve(problem, solver, time_limit=time_limit)
    gap = "" if result.gap is None else f", gap {result.gap:.2%}"
    return f"objective {result.objective}{gap}, {seconds:.3f} s"


def ablate_engines() -> None:
    for name, build_problem in _ENGINE_CASES.items():
        problem = build_problem()
        with patch.object(Engine, "run_slice", autospec=True, side_effect=Engine.run_slice) as spy:
            print(f"{name}: {describe_solve(problem, 'exact', _TIME_LIMIT_SECONDS)}")
        engine_classes = dict.fromkeys(type(call.args[0]) for call in spy.call_args_list)
        for engine_class in engine_classes:
            with patch.object(engine_class, "active", False):
                outcome = describe_solve(problem, "exact", _TIME_LIMIT_SECONDS)
            print(f"  without {engine_class.__name__}: {outcome}", flush=True)


def ablate_searches() -> None:
    """With a search off, the selection falls back on the next one that takes the input."""
    cases: list[tuple[str, Problem, AbstractContextManager[object]]] = [
        (
            "dense graph search on soybean_large",
            CondorcetProblem(load("soybean_large", truth="class")),
            patch.object(partition_search, "MAX_GRAPH_NODES", 0),
        ),
        (
            "table search on car",
            CondorcetProblem(load("car", truth="class")),
            patch.object(partition_search, "MAX_GRAPH_NODES", 10_000),
        ),
        (
            "sparse graph search on bitcoin_alpha",
            CondorcetProblem(load("bitcoin_alpha", format="edges")),
            patch.object(partition_search, "MAX_GRAPH_NODES", 10_000),
        ),
        (
            "sparse ranking search on a de Bruijn graph",
            OrdersProblem(load("de_Bruijn_n_120_d_6")),
            patch.object(order_search, "get_sparse_margins", return_value=None),
        ),
    ]
    for name, problem, switch_off in cases:
        print(f"{name}: {describe_solve(problem, 'search', None)}")
        with switch_off:
            print(f"  without it: {describe_solve(problem, 'search', None)}", flush=True)
    problem = OrdersProblem(load("study2:error=0.3"), 10)
    print(f"centroid swaps on Study 2: {describe_solve(problem, 'search', None)}")
    print(f"  the paper's k-orders instead: {describe_solve(problem, 'tca', None)}")


if __name__ == "__main__":
    run_parts(__doc__, {"engines": ablate_engines, "searches": ablate_searches})
