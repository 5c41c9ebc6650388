"""Atomic file writes, and error handling for commands that write several files."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from relagg.core.errors import InputError, format_error


class DeferredErrors:
    """A context manager in which one failing output does not prevent the others.

    On exit it raises the first error, with the message of each later one as a note.
    """

    def __init__(self) -> None:
        self._errors: list[InputError | OSError] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, InputError | OSError):
            self.add_error(error)
        elif error is not None:
            return
        if self._errors:
            first_error, *later_errors = self._errors
            for later_error in later_errors:
                for note in (format_error(later_error), *getattr(later_error, "__notes__", ())):
                    first_error.add_note(note)
            raise first_error

    def add_error(self, error: InputError | OSError) -> None:
        self._errors.append(error)

    @contextmanager
    def capture_error(self) -> Iterator[None]:
        """Defer an `InputError` or `OSError` that the block raises."""
        try:
            yield
        except (InputError, OSError) as error:
            self.add_error(error)


@contextmanager
def attribute_errors_to(path: str | Path) -> Iterator[None]:
    """Make `path` the `filename` of any `OSError` in the block."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


@contextmanager
def replace_atomically(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path to write, and rename it to `path` if the block succeeds."""
    with attribute_errors_to(path):
        if os.path.exists(path) and not os.path.isfile(path):
            yield Path(path)  # A pipe or a device cannot be replaced, so it is written directly.
            return
        target = Path(path).resolve()
        if target.exists():
            os.close(os.open(target, os.O_WRONLY))  # Raises if the file is read-only.
        with tempfile.TemporaryDirectory(prefix=".relagg", dir=target.parent) as directory:
            temporary_path = Path(directory, Path(path).name)
            yield temporary_path
            if target.exists():
                shutil.copymode(target, temporary_path)
            with temporary_path.open("rb") as file:
                os.fsync(file.fileno())
            temporary_path.replace(target)


def write_bytes(path: str | Path, content: bytes) -> None:
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


def write_text(path: str | Path, text: str) -> None:
    write_bytes(path, text.encode())


def make_file_stem(name: str, max_length: int) -> str:
    """Return the last `max_length` characters of `name`, reduced to a-z, 0-9 and hyphens."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[-max_length:].lstrip("-")
