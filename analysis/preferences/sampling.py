"""Subsamples of respondents, and p values of resampling tests."""

import numpy as np

from relagg.analysis.blim import Undefined
from relagg.core.jit.kernels import Array
from relagg.problems.orders.problem import OrdersProblem

SIGNIFICANCE_LEVEL = 0.05


def compute_p_value(exceedance_count: int, replications: int) -> float | Undefined:
    """Return the Monte Carlo p value, from the replications at least as extreme as the data."""
    min_replications = round(1 / SIGNIFICANCE_LEVEL) - 1
    if replications < min_replications:
        return Undefined(
            f"too few replications to reject at the {SIGNIFICANCE_LEVEL:.0%} level "
            f"({replications}, where it takes {min_replications})"
        )
    return (exceedance_count + 1) / (replications + 1)


def sample_respondents(frequencies: Array, max_size: int, rng: np.random.Generator) -> Array:
    """Sample up to `max_size` respondents without replacement, and return the row of each.

    Row i represents `frequencies[i]` respondents.
    """
    population_size = int(frequencies.sum())
    draws = np.sort(rng.choice(population_size, min(population_size, max_size), replace=False))
    return np.searchsorted(np.cumsum(frequencies), draws, "right")


def split_respondents(
    problem: OrdersProblem, rng: np.random.Generator
) -> tuple[OrdersProblem, OrdersProblem] | None:
    """Return a training set of two thirds of the rows with answers, and the validation set.

    With fewer than three such rows, return `None`.
    """
    rows = np.flatnonzero(problem.margins.any(axis=1) & (problem.weights > 0))
    if len(rows) < 3:
        return None
    training_rows, validation_rows = np.split(rng.permutation(rows), [2 * len(rows) // 3])
    return problem.take(np.sort(training_rows)), problem.take(np.sort(validation_rows))
