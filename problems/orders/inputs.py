"""Convert the data argument of a problem on preferences."""

import inspect
from collections.abc import Collection
from dataclasses import replace
from os import PathLike
from typing import Any

from relagg.core.errors import InputError, check_keywords
from relagg.core.row_weights import WeightType
from relagg.problems.orders.converter import load_preference_converter
from relagg.problems.orders.graphs import convert_digraph
from relagg.problems.orders.preferences import Preferences


def check_read_options(problem_class: type, read_options: Collection[str]) -> None:
    """Raise `InputError` for a keyword that neither `problem_class` nor `load` takes."""
    if read_options:
        own_keywords = list(inspect.signature(problem_class).parameters)[:-1]
        valid_keywords = [*own_keywords, *load_preference_converter().list_read_options()]
        check_keywords(problem_class.__name__, read_options, dict.fromkeys(valid_keywords))


def convert_input(
    data: Any, weight_type: WeightType | None, read_options: dict[str, object]
) -> object:
    """Return a frame, an array or a graph as preferences, and any other `data` unchanged."""
    if isinstance(data, str | PathLike):
        raise InputError(f"To read {data}, pass relagg.load({str(data)!r}, problem='orders').")
    is_graph = hasattr(data, "is_multigraph")  # Duck typing: networkx is slow to import.
    # The results of `load` have a `kind`, and a `Table` has `columns` too.
    is_loaded = hasattr(type(data), "kind")
    if not (data is None or is_graph or is_loaded):
        read_options = {"weight_type": weight_type, **read_options}
        return load_preference_converter().read_preferences(data, read_options)
    if read_options:
        raise InputError(
            f"{', '.join(read_options)} can only be given with an array or a data frame."
        )
    if weight_type is not None and isinstance(data, Preferences):
        return replace(data, weight_type=weight_type)
    return convert_digraph(data) if is_graph else data
