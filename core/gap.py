"""The relative gap between an objective and a bound."""


def compute_gap(objective: float, reference: float) -> float:
    """Return |`reference` − `objective`| / |`objective`|, with the divisor 1 in place of 0."""
    return abs(reference - objective) / (abs(objective) or 1)


def is_gap_closed(objective: float | None, bound: float | None, tolerance: float) -> bool:
    """Return whether `bound` proves `objective` optimal to the relative `tolerance`."""
    if objective is None or bound is None:
        return False
    return abs(bound - objective) <= tolerance * abs(objective)
