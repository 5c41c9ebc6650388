"""Copy a problem without the values that relagg has cached on it."""

from copy import copy
from functools import cache, cached_property

from relagg.core.problem import Problem


def copy_without_caches[T](value: T) -> T:
    """Return a shallow copy without relagg's cached properties, or `value` if it has none."""
    value_class: type = type(value)
    cached_names = _list_cached_properties(value_class)
    if not cached_names:
        return value
    duplicate = copy(value)
    for name in cached_names:
        vars(duplicate).pop(name, None)
    return duplicate


def copy_problem(problem: Problem) -> Problem:
    """Return a copy that shares the data, so that no run is timed with another run's caches."""
    duplicate = copy(copy_without_caches(problem))
    attributes = getattr(duplicate, "__dict__", {})
    attributes.update({name: copy_without_caches(value) for name, value in attributes.items()})
    return duplicate


@cache
def _list_cached_properties(value_class: type) -> list[str]:
    return [
        name
        for base in value_class.__mro__
        if base.__module__.startswith("relagg.")
        for name, attribute in vars(base).items()
        if isinstance(attribute, cached_property)
    ]
