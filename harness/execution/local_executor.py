"""Run tasks in reusable worker processes on this machine. Every outcome becomes a record."""

import queue
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from relagg.core.errors import MethodError, Unsupported
from relagg.core.process.worker import Worker, WorkerDied
from relagg.harness.execution.external_program import ProgramError
from relagg.harness.execution.machine import describe_machine
from relagg.harness.execution.messages import TaskRequest
from relagg.harness.execution.run_monitor import RunMonitor
from relagg.harness.execution.task_worker import execute_task
from relagg.harness.snapshots.pickler import SnapshotPickler
from relagg.harness.storage.records import Outcome, RunRecord
from relagg.harness.tasks import Task

_CANCELLATION_POLL_SECONDS = 0.1


class TaskExecutor:
    """Owns one worker process, and replaces it after a task fails.

    `is_remote` is set on a cluster's machines, which may lack the suite's files.
    """

    def __init__(
        self, is_cancelled: Callable[[], bool] = lambda: False, is_remote: bool = False
    ) -> None:
        self._is_cancelled = is_cancelled
        self._is_remote = is_remote
        self._worker: Worker | None = None
        self._cached_data_digest = ""
        self._loaded_modules: dict[str, bytes] = {}

    def run_task(self, task: Task) -> RunRecord:
        if task.instance.unavailable_reason:
            record = task.create_record("unavailable", task.instance.unavailable_reason)
        else:
            record = self._run_in_worker(task)
        if record.outcome not in ("finished", "unsupported", "unavailable"):
            self.close()  # The worker may still hold a running thread, or too much memory.
        record.machine = describe_machine()
        return record

    def close(self) -> None:
        if self._worker is not None:
            self._worker.kill_processes()
            self._temporary_directory.cleanup()
        self._worker = None

    def _run_in_worker(self, task: Task) -> RunRecord:
        worker = self._prepare_worker(task)
        monitor = RunMonitor(task, worker, Path(self._temporary_directory.name))
        try:
            record = worker.call_function(
                execute_task,
                self._build_request(task),
                on_event=monitor.handle_event,
                is_timed_out=lambda: monitor.is_timed_out() or self._is_cancelled(),
                memory_limit=int(task.configuration.limits.memory_limit * 2**30),
            )
        except WorkerDied as error:
            return monitor.build_failure_record(error.reason, f"The worker {error}.")
        except Unsupported as error:
            return task.create_record("unsupported", str(error))
        except MethodError as error:
            return monitor.build_invalid_record(str(error))
        except ProgramError as error:
            return monitor.build_failure_record("crash", str(error))
        except Exception as error:
            outcome: Outcome = "memory" if isinstance(error, MemoryError) else "crash"
            return monitor.build_failure_record(outcome, f"{type(error).__name__}: {error}")
        if monitor.is_method_abandoned:
            self.close()
        return monitor.complete_record(record)

    def _prepare_worker(self, task: Task) -> Worker:
        """Return a live worker that can import the task's modules."""
        modules = {} if task.configuration.command else task.configuration.files
        # A worker cannot replace an imported module by a different one of the same name.
        has_conflict = any(
            self._loaded_modules.get(name, source) != source for name, source in modules.items()
        )
        if self._worker is None or not self._worker.is_alive or has_conflict:
            self.close()
            self._worker = Worker()
            self._cached_data_digest = ""
            self._loaded_modules = {}
            # This process owns the directory, because a killed worker cannot remove it.
            self._temporary_directory = tempfile.TemporaryDirectory(prefix="relagg")
        self._loaded_modules |= modules
        return self._worker

    def _build_request(self, task: Task) -> TaskRequest:
        """Return the request for `task`, without its data if the worker has that cached."""
        if task.instance.data_digest == self._cached_data_digest:
            task = replace(task, instance=replace(task.instance, data=None))
        self._cached_data_digest = task.instance.data_digest
        return TaskRequest(
            replace(task.configuration, pickled_function=b""),  # The task has a copy.
            SnapshotPickler(task.instance.data_digest).pickle_value(task),
            Path(self._temporary_directory.name),
            self._is_remote,
        )


def run_locally(tasks: list[Task], job_count: int) -> Generator[RunRecord]:
    """Yield the tasks' records as they finish, with one thread and one executor per job.

    A job starts its next task only when the caller resumes the generator. So if the caller stores
    each record first, a kill loses no finished run.
    """
    pending_tasks = deque(tasks)
    cancelled = threading.Event()
    results: queue.SimpleQueue[tuple[RunRecord | Exception, threading.Event]] = queue.SimpleQueue()

    def run_job() -> None:
        with closing(TaskExecutor(cancelled.is_set)) as executor:
            while not cancelled.is_set():
                try:
                    task = pending_tasks.popleft()
                except IndexError:
                    return
                stored = threading.Event()
                try:
                    results.put((executor.run_task(task), stored))
                except Exception as error:
                    results.put((error, stored))
                while not (stored.wait(_CANCELLATION_POLL_SECONDS) or cancelled.is_set()):
                    pass

    threads = [threading.Thread(target=run_job) for _ in range(min(job_count, len(tasks)))]
    try:
        for thread in threads:
            thread.start()
        for _ in tasks:
            result, stored = results.get()
            if isinstance(result, Exception):
                raise result
            yield result
            stored.set()
    finally:
        cancelled.set()
        for thread in threads:
            thread.join()
