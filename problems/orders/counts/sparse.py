"""Pooled counts in a scipy CSR array, for more options than an array over all pairs can hold."""

from collections.abc import Sequence
from functools import cached_property
from math import comb
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from relagg.core import validation
from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array
from relagg.core.labels import get_pair_index, list_pairs
from relagg.core.rounding import MAX_EXACT_SUM, round_outward, scale_decimals
from relagg.core.sparse import replace_entries
from relagg.problems.orders.counts.dense import DenseCounts
from relagg.problems.orders.counts.protocol import PairCounts, ScaledCounts
from relagg.problems.orders.preferences import MAX_OPTIONS, Preferences
from relagg.problems.orders.solutions import Orders, Relations

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray

# At this many options, `margins` takes 400 MB.
MAX_DENSE_OPTIONS = 10_000
SPARSE_LIMIT_MESSAGE = (
    f"Several orders, required pairs and the study take up to {MAX_OPTIONS:,} options, "
    "and no sparse matrix. One order, as in relagg rank, has no such limit."
)


class SparseCounts:
    """`PairCounts` for one pooled respondent and one order, with no required pairs."""

    is_sparse = True
    notes = ()

    def __init__(
        self, matrix: csr_array, options: Sequence[str], ties: csr_array | None = None
    ) -> None:
        self.matrix = matrix
        self._ties = ties
        self.options = options
        self.rows: Sequence[str] | None = None
        self.weights: Array = np.ones(1, np.int64)
        self.integral: bool = matrix.dtype.kind == "i"
        self.required_pairs: Array = np.empty((0, 2), np.int64)
        self.violations: float = 0

    @classmethod
    def from_values(
        cls, counts: sparray, options: Sequence[str] | None, ties: csr_array | None = None
    ) -> SparseCounts:
        """Validate a user's sparse matrix and option names."""
        if counts.ndim != 2 or not 1 < counts.shape[0] == counts.shape[1]:
            raise InputError(f"The counts must form a square matrix, not the shape {counts.shape}.")
        if options is None:
            options = list(map(str, range(counts.shape[0])))
        if len(options) != counts.shape[0]:
            raise InputError(f"There are {len(options)} names for {counts.shape[0]} options.")
        matrix = validation.widen_sparse(counts, "counts")
        if not matrix.nnz or matrix.data.min() < 0:
            raise InputError("Counts must not be negative, nor all zero.")
        return cls(matrix, options, ties)

    @property
    def sparse_entry_count(self) -> int:
        return self.matrix.nnz

    @cached_property
    def unavoidable_cost(self) -> float:
        total = self.matrix.minimum(self.matrix.T).sum().item()
        return total // 2 if self.integral else total / 2

    @cached_property
    def preferences(self) -> Preferences:
        self._check_dense_size("an array of answers", MAX_OPTIONS)
        return Preferences.from_counts(self.to_dense(), self.options)

    @cached_property
    def required(self) -> Array:
        self._check_dense_size("`required`")
        return np.zeros(self.matrix.shape, bool)

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        self._check_dense_size("`pairs`")
        return list_pairs(len(self.options))

    @cached_property
    def free(self) -> Array:
        self._check_dense_size("`free`")
        return np.ones(comb(len(self.options), 2), bool)

    @cached_property
    def margins(self) -> Array:
        self._check_dense_size("`margins`")
        option_count = len(self.options)
        arcs = (self.matrix - self.matrix.T).tocoo()
        is_upper = arcs.row < arcs.col
        indices = get_pair_index(arcs.row[is_upper], arcs.col[is_upper], option_count)
        margins = np.zeros((1, comb(option_count, 2)), arcs.dtype)
        margins[0, indices] = arcs.data[is_upper]
        return margins

    def to_dense(self) -> Array:
        return self.matrix.toarray()

    def take(self, rows: Array, weights: ArrayLike | None) -> PairCounts:
        """As in `PairCounts`. If the one respondent is repeated or reweighted, it becomes dense."""
        if len(self.weights[rows]) == 1 and (weights is None or np.array_equal(weights, [1])):
            return self
        return DenseCounts.from_preferences(self.preferences, self.required).take(rows, weights)

    def scale_to_integers(self) -> ScaledCounts | None:
        scaled = scale_decimals(self.matrix.data, MAX_EXACT_SUM / self.matrix.data.sum())
        return None if scaled is None else self._with_integers(*scaled)

    def round_to_integers(self, max_cost: float) -> ScaledCounts:
        values = np.minimum(self.matrix.data, max_cost)
        return self._with_integers(*round_outward(values, -1, values.sum()))

    def check_order_count(self, order_count: int) -> None:
        if order_count != 1:
            raise InputError(SPARSE_LIMIT_MESSAGE)

    def compute_order_cost(self, order: Array) -> float:
        ranks = np.argsort(order)
        arcs = self.matrix.tocoo()
        return arcs.data[ranks[arcs.row] > ranks[arcs.col]].sum().item()

    def compute_majority_bound(self) -> int:
        return int(self.unavoidable_cost)

    def are_required(self, before: Array, after: Array) -> Array:
        return np.zeros(len(before), bool)

    def find_linked_pairs(self) -> tuple[Array, Array]:
        return self.matrix.nonzero()

    def compute_unconstrained_counts(self) -> csr_array:
        return self.matrix

    def compute_tie_counts(self) -> csr_array | None:
        return None if self._ties is None else self._ties + self._ties.T

    def compute_block(self, options: Array) -> Array:
        return self.matrix[options][:, options].toarray()

    def compute_metrics(self, solution: Orders | Relations, cost: float) -> dict[str, float]:
        return {"discrepancy": cost, "violations": self.violations}

    def _with_integers(self, integers: Array, scale: float) -> ScaledCounts:
        return ScaledCounts(
            SparseCounts(replace_entries(self.matrix, integers), self.options), scale
        )

    def _check_dense_size(self, description: str, limit: int = MAX_DENSE_OPTIONS) -> None:
        if len(self.options) > limit:
            raise InputError(
                f"Sparse counts of {len(self.options):,} options are too large for {description}, "
                f"which is dense over all pairs: the limit is {limit:,} options. Use `counts`."
            )
