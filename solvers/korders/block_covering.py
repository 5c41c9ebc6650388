"""Cover the pairs of options with blocks, and divide each pair's cost among its blocks."""

from dataclasses import dataclass, replace

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.labels import get_pair_index, list_pairs
from relagg.problems.orders.packed import PackedMargins
from relagg.problems.orders.patterns import ResponsePatterns, find_patterns

# The weights, relative to an uncovered pair, of two tie-breakers in the greedy covering: an
# option's uncovered pairs outside the block, and its covered pairs inside the block.
_OUTSIDE_PAIR_WEIGHT = 0.01
_COVERED_PAIR_WEIGHT = 0.001


@dataclass(frozen=True, eq=False)
class Block:
    """A subset of the options, and the multiplier of each of its pairs' costs.

    Attributes:
        options: The option indices, in ascending order.
        pair_indices: The index of each of the block's pairs among all pairs.
        shares: The integer multiplier of each pair.
        orders: The best known solution, in indices of `options`.
    """

    options: Array
    pair_indices: Array
    shares: Array
    orders: Array

    @classmethod
    def from_options(cls, options: Array, orders: Array) -> Block:
        """Return the block of `options`, with shares of 1 and the restriction of `orders`."""
        first, second = list_pairs(len(options))
        pair_indices = get_pair_index(options[first], options[second], orders.shape[1])
        ranks = np.argsort(orders, axis=1)[:, options]
        return cls(options, pair_indices, np.ones_like(pair_indices), np.argsort(ranks, axis=1))

    def restrict_patterns(self, patterns: ResponsePatterns) -> ResponsePatterns:
        """Return the distinct patterns on the block's pairs, not yet multiplied by `shares`."""
        margins = patterns.margins.take(self.pair_indices, axis=1)
        return find_patterns(margins, PackedMargins.from_margins(margins), patterns.weights)


def cover_pairs(
    priorities: Array, block_size: int, multiplicity: int, max_block_count: int
) -> list[Array]:
    """Return sets of `block_size` options that hold each pair `multiplicity` times, greedily.

    `priorities` is a symmetric integer matrix. Pairs of priority 0 need no block, and pairs of low
    priority remain uncovered if `max_block_count` is reached.
    """
    deficits = priorities * multiplicity
    option_deficits = deficits.sum(axis=1)
    option_sets: list[Array] = []
    while option_deficits.any() and len(option_sets) < max_block_count:
        options = [int(option_deficits.argmax())]
        options.append(int(deficits[options[0]].argmax()))
        while len(options) < block_size:
            gains = (deficits[options] + _COVERED_PAIR_WEIGHT * priorities[options]).sum(axis=0)
            gains += _OUTSIDE_PAIR_WEIGHT * option_deficits
            gains[options] = -1
            options.append(int(gains.argmax()))
        submatrix = np.ix_(options, options)
        covered = np.minimum(deficits[submatrix], priorities[submatrix])
        deficits[submatrix] -= covered
        option_deficits[options] -= covered.sum(axis=1)
        option_sets.append(np.sort(options))
    return option_sets


def allocate_shares(blocks: list[Block], proportions: Array, share_total: int) -> list[Block]:
    """Return `blocks` with shares that add up to `share_total` for each covered pair.

    `proportions` is positive, per (block, pair). Cumulative sums are rounded, so that the rounding
    errors of one pair cancel.
    """
    pair_indices = np.array([block.pair_indices for block in blocks])
    totals = np.bincount(pair_indices.ravel(), proportions.ravel())
    cumulative = np.zeros(len(totals))
    allocated = np.zeros(len(totals), np.int64)
    new_blocks = []
    for block, pairs, block_proportions in zip(blocks, pair_indices, proportions, strict=True):
        cumulative[pairs] += block_proportions / totals[pairs]
        shares = np.rint(share_total * cumulative[pairs]).astype(np.int64) - allocated[pairs]
        allocated[pairs] += shares
        new_blocks.append(replace(block, shares=shares))
    return new_blocks
