"""Exhaustive enumeration of every set of k orders: the oracle for tiny problems."""

from itertools import batched, combinations
from math import comb

import numpy as np

from relagg.core.errors import Unsupported
from relagg.core.jit.kernels import Array
from relagg.core.run import Run
from relagg.problems.orders.packed import PackedMargins
from relagg.problems.orders.problem import OrdersProblem
from relagg.problems.orders.solutions import compute_order_signs

MAX_ORDERS = 400_000
MAX_STEPS = 2_000_000_000
# The maximum number of entries in the orders' precedence matrices.
_MAX_MATRIX_ENTRIES = 200 * MAX_ORDERS


def enumerate_orders(problem: OrdersProblem, run: Run) -> None:
    orders = list_admissible_orders(problem.required)
    patterns = problem.patterns
    pattern_count = len(patterns.weights)
    k = min(problem.clusters, len(orders), pattern_count)
    if comb(len(orders), k) * k * pattern_count > MAX_STEPS / (1 if k > 1 else 20):
        raise Unsupported(
            f"There are too many ways to choose {k} of {len(orders):,} orders. Use exact."
        )
    run.prove(problem.loose_bound())
    packed = PackedMargins.from_margins(patterns.margins)
    distances = packed.compute_distances(compute_order_signs(orders))
    batch_size = 1 + 2**20 // (k * distances.shape[1])
    for batch in batched(combinations(range(len(orders)), k), batch_size, strict=False):
        subsets = np.array(batch)
        costs = distances[subsets].min(axis=1) @ patterns.weights
        run.offer(orders[subsets[costs.argmin()]])
        if run.stopped:
            return
    run.prove_exhausted()


def list_admissible_orders(required: Array) -> Array:
    """Return every linear extension of the precedence matrix `required`, one per row."""
    prefixes = np.zeros((1, 0), np.int16)
    is_used = np.zeros((1, len(required)), bool)
    for _ in range(len(required)):
        prefix_indices, options = np.nonzero(~is_used & ~(~is_used @ required))
        if len(options) > MAX_ORDERS or len(options) * required.size > _MAX_MATRIX_ENTRIES:
            raise Unsupported(f"enumerate lists at most {MAX_ORDERS:,} orders. Use exact.")
        prefixes = np.c_[prefixes[prefix_indices], options]
        is_used = is_used[prefix_indices]
        is_used[np.arange(len(options)), options] = True
    return prefixes
