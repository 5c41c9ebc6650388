"""Capture a function object for worker processes, with a digest of all that it depends on."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from relagg.core.errors import InputError
from relagg.core.method import MethodFunction
from relagg.harness.snapshots.fingerprint import compute_fingerprint
from relagg.harness.snapshots.imports import describe_imports
from relagg.harness.snapshots.pickler import SnapshotPickler, register_user_modules
from relagg.harness.storage import digests

# The subpackages of relagg that a method may call.
_METHOD_PACKAGES = ("core", "problems", "instances", "heuristics", "solvers", "analysis")


class FunctionSnapshot(NamedTuple):
    """A function as it was when the suite was loaded.

    Attributes:
        digest: Covers the function, the globals and helpers that it uses, and what it imports.
        source_files: The user's modules that a worker has to import, by name.
    """

    pickled_function: bytes
    digest: str
    source_files: dict[str, Path]


def capture_function(function: MethodFunction, name: str, directory: Path) -> FunctionSnapshot:
    """Return the snapshot of `function`. Its imports are searched for in `directory` first."""
    # A module can hold an object that cannot be pickled, such as a lock. Workers then import it.
    with suppress(Exception), register_user_modules():
        return _build_snapshot(function, directory)
    try:
        return _build_snapshot(function, directory)
    except Exception as error:
        raise InputError(
            f"The method {name!r} cannot be pickled for a worker process: {error}. Create that "
            "object inside the function, or in a module that the function imports."
        ) from error


def _build_snapshot(function: MethodFunction, directory: Path) -> FunctionSnapshot:
    fingerprint = compute_fingerprint(function)
    imports = describe_imports(fingerprint.modules, directory)
    digest = digests.compute_digest(
        sys.implementation.cache_tag,
        fingerprint.digest,
        imports.digest,
        [path.read_bytes() for path in _list_relagg_sources()],
    )
    pickled_function = SnapshotPickler(digest).pickle_value(function)
    return FunctionSnapshot(pickled_function, digest, imports.source_files)


def _list_relagg_sources() -> Iterable[Path]:
    root = Path(__file__).parents[2]
    return sorted(path for name in _METHOD_PACKAGES for path in (root / name).rglob("*.py"))
