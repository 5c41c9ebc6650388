"""The command line. This module and the parser import nothing heavy, so that `--help` is quick."""

import gc
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from relagg.cli.parser import build_parser
from relagg.cli.streams import print_error, run_with_safe_streams
from relagg.core.errors import WINDOWS_MESSAGE, InputError


def run_program() -> NoReturn:
    """Run `main` as the whole process, with settings that shorten its start-up and its exit."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    # No matrix here is large enough to pay for a BLAS thread pool.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A batch scheduler sends SIGTERM, which must save the incumbent as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # numba creates a million long-lived objects, which each garbage collection would traverse.
    gc.set_threshold(200_000)
    exit_code = main()
    gc.freeze()
    sys.exit(exit_code)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, or else in `sys.argv`, and return its exit code."""
    try:
        args = build_parser().parse_args(arguments)
        if sys.platform == "win32":
            raise InputError(WINDOWS_MESSAGE)
    except InputError as error:
        print_error(error)
        return 2
    function_path = f"relagg.cli.commands.{args.command}:run_command"
    return run_with_safe_streams(lambda: pkgutil.resolve_name(function_path)(args))
