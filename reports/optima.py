"""What the terminal and the page say about the outcome of `--all-optima`."""

import sys
from typing import TYPE_CHECKING

from relagg.core.result import Optima, Result

if TYPE_CHECKING:
    from relagg.reports.parts import ReportPart


def describe_optimum_count(optima: Optima) -> str:
    optimum_count = len(optima.results)
    if optimum_count == 1:
        clause = "the optimum is unique" if optima.complete else "there is at least 1 optimum"
    else:
        clause = f"there are {'exactly' if optima.complete else 'at least'} {optimum_count} optima"
    problem = optima.best.problem
    if problem is not None and "required pairs" in problem.features:
        return f"Given the required pairs, {clause}."
    return f"{clause.capitalize()}."


def describe_optimum(result: Result) -> list[str]:
    """Return the relation in one line, or all members of each cluster."""
    descriptions = [description for _, description in result.describe_clusters(sys.maxsize)]
    if result.kind == "relations":
        return [("; " if result.tiers is None else " > ").join(descriptions)]
    return descriptions


def build_optima_section(optima: Optima) -> list[ReportPart]:
    from relagg.reports.parts import Heading, ReportTable

    rows: list[tuple[object, ...]]
    numbered = list(enumerate(map(describe_optimum, optima.results), 1))
    if optima.best.kind != "condorcet":
        columns = {"optimum": "d", "order": ""}
        rows = [(number, order) for number, (order,) in numbered]
    else:
        columns = {"optimum": "d", "cluster": "d", "members": ""}
        rows = [(number, *row) for number, clusters in numbered for row in enumerate(clusters)]
    caption = f"{describe_optimum_count(optima)} They are equally good."
    return [Heading("Optima"), ReportTable("optima", caption, columns, rows)]
