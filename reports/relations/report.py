"""The report that `relagg rank --report` writes on a weak order, a partial order or a preorder."""

from collections.abc import Iterator

import numpy as np

from relagg.core.errors import InputError
from relagg.core.result import Result
from relagg.problems.relations.problem import RelationProblem
from relagg.problems.relations.solutions import Relation, WeakOrder
from relagg.reports.document import Document
from relagg.reports.orders.findings import format_names
from relagg.reports.parts import Heading, Paragraph, ReportFigure, ReportPart, ReportTable
from relagg.reports.relations.figures import plot_hasse_diagram
from relagg.reports.relations.findings import list_findings, list_group_names

_MAX_PLOTTED_GROUPS = 120
_MAX_LISTED_TIERS = 12
_MAX_LISTED_TIER_SIZE = 5


def build_relation_report(name: str, result: Result) -> Document:
    """Build the report on a weak order, a partial order or a preorder.

    Args:
        name: The name of the data, for the title.
        result: A result of a `RelationProblem`, as `solve` returns it.

    Returns:
        The report. Its method `write_page` writes it as HTML.

    Raises:
        InputError: If `result` has no solution or no `RelationProblem`.
    """
    problem, solution = result.problem, result.solution
    if not isinstance(problem, RelationProblem) or not isinstance(solution, Relation):
        raise InputError("Expected a result with a RelationProblem and a solution.")
    groups = list_group_names(solution)
    if isinstance(solution, WeakOrder):
        tiers = [format_names(tier, _MAX_LISTED_TIER_SIZE, " = ") for tier in groups]
        if len(tiers) > _MAX_LISTED_TIERS:
            tiers[_MAX_LISTED_TIERS:] = ["…"]
        summary = f"{' > '.join(tiers)}. {result.verdict}"
        parts = list(_build_tier_section(groups))
    else:
        summary = result.verdict
        parts = list(_build_diagram_section(solution, groups))
    if problem.preferences is not None and (notes := problem.preferences.notes):
        parts += [Heading("How the data were read"), *map(Paragraph, notes)]
    title = f"{solution.relation_class.noun.capitalize()} of {name}"
    return Document(title, [summary, *list_findings(problem, solution)], parts)


def _build_tier_section(tiers: list[list[str]]) -> Iterator[ReportPart]:
    rows = [(number, len(tier), ", ".join(tier)) for number, tier in enumerate(tiers, 1)]
    caption = "The tiers, best first. The options of a tier are tied."
    yield Heading("Tiers")
    yield ReportTable("tiers", caption, {"tier": "d", "size": "d", "options": ""}, rows)


def _build_diagram_section(solution: Relation, groups: list[list[str]]) -> Iterator[ReportPart]:
    covers = solution.compute_covers()
    is_isolated = ~(covers.any(axis=0) | covers.any(axis=1))
    # Isolated groups come last. Any prefix is closed upward, so it has the same covers.
    plotted = np.argsort(is_isolated, kind="stable")[:_MAX_PLOTTED_GROUPS]
    edges = [(a, b) for a, b in np.argwhere(covers[np.ix_(plotted, plotted)]).tolist()]
    figure, is_horizontal = plot_hasse_diagram([groups[g] for g in plotted], edges)
    caption = (
        "An option is before every option that it reaches by following lines "
        f"{'to the right' if is_horizontal else 'downward'}. Position alone orders nothing."
    )
    if solution.relation_class.allows_tie:
        caption += " The options in one box are tied."
    if len(plotted) < len(groups):
        caption += f" The first {len(plotted)} of {len(groups):,} boxes are drawn."
    yield Heading("Hasse diagram")
    yield ReportFigure("hasse", caption, figure)
    rows = [
        (" = ".join(group), ", ".join(groups[g][0] for g in np.flatnonzero(is_covered)))
        for group, is_covered in zip(groups, covers, strict=True)
    ]
    caption = "Each box, and the first option of each box directly after it."
    yield ReportTable("covers", caption, {"options": "", "directly before": ""}, rows)
