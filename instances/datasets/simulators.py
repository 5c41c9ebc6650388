"""Seeded simulators: tables with planted clusters, and the k-orders paper's studies.

A simulator's parameters are its factors. Users write their names, as in `study1:states=3`.
"""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from relagg.core.errors import InputError, make_unknown_name_error
from relagg.core.jit.kernels import Array, select_int_dtype
from relagg.core.labels import list_pairs
from relagg.core.validation import validate_integer
from relagg.problems.condorcet.table import MISSING, Table
from relagg.problems.orders.design import Design
from relagg.problems.orders.preferences import MAX_CELLS, Preferences, check_size
from relagg.problems.orders.solutions import compute_order_signs

MAX_STATES = 10_000
_MAX_CATEGORIES = 10_000
_MAX_LEVELS = 10
_MAX_CONSECUTIVE_DUPLICATES = 2000
_BLOCK_CELLS = 2**22  # Random numbers are drawn in blocks of this size, to limit memory.


def simulate_planted(
    rows: int = 60,
    columns: int = 12,
    clusters: int = 4,
    categories: int = 4,
    noise: float = 0.3,
    missing: float = 0.0,
    seed: int = 0,
) -> Table:
    """Return a table whose rows are copies of their cluster's random prototype.

    Each cell is redrawn with probability `noise`, and then removed with probability `missing`.
    """
    if rows * columns > MAX_CELLS or clusters > rows or categories > _MAX_CATEGORIES:
        raise InputError(
            f"A planted table has at most {MAX_CELLS:,} cells, {_MAX_CATEGORIES:,} categories and "
            f"one cluster per row. Got {rows=}, {columns=}, {categories=} and {clusters=}."
        )
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(rows) % clusters)
    prototypes = rng.integers(categories, size=(clusters, columns))
    codes = prototypes.astype(select_int_dtype(categories))[labels]
    for block in np.array_split(codes, math.ceil(codes.size / _BLOCK_CELLS)):
        is_redrawn = rng.random(block.shape) < noise
        block[is_redrawn] = rng.integers(categories, size=int(is_redrawn.sum()))
        block[rng.random(block.shape) < missing] = MISSING
    column_names = [f"v{j + 1}" for j in range(columns)]
    category_names = [f"c{code + 1}" for code in range(categories)]
    return Table(codes, column_names, [category_names] * columns, truth=labels)


def simulate_study1(
    respondents: int = 500,
    states: int = 10,
    error: float = 0.1,
    min_error: float | None = None,
    options: int = 10,
    seed: int = 0,
    sample: int = 0,
) -> Preferences:
    """Simulate Study 1, which has one component: the states are random permutations.

    Each direction of each pair has an error rate in (`min_error`, `error`], an interval 0.1 wide
    by default. `seed` determines the states and the rates, and `sample` the respondents.
    """
    check_size(respondents, options)
    names = [f"s{a + 1}" for a in range(options)]
    orders = _sample_distinct_orders(lambda rng: rng.permutation(options), states, seed)
    return _sample_responses(names, orders, respondents, error, min_error, seed, sample)


def simulate_study2(
    respondents: int = 500,
    states: int = 10,
    error: float = 0.1,
    min_error: float | None = None,
    levels: int = 4,
    seed: int = 0,
    sample: int = 0,
) -> Preferences:
    """Simulate Study 2: the states extend the pointwise order of two components.

    Every pair is asked, including those that the pointwise order decides.
    """
    check_size(respondents, levels**2)
    if levels > _MAX_LEVELS:
        raise InputError(f"The factor 'levels' must be at most {_MAX_LEVELS}, not {levels}.")
    design = Design.full(
        {
            component: [f"{component[0]}{level + 1}" for level in range(levels)]
            for component in ("economy", "health")
        }
    )
    names = list(design.options)
    required = design.compute_dominance(names)
    orders = _sample_distinct_orders(
        lambda rng: _sample_linear_extension(required, rng), states, seed
    )
    preferences = _sample_responses(names, orders, respondents, error, min_error, seed, sample)
    return replace(preferences, design=design)


def simulate_study3(
    respondents: int = 400, states: int = 10, error: float = 0.05, seed: int = 0, sample: int = 0
) -> Preferences:
    """Simulate Study 3, which is Study 2 with error rates from 0 up to `error`."""
    return simulate_study2(
        respondents, states, error, min_error=0.0, levels=4, seed=seed, sample=sample
    )


def simulate_lockdown(
    respondents: int = 400, states: int = 10, error: float = 0.1, seed: int = 0, sample: int = 0
) -> Preferences:
    """Simulate Study 3 on only the 36 pairs that monotonicity leaves free."""
    preferences = simulate_study3(respondents, states, error, seed, sample)
    assert preferences.design is not None
    required = preferences.design.compute_dominance(preferences.options)
    is_free = ~(required | required.T)[list_pairs(len(required))]
    return replace(
        preferences, wins=preferences.wins * is_free, losses=preferences.losses * is_free
    )


SIMULATORS: dict[str, Callable[..., Table | Preferences]] = {
    "planted": simulate_planted,
    "study1": simulate_study1,
    "study2": simulate_study2,
    "study3": simulate_study3,
    "lockdown": simulate_lockdown,
}


def run_simulator(name: str, **factors: object) -> Table | Preferences:
    """Check `factors`, and run the simulator `name` with them."""
    check_factors(name, factors)
    return SIMULATORS[name](**factors)


def check_factors(name: str, factors: Mapping[str, object]) -> None:
    """Raise `InputError` for an unknown simulator or factor, or a value that is out of range."""
    if name not in SIMULATORS:
        raise make_unknown_name_error("simulator", name, SIMULATORS)
    parameters = inspect.signature(SIMULATORS[name]).parameters
    for factor, value in factors.items():
        if factor not in parameters:
            raise make_unknown_name_error(f"factor of {name}", factor, parameters)
        if parameters[factor].annotation is int:
            minimum = 0 if factor in ("seed", "sample") else 1
            validate_integer(value, f"factor {factor!r}", minimum=minimum)
        elif not isinstance(value, int | float) or not 0 <= value <= 1:
            raise InputError(f"The factor {factor!r} must be between 0 and 1, not {value!r}.")


def _sample_distinct_orders(
    sample_order: Callable[[np.random.Generator], Array], order_count: int, seed: int
) -> Array:
    """Return `order_count` distinct orders, by rejecting duplicates."""
    if order_count > MAX_STATES:
        raise InputError(f"The factor 'states' must be at most {MAX_STATES:,}, not {order_count}.")
    rng = np.random.default_rng([seed, 0, order_count])
    orders: dict[bytes, Array] = {}
    duplicate_count = 0
    while len(orders) < order_count:
        order = sample_order(rng)
        duplicate_count = duplicate_count + 1 if order.tobytes() in orders else 0
        orders[order.tobytes()] = order
        if duplicate_count > _MAX_CONSECUTIVE_DUPLICATES:
            raise InputError(f"The options have too few orders for {order_count} distinct states.")
    return np.array(list(orders.values()))


def _sample_linear_extension(required: Array, rng: np.random.Generator) -> Array:
    """Extend a partial order as the paper does: by random pairs that keep it transitive."""
    precedes = required.astype(np.int64)
    while (is_incomparable := precedes + precedes.T + np.eye(len(precedes)) == 0).any():
        # (i, j) may be added if all that precede i precede j, and i precedes all that follow j.
        missing_counts = precedes.T @ (1 - precedes) + (1 - precedes) @ precedes.T
        candidates = np.argwhere(is_incomparable & (missing_counts == 0))
        precedes[tuple(candidates[rng.integers(len(candidates))])] = 1
    return np.argsort(-precedes.sum(axis=1))


def _sample_responses(
    option_names: list[str],
    orders: Array,
    respondent_count: int,
    max_error: float,
    min_error: float | None,
    seed: int,
    sample: int,
) -> Preferences:
    """Give each respondent one of `orders` at random, and answers with independent errors."""
    if min_error is None:
        min_error = max(0.0, max_error - 0.1)
    if min_error > max_error:
        raise InputError(f"min_error ({min_error}) is above error ({max_error}).")
    is_first_preferred = compute_order_signs(orders) > 0
    pair_count = is_first_preferred.shape[1]
    uniforms = np.random.default_rng([seed, 1]).random((2, pair_count))
    error_rates = max_error - (max_error - min_error) * uniforms
    win_probabilities = np.where(is_first_preferred, 1 - error_rates[0], error_rates[1])

    rng = np.random.default_rng(
        [seed, 2, sample, len(orders), respondent_count, round(max_error * 1e6)]
    )
    labels = rng.integers(len(orders), size=respondent_count)
    win_blocks = [
        rng.random((len(block), pair_count)) < win_probabilities[block]
        for block in np.array_split(labels, math.ceil(respondent_count * pair_count / _BLOCK_CELLS))
    ]
    wins = np.vstack(win_blocks).view(np.int8)
    return Preferences(option_names, wins, 1 - wins, truth=orders, covariates={"state": labels + 1})
