"""Format the flags and names that appear in notes and error messages."""

import shlex
from collections.abc import Sequence


def format_flag(name: str, *values: str) -> str:
    """Return the flag `--name` once for each of `values`, quoted for a shell."""
    return " ".join(
        f"--{name}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}" for value in values
    )


def format_names(names: Sequence[str], max_count: int = 8) -> str:
    """Return the first `max_count` names in quotes, followed by the number of omitted names."""
    text = ", ".join(map(repr, names[:max_count]))
    if len(names) > max_count:
        text += f" and {len(names) - max_count:,} more"
    return text
