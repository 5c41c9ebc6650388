"""What `OrdersProblem`'s constructor needs from `instances/`, which it may not import.

`relagg/__init__.py` registers the converter by its import path, as it does the Condorcet problem's.
"""

import pkgutil
from collections.abc import Mapping
from typing import Protocol


class PreferenceConverter(Protocol):
    """Converts a frame to preferences."""

    def list_read_options(self) -> list[str]:
        """Return the keywords that `read_preferences` accepts."""

    def read_preferences(self, data: object, read_options: Mapping[str, object]) -> object:
        """Return what `load` returns for an array or a data frame of preferences."""


_converter_path: str


def register_preference_converter(import_path: str) -> None:
    """Register the converter at `import_path` (`module:name`), without importing it."""
    global _converter_path
    _converter_path = import_path


def load_preference_converter() -> PreferenceConverter:
    return pkgutil.resolve_name(_converter_path)
