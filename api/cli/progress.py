"""Progress on standard error: a live display on a terminal, and periodic lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from functools import cache
from itertools import count
from typing import Protocol, TextIO, cast

from numba.core import event

from relagg.cli.streams import SafeStream, get_unescaped, print_note
from relagg.core.clock import pause_clock
from relagg.core.text import escape_control_characters

_LOG_INTERVAL_SECONDS = 5.0


class ProgressCallback(Protocol):
    def __call__(self, text: str, completed: int = 0, total: int = 0) -> None: ...


class _CompileNoticeListener(event.Listener):
    has_printed = False

    def on_start(self, _: event.Event) -> None:
        if not self.has_printed:
            self.has_printed = True
            print_note(
                "Compiling the kernels that this needs. That happens once, and is not timed."
            )

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def enable_compile_notice() -> None:
    """Print a note when this process first compiles a kernel."""
    event.register("numba:compile", _CompileNoticeListener())


@contextmanager
def show_progress(label: str, has_bar: bool) -> Iterator[ProgressCallback]:
    """Yield a function that reports progress. `has_bar` adds an estimate of the time left."""
    if sys.stderr.isatty():
        with _show_live_display(label, has_bar) as update_progress:
            yield update_progress
    else:
        yield _create_progress_logger(label, has_bar)


@contextmanager
def show_bootstrap_progress(total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of `total` replications."""
    counter = count(1)
    with show_progress("Bootstrap", has_bar=True) as update_progress:

        def count_replication() -> None:
            completed = next(counter)
            update_progress(f"{completed:,} of {total:,}", completed, total)

        yield count_replication


def _create_progress_logger(label: str, has_estimate: bool) -> ProgressCallback:
    start_time = last_log_time = time.monotonic()

    def log_progress(text: str, completed: int = 0, total: int = 0) -> None:
        nonlocal last_log_time
        now = time.monotonic()
        if now - last_log_time < _LOG_INTERVAL_SECONDS:
            return
        last_log_time = now
        if has_estimate:
            remaining_seconds = (now - start_time) * (total - completed) / max(completed, 1)
            text += f", about {remaining_seconds:.0f} s left"
        print_note(f"{label}: {text}")

    return log_progress


@contextmanager
def _show_live_display(label: str, has_bar: bool) -> Iterator[ProgressCallback]:
    with pause_clock():
        from rich import progress as rich
        from rich.console import Console

    columns: list[str | rich.ProgressColumn] = [
        rich.SpinnerColumn(),
        rich.TextColumn("{task.description}", markup=False),
    ]
    if has_bar:
        columns += [rich.BarColumn(), rich.TimeRemainingColumn(), "left"]
    else:
        columns.append(rich.TimeElapsedColumn())
    console = Console(file=get_unescaped(sys.stderr))
    display = rich.Progress(*columns, console=console, transient=True, redirect_stdout=False)
    # The display replaces sys.stderr by its own proxy, which passes escape sequences through.
    with display, redirect_stderr(cast(TextIO, SafeStream(sys.stderr))):
        task = display.add_task(label, total=None)

        def update_display(text: str, completed: int = 0, total: int = 0) -> None:
            description = escape_control_characters(f"{label}: {text}")
            display.update(task, description=description, completed=completed, total=total or None)

        yield update_display
