"""The interface through which a run records its certificate."""

from typing import TYPE_CHECKING, Any, Protocol, Self

from relagg.core.jit.kernels import Array
from relagg.core.problem import Solution
from relagg.core.rounding import Rounding

if TYPE_CHECKING:
    from relagg.core.run import Run


class ProofRecorder(Protocol):
    """Collects the search trees of a run, and writes them as a certificate."""

    def start_pass(self, run: Run, rounding: Rounding, incumbent_objective: float | None) -> None:
        """Become the proof of `run`, which solves the `rounding` made for `incumbent_objective`."""

    def restrict_to_rows(self, rows: Array) -> Self:
        """Return a view of this recorder for a run on the subproblem that `rows` induce."""

    def create_tree(self, nodes: Array, rows: Array | None) -> Any:
        """Return the proof log for a search in which row `rows[i]` is in graph node `nodes[i]`.

        The log's class belongs to branch and cut, which this layer cannot import.
        """

    def write(self, solution: Solution | None) -> None:
        """Write the certificate unless `solution` is `None`, and release temporary files."""
