"""Run the tasks of a suite that have no stored record, locally or on a Dask cluster."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from relagg.core.validation import validate_integer
from relagg.harness.execution.dask_executor import run_on_cluster
from relagg.harness.execution.local_executor import run_locally
from relagg.harness.storage import store
from relagg.harness.storage.records import RunRecord
from relagg.harness.tasks import Suite, Task


def execute_suite(
    suite: Suite,
    results_directory: Path,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    retry_failed: bool = False,
    on_progress: Callable[[int, int], None] = lambda completed_count, total_count: None,
    on_wait: Callable[[], None] = lambda: None,
) -> int:
    """Run each pending task, store its record, and return the number of new runs.

    Args:
        jobs: The number of local worker processes.
        scheduler: The address of a Dask scheduler to use instead.
        retry_failed: Whether a task is pending if its stored outcome is not `finished`.
        on_progress: Called at the start and after each run.
        on_wait: Called before waiting for another process to unlock `results_directory`.
    """
    jobs = validate_integer(jobs, "number of jobs")
    with store.open_record_writer(results_directory, on_wait) as writer:
        stored_records = store.read_records(results_directory)
        store.write_plan(results_directory, suite)
        tasks_by_key = {
            task.key: task
            for task in suite.tasks
            if _is_pending(task, stored_records.get(task.key), retry_failed)
        }
        tasks = list(tasks_by_key.values())
        on_progress(0, len(tasks))
        records = run_on_cluster(tasks, scheduler) if scheduler else run_locally(tasks, jobs)
        with closing(records):
            for completed_count, record in enumerate(records, 1):
                writer.append_record(record)
                on_progress(completed_count, len(tasks))
    return len(tasks)


def _is_pending(task: Task, record: RunRecord | None, retry_failed: bool) -> bool:
    if record is None or (retry_failed and record.outcome != "finished"):
        return True
    # A large solution is stored only if it is a new best. A changed `best_known` can make it one.
    lacks_solution = not record.solution and record.status != "relaxed"
    return lacks_solution and task.instance.is_new_best(record.objective)
