import json
import os
import resource
import signal
import subprocess
import sys

import psutil
import pytest
from results_directories import FELINES_INSTANCES, read_result_lines, start_bench, wait_until

from relagg.harness.config.load import load_suite
from relagg.harness.evaluation.comparison import load_comparison
from relagg.harness.execution.runner import execute_suite
from relagg.harness.storage import store


def list_child_pids(pid=None):
    return {child.pid for child in psutil.Process(pid).children(recursive=True)}


def test_execute_suite_records_every_outcome_and_leaves_no_process(
    write_suite, is_running, tmp_path
):
    suite_path = write_suite(
        f"""
        time_limit = 1.5
        memory_limit = 1
        methods = [
            "exact",
            "mine:hang_in_sleep",
            "mine:hang_holding_gil",
            "mine:exit_process",
            "mine:raise_error",
            "mine:claim_false_objective",
            "mine:claim_false_bound",
            "mine:return_infeasible",
            "enumerate",
            # The memory limit must stop it, however slowly it allocates.
            {{ solver = "mine:exhaust_memory", time_limit = 60 }},
        ]
        {FELINES_INSTANCES}
        """
    )
    initial_pids = list_child_pids()
    execute_suite(load_suite(suite_path), tmp_path, jobs=2)
    assert not any(map(is_running, list_child_pids() - initial_pids))
    runs = {run.method: run for run in load_comparison(tmp_path).evaluated_runs}
    assert {method: run.record.outcome for method, run in runs.items()} == {
        "exact": "finished",
        "hang_in_sleep": "timeout",
        "hang_holding_gil": "timeout",
        "exit_process": "crash",
        "raise_error": "crash",
        "exhaust_memory": "memory",
        "claim_false_objective": "finished",
        "claim_false_bound": "finished",
        "return_infeasible": "invalid",
        "enumerate": "unsupported",
    }
    cyclic_objective = runs["claim_false_objective"].objective
    assert cyclic_objective < 1304
    assert runs["hang_in_sleep"].objective == runs["hang_holding_gil"].objective == cyclic_objective
    assert {method for method, run in runs.items() if run.false_claim} == {
        "claim_false_objective",
        "claim_false_bound",
    }
    assert runs["exact"].instance.best_bound == 1304
    assert runs["exact"].has_proof
    assert not runs["claim_false_bound"].has_proof
    assert all(run.record.machine["numba"] for run in runs.values())


def test_execute_suite_reruns_only_changed_tasks(write_suite, tmp_path):
    table_path = tmp_path / "table.csv"
    table_path.write_text("a,b\nx,1\nx,2\ny,1\ny,1\n")

    def count_new_runs(methods, sources):
        text = f"methods = [{methods}]\ninstances = [{{ source = {sources}, clusters = 2 }}]"
        return execute_suite(load_suite(write_suite(text)), tmp_path / "out")

    methods = '"mine:assign_randomly", "kmodes"'
    renamed_methods = '"kmodes", { solver = "mine:assign_randomly", name = "new" }'
    assert count_new_runs(methods, ["felines", "table.csv"]) == 4
    assert count_new_runs(renamed_methods, ["table.csv", "felines"]) == 0
    table_path.write_text(table_path.read_text() + "z,2\n")
    assert count_new_runs(methods, ["felines", "table.csv"]) == 2
    assert count_new_runs('{ solver = "kmodes", settings = { n_init = 2 } }', ["felines"]) == 1
    (tmp_path / "helper.py").write_text("SHIFT = 1\n")
    (tmp_path / "mine.py").write_text("import helper\n" + (tmp_path / "mine.py").read_text())
    assert count_new_runs(methods, ["felines"]) == 1
    (tmp_path / "helper.py").write_text("SHIFT = 2\n")
    assert count_new_runs(methods, ["felines"]) == 1
    runs = load_comparison(tmp_path / "out").evaluated_runs
    assert [run.record.outcome for run in runs] == ["finished", "finished"]


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_execute_suite_resumes_after_signal(write_slow_suite, is_running, tmp_path, signal_number):
    suite_path = write_slow_suite(repetitions=12)
    results_directory = tmp_path / "out"
    process = start_bench(suite_path, results_directory)
    wait_until(lambda: len(read_result_lines(results_directory)) >= 3)
    child_pids = list_child_pids(process.pid)
    process.send_signal(signal_number)
    process.wait()
    assert child_pids
    wait_until(lambda: not any(map(is_running, child_pids)))
    stored_lines = read_result_lines(results_directory)
    assert execute_suite(load_suite(suite_path), results_directory) == 12 - len(stored_lines) > 0
    final_lines = read_result_lines(results_directory)
    assert final_lines[: len(stored_lines)] == stored_lines
    assert len(store.read_records(results_directory)) == len(final_lines) == 12
    assert len((tmp_path / "log").read_text().split()) <= 13


def test_execute_suite_resumes_after_full_disk(write_slow_suite, tmp_path):
    suite_path = write_slow_suite(repetitions=6)
    results_directory = tmp_path / "out"
    execute_suite(load_suite(suite_path), tmp_path / "complete")
    # This is the size of two and a half of the six records.
    max_bytes = (tmp_path / "complete" / store.RESULTS_FILE_NAME).stat().st_size * 5 // 12
    process = start_bench(
        suite_path,
        results_directory,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes)),
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 2
    assert len(store.read_records(results_directory)) == 2
    assert len(read_result_lines(results_directory)) == 3
    assert execute_suite(load_suite(suite_path), results_directory) == 4
    assert len(store.read_records(results_directory)) == 6


def test_concurrent_bench_commands_run_each_task_once(write_slow_suite, tmp_path):
    suite_path = write_slow_suite(repetitions=6)
    results_directory = tmp_path / "out"
    processes = [start_bench(suite_path, results_directory) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    lines = read_result_lines(results_directory)
    assert len({json.loads(line)["key"] for line in lines}) == len(lines) == 6


def test_execute_suite_records_how_to_fetch_missing_data(write_suite, tmp_path, monkeypatch):
    monkeypatch.delenv("RELAGG_DATA", raising=False)
    monkeypatch.setenv("RELAGG_CACHE", str(tmp_path))
    suite_path = write_suite(
        'methods = ["kmodes"]\ninstances = [{ source = ["census:50", "felines"], clusters = 4 }]'
    )
    execute_suite(load_suite(suite_path), tmp_path)
    comparison = load_comparison(tmp_path)
    assert "relagg fetch census" in comparison.unavailable_runs[0].record.message
    assert len(comparison.evaluated_runs) == 1


def test_task_worker_does_not_import_pydantic():
    script = "import sys, relagg.harness.execution.task_worker; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
