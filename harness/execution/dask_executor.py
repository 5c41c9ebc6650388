"""Run tasks on a Dask cluster."""

import logging
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

from relagg.core.errors import InputError
from relagg.harness.execution.local_executor import TaskExecutor
from relagg.harness.execution.machine import describe_machine
from relagg.harness.storage.records import RunRecord
from relagg.harness.tasks import Task

if TYPE_CHECKING:
    from distributed import Client, Future

# Enough to keep the cluster busy, without sending it the whole suite at once.
_SUBMITTED_TASKS_PER_THREAD = 4
# Each thread of a Dask worker has one executor, which lives as long as that worker.
_thread_state = threading.local()


def run_on_cluster(tasks: list[Task], address: str) -> Generator[RunRecord]:
    """Yield the tasks' records as the workers of the scheduler at `address` finish them."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install relagg with its 'dask' extra.") from None
    with _suppress_dask_logging():
        try:
            client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        with client:
            try:
                yield from _collect_records(client, tasks)
            except Exception as error:
                if client.status == "running" and not isinstance(error, CancelledError | OSError):
                    raise
                raise InputError(
                    f"Lost the Dask scheduler at {address}. Finished runs are stored, and the same "
                    "command resumes the suite."
                ) from None


@contextmanager
def _suppress_dask_logging() -> Iterator[None]:
    """Disable Dask's loggers, which print a traceback for each lost connection."""
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client", "tornado")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _collect_records(client: Client, tasks: list[Task]) -> Iterator[RunRecord]:
    from distributed import KilledWorker, as_completed

    pending_tasks = iter(tasks)
    futures = as_completed(loop=client.loop)
    submitted_tasks: dict[Future, Task] = {}

    def submit_tasks() -> None:
        capacity = _SUBMITTED_TASKS_PER_THREAD * max(2, sum(client.nthreads().values()))
        for task in islice(pending_tasks, max(0, capacity - len(submitted_tasks))):
            future = client.submit(_run_remote_task, task, pure=False)
            submitted_tasks[future] = task
            futures.add(future)

    submit_tasks()
    for future in futures:
        task = submitted_tasks.pop(future)
        try:
            record = future.result()
        except KilledWorker:
            record = task.create_record("crash", "Each Dask worker that started this run died.")
            record.machine = describe_machine()
        yield record
        submit_tasks()


def _run_remote_task(task: Task) -> RunRecord:
    if not hasattr(_thread_state, "executor"):
        _thread_state.executor = TaskExecutor(is_remote=True)
    executor: TaskExecutor = _thread_state.executor
    return executor.run_task(task)
