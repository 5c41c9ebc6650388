"""In a worker process: execute one task, and report its progress to the executor."""

import pickle
import sys
import time
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from relagg.core.clock import Clock
from relagg.core.gap import is_gap_closed
from relagg.core.problem import Solution
from relagg.core.process.worker import measure_child_cpu_seconds
from relagg.core.result import Result
from relagg.core.run import Run
from relagg.harness.execution.certificates import collect_certificate, solve_with_certificate
from relagg.harness.execution.external_program import prepare_program, read_last_error_line
from relagg.harness.execution.messages import (
    ClockToggled,
    CpuTimeExcluded,
    EventSender,
    IncumbentChanged,
    MethodAbandoned,
    SolveEnded,
    SolveStarted,
    TargetReached,
    TaskRequest,
    TraceExtended,
)
from relagg.harness.execution.statistics_file import StatisticsWriter
from relagg.harness.storage.records import RunRecord
from relagg.harness.tasks import Instance, Task
from relagg.solvers.solve import solve

# A solution with more labels, orders or matrix entries is stored only if it is a new best.
_MAX_STORED_SOLUTION_LENGTH = 2000
# A Python method is stopped early by the smaller of these margins, so that the answer that it
# returns on stopping is within the time limit.
_STOP_MARGIN_FRACTION = 0.05
_MAX_STOP_MARGIN_SECONDS = 0.5

# The data of the previous task, which the next one usually shares.
_cached_data: object = None
# Where each method's files are, by the method's original directory and code digest.
_installed_directories: dict[tuple[Path, str], Path] = {}


class _CpuTimer:
    """Measures CPU time, including that of child processes, while the run's clock is running."""

    def __init__(self, send_event: EventSender) -> None:
        self._send_event = send_event
        self._excluded_seconds = 0.0
        self._seconds_at_pause = 0.0
        self._exclude_pause()

    @property
    def seconds(self) -> float:
        return max(0.0, time.process_time() + measure_child_cpu_seconds() - self._excluded_seconds)

    def set_paused(self, is_paused: bool) -> None:
        if is_paused:
            self._seconds_at_pause = time.process_time() + measure_child_cpu_seconds()
        self._send_event(ClockToggled(is_paused))
        if not is_paused:
            self._exclude_pause()

    def _exclude_pause(self) -> None:
        # `process_time` is read last here and first elsewhere, to exclude the measurement itself.
        total_seconds = measure_child_cpu_seconds() + time.process_time()
        self._excluded_seconds += total_seconds - self._seconds_at_pause
        self._send_event(CpuTimeExcluded(self._excluded_seconds))


class _ProgressReporter:
    """Sends each improvement within the time limit to the executor, and keeps the last one.

    It stops the run when the incumbent reaches the task's target.
    """

    def __init__(self, send_event: EventSender, task: Task) -> None:
        self._send_event = send_event
        self._task = task
        self._solution: Solution | None = None
        self._objective: float | None = None
        self._bound: float | None = None
        self._infeasible = False

    def report_progress(self, run: Run) -> None:
        if not run.trace or run.trace[-1].seconds > self._task.time_limit:
            return
        solution = run.solution
        if solution is not None and solution is not self._solution:
            self._report_incumbent(solution, run.objective)
        self._solution = solution
        self._objective = run.objective
        self._bound = run.bound
        self._infeasible = run.infeasible
        seconds, objective, bound = run.trace[-1]
        self._send_event(TraceExtended((seconds, objective, bound)))
        if not run.stop[0] and self._has_reached_target(run):
            run.stop[0] = 1
            self._send_event(TargetReached(seconds))

    def discard_late_progress(self, result: Result) -> Result:
        """Return `result` as it was at the time limit."""
        return replace(
            result,
            solution=self._solution,
            objective=self._objective,
            bound=self._bound,
            infeasible=self._infeasible,
        )

    def _has_reached_target(self, run: Run) -> bool:
        target = self._task.target
        if target is None or run.solution is None or run.solution.relaxed:
            return False
        is_better = run.problem.sense * (run.incumbent_objective - target) > 0
        return is_better or is_gap_closed(run.objective, target, run.tolerance)

    def _report_incumbent(self, solution: Solution, objective: float | None) -> None:
        key, answer = solution.essence()
        length = np.size(answer) if np.asarray(answer).dtype == bool else len(answer)
        is_stored = not solution.relaxed and (
            length <= _MAX_STORED_SOLUTION_LENGTH or self._task.instance.is_new_best(objective)
        )
        self._send_event(IncumbentChanged(solution.relaxed, {key: answer} if is_stored else {}))


def execute_task(send_event: EventSender, request: TaskRequest) -> RunRecord:
    """Solve the task, and return its record without the fields that the events carry."""
    method_directory = _install_files(request)
    task: Task = pickle.loads(request.pickled_task)
    configuration = task.configuration
    problem = task.instance.build_problem(_load_data(task.instance))
    # Tie-breaking changes no objective, and must not count towards the method's time.
    method = replace(configuration.load_method(), tie_breaker=None)
    reporter = _ProgressReporter(send_event, task)
    certificate_path = request.temporary_directory / "certificate.gz"
    is_certified = configuration.limits.certificates and method.writes_certificate
    time_limit = task.time_limit
    settings_context: AbstractContextManager[dict[str, Any]]
    if configuration.command:
        settings_context = prepare_program(
            task, problem, method_directory, request.temporary_directory
        )
    else:
        settings_context = nullcontext(configuration.settings)
        time_limit -= min(_STOP_MARGIN_FRACTION * time_limit, _MAX_STOP_MARGIN_SECONDS)
    with (
        settings_context as settings,
        closing(StatisticsWriter(request.temporary_directory)) as statistics_writer,
    ):
        solve_task = partial(
            solve,
            problem,
            method,
            time_limit=time_limit,
            seed=task.seed,
            threads=configuration.limits.threads,
            progress=reporter.report_progress,
            on_statistic=statistics_writer.write_statistic,
            **settings,
        )
        cpu_timer = _CpuTimer(send_event)
        Clock(cpu_timer.set_paused).set_current()
        send_event(SolveStarted(problem.extent))
        try:
            if is_certified:
                result, unsupported_reason = solve_with_certificate(solve_task, certificate_path)
            else:
                result = solve_task()
        finally:
            send_event(SolveEnded(cpu_timer.seconds))
    record = _build_record(task, reporter.discard_late_progress(result))
    if result.overran:
        record.outcome = "timeout"
        record.message = "The method ignored its time limit."
        send_event(MethodAbandoned())
    elif record.objective is None:
        record.message = _explain_missing_answer(task, result, request.temporary_directory)
    if is_certified:
        record.certificate = collect_certificate(
            task, problem, certificate_path, unsupported_reason
        )
    return record


def _explain_missing_answer(task: Task, result: Result, temporary_directory: Path) -> str:
    """Return why a run that ended normally has no solution within its time limit."""
    if result.objective is not None:
        return "Its first answer came after the time limit."
    if result.infeasible:
        return "It reported that the problem has no solution."
    if result.timed_out:
        return f"It found no solution within the time limit of {task.time_limit:g} s."
    if task.configuration.command:
        last_error_line = read_last_error_line(temporary_directory)
        return f"The program exited without printing an answer. {last_error_line}".strip()
    return "The method ended before its time limit, and neither returned nor offered an answer."


def _build_record(task: Task, result: Result) -> RunRecord:
    record = task.create_record("finished")
    record.status = result.status
    record.objective = result.objective
    record.bound = result.bound
    record.claimed = result.claimed
    record.seconds = result.seconds
    record.build_seconds = result.build_seconds
    record.tolerance = result.tolerance
    record.statistics = dict(result.statistics)
    if result.solution is not None:
        record.metrics = {**result.metrics, "clusters": len(result.solution)}
    return record


def _load_data(instance: Instance) -> object:
    global _cached_data
    if instance.data is not None:
        _cached_data = instance.load_data()
    return _cached_data


def _install_files(request: TaskRequest) -> Path:
    """Return a directory with the method's files, and put a Python method's on `sys.path`.

    It is the original directory if that has the same files, and otherwise a copy.
    """
    configuration = request.configuration
    directory = configuration.directory
    if configuration.command and not request.is_remote:
        return directory  # The program may have changed a file that it names, such as its log.
    cache_key = (directory, configuration.code_digest)
    if cache_key in _installed_directories:
        return _installed_directories[cache_key]
    if not _contains_files(directory, configuration.files):
        directory = request.temporary_directory / configuration.code_digest
        _write_files(directory, configuration.files)
    if configuration.files and not configuration.command:
        # Python validates cached bytecode by the source's size and its modification time in
        # seconds, and a quick edit can preserve both.
        sys.dont_write_bytecode = True
        sys.path.insert(0, str(directory))
    _installed_directories[cache_key] = directory
    return directory


def _contains_files(directory: Path, files: dict[str, bytes]) -> bool:
    return directory.is_dir() and all(
        (directory / name).is_file() and (directory / name).read_bytes() == content
        for name, content in files.items()
    )


def _write_files(directory: Path, files: dict[str, bytes]) -> None:
    directory.mkdir(exist_ok=True)
    for name, content in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o700)  # The file may be an executable.
