"""Merge the respondents that have equal margins."""

from dataclasses import dataclass

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.problems.orders.packed import PackedMargins


@dataclass(frozen=True, eq=False)
class ResponsePatterns:
    """The distinct rows of a problem's margins, and their total weights, which are positive."""

    margins: Array
    weights: Array


def find_patterns(margins: Array, packed: PackedMargins, weights: Array) -> ResponsePatterns:
    """Return the distinct rows of `margins`, by sorting `packed`, which holds the same values."""
    words = np.vstack([packed.positive, packed.planes.reshape(-1, len(margins))])
    order = np.lexsort(words)
    words = words[:, order]
    starts = np.flatnonzero(np.r_[True, (words[:, 1:] != words[:, :-1]).any(axis=0)])
    totals = np.add.reduceat(weights[order], starts)
    return ResponsePatterns(margins[order[starts[totals > 0]]], totals[totals > 0])
