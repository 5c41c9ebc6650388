"""An external program's command, and the files that a method's results depend on."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from relagg.core.errors import InputError, make_unknown_name_error
from relagg.harness.execution.external_program import PROBLEM_PLACEHOLDERS, RUN_PLACEHOLDERS
from relagg.harness.placeholders import (
    find_placeholders,
    find_required_placeholders,
    substitute_placeholders,
)


def build_command(template: list[str], settings: dict[str, object], directory: Path) -> list[str]:
    """Return `template` with `settings` substituted. The worker substitutes the other names."""
    valid_names = dict.fromkeys([*RUN_PLACEHOLDERS, *PROBLEM_PLACEHOLDERS, *settings])
    if unknown_names := find_required_placeholders(template).difference(valid_names):
        name = min(unknown_names)
        error = make_unknown_name_error("placeholder", name, valid_names)
        raise InputError(f"{error} To pass {{{name}}} to the program, write {{{{{name}}}}}.")
    used_names = find_placeholders(template)
    for name in settings:
        if name in RUN_PLACEHOLDERS:
            raise InputError(f"The harness sets {{{name}}}, so it cannot be a setting.")
        if name not in used_names:
            raise InputError(f"The command has no {{{name}}} for the setting {name!r}.")
    executable, *arguments = substitute_placeholders(template, settings, keep_escapes=True)
    is_bare_name = "/" not in executable
    if is_bare_name and not shutil.which(executable) and os.path.isfile(directory / executable):
        executable = f"./{executable}"
    return [executable, *arguments]


def find_command_files(command: list[str], directory: Path) -> dict[str, Path]:
    """Return the executable, and each file that an argument names alone or after `=`."""
    executable, *arguments = command
    executable_path = shutil.which(directory / executable if "/" in executable else executable)
    if executable_path is None:
        if os.path.isfile(directory / executable):
            raise InputError(
                f"{executable} is not executable. Put its interpreter first, or chmod +x it."
            )
        raise InputError(f"There is no program {executable!r} beside the suite or on the PATH.")
    files = {executable: Path(executable_path)}
    for argument in arguments:
        for name in (argument, argument.partition("=")[2]):
            if os.path.isfile(directory / name):
                files[name] = directory / name
    return files


def find_declared_files(names: list[str], directory: Path) -> dict[str, Path]:
    for name in names:
        if not os.path.isfile(directory / name):
            raise InputError(f"'files' lists {name}, and there is no such file.")
    return {name: directory / name for name in names}


def hash_files(files: dict[str, Path]) -> dict[str, str]:
    hashes = {}
    for name, path in files.items():
        with path.open("rb") as file:
            hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes


def read_files_under(directory: Path, paths: Iterable[Path]) -> dict[str, bytes]:
    """Return the content of those `paths` that are inside `directory`, by relative path."""
    paths_by_name = {os.path.relpath(path, directory): path for path in paths}
    return {
        name: path.read_bytes()
        for name, path in paths_by_name.items()
        if not name.startswith("../")
    }
