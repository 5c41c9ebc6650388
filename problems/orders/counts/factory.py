"""Select the storage form of an orders problem's answers."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from relagg.core.errors import InputError
from relagg.core.sparse import is_sparse
from relagg.problems.orders.counts.dense import DenseCounts
from relagg.problems.orders.counts.protocol import PairCounts
from relagg.problems.orders.counts.sparse import SPARSE_LIMIT_MESSAGE, SparseCounts
from relagg.problems.orders.graphs import GraphPreferences
from relagg.problems.orders.preferences import Preferences, SparsePreferences
from relagg.problems.orders.required import Chain, build_required_relation, list_chains

if TYPE_CHECKING:
    from scipy.sparse import sparray


def build_pair_counts(
    preferences: object,
    clusters: int,
    required: Iterable[Chain],
    counts: ArrayLike | sparray | None,
    options: Sequence[str] | None,
) -> PairCounts:
    """Validate the arguments of `OrdersProblem` that have these names."""
    if (preferences is None) == (counts is None):
        raise InputError("Give either preferences or a matrix of counts.")
    chains = list_chains(required)
    tie_counts = None
    if isinstance(preferences, SparsePreferences):
        counts, options = preferences.counts, preferences.options
        tie_counts = preferences.tie_counts
    if is_sparse(counts):
        if clusters != 1 or chains:
            raise InputError(SPARSE_LIMIT_MESSAGE)
        return SparseCounts.from_values(counts, options, tie_counts)

    if counts is not None:
        if clusters != 1:
            raise InputError(
                f"A matrix of counts has no respondents to cluster: `clusters` must be 1, "
                f"not {clusters}."
            )
        preferences = Preferences.from_counts(counts, options)
    if not isinstance(preferences, Preferences):
        raise InputError(f"Expected Preferences, not {type(preferences).__name__}.")
    if isinstance(preferences, GraphPreferences):
        preferences.arcs.check_wins()
    precedes = build_required_relation(preferences.options, preferences.design, chains)
    return DenseCounts.from_preferences(preferences, precedes)
