"""Group and average values."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean


def group_by[T, K: Hashable](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Return the items by key, with the keys in order of first occurrence."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def compute_mean(values: Iterable[float | None]) -> float | None:
    """Return the mean of the values that are not `None`, if there are any.

    The mean of equal values is exactly that value, so that rounding cannot break a tie.
    """
    numbers = [value for value in values if value is not None]
    if not numbers:
        return None
    return fmean(numbers) if len(set(numbers)) > 1 else numbers[0]


def compute_complete_mean(values: Sequence[float | None]) -> float | None:
    """Return the mean, or `None` if any value is missing: a mean of the others would be biased."""
    return None if None in values else compute_mean(values)


def compute_mean_objective(values: Sequence[float | None]) -> float | None:
    """Return the complete mean, rounded to one decimal if the values are differing integers."""
    if (mean := compute_complete_mean(values)) is None:
        return None
    return mean if any(isinstance(value, float) for value in values) else round(mean, 1)


def find_best(values: Iterable[float | None], sense: int) -> float | None:
    """Return the highest value that is not `None` if `sense` is 1, or the lowest if it is -1."""
    numbers = (value for value in values if value is not None)
    return max(numbers, key=lambda value: sense * value, default=None)
