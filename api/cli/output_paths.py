"""Check output paths before any work starts."""

import os
from argparse import Namespace
from pathlib import Path

from relagg.core.errors import InputError
from relagg.instances.tabular.file_content import STANDARD_INPUT

_OUTPUT_FLAGS = ("out", "report", "certificate")


def check_writable(path: Path | None) -> None:
    """Raise unless a file can be created at `path`. `None` stands for an absent flag."""
    if path is not None and (path.is_dir() or not os.access(path.parent, os.W_OK)):
        raise InputError(f"{path}: It is a directory, or its directory is missing or read-only.")


def check_no_overwrite(args: Namespace, *input_paths: Path | str | None) -> None:
    """Raise if an output in `args` would replace an input or another output."""
    input_stats = [os.stat(p) for p in input_paths if p is not None and os.path.exists(p)]
    if args.input == STANDARD_INPUT:
        input_stats.append(os.fstat(0))
    output_paths = [path for flag in _OUTPUT_FLAGS if (path := getattr(args, flag, None))]
    if len({path.resolve() for path in output_paths}) < len(output_paths):
        raise InputError("Two outputs have the same name. Give each its own file.")
    for path in output_paths:
        if path.exists() and any(os.path.samestat(path.stat(), stat) for stat in input_stats):
            raise InputError(f"{path} is an input. Write to another file.")
