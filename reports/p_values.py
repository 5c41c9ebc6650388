"""Format Monte Carlo p values, which cannot fall below 1 / (replications + 1)."""

from decimal import ROUND_CEILING, Context

from relagg.analysis.blim import Undefined
from relagg.core.text import format_count

P_VALUE_FORMAT = ".3g"


class _PValueFloor(float):
    """The minimum p value of a test. It is formatted as a bound, and exported as a number."""

    def __format__(self, format_spec: str) -> str:
        bound = Context(prec=2, rounding=ROUND_CEILING).create_decimal(repr(self))
        return f"≤ {bound.normalize():f}"


def mark_p_value_floor(p: float | Undefined, replications: int) -> float | Undefined:
    """Return `p` as a table cell, shown with "≤" if no replication was as extreme as the data."""
    if isinstance(p, Undefined) or p > 1 / (replications + 1):
        return p
    return _PValueFloor(p)


def describe_p_value(p: float, replications: int) -> str:
    """Return "p = 0.31", or for the minimum "p ≤ 0.001, from 1,000 replications"."""
    if isinstance(floor := mark_p_value_floor(p, replications), _PValueFloor):
        return f"p {floor}, from {format_count(replications, 'replication')}"
    return f"p = {p:{P_VALUE_FORMAT}}"
