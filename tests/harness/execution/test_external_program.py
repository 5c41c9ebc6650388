"""External programs and child processes, from a suite's text to its records."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from relagg import CondorcetProblem, OrdersProblem, load
from relagg.harness.config.load import load_suite
from relagg.harness.evaluation.comparison import load_comparison
from relagg.harness.execution.runner import execute_suite
from relagg.instances.writers.cplib_lolib import write_library_file

# The labels 0 0 1 1 score 12, which is optimal. 0 0 0 1 score 0, and 0 1 2 2 score 7.
CPLIB_WEIGHTS = "4\n5 -2 -3\n-3 -1\n7\n"
SHELL_SCRIPTS = {
    "optimal": "echo '# starting'; echo 0 0 0 1; printf '0 0 1 1'",
    "late": "echo 0 1 2 2; sleep 1.3; echo 0 0 1 1; echo done",
    "only_late": "sleep 1.3; echo 0 0 1 1",
    "crash": "echo 0 1 2 2; printf '0 0 1 1'; echo fatal error >&2; exit 3",
    "text": "echo hello",
    "silent": "echo no licence >&2",
    "colour": r"printf '\033[2m# a\033[0m\n\033[33m0\033[39m 0 1 1\nbound \033[33m12.5\033[39m\n'",
    "no_bound": "echo bound inf; echo bound 1.8e308; echo 0 0 1 1",
    "false_bound": "echo bound 11; echo 0 0 1 1",
    "text_bound": "echo bound nan",
    "short": "echo 0 0",
    "orphan": "sleep 1000 & echo $! >orphan.pid; echo 0 0 1 1",
    "hang": "echo 0 1 2 2; timeout 1000 sh -c 'echo $$ >hang.pid; while :; do :; done'",
}


@pytest.fixture
def run_on_tiny_instance(write_suite, tmp_path):
    """A function that runs a suite's methods, and returns the new run count and runs by method."""
    (tmp_path / "tiny.txt").write_text(CPLIB_WEIGHTS)

    def run_methods(text):
        suite = load_suite(write_suite(f'{text}\ninstances = ["tiny.txt"]'))
        new_run_count = execute_suite(suite, tmp_path / "out")
        runs = load_comparison(tmp_path / "out").evaluated_runs
        return new_run_count, {run.method: run for run in runs}

    return run_methods


def test_programs_are_timed_scored_and_killed(run_on_tiny_instance, is_running, tmp_path):
    for name, script in SHELL_SCRIPTS.items():
        (tmp_path / f"{name}.sh").write_text(script)
    methods = ", ".join(f'{{ command = ["sh", "{name}.sh"] }}' for name in SHELL_SCRIPTS)
    _, runs = run_on_tiny_instance(f"time_limit = 1\nmethods = [{methods}]")
    assert {name: run.objective for name, run in runs.items()} == {
        **dict.fromkeys(["optimal", "orphan", "colour", "no_bound"], 12),
        **dict.fromkeys(["late", "crash", "hang"], 7),
        **dict.fromkeys(
            ["only_late", "text", "short", "silent", "false_bound", "text_bound"], None
        ),
    }
    failures = {name: run.record.outcome for name, run in runs.items() if run.has_failed}
    assert failures == {
        "crash": "crash",
        "hang": "timeout",
        **dict.fromkeys(["text", "short", "false_bound", "text_bound"], "invalid"),
    }
    assert [name for name, run in runs.items() if run.record.bound is not None] == ["colour"]
    assert runs["colour"].has_proof
    assert runs["silent"].record.message.endswith("without printing an answer. no licence")
    assert runs["crash"].record.message == "The program exited with code 3. fatal error"
    assert "after the time limit" in runs["only_late"].record.message
    assert runs["late"].record.solution == {"labels": [1, 2, 0, 0]}
    assert runs["late"].seconds_to_best < 1 < runs["late"].record.seconds
    assert runs["hang"].record.cpu_seconds > runs["late"].record.cpu_seconds + 0.1
    for name in ("orphan", "hang"):
        assert not is_running(int((tmp_path / f"{name}.pid").read_text()))


@pytest.mark.skipif(not shutil.which("cc"), reason="There is no C compiler")
def test_program_output_is_read_without_flush(run_on_tiny_instance, tmp_path):
    (tmp_path / "p.c").write_text(
        '#include <stdio.h>\n#include <unistd.h>\nint main() { puts("0 0 1 1"); _exit(0); }'
    )
    subprocess.run(["cc", "p.c", "-o", "p"], cwd=tmp_path, check=True)
    _, runs = run_on_tiny_instance('methods = [{ command = ["./p"] }]')
    assert runs["p"].objective == 12


def test_program_gets_literal_arguments_and_reruns_when_file_changes(
    run_on_tiny_instance, tmp_path
):
    (tmp_path / "p.py").write_text(
        "import json, os, sys\n"
        "assert os.path.dirname(os.__file__) not in os.environ['PYTHONPATH'].split(':')\n"
        "json.dump([open(sys.argv[1]).read(), *sys.argv[2:]], open('received', 'w'))\n"
        "print(0, 0, 1, 1)\n"
    )
    for name in ("options", "tool"):
        (tmp_path / name).write_text("1")
    arguments = ["{instance}", "{seed}", "{time_limit}", "$(touch x); {a} {{z}}", "--from=options"]
    command = json.dumps([sys.executable, "p.py", *arguments])
    text = (
        f"methods = [{{ command = {command}, grid = {{ a = [1, 2] }} }},"
        ' { solver = "mine:assign_cyclically", files = ["tool"] }]'
    )
    new_run_count, runs = run_on_tiny_instance(text)
    assert (new_run_count, list(runs)) == (3, ["p a=1", "p a=2", "assign_cyclically"])
    seed = str(runs["p a=2"].record.seed)
    received = json.loads((tmp_path / "received").read_text())
    assert received == [CPLIB_WEIGHTS, seed, "60", "$(touch x); 2 {z}", "--from=options"]
    assert not (tmp_path / "x").exists()
    new_run_count, _ = run_on_tiny_instance(text)
    assert new_run_count == 0

    original_keys = {task.key for task in load_suite(tmp_path / "suite.toml").tasks}
    for name, expected_count in [("p.py", 2), ("options", 2), ("tool", 1)]:
        original_text = (tmp_path / name).read_text()
        (tmp_path / name).write_text(original_text + " ")
        keys = {task.key for task in load_suite(tmp_path / "suite.toml").tasks}
        assert len(keys - original_keys) == expected_count
        (tmp_path / name).write_text(original_text)


def test_instance_file_has_objective_of_problem(tmp_path):
    rng = np.random.default_rng(0)
    path = tmp_path / "instance.txt"
    problem = CondorcetProblem(load("felines"), threshold="2/3", weights=rng.integers(1, 4, 30))
    write_library_file(problem, path)
    labels = rng.integers(0, 3, 30)
    weights = np.array(path.read_text().split()[1:], int)
    i, j = np.triu_indices(30, 1)
    assert weights @ (labels[i] == labels[j]) == problem.score(problem.solution(labels))

    problem = OrdersProblem(load("german_parties2009"))
    write_library_file(problem, path)
    order = rng.permutation(6)
    counts = np.loadtxt(path, skiprows=1)
    assert np.tril(counts[np.ix_(order, order)]).sum() == problem.score(problem.solution(order))


def test_python_method_excludes_late_answers_and_includes_child_cpu(run_on_tiny_instance):
    names = ["improve_after_limit", "answer_when_stopped", "run_child_process"]
    methods = [f"mine:{name}" for name in names]
    _, runs = run_on_tiny_instance(f"time_limit = 4\nmethods = {methods}")
    assert [runs[name].objective for name in names] == [7, 12, 12]
    assert runs["run_child_process"].record.cpu_seconds >= 0.18
