"""A reusable, killable worker process that runs one call at a time and streams its events.

MIP back ends and the harness both use it. It is a plain subprocess, so it never re-imports the
user's script. It is a session leader, so killing it also kills its descendants.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Pipe
from typing import Any, Literal
from weakref import WeakSet

import cloudpickle

from relagg.core.clock import pause_clock
from relagg.core.errors import WINDOWS_MESSAGE
from relagg.core.process import process_tree, worker_main

if sys.platform == "win32":
    raise OSError(WINDOWS_MESSAGE)

_POLL_SECONDS = 0.05

# What the worker sends to its parent: a tag, and an unpickled value.
type _Message = tuple[Literal["event", "pause", "result", "error"], Any]


class WorkerDied(RuntimeError):
    """The worker was killed or crashed. All events that it sent before were delivered."""

    def __init__(self, reason: Literal["timeout", "memory", "crash"], detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class Worker:
    """The parent's handle to a worker process.

    Attributes:
        cpu_seconds: The CPU time of the worker and its descendants at the last memory check.
    """

    def __init__(self) -> None:
        self.cpu_seconds = 0.0
        self._connection, child_connection = Pipe()
        # Nothing is sent on this pipe. Its end-of-file tells the watchdog that the parent died.
        liveness_reader, self._liveness_writer = Pipe(duplex=False)
        descriptors = [child_connection.fileno(), liveness_reader.fileno()]
        original_python_path = os.environ.get("PYTHONPATH", "")
        self.process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                worker_main.__name__,
                *map(str, descriptors),
                original_python_path,
            ],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=descriptors,
            start_new_session=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        child_connection.close()
        liveness_reader.close()
        _workers.add(self)

    @property
    def is_alive(self) -> bool:
        return not self._connection.closed and self.process.poll() is None

    def call_function[R](
        self,
        function: Callable[..., R],
        *args: object,
        on_event: Callable[..., None] = lambda event: None,
        is_timed_out: Callable[[], bool] = lambda: False,
        memory_limit: int | None = None,
    ) -> R:
        """Call `function(emit, *args)` in the worker, and return its result or raise its error.

        Each value that `function` passes to `emit` is passed to `on_event` in this process.
        While the worker imports or compiles code, this thread's current clock is paused.

        Raises:
            WorkerDied: If the worker crashes, if `is_timed_out()` becomes true, or if it and its
                descendants use more than `memory_limit` bytes. It is then killed.
        """
        try:
            request = cloudpickle.dumps((function, args))
            with suppress(ConnectionError):  # The next read reports a dead worker.
                self._connection.send_bytes(request)
            with ExitStack() as pauses:
                tag, value = self._wait_for_reply(on_event, is_timed_out, memory_limit, pauses)
        except BaseException:
            self.kill_processes()
            raise
        if tag == "error":
            raise value
        return value

    def send_interrupt(self) -> None:
        """Send SIGINT to the worker's process group."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGINT)

    def kill_processes(self) -> None:
        """Kill the worker and its descendants."""
        if self._connection.closed:
            return
        pids = process_tree.find_process_tree(self.process.pid)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        process_tree.kill_processes(pids)  # Some may have left the process group.
        self.process.wait()
        self.close_pipes()

    def close_pipes(self) -> None:
        """Close this process's ends of the pipes. It can then neither use nor kill the worker."""
        self._connection.close()
        self._liveness_writer.close()

    def _wait_for_reply(
        self,
        on_event: Callable[..., None],
        is_timed_out: Callable[[], bool],
        memory_limit: int | None,
        pauses: ExitStack,
    ) -> _Message:
        memory_guard = None
        if memory_limit is not None:
            memory_guard = process_tree.MemoryGuard(self.process.pid, memory_limit)
        last_check_time = time.monotonic()
        while True:
            if self._connection.poll(_POLL_SECONDS):
                tag, value = self._receive_message()
                if tag == "event":
                    on_event(value)
                elif tag != "pause":
                    return tag, value
                elif value:
                    pauses.enter_context(pause_clock())
                else:
                    pauses.close()
            if time.monotonic() - last_check_time >= _POLL_SECONDS:
                last_check_time = time.monotonic()
                if is_timed_out():
                    raise WorkerDied("timeout", "was killed after its time limit")
                if memory_guard is not None:
                    self._check_memory(memory_guard)

    def _receive_message(self) -> _Message:
        try:
            return self._connection.recv()
        except EOFError, OSError:
            raise WorkerDied("crash", f"exited with code {self.process.wait()}") from None

    def _check_memory(self, guard: process_tree.MemoryGuard) -> None:
        """Update `cpu_seconds`, and raise `WorkerDied` if the process tree exceeds its limit."""
        pids = process_tree.find_process_tree(self.process.pid)
        resident_bytes, self.cpu_seconds = process_tree.measure_usage(pids)
        if guard.is_exceeded(resident_bytes):
            raise WorkerDied("memory", f"was killed past {guard.limit_bytes / 2**20:,.0f} MiB")


def measure_child_cpu_seconds() -> float:
    """In a worker, return the CPU time of its descendants and of its own workers."""
    session_ids = {os.getpid(), *(worker.process.pid for worker in _workers)}
    running_pids = process_tree.find_session_processes(session_ids) - {os.getpid()}
    times = os.times()
    reaped_seconds = times.children_user + times.children_system
    return reaped_seconds + process_tree.measure_usage(running_pids)[1]


def _close_inherited_pipes() -> None:
    """In a forked child, detach from the workers, which still belong to the parent."""
    for worker in _workers:
        worker.close_pipes()


_workers: WeakSet[Worker] = WeakSet()
os.register_at_fork(after_in_child=_close_inherited_pipes)
