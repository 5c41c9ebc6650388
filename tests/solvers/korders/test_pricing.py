"""Pricing, against the profits of all permutations."""

from itertools import permutations

import numpy as np
import pytest

from relagg.problems.orders.solutions import compute_order_signs
from relagg.solvers.korders import pricing


@pytest.mark.parametrize("max_columns", [7, 720])
@pytest.mark.parametrize("step_work", [100, 1e9])
def test_price_columns_returns_highest_profits_however_search_is_split(
    monkeypatch, step_work, max_columns
):
    monkeypatch.setattr(pricing, "_STEP_WORK", step_work)
    rng = np.random.default_rng(max_columns)
    margins = rng.integers(-3, 4, (20, 15))
    lattice = pricing.build_pricing_lattice(margins, np.zeros((6, 6), bool), np.dtype(np.int16))
    duals, weights = np.zeros((2, len(lattice.min_distances)), np.int32)
    duals[:20], weights[:20] = rng.integers(5, 40, 20), rng.integers(1, 4, 20)
    signs = compute_order_signs(np.array(list(permutations(range(6)))))
    distances = np.maximum(-signs[:, None] * margins, 0).sum(axis=2)
    profits = np.sort(np.maximum(duals[:20] - weights[:20] * distances, 0).sum(axis=1))
    threshold = int(profits[300])

    steps = lattice.price_columns(duals, weights, threshold, max_columns, np.zeros(1, np.uint8))
    with pytest.raises(StopIteration) as end:
        while True:
            next(steps)
    priced = end.value.value

    assert sorted(priced.profits) == list(profits[profits > threshold][-max_columns:])
    assert len(np.unique(priced.orders, axis=0)) == len(priced.orders)
