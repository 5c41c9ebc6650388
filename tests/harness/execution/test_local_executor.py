"""Tasks on one executor, from a suite's text to their records."""

from contextlib import closing

import pytest

from relagg.harness.config.load import load_suite
from relagg.harness.execution.local_executor import TaskExecutor

METHODS_SOURCE = """
import os, re, time

def return_nothing(problem, run):
    run.record_statistic("calls", 1)

def wait_for_limit(problem, run):
    while not run.stopped:
        time.sleep(0.01)
    time.sleep(0.01)

def record_and_exit(problem, run):
    for count in range(1000):
        run.record_statistic("node_count", count)
        run.record_statistic("größe", count / 2)
    os._exit(1)

def offer_and_wait(problem, run):
    run.offer([0, 1, 2, 2])
    assert not run.stopped
    run.offer([0, 0, 1, 1])
    wait_for_limit(problem, run)

def offer_and_sleep(problem, run):
    run.record_statistic("pid", os.getpid())
    run.offer([0, 0, 1, 1])
    time.sleep(1000)

def offer_and_hold_gil(problem, run):
    run.offer([0, 0, 1, 1])
    re.match("(a+)+$", "a" * 60 + "b")
"""


@pytest.fixture
def run_suite_text(write_suite, tmp_path):
    """A function that runs a suite's tasks in order, and returns their records."""
    (tmp_path / "methods.py").write_text(METHODS_SOURCE, encoding="utf-8")
    (tmp_path / "tiny.txt").write_text("4\n5 -2 -3\n-3 -1\n7\n")  # The optimum is 12.
    with closing(TaskExecutor()) as executor:
        yield lambda text: list(map(executor.run_task, load_suite(write_suite(text)).tasks))


def test_record_has_statistics_and_reason_for_missing_answer(run_suite_text):
    returned, waited, killed = run_suite_text(
        """
        instances = ["tiny.txt"]
        methods = [
            "methods:return_nothing",
            { solver = "methods:wait_for_limit", time_limit = 0.1 },
            "methods:record_and_exit",
        ]
        """
    )
    assert "neither returned nor offered" in returned.message
    assert "within the time limit of 0.1 s" in waited.message
    assert (returned.statistics, waited.statistics) == ({"calls": 1}, {})
    assert (killed.outcome, killed.statistics) == ("crash", {"node_count": 999, "größe": 499.5})


def test_run_stops_at_target_even_if_method_ignores_it(run_suite_text, is_running):
    records = run_suite_text(
        """
        stop_at_best_known = true
        time_limit = 1000
        instances = [{ source = "tiny.txt", best_known = 12 }]
        methods = [
            "methods:offer_and_hold_gil",
            { command = ["sh", "-c", "echo 0 1 2 2; echo 0 0 1 1; sleep 1000"] },
            "methods:offer_and_wait",
            "methods:offer_and_sleep",
        ]
        """
    )
    assert {(record.outcome, record.objective, record.message) for record in records} == {
        ("finished", 12, "Stopped at the best known value.")
    }
    assert records[0].seconds == pytest.approx(records[0].trace[-1][0], abs=1e-6)
    assert not is_running(records[-1].statistics["pid"])


def test_program_gets_counts_and_table(run_suite_text, tmp_path):
    (tmp_path / "table.csv").write_text("a,b\nx,u\nx,?\ny,v\ny,v\n")
    limits = "{clusters} {min_clusters} {max_clusters} {min_size} {max_size}"
    script = f"echo {limits} >>log; cat {{table}} >codes"
    records = run_suite_text(
        f"""
        methods = [{{ command = ["sh", "-c", "{script}"] }}]
        instances = [
            {{ source = "table.csv", clusters = ["free", "2..3"] }},
            {{ source = "table.csv", clusters = 2, min_size = 2, max_size = 3 }},
            "tiny.txt",
        ]
        """
    )
    assert (tmp_path / "log").read_text() == "0 1 4 1 4\n0 2 3 1 4\n2 2 2 2 3\n"
    assert (tmp_path / "codes").read_text() == "0,0\n0,-1\n1,1\n1,1\n"
    assert records[-1].outcome == "unsupported"


def test_program_answers_and_bounds_orders(run_suite_text, tmp_path):
    # One order contradicts 3 of the 9 answers at best, and two orders contradict none.
    (tmp_path / "votes.txt").write_text("A > B > C\nA > B > C\nC > B > A\n")
    records = run_suite_text(
        """
        methods = [
            { name = "lolib", command = ["sh", "-c", "echo 0 1 2; echo bound 6", "{instance}"] },
            { name = "one", command = ["sh", "-c", "echo 0 1 2; echo bound 3", "{korders}"] },
            { name = "two", command = ["sh", "-c", "echo '0 1 2 | 2 1 0'; echo bound 0"] },
        ]
        instances = [
            { source = "votes.txt", clusters = 1, methods = ["lolib", "one", "two"] },
            { source = "votes.txt", clusters = 2, methods = ["two"] },
        ]
        """
    )
    assert [(record.outcome, record.objective, record.bound) for record in records] == [
        ("finished", 3, 3),
        ("finished", 3, 3),
        ("invalid", None, None),
        ("finished", 0, 0),
    ]
