"""An output directory, in which relagg replaces and removes only the files in its manifest."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from relagg.core.atomic_write import DeferredErrors, write_bytes, write_text
from relagg.core.errors import InputError

MANIFEST_NAME = "relagg-files.json"
FORMAT_VERSION = 1
PAGE_NAMES = ("report.html", "report.md")
# A manifest entry that does not match is ignored, so that no other path is ever removed.
_TRACKED_PATH = re.compile(r"report\.(html|md)|(tables|figures|solutions|certificates)/\w[\w.-]*")


def get_table_paths(name: str) -> list[str]:
    return [f"tables/{name}.{suffix}" for suffix in ("csv", "tex", "md")]


def get_figure_paths(name: str) -> list[str]:
    return [f"figures/{name}.{suffix}" for suffix in ("png", "pdf")]


def list_tracked_files(directory: Path) -> set[str]:
    """Return the relative paths of the files that relagg wrote to `directory`."""
    manifest_path = directory / MANIFEST_NAME
    if not manifest_path.exists():
        return _list_legacy_study_files(directory)
    try:
        manifest = json.loads(manifest_path.read_bytes())
        is_newer = manifest["version"] > FORMAT_VERSION
        paths = {path for path in manifest["files"] if _TRACKED_PATH.fullmatch(path)}
    except ValueError, KeyError, TypeError:
        raise InputError(f"{manifest_path} was not written by relagg.") from None
    if is_newer:
        raise InputError(f"{directory} was written by a newer relagg. Upgrade to open it.")
    return paths


def _list_legacy_study_files(directory: Path) -> set[str]:
    """Return the files of a study that predates the manifest, which its page identifies."""
    page_path = directory / PAGE_NAMES[0]
    page = page_path.read_text("utf-8", "replace") if page_path.is_file() else ""
    if "<title>Preference study of " not in page or 'id="overview"' not in page:
        return set()
    paths = set(PAGE_NAMES)
    for name, first_tag in re.findall(r'<figure id="([\w-]+)">\s*<(img|figcaption)', page):
        paths.update(get_figure_paths(name) if first_tag == "img" else get_table_paths(name))
    return paths


def write_manifest(directory: Path, paths: Iterable[str]) -> None:
    manifest = {"version": FORMAT_VERSION, "files": sorted(paths)}
    write_text(directory / MANIFEST_NAME, json.dumps(manifest, indent=0) + "\n")


def reject_untracked_files(directory: Path, paths: Iterable[str] = PAGE_NAMES) -> None:
    """Raise `InputError` if one of `paths` exists in `directory` and relagg did not write it."""
    untracked_paths = set(paths) - list_tracked_files(directory)
    conflicts = [path for path in untracked_paths if os.path.lexists(directory / path)]
    if conflicts:
        raise InputError(
            f"{directory / min(conflicts)} already exists, and relagg did not write it. "
            "Move it, or choose another output directory."
        )


def replace_files(directory: Path, files: Mapping[str, bytes]) -> None:
    """Write `files` to `directory`, and remove all other tracked files."""
    reject_untracked_files(directory, files)
    previous_paths = list_tracked_files(directory)
    directory.mkdir(parents=True, exist_ok=True)
    # The manifest lists both sets until the end, so that a killed process leaves no untracked file.
    write_manifest(directory, previous_paths | files.keys())
    with DeferredErrors() as errors:
        for path in previous_paths - files.keys():
            with errors.capture_error():
                (directory / path).unlink(missing_ok=True)
                previous_paths.remove(path)
        for path, content in files.items():
            with errors.capture_error():
                (directory / path).parent.mkdir(exist_ok=True)
                write_bytes(directory / path, content)
        write_manifest(directory, previous_paths | files.keys())
