"""Identify the modules that a pickle refers to by name."""

import sys
from collections.abc import Iterable
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from relagg.harness.storage import digests


class ImportDescription(NamedTuple):
    """What a worker imports, other than relagg and the standard library.

    Attributes:
        digest: Covers `source_files`, and the versions of installed packages.
        source_files: The user's modules and their transitive imports, by name.
    """

    digest: str
    source_files: dict[str, Path]


def describe_imports(modules: Iterable[str], directory: Path) -> ImportDescription:
    """Describe `modules`, which are searched for in `directory` first."""
    source_files: dict[str, Path] = {}
    libraries: set[str] = set()
    for module in modules:
        package = module.partition(".")[0]
        if package in ("relagg", "__main__"):
            continue
        path = digests.find_module_file(module, directory)
        if path is not None and not digests.is_installed(path):
            source_files |= digests.find_source_files(module, directory)
        elif package not in sys.stdlib_module_names:
            libraries.add(package)
    identities = {package: _identify_library(package) for package in libraries}
    digest = digests.compute_digest(digests.compute_code_digest(source_files), identities)
    return ImportDescription(digest, source_files)


def _identify_library(package: str) -> object:
    """Return the version of an installed package, or the content of the user's extension module."""
    if (spec := find_spec(package)) is None:
        return None
    if spec.origin is not None and not digests.is_installed(spec.origin):
        return Path(spec.origin).read_bytes()
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:  # The distribution has another name, as sklearn's does.
        return sorted(map(metadata.version, metadata.packages_distributions().get(package, [])))
