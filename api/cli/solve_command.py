"""The steps that `cluster`, `rank` and `orders` share: read, solve, write the files, and print."""

import os
import signal
import threading
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from relagg.cli.arguments import parse_settings, read_input
from relagg.cli.output_paths import check_writable
from relagg.cli.presenter import ResultPresenter
from relagg.cli.progress import ProgressCallback, enable_compile_notice, show_progress
from relagg.cli.streams import print_note, run_with_safe_streams
from relagg.core.atomic_write import DeferredErrors
from relagg.core.deadline import TimeBudget
from relagg.core.errors import CertificateWriteError, InputError, Interrupted, format_error
from relagg.core.gap import compute_gap
from relagg.core.problem import Problem
from relagg.core.result import Result
from relagg.core.run import Run
from relagg.instances.loaded_input import LoadedInput
from relagg.instances.read_options import ProblemName
from relagg.instances.writers.result_columns import get_separator
from relagg.instances.writers.tabular import check_suffix, write_columns
from relagg.solvers.registry import get_method
from relagg.solvers.solve import solve

if TYPE_CHECKING:
    from relagg.solvers.optima import Optima


class _SolveOutcome(NamedTuple):
    result: Result
    optima: Optima | None = None
    certificate_error: CertificateWriteError | None = None


def check_flags_and_read(
    args: Namespace, problem_kind: ProblemName | Literal["relations"]
) -> LoadedInput:
    """Read the input, and reject any flag that would otherwise fail only after the solve."""
    enable_compile_notice()
    get_method(problem_kind, args.solver).check_settings(parse_settings(args.set))
    if args.bootstrap is not None and args.bootstrap < 1:
        raise InputError(f"--bootstrap needs at least 1 replication, not {args.bootstrap}.")
    check_writable(args.out)
    check_writable(args.report)
    loaded = read_input(args, "orders" if problem_kind == "relations" else problem_kind)
    if args.out is not None:
        check_suffix(args.out, ".json")
    return loaded


def solve_and_present(
    args: Namespace,
    loaded: LoadedInput,
    problem: Problem,
    presenter_class: type[ResultPresenter],
    solve_function: Callable[..., Result] = solve,
    budget: TimeBudget | None = None,
) -> None:
    """Solve and write the files before printing, because the reader may close the pipe.

    `budget` is what an earlier stage has left of `--time-limit`.
    """
    budget = budget or TimeBudget(args.time_limit)
    with budget.allocate_time(1 - presenter_class.get_reserved_time_fraction(args)) as seconds:
        try:
            outcome = _solve_problem(args, problem, solve_function, seconds, args.certificate)
        except CertificateWriteError as error:  # The path was rejected before the search began.
            print_note(f"Solving without a certificate. {format_error(error)}")
            outcome = _solve_problem(args, problem, solve_function, seconds, None)
            outcome = outcome._replace(certificate_error=error)
    if outcome.result.overran:
        budget = TimeBudget(0)
    presenter = presenter_class(args, loaded, outcome.result, budget, outcome.optima)
    emit_outputs = partial(_emit_outputs, presenter, outcome.certificate_error)
    if outcome.result.overran:  # The method is still compiling, and a normal exit would wait.
        os._exit(run_with_safe_streams(emit_outputs))
    emit_outputs()


def _solve_problem(
    args: Namespace,
    problem: Problem,
    solve_function: Callable[..., Result],
    time_limit: float | None,
    certificate_path: Path | None,
) -> _SolveOutcome:
    """Solve or list the optima. An interruption or a failed write still gives an outcome."""
    optima_limit = getattr(args, "all_optima", None)
    with show_progress("Solving", has_bar=False) as update_progress:
        options = {
            "time_limit": time_limit,
            "seed": args.seed,
            "threads": args.threads,
            "start": None if args.start is None else Result.load(args.start),
            "progress": partial(_report_run_progress, update_progress),
        }
        if certificate_path is not None:
            options["certificate"] = certificate_path
        try:
            if optima_limit is None:
                settings = parse_settings(args.set)
                return _SolveOutcome(solve_function(problem, args.solver, **options, **settings))
            if args.solver not in ("auto", "exact"):
                raise InputError(f"--all-optima uses the solver exact, not {args.solver}.")
            from relagg.solvers.optima import all_optima

            optima = all_optima(problem, optima_limit, **options)
            return _SolveOutcome(optima.best, optima)
        except Interrupted as error:
            return _SolveOutcome(error.result, error.optima, error.certificate_error)
        except CertificateWriteError as error:
            if error.result is None:
                raise
            return _SolveOutcome(error.result, error.optima, error)


def _report_run_progress(update_progress: ProgressCallback, run: Run) -> None:
    if (objective := run.objective) is None:
        return
    phrases = [f"objective {objective}"]
    for name, bound in (("gap", run.bound), ("sampled gap", run.effective_sampled_bound)):
        if bound is not None:
            phrases.append(f"{name} {compute_gap(objective, bound):.2%}")
    update_progress(", ".join(phrases))


def _emit_outputs(
    presenter: ResultPresenter, certificate_error: CertificateWriteError | None
) -> None:
    """Write every file that can be written, print the result, and then raise any write error."""
    with DeferredErrors() as errors:
        if certificate_error is not None:
            errors.add_error(certificate_error)
        try:
            if presenter.result.solution is not None:
                _write_files(presenter, errors)
        finally:
            with _ignore_interrupts():
                _print_run_notes(presenter.args, presenter.result, certificate_error is not None)
                presenter.print_result()


def _write_files(presenter: ResultPresenter, errors: DeferredErrors) -> None:
    args = presenter.args
    if args.out is not None:
        with _ignore_interrupts(), errors.capture_error():
            if args.out.suffix.lower() == ".json":
                presenter.result.save(args.out)
            else:
                columns = presenter.build_output_columns()
                write_columns(args.out, columns, get_separator(presenter.loaded))
            print_note(f"Wrote {args.out}")
    try:
        if not presenter.result.interrupted:
            presenter.run_analyses()
    except KeyboardInterrupt:
        print_note("Interrupted. The solution is kept, without the remaining analyses.")
    if args.report is not None:
        with _ignore_interrupts(), errors.capture_error():
            presenter.build_page().write_page(args.report)
            print_note(f"Wrote {args.report}")


def _print_run_notes(args: Namespace, result: Result, has_certificate_failed: bool) -> None:
    if result.interrupted:
        print_note("Interrupted. This is the best answer so far.")
    elif result.timed_out and args.time_limit is None:
        print_note(
            f"{result.solver} stopped early, at its own limit. For more, give a --time-limit."
        )
    if args.certificate and result.solution is None:
        print_note("No certificate was written, since there is no solution.")
    elif args.certificate and not has_certificate_failed:
        print_note(f"Wrote {args.certificate}, which relagg verify checks against the input.")


@contextmanager
def _ignore_interrupts() -> Iterator[None]:
    """Ignore SIGINT and SIGTERM while a result is being saved or printed."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    signal_numbers = (signal.SIGINT, signal.SIGTERM) if is_main_thread else ()
    old_handlers = {number: signal.signal(number, signal.SIG_IGN) for number in signal_numbers}
    try:
        yield
    finally:
        for number, handler in old_handlers.items():
            signal.signal(number, handler)
