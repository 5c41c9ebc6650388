"""Time limits for work that consists of several searches. Compiling and loading are not timed."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Self

import numpy as np

from relagg.core.clock import Clock
from relagg.core.errors import InputError
from relagg.core.problem import Problem, Solution
from relagg.core.run import Run

# The fraction of a time limit for choosing a count or a threshold, if a solve follows.
CHOICE_TIME_FRACTION = 0.5
_MIN_WAIT_SECONDS, _MAX_WAIT_SECONDS = 0.01, 60.0


def validate_time_limit(time_limit: float | None) -> float | None:
    """Return `time_limit` in seconds, or `None` if it is unlimited."""
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
        raise InputError(f"The time limit must be a number of seconds, not {time_limit!r}.")
    return None if time_limit == math.inf else time_limit


class TimeBudget:
    """A time limit that consecutive stages share. Later stages get any unused time."""

    def __init__(self, time_limit: float | None) -> None:
        self.remaining_seconds = validate_time_limit(time_limit)

    @contextmanager
    def allocate_time(self, fraction: float = 1.0) -> Iterator[float | None]:
        """Yield `fraction` of the remaining seconds, and charge the time that the block takes."""
        if self.remaining_seconds is None:
            yield None
            return
        clock = Clock()
        try:
            with clock.as_current():
                yield fraction * self.remaining_seconds
        finally:
            self.remaining_seconds = max(0.0, self.remaining_seconds - clock.seconds)


class DeadlineExceeded(Exception):
    """Raised to abandon a task whose result would be incomplete."""


class Deadline:
    """A context manager that stops fixed-effort searches after `time_limit` seconds, or on exit.

    Attributes:
        cut_short: Whether `should_stop` or `raise_if_expired` has stopped any work.
        stop_flag: A one-element array that becomes nonzero at the limit, for kernels to poll.
    """

    def __init__(self, time_limit: float | None = None) -> None:
        limit = validate_time_limit(time_limit)
        self._time_limit = math.inf if limit is None else limit
        self.stop_flag = np.zeros(1, np.uint8)
        self._exited = threading.Event()
        self.clock = Clock()
        self.cut_short = False

    def __enter__(self) -> Self:
        self._activation = self.clock.as_current()
        self._activation.__enter__()
        if self._time_limit < math.inf:
            threading.Thread(target=self._stop_at_limit, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_flag[0] = 1
        self._exited.set()
        self._activation.__exit__(None, None, None)

    @property
    def remaining_seconds(self) -> float:
        return max(0.0, self._time_limit - self.clock.seconds)

    def create_run[SolutionT: Solution](
        self, problem: Problem[SolutionT], seed: int, *, normalize: bool = False
    ) -> Run[SolutionT]:
        """Return a single-threaded run with the default effort, which this deadline stops."""
        run = Run(problem, seed, normalize=normalize)
        run.stop = self.stop_flag
        run.clock = self.clock
        return run

    def should_stop(self) -> bool:
        """Return whether the caller must stop, and record that in `cut_short`."""
        if self.stop_flag[0] or self.remaining_seconds == 0:
            self.cut_short = True
        return self.cut_short

    def raise_if_expired(self) -> None:
        if self.should_stop():
            raise DeadlineExceeded

    def _stop_at_limit(self) -> None:
        # The wait is repeated, because the clock may have been paused during it.
        while remaining := self.remaining_seconds:
            if self._exited.wait(min(max(remaining, _MIN_WAIT_SECONDS), _MAX_WAIT_SECONDS)):
                return
        self.stop_flag[0] = 1
