"""The operations that an orders problem and its methods need from the answers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from numpy.typing import ArrayLike

from relagg.core.jit.kernels import Array
from relagg.problems.orders.preferences import Preferences
from relagg.problems.orders.solutions import Orders, Relations

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class ScaledCounts(NamedTuple):
    """Integer counts whose costs, divided by `scale`, are at most the original costs."""

    pair_counts: PairCounts
    scale: float


class PairCounts(Protocol):
    """Immutable counts of how often one option was chosen over another, with the required pairs.

    A pair is free if neither of its directions is required. Only free pairs enter the objective.

    Attributes:
        options: The option names.
        rows: The respondents' names, if any.
        weights: Each respondent's weight.
        integral: Whether the counts and the weights are integers.
        required_pairs: The option indices (a, b) with a required before b, as rows.
        violations: The weight of the answers that contradict a required pair.
    """

    options: Sequence[str]
    rows: Sequence[str] | None
    weights: Array
    integral: bool
    required_pairs: Array
    violations: float

    @property
    def matrix(self) -> Array | csr_array:
        """Entry [a, b] is the weight of the answers that chose a over b, or 0 if not free."""

    @property
    def is_sparse(self) -> bool:
        """Whether `matrix` is sparse. Only the selection or refusal of a method reads this."""

    @property
    def sparse_entry_count(self) -> int:
        """The number of stored entries of a sparse `matrix`, or 0 for a dense one."""

    @property
    def notes(self) -> tuple[str, ...]:
        """How the preferences were read."""

    @property
    def unavoidable_cost(self) -> float:
        """The cost of the free pairs that a respondent answered both ways, under any order."""

    # Arrays over all pairs. Sparse counts build them on first use, and raise `InputError` if there
    # are too many options.

    @property
    def preferences(self) -> Preferences:
        """The answers of each respondent."""

    @property
    def required(self) -> Array:
        """Entry [a, b] is true if a must precede b. The relation is transitively closed."""

    @property
    def pairs(self) -> tuple[Array, Array]:
        """The options a < b of each pair, in the order of every array over pairs."""

    @property
    def free(self) -> Array:
        """Whether each pair is free."""

    @property
    def margins(self) -> Array:
        """Wins minus losses per (respondent, pair), or 0 if the pair is not free."""

    def to_dense(self) -> Array:
        """Return `matrix` as a numpy array."""

    # Derived counts.

    def take(self, rows: Array, weights: ArrayLike | None) -> PairCounts:
        """Return the counts of the respondents `rows`, with new `weights` if they are given."""

    def scale_to_integers(self) -> ScaledCounts | None:
        """Return the exact integer form, if all counts and weights are short decimals."""

    def round_to_integers(self, max_cost: float) -> ScaledCounts:
        """Return an integer form that is rounded down, after clipping each term at `max_cost`."""

    # Queries.

    def check_order_count(self, order_count: int) -> None:
        """Raise `InputError` if these counts do not support `order_count` orders."""

    def compute_order_cost(self, order: Array) -> float:
        """Return the sum of matrix[a, b] over the pairs in which `order` has b before a."""

    def compute_majority_bound(self) -> int:
        """Return Σ min(matrix[a, b], matrix[b, a]) over a < b, for integer counts."""

    def are_required(self, before: Array, after: Array) -> Array:
        """Return whether the option before[e] must precede the option after[e], for each e."""

    def find_linked_pairs(self) -> tuple[Array, Array]:
        """Return the two options of each pair that is compared, tied or required."""

    def compute_unconstrained_counts(self) -> Array | csr_array:
        """Return `matrix` with the answers on required pairs included."""

    def compute_tie_counts(self) -> Array | csr_array | None:
        """Return the symmetric matrix of each pair's weighted ties, or `None` if there are none."""

    def compute_block(self, options: Array) -> Array:
        """Return the unconstrained counts among the indices `options`, as a numpy array."""

    def compute_metrics(self, solution: Orders | Relations, cost: float) -> dict[str, float]:
        """Return the metrics that the data defines for `solution`, whose objective is `cost`."""
