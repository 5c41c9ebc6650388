"""Find, measure and kill a worker process and its descendants."""

import os
import time
from collections.abc import Collection, Iterable
from contextlib import suppress

import psutil

# The largest fraction of the time that a `MemoryGuard` spends on reading page tables.
_MAX_MEASUREMENT_FRACTION = 0.02


def find_session_processes(session_ids: Collection[int]) -> set[int]:
    """Return the PIDs in these sessions, orphans included. It is fast enough for a timed run."""
    pids = set()
    for pid in psutil.pids():
        with suppress(OSError):
            if os.getsid(pid) in session_ids:
                pids.add(pid)
    return pids


def find_process_tree(root_pid: int) -> set[int]:
    """Return the PIDs in the session that `root_pid` leads, and those of all its descendants."""
    pids = find_session_processes([root_pid])
    with suppress(psutil.Error):
        pids |= {child.pid for child in psutil.Process(root_pid).children(recursive=True)}
    return pids


def measure_usage(pids: Iterable[int]) -> tuple[int, float]:
    """Return the total resident bytes, and the total CPU seconds including reaped children."""
    memory_bytes = 0
    cpu_seconds = 0.0
    for pid in pids:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            cpu_seconds += sum(process.cpu_times()[:4])
            memory_bytes += process.memory_info().rss
    return memory_bytes, cpu_seconds


def measure_proportional_memory(pids: Iterable[int]) -> int:
    """Return the resident bytes, with each shared page divided among the processes that map it.

    It reads the page tables, so it takes time in proportion to the memory.
    """
    memory_bytes = 0
    for pid in pids:
        try:
            usage = psutil.Process(pid).memory_full_info()
            memory_bytes += getattr(usage, "pss", usage.uss)  # Only Linux has `pss`.
        except psutil.Error:
            memory_bytes += measure_usage([pid])[0]
    return memory_bytes


class MemoryGuard:
    """Checks a process tree against `limit_bytes`, counting shared pages once.

    The sum of the resident sizes is a cheap upper bound. Page tables are read only while it is
    above the limit, and then at intervals, or when it has grown by the remaining headroom.
    """

    def __init__(self, root_pid: int, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self._root_pid = root_pid
        self._shared_bytes = 0
        self._next_measurement_time = 0.0

    def is_exceeded(self, resident_bytes: int) -> bool:
        """Return whether the limit is exceeded. `resident_bytes` is from `measure_usage`."""
        start_time = time.monotonic()
        if start_time >= self._next_measurement_time:
            self._shared_bytes = 0  # Writing to a shared page copies it, at equal resident size.
        if resident_bytes - self._shared_bytes <= self.limit_bytes:
            return False
        start_cpu_seconds = time.thread_time()
        memory_bytes = self._measure_tree()
        if memory_bytes > self.limit_bytes:
            # A process that starts or exits during a measurement changes the others' proportions.
            memory_bytes = self._measure_tree()
        self._shared_bytes = resident_bytes - memory_bytes
        cpu_seconds = time.thread_time() - start_cpu_seconds
        self._next_measurement_time = start_time + cpu_seconds / _MAX_MEASUREMENT_FRACTION
        return memory_bytes > self.limit_bytes

    def _measure_tree(self) -> int:
        return measure_proportional_memory(find_process_tree(self._root_pid))


def kill_processes(pids: Iterable[int]) -> None:
    for pid in pids:
        with suppress(psutil.Error):
            psutil.Process(pid).kill()
