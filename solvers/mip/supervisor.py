"""Run a back end in a killable worker process, and apply its events to a run."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from relagg.core.clock import Clock, pause_clock
from relagg.core.errors import MethodError
from relagg.core.jit.kernels import Array
from relagg.core.problem import Answer
from relagg.core.process.worker import Worker, WorkerDied
from relagg.core.run import Run
from relagg.solvers.mip.backends import load_backend
from relagg.solvers.mip.job import BackendChoice, BackendJob, EmitEvent
from relagg.solvers.mip.model import LinearModel

MEMORY_LIMIT = 8 * 2**30
# The time between interrupting a back end and killing it.
_GRACE_SECONDS = 1.0
_idle_workers: list[Worker] = []

# These back ends have reported all that they know at any time, so killing them loses nothing.
_STREAMING_BACKENDS = ("highs", "cpsat")

# Returns the model, and its variables' values in the warm start if there is one.
type _ModelBuilder = Callable[[], tuple[LinearModel, Array | None]]


def solve_in_worker(run: Run, backend: BackendChoice, build_model: _ModelBuilder) -> None:
    """Build and solve a model of the run's problem in a worker, until it ends or `run` stops."""
    interrupt_time: float | None = None

    def handle_event(event: tuple[str, Answer]) -> None:
        tag, value = event
        # After Ctrl-C, a back end's solutions can be checked, but its conclusions cannot.
        is_trusted = interrupt_time is None or run.remaining == 0
        if tag == "built":
            run.build_seconds += run.seconds - start_seconds
        elif tag == "statistic":
            run.record_statistic(*value)
        elif tag == "solution":
            run.offer(value)
        elif tag == "bound" and is_trusted:
            run.prove(value)
        elif tag == "infeasible" and is_trusted:
            run.prove_infeasible()

    def is_timed_out() -> bool:
        nonlocal interrupt_time
        if run.stop[0] and run.remaining > 0 and backend.name in _STREAMING_BACKENDS:
            return True
        if run.stopped and interrupt_time is None:
            interrupt_time = time.monotonic()
            worker.send_interrupt()  # CBC then writes its best solution.
        return interrupt_time is not None and time.monotonic() > interrupt_time + _GRACE_SECONDS

    with pause_clock():
        worker = _acquire_worker()
    try:
        with pause_clock():
            worker.call_function(_import_backend, backend.name, is_timed_out=is_timed_out)
        start_seconds = run.seconds
        with tempfile.TemporaryDirectory(prefix="relagg") as directory:
            worker.call_function(
                run_backend,
                backend,
                build_model,
                run.seed,
                run.remaining,
                Path(directory),
                on_event=handle_event,
                is_timed_out=is_timed_out,
                memory_limit=MEMORY_LIMIT,
            )
        _idle_workers.append(worker)
    except Exception as error:
        worker.kill_processes()
        # A back end that is cut off can fail in any way. Its earlier events remain valid.
        is_out_of_memory = isinstance(error, WorkerDied) and error.reason == "memory"
        if isinstance(error, MethodError) or not (run.stopped or is_out_of_memory):
            raise


def call_in_worker[ValueT](function: Callable[..., ValueT], *args: object) -> ValueT:
    """Return `function(emit, *args)` from a worker, which Ctrl-C and the memory limit can kill."""
    with pause_clock():
        worker = _acquire_worker()
    try:
        return worker.call_function(function, *args, memory_limit=MEMORY_LIMIT)
    finally:
        _idle_workers.append(worker)  # If it was killed, it is discarded when it is acquired.


def _acquire_worker() -> Worker:
    """Return a live idle worker, or else a new one. Other threads may pop concurrently."""
    try:
        while not (worker := _idle_workers.pop()).is_alive:
            worker.kill_processes()
    except IndexError:
        return Worker()
    return worker


def _import_backend(_emit: EmitEvent, backend: str) -> None:
    load_backend(backend)


def run_backend(
    emit: EmitEvent,
    backend: BackendChoice,
    build_model: _ModelBuilder,
    seed: int,
    time_limit: float,
    directory: Path,
) -> None:
    """In the worker, build the model and solve it."""
    clock = Clock()
    with clock.as_current():
        model, initial_values = build_model()
        job = BackendJob(
            emit, model, initial_values, seed, backend.options, clock, time_limit, directory
        )
        job.report_statistic("variable_count", model.variable_count)
        job.report_statistic("constraint_count", model.constraint_count)
        load_backend(backend.name)(job)
