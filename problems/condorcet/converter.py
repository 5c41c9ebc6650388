"""The services that `CondorcetProblem`'s constructor needs from the layers above `problems/`.

`relagg/__init__.py` registers the converter by its import path, so every process that imports any
part of relagg has it. To keep `import relagg` fast, this module imports only the standard library.
"""

import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from fractions import Fraction

    from relagg.core.problem import Problem
    from relagg.problems.condorcet.table import Table


class ParameterChoice(Protocol):
    """The outcome of selecting the parameters that were given as `"auto"`."""

    @property
    def threshold(self) -> Fraction:
        """The selected threshold."""

    @property
    def clusters(self) -> int | None:
        """The selected cluster count, or `None` to keep the problem's range."""

    @property
    def evidence(self) -> float:
        """The log-likelihood gain over one cluster."""

    @property
    def noise(self) -> bool:
        """Whether neither a partition nor latent classes fit better than one cluster."""

    @property
    def overlap(self) -> bool:
        """Whether the table's segments overlap."""

    @property
    def cut_short(self) -> bool:
        """Whether the time limit ended the selection early."""

    @property
    def note(self) -> str:
        """A description of the outcome for the user."""


class InputConverter[P: Problem](Protocol):
    """Converts a frame to a `Table`, and `"auto"` to values."""

    def encode_table(self, data: object, roles: Mapping[str, object]) -> Table:
        """Return the table of an array or a data frame. `roles` are the keywords of `encode`."""

    def list_roles(self) -> list[str]:
        """Return the keywords of `encode`."""

    def choose_parameters(
        self,
        problem: P,
        choose_threshold: bool,
        choose_clusters: bool,
        threads: int | None,
        time_limit: float | None,
    ) -> ParameterChoice:
        """Select the threshold, the cluster count or both for `problem`."""


_converter_path: str


def register_converter(import_path: str) -> None:
    """Register the `InputConverter` at `import_path` (`module:name`), without importing it."""
    global _converter_path
    _converter_path = import_path


def load_converter() -> InputConverter:
    """Import and return the registered converter."""
    return pkgutil.resolve_name(_converter_path)
