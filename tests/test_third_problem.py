"""A user-defined problem, number partitioning: split numbers into two subsets of equal sums."""

import subprocess
import sys
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import relagg
from relagg.core.problem_registry import PROBLEM_KINDS
from relagg.solvers import registry


@dataclass(frozen=True)
class Bipartition(relagg.Solution):
    name = "bipartition"
    labels: np.ndarray
    rows: None = None


class NumberPartitioning(relagg.Problem):
    kind = "balance"
    sense = -1
    solutions = (Bipartition,)
    keywords = ("offset",)

    def __init__(self, numbers, offset=0):
        self.numbers = numbers
        self.offset = offset
        self.size = len(numbers)

    def solution(self, answer):
        labels = np.asarray(getattr(answer, "labels", answer))
        if labels.shape != (self.size,) or set(labels) - {0, 1}:
            raise relagg.InputError("Expected one label per number, each 0 or 1.")
        return Bipartition(labels)

    def score(self, solution):
        return abs(int(self.numbers @ (2 * solution.labels - 1)) + self.offset)

    def loose_bound(self):
        return 0


def enumerate_labels(problem, run):
    for labels in product((0, 1), repeat=problem.size):
        run.offer(labels)
    run.prove_exhausted()


def alternate_labels(problem, run):
    return np.arange(problem.size) % 2


def register_all():
    relagg.register_problem("balance", NumberPartitioning, read=lambda path: np.loadtxt(path, int))
    relagg.register("balance", "exhaustive", enumerate_labels, exact=True)
    relagg.register("balance", "alternate", alternate_labels)


@pytest.fixture
def registration(monkeypatch):
    monkeypatch.setattr(registry, "_methods", dict(registry._methods))
    register_all()
    yield
    del PROBLEM_KINDS["balance"]


def test_custom_problem_is_solved_saved_and_loaded(registration, tmp_path):
    problem = NumberPartitioning(np.array([8, 1, 6, 2]))
    result = relagg.solve(problem, "exhaustive")
    assert (result.status, result.objective, result.clusters) == ("optimal", 1, [[0, 1], [2, 3]])
    result.save(path := tmp_path / "result.json")
    assert relagg.Result.load(path).to_dict() == result.to_dict()
    assert relagg.solve(problem, "alternate", start=relagg.Result.load(path)).objective == 1


def test_custom_problem_report_is_redrawn_without_its_code(tmp_path):
    (tmp_path / "numbers.txt").write_text("8 1 6 2")
    (tmp_path / "suite.toml").write_text(
        'methods = ["exhaustive", "alternate"]\n'
        'instances = [{ source = "numbers.txt", problem = "balance", offset = 1 }]'
    )
    script = (
        f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import relagg.cli\n"
        "import test_third_problem; test_third_problem.register_all()\n"
        "sys.exit(relagg.cli.main(['bench', 'suite.toml']))"
    )
    for command in (["-c", script], ["-m", "relagg", "report", "report"]):
        output = subprocess.check_output([sys.executable, *command], cwd=tmp_path, text=True)
        assert "balance: the optimum is proven on 1 of 1 instance. exhaustive ranks" in output
    assert "| alternate | feasible | 10 |" in (tmp_path / "report/report.md").read_text()
