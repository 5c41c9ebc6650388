"""The result of reading an input."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from relagg.core.jit.kernels import Array
from relagg.instances.read_options import ResolvedOptions
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.sheet import Sheet
from relagg.problems.condorcet.table import Table
from relagg.problems.condorcet.weight_matrix import WeightMatrix
from relagg.problems.orders.preferences import Preferences, SparsePreferences

type CondorcetContent = Table | WeightMatrix
type OrdersContent = Preferences | SparsePreferences
type Content = CondorcetContent | OrdersContent


@dataclass(frozen=True, eq=False)
class LoadedInput:
    """The data of a problem, and how it relates to the input.

    Attributes:
        sheet: The input's rows, if each of them belongs to one row or respondent of `content`.
        respondent_indices: For each row of `sheet`, the index of that row or respondent.
        layout: A description of the layout, which completes "Read as ...".
        resolved_options: The read options with which further rows are read the same way, without
            an ambiguity error.
        path: The file that was read, if any.
        unused_columns: The columns without a role, which are covariates or are skipped. Every
            other column holds answers, names or weights.
        is_guess: Whether neither the header nor a read option identifies the answers' columns.
        alternatives: The condition and the flags of each other reading that the reader considers
            possible. They are offered if an unused column could hold the answers.
    """

    content: Content
    sheet: Sheet | None = None
    respondent_indices: Array | None = None
    layout: str = ""
    resolved_options: ResolvedOptions = field(default_factory=ResolvedOptions)
    path: Path | None = None
    unused_columns: Sequence[Column] = ()
    is_guess: bool = False
    alternatives: Sequence[tuple[str, str]] = ()
