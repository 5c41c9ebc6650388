"""Margins packed into bit planes, so that a distance is a few population counts."""

from dataclasses import dataclass

import numpy as np

from relagg.core.jit.kernels import Array, kernel, popcount

# The number of distances that `find_nearest` holds in memory at a time.
_MAX_BATCH_DISTANCES = 2**22


@dataclass(frozen=True, eq=False)
class PackedMargins:
    """Integer margins with one bit per pair. Rows are the last axis, which the kernel vectorises.

    Attributes:
        positive: Per (word, row), the bits of the pairs whose margin is positive.
        planes: Per (binary digit, word, row), the bits of the margins' absolute values. Margins
            in {-1, 0, 1} need one plane.
    """

    positive: Array
    planes: Array

    @classmethod
    def from_margins(cls, margins: Array) -> PackedMargins:
        """Pack integer margins of the shape (rows, pairs)."""
        magnitudes = np.abs(margins)
        digit_count = max(1, int(magnitudes.max(initial=0)).bit_length())
        planes = [_pack_bits(magnitudes & (1 << digit) != 0).T for digit in range(digit_count)]
        return cls(np.ascontiguousarray(_pack_bits(margins > 0).T), np.ascontiguousarray(planes))

    def compute_distances(self, signs: Array) -> Array:
        """Return per (centroid, row) the sum of |margin| over the pairs on which they disagree."""
        distances = np.zeros((len(signs), self.positive.shape[1]), np.int64)
        _add_distances(self.positive, self.planes, _pack_bits(signs > 0), distances)
        return distances

    def count_conflicts(self, row: int) -> Array:
        """Return for each row the number of pairs whose margin has the opposite sign in `row`."""
        nonzero = np.bitwise_or.reduce(self.planes)
        opposite = (self.positive ^ self.positive[:, [row]]) & nonzero & nonzero[:, [row]]
        return np.bitwise_count(opposite).sum(axis=0, dtype=np.int64)

    def find_nearest(self, signs: Array) -> tuple[Array, Array]:
        """Return each row's nearest centroid in `signs` (the first if tied), and its distance."""
        row_count = self.positive.shape[1]
        labels = np.zeros(row_count, np.int64)
        min_distances = np.full(row_count, np.iinfo(np.int64).max)
        batch_size = max(1, _MAX_BATCH_DISTANCES // row_count)
        for start in range(0, len(signs), batch_size):
            distances = self.compute_distances(signs[start : start + batch_size])
            _update_nearest(distances, start, labels, min_distances)
        return labels, min_distances


def _pack_bits(flags: Array) -> Array:
    """Return rows of Booleans as rows of 64-bit words, padded with zeros."""
    word_count = -(-flags.shape[1] // 64)
    packed_bytes = np.packbits(flags, axis=1, bitorder="little")
    padded = np.zeros((len(flags), 8 * word_count), np.uint8)
    padded[:, : packed_bytes.shape[1]] = packed_bytes
    return padded.view(np.uint64)


@kernel
def _add_distances(positive: Array, planes: Array, centroids: Array, distances: Array) -> None:
    """Add the weighted Hamming distance Σ_d 2^d × popcount((positive ^ centroid) & planes[d])."""
    for c in range(len(centroids)):
        totals = distances[c]
        for digit in range(len(planes)):
            for word in range(len(positive)):
                centroid_bits = centroids[c, word]
                sign_bits = positive[word]
                magnitude_bits = planes[digit, word]
                for i in range(len(totals)):
                    disagreements = (sign_bits[i] ^ centroid_bits) & magnitude_bits[i]
                    totals[i] += popcount(disagreements) << digit


@kernel
def _update_nearest(distances: Array, start: int, labels: Array, min_distances: Array) -> None:
    """Update the running argmin with the centroids start, start + 1, ... in `distances`."""
    for c in range(len(distances)):
        for i in range(len(labels)):
            labels[i] = start + c if distances[c, i] < min_distances[i] else labels[i]
            min_distances[i] = min(min_distances[i], distances[c, i])
