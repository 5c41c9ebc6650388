"""Track a run from outside its worker process, through the worker's events."""

import math
import time
from pathlib import Path

from relagg.core.process.worker import Worker
from relagg.harness.evaluation.traces import downsample_trace
from relagg.harness.execution.messages import (
    ClockToggled,
    CpuTimeExcluded,
    IncumbentChanged,
    MethodAbandoned,
    SolveEnded,
    SolveStarted,
    TargetReached,
    TraceExtended,
    WorkerEvent,
)
from relagg.harness.execution.statistics_file import read_statistics
from relagg.harness.storage.records import Outcome, RunRecord, TraceEntry
from relagg.harness.tasks import Task
from relagg.solvers.solve import GRACE_SECONDS

# After `solve` has waited for the method, the worker has this long to reply.
_REPLY_SECONDS = 0.3
# Loading and compiling are not timed, but a worker that hangs in them is still killed.
_LOADING_TIMEOUT_SECONDS = 600.0


class RunMonitor:
    """Mirrors a run's clock, and keeps its trace and incumbent in case the worker is killed.

    Attributes:
        is_method_abandoned: Whether the method's thread outlived the run.
    """

    def __init__(self, task: Task, worker: Worker, temporary_directory: Path) -> None:
        self.is_method_abandoned = False
        self._temporary_directory = temporary_directory
        self._target_seconds: float | None = None
        self._task = task
        self._worker = worker
        self._problem_size: int | None = None
        self._trace: list[TraceEntry] = []
        self._incumbent = IncumbentChanged(is_relaxed=False, solution={})
        self._reported_cpu_seconds: float | None = None
        self._excluded_cpu_seconds = math.inf
        self._is_solving = False
        self._is_clock_running = False
        self._last_toggle_time = time.monotonic()
        self._seconds_at_last_toggle = 0.0

    @property
    def seconds(self) -> float:
        """The run's time so far, without pauses."""
        if not self._is_clock_running:
            return self._seconds_at_last_toggle
        return self._seconds_at_last_toggle + (time.monotonic() - self._last_toggle_time)

    def handle_event(self, event: WorkerEvent) -> None:
        match event:
            case TraceExtended(entry):
                self._trace.append(entry)
            case IncumbentChanged():
                self._incumbent = event
            case ClockToggled(is_paused):
                self._toggle_clock(is_running=self._is_solving and not is_paused)
            case CpuTimeExcluded(total_seconds):
                self._excluded_cpu_seconds = total_seconds
            case TargetReached(seconds):
                self._target_seconds = seconds
            case MethodAbandoned():
                self.is_method_abandoned = True
            case SolveStarted(problem_size):
                self._problem_size = problem_size
                self._is_solving = True
                self._toggle_clock(is_running=True)
            case SolveEnded(cpu_seconds):
                self._reported_cpu_seconds = cpu_seconds
                self._is_solving = False
                self._toggle_clock(is_running=False)

    def is_timed_out(self) -> bool:
        stop_seconds = (
            self._task.time_limit if self._target_seconds is None else self._target_seconds
        )
        if self.seconds > stop_seconds + GRACE_SECONDS + _REPLY_SECONDS:
            return True
        paused_seconds = time.monotonic() - self._last_toggle_time
        return not self._is_clock_running and paused_seconds > _LOADING_TIMEOUT_SECONDS

    def complete_record(self, record: RunRecord) -> RunRecord:
        """Add to `record` the fields that only the events carry, and return it."""
        self._add_costs(record)
        record.trace = downsample_trace(self._trace)
        record.solution = {key: array.tolist() for key, array in self._incumbent.solution.items()}
        if self._target_seconds is not None and record.outcome in ("finished", "timeout"):
            if record.outcome == "timeout":  # The method was not told of the target, so no fault.
                record.outcome = "finished"
                record.seconds = self._target_seconds
            record.message = "Stopped at the best known value."
        return record

    def build_failure_record(self, outcome: Outcome, message: str) -> RunRecord:
        """Return the record of a run without a reply. Its improvements so far still count."""
        record = self._task.create_record(outcome, message)
        record.seconds = self.seconds
        if self._problem_size is not None:  # Otherwise the file may be an earlier run's.
            record.statistics = read_statistics(self._temporary_directory)
        if self._trace:
            _, record.objective, record.bound = self._trace[-1]
        if record.objective is not None:
            record.status = "relaxed" if self._incumbent.is_relaxed else "feasible"
        return self.complete_record(record)

    def build_invalid_record(self, message: str) -> RunRecord:
        """Return the record of a method that broke its contract. None of its results count."""
        record = self._task.create_record("invalid", message)
        record.seconds = self.seconds
        self._add_costs(record)
        return record

    def _add_costs(self, record: RunRecord) -> None:
        cpu_seconds = self._reported_cpu_seconds
        if cpu_seconds is None:  # The worker died, so use the last sample from outside.
            cpu_seconds = max(0.0, self._worker.cpu_seconds - self._excluded_cpu_seconds)
        record.cpu_seconds = round(cpu_seconds, 6)
        record.size = self._problem_size

    def _toggle_clock(self, is_running: bool) -> None:
        self._seconds_at_last_toggle = self.seconds
        self._last_toggle_time = time.monotonic()
        self._is_clock_running = is_running
