"""A run's clock, which is paused while the run compiles or imports code."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from numba.core import event

_current_clock: ContextVar[Clock | None] = ContextVar("clock", default=None)
# A forked child runs beside its parent, so it must not report pauses of the parent's clock.
os.register_at_fork(after_in_child=lambda: _current_clock.set(None))


class Clock:
    """A stopwatch that is paused only by the threads whose current clock it is.

    The clock that is current at construction becomes the parent, and is paused with this one.
    `on_pause_change` is called with `True` when the clock pauses, and `False` when it resumes.
    """

    def __init__(self, on_pause_change: Callable[[bool], None] | None = None) -> None:
        self._parent = _current_clock.get()
        self._on_pause_change = on_pause_change
        self._lock = threading.RLock()  # `on_pause_change` can cause a nested pause by an import.
        self._pause_count = 0
        self._start_time = self._pause_time = time.perf_counter()

    @property
    def seconds(self) -> float:
        with self._lock:
            end_time = self._pause_time if self._pause_count else time.perf_counter()
            return end_time - self._start_time

    def set_current(self) -> None:
        """Make this the current clock of the calling thread or context."""
        _current_clock.set(self)

    @contextmanager
    def as_current(self) -> Iterator[None]:
        """Make this the current clock for the duration of a block."""
        with _current_clock.set(self):
            yield

    def begin_pause(self) -> None:
        """Pause the clock until the matching `end_pause`. Pauses may overlap."""
        with self._lock:
            self._pause_count += 1
            if self._pause_count == 1:
                self._pause_time = time.perf_counter()
                if self._on_pause_change is not None:
                    self._on_pause_change(True)
        if self._parent is not None:
            self._parent.begin_pause()

    def end_pause(self) -> None:
        """End one pause. The callbacks run before the clock resumes, so they are not timed."""
        if self._parent is not None:
            self._parent.end_pause()
        with self._lock:
            if self._pause_count == 1:
                if self._on_pause_change is not None:
                    self._on_pause_change(False)
                self._start_time += time.perf_counter() - self._pause_time
            self._pause_count -= 1


class _CompilerLockListener(event.Listener):
    """Pauses the current clock while numba compiles a kernel or loads it from the cache."""

    def on_start(self, _event: object = None) -> None:
        if (clock := _current_clock.get()) is not None:
            clock.begin_pause()

    def on_end(self, _event: object = None) -> None:
        if (clock := _current_clock.get()) is not None:
            clock.end_pause()


_listener = _CompilerLockListener()
event.register("numba:compiler_lock", _listener)


@contextmanager
def pause_clock() -> Iterator[None]:
    """Pause the current clock during a block, such as a slow import or a worker's start-up."""
    _listener.on_start()
    try:
        yield
    finally:
        _listener.on_end()
