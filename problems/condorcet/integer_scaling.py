"""Scale fractional pair weights to the integers that the built-in methods require."""

from typing import TYPE_CHECKING

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.rounding import round_outward
from relagg.core.sparse import get_entries, replace_entries
from relagg.problems.condorcet.matrices import apply_row_weights

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def round_matrix_up[M: (Array, csr_array)](
    matrix: M, row_weights: Array, apart: Array, best: float | None
) -> tuple[M, float]:
    """Return an integer matrix that includes `row_weights`, and its scale.

    Entries are rounded up, so an upper bound for the result is valid for the input. The pairs in
    `apart` become 0, since no feasible partition joins them. `best` is a feasible objective value.
    """
    weighted = apply_row_weights(matrix, row_weights.astype(np.float64))
    for i, j in apart.tolist():
        if weighted[i, j]:  # Do not add entries to a sparse matrix.
            weighted[i, j] = weighted[j, i] = 0
    values = get_entries(weighted)
    # A penalty that exceeds the largest possible gain excludes its pair, and can be clipped.
    if max_penalty := values[values > 0].sum() + 2 * max(0, -(best or 0)):
        values = np.maximum(values, -max_penalty)
    integers, scale = round_outward(values, 1, np.abs(values).sum() / 2)
    return replace_entries(weighted, integers), scale
