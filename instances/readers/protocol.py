"""The interface between format detection and the readers."""

from enum import IntEnum
from typing import NamedTuple, Protocol

from relagg.core.errors import InputError
from relagg.instances.input_source import InputSource
from relagg.instances.loaded_input import LoadedInput
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.messages import format_flag


class Confidence(IntEnum):
    """How strongly an input indicates a layout."""

    LOW = 1  # The layout is possible, but nothing indicates it.
    MEDIUM = 2  # The cells fit the layout.
    HIGH = 3  # The cells fit better than they would by chance, or the header indicates the layout.
    CERTAIN = 4  # No other layout fits.


class Detection(NamedTuple):
    """A reader's assessment of an input. Below `CERTAIN`, it needs a condition and flags.

    Attributes:
        condition: The layout, as the clause in "If <condition>, add <flags>."
        flags: The flags that select the layout.
        alternatives: The condition and the flags of each other reading in the same layout.
    """

    confidence: Confidence
    condition: str = ""
    flags: str = ""
    alternatives: tuple[tuple[str, str], ...] = ()


CERTAIN_DETECTION = Detection(Confidence.CERTAIN)


class Reader(Protocol):
    """The reader of one layout. A module with these two functions implements the protocol."""

    def detect_layout(self, source: InputSource) -> Detection | None:
        """Return how strongly `source` indicates the layout, or `None` if it does not fit."""

    def read_layout(self, source: InputSource) -> LoadedInput:
        """Read `source` or raise `InputError`. With `--format`, detection may not have run."""


def check_declared_size(size: float, limit: int, noun: str) -> None:
    """Raise an error unless the `size` that a file declares is from 1 to `limit`."""
    if not 1 <= size <= limit:
        raise InputError(f"It declares {size:,.0f} {noun}, and the limit is 1 to {limit:,}.")


def format_role_flags(**column_by_role: Column) -> str:
    """Return the flag `--column ROLE=NAME` for each keyword."""
    return format_flag("column", *(f"{role}={c.name}" for role, c in column_by_role.items()))
