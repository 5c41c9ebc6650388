"""An external program as a method: it reads an instance file, and prints one answer per line."""

import math
import os
import re
import select
import subprocess
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

import numpy as np

from relagg.core.errors import MethodError
from relagg.core.jit.kernels import Array
from relagg.core.problem import Problem
from relagg.core.process import process_tree
from relagg.core.run import Run
from relagg.core.validation import MAX_SUM
from relagg.harness.execution.program_inputs import write_program_inputs
from relagg.harness.tasks import Task
from relagg.instances.writers.instance_file import InstanceFile

# The placeholders whose values the harness sets for each run.
RUN_PLACEHOLDERS = ("instance", "seed", "time_limit")
# The placeholders whose values come from the problem. A setting of the same name overrides one.
PROBLEM_PLACEHOLDERS = (
    "clusters",
    "min_clusters",
    "max_clusters",
    "min_size",
    "max_size",
    "table",
    "korders",
    "relation",
    "tiers",
    "min_tiers",
    "max_tiers",
)
_POLL_SECONDS = 0.02
_STDERR_FILE_NAME = "errors.txt"
_STDERR_TAIL_BYTES = 300
_EXCERPT_LENGTH = 60
_SEPARATORS_TO_SPACES = str.maketrans(",;|", "   ")
# ECMA-48: a control sequence such as a colour, an operating system command, or a short escape.
_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(?:\a|\x1b\\)|[ -/]*[0-~])")


class ProgramError(RuntimeError):
    """The program failed to start, or had a nonzero exit status. The message is for the user."""


@contextmanager
def prepare_program(
    task: Task, problem: Problem, working_directory: Path, temporary_directory: Path
) -> Iterator[dict[str, object]]:
    """In a worker: write the program's input files, and yield the settings of `run_program`.

    On exit, kill every process that was started within the block.
    """
    arguments, instance_file = write_program_inputs(task, problem, temporary_directory)
    existing_pids = process_tree.find_process_tree(os.getpid())
    try:
        yield {
            "arguments": arguments,
            "instance_file": instance_file,
            "working_directory": working_directory,
            "temporary_directory": temporary_directory,
        }
    finally:
        process_tree.kill_processes(process_tree.find_process_tree(os.getpid()) - existing_pids)


def run_program(
    problem: Problem,
    run: Run,
    arguments: list[str],
    instance_file: InstanceFile,
    working_directory: Path,
    temporary_directory: Path,
) -> None:
    """Run the program, and report each answer and bound as soon as it is printed."""
    stderr_path = temporary_directory / _STDERR_FILE_NAME
    # C and Python buffer their output to a pipe, but flush each line to a terminal.
    master_fd, terminal_fd = os.openpty()
    tty.setraw(terminal_fd)
    environment = os.environ | {"OMP_NUM_THREADS": str(run.threads)}
    with open(master_fd, "rb", buffering=0) as output:
        try:
            with open(terminal_fd, "wb") as stdout, stderr_path.open("wb") as stderr:
                process = subprocess.Popen(
                    arguments, cwd=working_directory, env=environment, stdout=stdout, stderr=stderr
                )
        except OSError as error:
            raise ProgramError(f"Cannot run {arguments[0]}: {error.strerror}.") from None
        for lines in _read_lines(output, process):
            for line in lines:
                _handle_line(run, line, instance_file)
            if run.stop[0] and run.remaining > 0:  # The harness stopped the run at its target.
                process.kill()
                process.wait()
                return
    if exit_code := process.wait():
        if exit_code > 0:
            status = f"exited with code {exit_code}"
        else:
            status = f"was terminated by signal {-exit_code}"
        last_error_line = read_last_error_line(temporary_directory)
        raise ProgramError(f"The program {status}. {last_error_line}".strip())


def _read_lines(output: FileIO, process: subprocess.Popen[bytes]) -> Iterator[list[bytes]]:
    """Yield each read's lines until `process` exits, even if a child keeps `output` open."""
    buffer = bytearray()
    while True:
        has_exited = process.poll() is not None
        chunk = b""
        if select.select([output], [], [], 0 if has_exited else _POLL_SECONDS)[0]:
            with suppress(OSError):  # A pseudoterminal signals its end by an error.
                chunk = output.read(2**16)
            if not chunk:
                break
        elif has_exited:
            break
        buffer += chunk
        if b"\n" in chunk:
            *lines, buffer = buffer.split(b"\n")
            yield list(map(bytes, lines))
    if process.wait() == 0:  # After a failure, an unterminated line may be truncated.
        yield [bytes(buffer)]


def _handle_line(run: Run, line: bytes, instance_file: InstanceFile) -> None:
    text = _decode_output(line)
    if not text or text.startswith("#"):
        return
    is_late = run.stopped
    try:
        if not text.startswith("bound"):
            run.offer(instance_file.convert_answer(_parse_answer(text)))
        elif abs(file_bound := _parse_bound(text)) < MAX_SUM:  # Or else it stands for no bound.
            run.prove(instance_file.convert_bound(file_bound))
    except MethodError:
        # Output after the time limit does not count, so it cannot invalidate the run either.
        if not is_late:
            raise


def _parse_answer(text: str) -> Array:
    try:
        return np.array(text.translate(_SEPARATORS_TO_SPACES).split(), np.int64)
    except ValueError, OverflowError:
        raise _make_line_error(text, "not an answer. Begin other lines with #") from None


def _parse_bound(text: str) -> float:
    """Return X of `bound X`. An integer stays exact."""
    number_text = text.removeprefix("bound").strip()
    with suppress(ValueError):
        if not math.isnan(value := float(number_text)):
            is_integer = math.isfinite(value) and number_text.lstrip("+-").isdecimal()
            return int(number_text) if is_integer else value
    raise _make_line_error(text, "not 'bound' and a number")


def _make_line_error(text: str, reason: str) -> MethodError:
    return MethodError(f"The program printed {text[:_EXCERPT_LENGTH]!r}, which is {reason}.")


def _decode_output(output: bytes) -> str:
    return _ESCAPE_SEQUENCE.sub("", output.decode(errors="replace")).strip()


def read_last_error_line(directory: Path) -> str:
    """Return the last line of the standard error of the program that ran in `directory`."""
    path = directory / _STDERR_FILE_NAME
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _STDERR_TAIL_BYTES))
        return _decode_output(file.read()).rpartition("\n")[2]
