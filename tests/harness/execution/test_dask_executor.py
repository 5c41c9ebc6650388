import json
import os
import signal
import subprocess
import sys
from contextlib import closing

from results_directories import read_result_lines, start_bench, wait_until

from relagg.harness.config.load import load_suite
from relagg.harness.execution.local_executor import TaskExecutor
from relagg.harness.execution.runner import execute_suite
from relagg.harness.storage.store import read_records


def read_objectives(results_directory):
    return {key: record.objective for key, record in read_records(results_directory).items()}


def test_cluster_matches_local_objectives_after_worker_dies(write_slow_suite, tmp_path):
    from distributed import LocalCluster

    suite = load_suite(write_slow_suite(repetitions=16))
    execute_suite(suite, tmp_path / "local")
    (tmp_path / "mine.py").unlink()  # Remote workers cannot rely on a shared disk.
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, silence_logs=50, **options) as cluster:

        def kill_one_worker(completed_count, total_count):
            if completed_count == 3:
                os.kill(next(iter(cluster.workers.values())).pid, signal.SIGKILL)

        execute_suite(
            suite,
            tmp_path / "dask",
            scheduler=cluster.scheduler_address,
            on_progress=kill_one_worker,
        )
    objectives = read_objectives(tmp_path / "dask")
    assert objectives == read_objectives(tmp_path / "local")
    assert len(set(objectives.values())) > 5


def test_lost_scheduler_gives_one_message_and_suite_resumes(write_slow_suite, tmp_path):
    suite_path = write_slow_suite(repetitions=12)
    results_directory = tmp_path / "out"
    scheduler_file = tmp_path / "scheduler.json"

    def start_dask_process(module, *flags):
        command = [sys.executable, "-m", f"distributed.cli.{module}", *flags]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", scheduler_file]
        command += ["--dashboard-address", "127.0.0.1:0"]
        return subprocess.Popen(command, stderr=subprocess.DEVNULL)

    dask_processes = [
        start_dask_process("dask_scheduler", "--port", "0"),
        start_dask_process("dask_worker", "--no-nanny", "--nthreads", "1"),
    ]
    try:
        wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text().endswith("}"))
        address = json.loads(scheduler_file.read_text())["address"]
        process = start_bench(
            suite_path, results_directory, "--scheduler", address, stderr=subprocess.PIPE, text=True
        )
        wait_until(lambda: len(read_result_lines(results_directory)) >= 2)
    finally:
        for dask_process in dask_processes:
            dask_process.kill()
            dask_process.wait()
    stderr = process.communicate(timeout=90)[1]
    (message,) = [line for line in stderr.splitlines() if "Running" not in line]
    assert "Lost the Dask scheduler" in message
    assert process.returncode == 2
    stored_count = len(read_result_lines(results_directory))
    assert execute_suite(load_suite(suite_path), results_directory) == 12 - stored_count > 0


def test_remote_executor_runs_transferred_program(write_suite, tmp_path):
    program_path = tmp_path / "mine.sh"
    program_path.write_text("#!/bin/sh\ncat labels")
    program_path.chmod(0o755)
    (tmp_path / "labels").write_text("0 1 2")
    text = 'methods = [{ command = ["./mine.sh"], files = "labels" }]\ninstances = ["felines:3"]'
    (task,) = load_suite(write_suite(text)).tasks
    program_path.unlink()
    with closing(TaskExecutor(is_remote=True)) as executor:
        assert executor.run_task(task).solution == {"labels": [0, 1, 2]}
