"""`solve` validates what a method reports, and enforces time limits and Ctrl-C."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import brute_force
import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock

from relagg import CondorcetClustering, CondorcetProblem, Interrupted, OrdersProblem, load, solve
from relagg.core.errors import InputError, MethodError
from relagg.core.method import Method
from relagg.solvers.registry import get_method

PROBLEM = CondorcetProblem(load("example-d"), 2)
LABELS = [0, 0, 1, 0, 1, 1]  # Their objective is 10.


def solve_with(function, **options):
    return solve(PROBLEM, Method("condorcet", "custom", function), **options)


def schedule_interrupt(delay_seconds):
    threading.Timer(delay_seconds, os.kill, (os.getpid(), signal.SIGINT)).start()


def test_solve_rescores_a_reported_objective():
    def report_wrong_objective(problem, run):
        run.offer(LABELS, objective=99)

    result = solve_with(report_wrong_objective)
    assert (result.objective, result.claimed, result.status) == (10, 99, "feasible")


def test_solve_raises_for_an_infeasible_answer():
    with pytest.raises(MethodError, match="3 clusters, not 2"):
        solve_with(lambda problem, run: [0, 0, 1, 1, 2, 2])


def test_solve_raises_for_an_invalid_bound():
    def prove_invalid_bound(problem, run):
        run.prove(3)
        return LABELS

    with pytest.raises(MethodError, match="bound 3 is beaten"):
        solve_with(prove_invalid_bound)


def test_solve_returns_the_incumbent_of_a_method_that_ignores_its_limit():
    released = threading.Event()

    def offer_and_hang(problem, run):
        run.offer(LABELS)
        released.wait()

    result = solve_with(offer_and_hang, time_limit=0.1)
    released.set()
    assert (result.objective, result.overran) == (10, True)


@pytest.mark.parametrize(
    ("kind", "solver", "settings"),
    [
        ("condorcet", "exact", {}),
        ("condorcet", "search", {}),
        ("condorcet", "cpsat", {}),
        ("condorcet", "ilp", {}),
        ("condorcet", "ilp", {"backend": "cbc"}),
        ("orders", "exact", {}),
        ("orders", "search", {}),
    ],
)
def test_interrupt_ends_a_loop_of_solves_and_keeps_the_incumbent(kind, solver, settings):
    if kind == "orders":
        problem = OrdersProblem(load("study1:error=0.5"), 10)
    else:
        problem = CondorcetProblem(load("planted:rows=60,noise=1"), 4, "1/4")
    solve(problem, solver, time_limit=0.3, **settings)  # Compiles the kernels.
    schedule_interrupt(1.0)
    start_time = time.monotonic()
    with pytest.raises(KeyboardInterrupt) as interruption:
        for _ in range(2):
            solve(problem, solver, time_limit=30, **settings)
    assert time.monotonic() - start_time < 10
    result = interruption.value.result
    assert (result.interrupted, result.status) == (True, "feasible")


def test_interrupt_ends_a_grid_search():
    from sklearn.model_selection import GridSearchCV

    cells = load("planted:noise=1").codes
    estimator = CondorcetClustering(solver="search", time_limit=30)
    grid_search = GridSearchCV(estimator, {"n_clusters": [2, 3]}, scoring=lambda *_: 0)
    schedule_interrupt(1.0)
    with pytest.raises(Interrupted):
        grid_search.fit(cells)


def test_default_timeout_applies_only_once_there_is_a_solution():
    def offer_late(problem, run):
        time.sleep(0.4)
        assert not run.stopped
        run.offer(LABELS)
        while not run.stop[0]:
            time.sleep(0.01)

    result = solve(PROBLEM, Method("condorcet", "custom", offer_late, default_timeout=0.1))
    assert (result.timed_out, result.overran) == (True, False)
    assert result.verdict.endswith("Time ran out.")


def test_auto_stops_at_its_default_timeout():
    assert get_method("condorcet", "auto").default_timeout == 10
    assert get_method("orders", "auto").default_timeout == 10
    problem = CondorcetProblem(matrix=brute_force.draw_weights(3000, 0))
    method = replace(get_method("condorcet", "auto"), default_timeout=1)
    solve(problem, method)  # Compiles the kernels.
    start_time = time.monotonic()
    assert solve(problem, method).timed_out
    assert time.monotonic() - start_time < 4


def test_compilation_pauses_only_the_clock_of_its_own_run():
    lock_acquired = threading.Event()

    def hold_compiler_lock(problem, run):
        with global_compiler_lock:
            lock_acquired.set()
            time.sleep(0.6)

    def wait_until_stopped(problem, run):
        while not run.stopped:
            time.sleep(0.01)

    with ThreadPoolExecutor() as pool:
        compiling_solve = pool.submit(solve_with, hold_compiler_lock)
        lock_acquired.wait()
        start_time = time.monotonic()
        result = solve_with(wait_until_stopped, time_limit=0.3)
        assert time.monotonic() - start_time < result.seconds + 0.25
        assert compiling_solve.result().seconds < 0.3


def test_solve_calls_a_function_with_its_settings():
    def split_at(problem, run, index=1):
        return [int(row >= index) for row in range(problem.size)]

    result = solve(CondorcetProblem(matrix=np.ones((4, 4), int)), split_at, index=2)
    assert (result.solver, result.status, result.objective) == ("split_at", "feasible", 2)


@pytest.mark.parametrize(
    ("solver", "keyword", "message"),
    [
        ("exact", "timelimit", "Did you mean 'time_limit'"),
        ("ilp", "back_end", "Did you mean 'backend'"),
        (lambda problem, run, depth=1: None, "dept", "Did you mean 'depth'"),
        ("exact", "clusters", "a keyword of CondorcetProblem"),
    ],
)
def test_solve_suggests_the_nearest_keyword_or_setting(solver, keyword, message):
    with pytest.raises(InputError, match=message):
        solve(CondorcetProblem(matrix=np.ones((2, 2))), solver, **{keyword: 1})
