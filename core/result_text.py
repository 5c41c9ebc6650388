"""Plain-text descriptions of a result."""

from typing import TYPE_CHECKING

import numpy as np

from relagg.core.gap import compute_gap
from relagg.core.problem import Solution

if TYPE_CHECKING:
    from relagg.core.result import Result


def format_verdict(result: Result) -> str:
    """Return the objective, what is proven about it, and why the run ended early, if it did."""
    text = _describe_status(result)
    if result.status in ("optimal", "infeasible"):
        return text
    if result.interrupted:
        return f"{text} It was interrupted."
    if result.timed_out:
        return f"{text} Time ran out."
    return text


def _describe_status(result: Result) -> str:
    objective = result.objective
    if result.solution is None or objective is None:
        return "No solution exists." if result.infeasible else "No solution was found."

    def format_value(value: float) -> str:
        return f"{value:.10g}" if result.tolerance else str(value).removesuffix(".0")

    def format_bound(bound: float) -> str:
        return f"bound {format_value(bound)}, gap {compute_gap(objective, bound):.2%}"

    prefix = f"Objective {format_value(objective)},"
    if result.status == "optimal":
        precision = " to within a millionth" if result.gap else ""
        return f"{prefix} proven optimal{precision}."
    if result.status == "relaxed":
        return f"{prefix} with centroids that are not admissible orders."
    if result.bound is None:
        return f"{prefix} not proven optimal."
    text = f"{prefix} not proven: {format_bound(result.bound)}."
    if result.sampled_bound is not None:
        text += f" With 99% confidence, by sampling: {format_bound(result.sampled_bound)}."
    return text


def describe_clusters(solution: Solution, max_members: int) -> list[tuple[int, str]]:
    """Return each cluster's size, and its description or else its first `max_members` members."""
    sizes = np.bincount(solution.labels).tolist()
    descriptions = solution.descriptions()
    if descriptions is None:
        descriptions = _list_members(solution, sizes, max_members)
    return list(zip(sizes, descriptions, strict=True))


def _list_members(solution: Solution, sizes: list[int], max_members: int) -> list[str]:
    sorted_rows = np.argsort(solution.labels, kind="stable")
    descriptions = []
    start = 0
    for size in sizes:
        rows = sorted_rows[start : start + min(size, max_members)].tolist()
        text = ", ".join(
            f"row {row + 1}" if solution.rows is None else solution.rows[row] for row in rows
        )
        if size > max_members:
            text += f" and {size - max_members:,} more"
        descriptions.append(text)
        start += size
    return descriptions
