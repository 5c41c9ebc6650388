import subprocess
import sys

from relagg import CondorcetProblem, load
from relagg.core.run import Run


def test_run_counts_cores_once_and_only_for_parallel_work(monkeypatch):
    calls = []

    def count_cores():
        calls.append("count")
        return 3

    monkeypatch.setattr("relagg.core.run.count_available_cores", count_cores)
    run = Run(CondorcetProblem(load("example-d")), threads=None)
    child = run.create_child(run.problem)

    assert list(run.map(abs, [-1])) == [1]
    assert run.create_task_run(0).create_child(run.problem).threads == 1
    assert calls == []

    assert list(child.map(abs, [-1, -2])) == [1, 2]
    assert (child.threads, run.threads, calls) == (3, 3, ["count"])


def test_serial_solve_does_not_import_joblib():
    script = """
import sys, relagg
result = relagg.solve(relagg.OrdersProblem(counts=[[0, 2, 0], [0, 0, 2], [1, 0, 0]]), "exact")
print(result.status, "joblib" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "optimal False\n"
