"""Parameter grids of methods and instances, and the names of their points."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product


def expand_grid(grid: Mapping[str, Sequence[object]]) -> Iterator[dict[str, object]]:
    """Yield each combination of the values in `grid`. An empty grid has one empty point."""
    for values in product(*grid.values()):
        yield dict(zip(grid, values, strict=True))


def format_point_name(prefix: str, point: Mapping[str, object]) -> str:
    """Return a name such as `planted rows=20 seed=0`."""
    return " ".join([prefix, *(f"{key}={value}" for key, value in point.items())])
