import psutil
import pytest
from results_directories import FELINES_INSTANCES

USER_METHODS_SOURCE = """
import os, re, subprocess, sys, time
from pathlib import Path
import numpy as np

def assign_cyclically(problem, run):
    return np.arange(problem.size) % problem.min_clusters

def assign_randomly(problem, run):
    return np.random.default_rng(run.seed).permutation(assign_cyclically(problem, run))

def log_and_sleep(problem, run, log):
    with open(log, "a") as file:
        file.write(f"{run.seed}\\n")
    time.sleep(0.15)
    return assign_randomly(problem, run)

def hang_in_sleep(problem, run):
    run.offer(assign_cyclically(problem, run))
    time.sleep(1000)

def hang_holding_gil(problem, run):
    run.offer(assign_cyclically(problem, run))
    re.match("(a+)+$", "a" * 60 + "b")

def improve_after_limit(problem, run):
    run.offer([0, 1, 2, 2])
    time.sleep(run.remaining + 0.3)
    run.prove(run.offer([0, 0, 1, 1]))

def answer_when_stopped(problem, run):
    while not run.stopped:
        time.sleep(0.001)
    return [0, 0, 1, 1]

def run_child_process(problem, run):
    subprocess.run([sys.executable, "-Sc", "import time\\nwhile time.process_time() < 0.2: pass"])
    return [0, 0, 1, 1]

def exit_process(problem, run):
    os._exit(3)

def raise_error(problem, run):
    raise KeyError("<b>oops</b>")

def exhaust_memory(problem, run):
    arrays = []
    while len(arrays) < 24:
        arrays.append(np.ones(2**23))
        time.sleep(0.01)
    time.sleep(1000)

def claim_false_objective(problem, run):
    run.offer(assign_cyclically(problem, run), objective=10**6)

def claim_false_bound(problem, run):
    run.prove(run.offer(assign_cyclically(problem, run)))

def return_infeasible(problem, run):
    return np.zeros(problem.size, int)
"""


@pytest.fixture
def write_suite(tmp_path):
    """A function that writes a suite beside `mine`, a module of user-defined methods."""
    (tmp_path / "mine.py").write_text(USER_METHODS_SOURCE)

    def write_suite_file(text):
        path = tmp_path / "suite.toml"
        path.write_text(text, encoding="utf-8")
        return path

    return write_suite_file


@pytest.fixture
def write_slow_suite(write_suite, tmp_path):
    """A function that writes a suite whose runs take 0.15 s and append their seed to `log`."""
    method = f'{{ solver = "mine:log_and_sleep", settings = {{ log = "{tmp_path / "log"}" }} }}'
    return lambda repetitions: write_suite(
        f"repetitions = {repetitions}\nmethods = [{method}]\n{FELINES_INSTANCES}"
    )


@pytest.fixture
def is_running():
    """A function that returns whether the process with a given ID exists and is not a zombie."""

    def check_process(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return check_process
