"""Read and write a results directory: the append-only file of records, and the plan."""

import fcntl
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from relagg.core.atomic_write import DeferredErrors, attribute_errors_to, write_bytes, write_text
from relagg.core.errors import InputError
from relagg.core.problem import JsonObject
from relagg.harness.storage.migrations import migrate_plan, migrate_record
from relagg.harness.storage.plan import SuitePlan, build_plan
from relagg.harness.storage.records import CertificateRecord, RunRecord
from relagg.harness.tasks import Suite

FORMAT_VERSION = 2
RESULTS_FILE_NAME = "results.jsonl"
PLAN_FILE_NAME = "plan.json"
_RECORD_ADAPTER = TypeAdapter(RunRecord)


def read_records(results_directory: Path) -> dict[str, RunRecord]:
    """Return the last record for each task key."""
    path = results_directory / RESULTS_FILE_NAME
    records: dict[str, RunRecord] = {}
    if not path.exists():
        return records
    with path.open("rb") as lines, _reject_invalid_content(path):
        for line in lines:
            try:
                stored = json.loads(line)
            except ValueError:
                continue  # A crash or a full disk truncated the line.
            if _read_version(stored, path) == 1:
                stored = migrate_record(stored)
            record = _RECORD_ADAPTER.validate_python(stored)
            records[record.key] = record
    return records


class RecordWriter:
    """Appends records to an open results file."""

    def __init__(self, results_directory: Path, file: FileIO, errors: DeferredErrors) -> None:
        self._directory = results_directory
        self._file = file
        self._errors = errors
        size = os.fstat(file.fileno()).st_size
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            self._write_bytes(b"\n")  # End a truncated line.

    def append_record(self, record: RunRecord) -> None:
        if record.certificate is not None:
            self._write_certificate(record.certificate)
        line = json.dumps({"version": FORMAT_VERSION, **record.to_json_object()})
        self._write_bytes(f"{line}\n".encode())

    def _write_certificate(self, certificate: CertificateRecord) -> None:
        """Write the file. If that fails, defer the error and leave `certificate.file` unset."""
        if (name := certificate.file) is None:
            return
        certificate.file = None
        with self._errors.capture_error():
            (self._directory / name).parent.mkdir(exist_ok=True)
            write_bytes(self._directory / name, certificate.content)
            certificate.file = name

    def _write_bytes(self, data: bytes) -> None:
        with attribute_errors_to(self._directory / RESULTS_FILE_NAME):
            while data:  # An unbuffered write can be partial.
                data = data[self._file.write(data) :]


@contextmanager
def open_record_writer(
    results_directory: Path, on_wait: Callable[[], None]
) -> Iterator[RecordWriter]:
    """Lock `results_directory`, and yield its writer. Call `on_wait` if the lock is held."""
    results_directory.mkdir(parents=True, exist_ok=True)
    path = results_directory / RESULTS_FILE_NAME
    with DeferredErrors() as errors, path.open("a+b", buffering=0) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(file, fcntl.LOCK_EX)
        yield RecordWriter(results_directory, file, errors)


def write_plan(results_directory: Path, suite: Suite) -> None:
    stored = build_plan(suite, FORMAT_VERSION).model_dump(exclude_unset=True)
    write_text(results_directory / PLAN_FILE_NAME, json.dumps(stored))


def read_plan(results_directory: Path) -> SuitePlan:
    path = results_directory / PLAN_FILE_NAME
    try:
        content = path.read_bytes()
    except OSError:
        raise InputError(
            f"{results_directory} has no readable {PLAN_FILE_NAME}. Run relagg bench --out there."
        ) from None
    with _reject_invalid_content(path):
        stored = json.loads(content)
        if _read_version(stored, path) == 1:
            stored = migrate_plan(stored, read_records(results_directory))
        return SuitePlan.model_validate(stored)


def _read_version(stored: JsonObject, path: Path) -> int:
    version: int = stored["version"]
    if version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer relagg. Upgrade to open it.")
    return version


@contextmanager
def _reject_invalid_content(path: Path) -> Iterator[None]:
    """Convert an error from parsing, migrating or validating `path` to an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except ValidationError as error:
        details = error.errors()[0]
        location = ".".join(map(str, details["loc"]))
        raise InputError(
            f"{path} was not written by relagg. {location}: {details['msg']}."
        ) from None
    except ValueError, LookupError, TypeError, AttributeError:
        raise InputError(f"{path} was not written by relagg.") from None
