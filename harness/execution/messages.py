"""The messages between an executor and its worker process.

The executor sends a `TaskRequest`. The worker sends a `WorkerEvent` for each change, so that the
executor can enforce the time limit and keep the results of a worker that it kills. The reply is a
`RunRecord`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from relagg.core.jit.kernels import Array
from relagg.harness.storage.records import TraceEntry
from relagg.harness.tasks import SolverConfiguration


class TaskRequest(NamedTuple):
    """A task for a worker.

    Attributes:
        pickled_task: The `Task`. It can refer to the user's classes, so it is unpickled only after
            the files of `configuration` are installed. If its instance's `data` is `None`, the
            worker reuses the previous task's data.
        is_remote: Whether the worker may lack the suite's files.
    """

    configuration: SolverConfiguration
    pickled_task: bytes
    temporary_directory: Path
    is_remote: bool


class SolveStarted(NamedTuple):
    problem_size: int


class SolveEnded(NamedTuple):
    cpu_seconds: float


class ClockToggled(NamedTuple):
    """The run's clock paused to compile or load code, or it resumed."""

    is_paused: bool


class CpuTimeExcluded(NamedTuple):
    """`total_seconds` of the worker's CPU time were spent outside the run or during pauses."""

    total_seconds: float


class IncumbentChanged(NamedTuple):
    """`solution` is the incumbent under its stored key, or empty if it is not to be stored."""

    is_relaxed: bool
    solution: dict[str, Array]


class TraceExtended(NamedTuple):
    entry: TraceEntry


class TargetReached(NamedTuple):
    """The incumbent reached `Task.target` at this time, and the method was told to stop."""

    seconds: float


class MethodAbandoned(NamedTuple):
    """The method ignored its stop flag. Its thread is still running, so the worker must end."""


type WorkerEvent = (
    SolveStarted
    | SolveEnded
    | ClockToggled
    | CpuTimeExcluded
    | IncumbentChanged
    | TraceExtended
    | TargetReached
    | MethodAbandoned
)
type EventSender = Callable[[WorkerEvent], None]
