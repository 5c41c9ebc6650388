"""The cells of a file or a data frame, as named columns."""

from dataclasses import dataclass

from relagg.core.errors import InputError
from relagg.instances.tabular.columns import Column


@dataclass(frozen=True, eq=False)
class Sheet:
    """The data rows of a file or a data frame, before any column is interpreted.

    Attributes:
        has_header: Whether the input names its columns. If not, they are `x0`, `x1`, ...
        short_row_error: The error message for the first row with too few cells. It is deferred,
            because such rows are valid in rankings.
        has_unquoted_na: Whether strings are quoted and `NA` is not, as R writes a missing value.
        weight_name: The name of the column that the file declares to hold row weights.
        notes: Messages about the rows that were dropped or merged during parsing.
    """

    columns: list[Column]
    has_header: bool = True
    separator: str = ","
    short_row_error: str | None = None
    has_unquoted_na: bool = False
    weight_name: str | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.columns or not len(self):
            raise InputError("The table is empty: it needs at least one row and one variable.")

    def __len__(self) -> int:
        return len(self.columns[0])
