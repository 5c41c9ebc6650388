"""Standard output and error, and exit codes. This module imports nothing heavy."""

import os
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from typing import TextIO, cast

from relagg.core.errors import AmbiguityError, InputError, format_error
from relagg.core.text import escape_control_characters


class SafeStream:
    """A text stream that escapes control characters, and whose failure does not end the work.

    Attributes:
        error: The first write failure, unless the reader only closed the pipe.
    """

    def __init__(self, stream: TextIO) -> None:
        self.unescaped = stream
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> object:
        return getattr(self.unescaped, name)

    def write(self, text: str) -> int:
        try:
            self.unescaped.write(escape_control_characters(text, keep="\n"))
        except OSError as error:
            self._handle_error(error)
        return len(text)

    def flush(self) -> None:
        try:
            self.unescaped.flush()
        except OSError as error:
            self._handle_error(error)

    def _handle_error(self, error: OSError) -> None:
        """Record `error`, and discard all further output."""
        if not isinstance(error, BrokenPipeError):
            self.error = OSError(error.errno, error.strerror, "Standard output")
        with open(os.devnull, "w") as null_device:
            os.dup2(null_device.fileno(), self.unescaped.fileno())


def get_unescaped(stream: TextIO | SafeStream) -> TextIO:
    """Return the stream for a progress display, whose caller must escape users' text itself."""
    return stream.unescaped if isinstance(stream, SafeStream) else stream


def print_note(text: str) -> None:
    """Print one line on standard error, also while a progress display has redirected it."""
    print(escape_control_characters(text), file=sys.stderr, flush=True)


def print_error(error: InputError | OSError) -> None:
    message = format_error(error)
    lines = list(map(str, error.alternatives)) if isinstance(error, AmbiguityError) else []
    suffix = " ".join(["", *lines])
    print_note(f"relagg: {message.removesuffix(suffix)}")
    if message.endswith(suffix):
        for line in lines:
            print_note(f"  {line}")
    for note in getattr(error, "__notes__", ()):
        print_note(f"relagg: {note}")


def run_with_safe_streams(command: Callable[[], int | None]) -> int:
    """Call `command` with `SafeStream`s, print its errors, and return the exit code."""
    stdout = SafeStream(get_unescaped(sys.stdout))
    stderr = SafeStream(get_unescaped(sys.stderr))
    with redirect_stdout(cast(TextIO, stdout)), redirect_stderr(cast(TextIO, stderr)):
        try:
            try:
                exit_code = command() or 0
            finally:
                stdout.flush()
        except (InputError, OSError) as error:
            print_error(error)
            exit_code = 2
        except KeyboardInterrupt:
            print_note("relagg: Interrupted.")
            exit_code = 130
        if stdout.error is not None:
            print_error(stdout.error)
            exit_code = exit_code or 2
    return exit_code
