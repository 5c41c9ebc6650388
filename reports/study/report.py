"""The report that `relagg analyze` writes, for one or more groups of respondents."""

from collections.abc import Iterator, Mapping
from typing import cast

import numpy as np

from relagg.analysis.preferences.covariates import SmallGroup
from relagg.analysis.preferences.group_differences import compare_groups
from relagg.analysis.preferences.study import Study
from relagg.analysis.structure import structure_graph
from relagg.problems.orders.solutions import Orders
from relagg.reports.document import Document
from relagg.reports.orders.figures import plot_ranks
from relagg.reports.orders.findings import format_names
from relagg.reports.parts import Heading, Paragraph, ReportFigure, ReportPart
from relagg.reports.study import figures, tables
from relagg.reports.study.findings import (
    describe_group_differences,
    describe_small_group,
    describe_study,
)


def build_study_report(
    name: str, groups: Mapping[str, Study | SmallGroup], time_limit: float | None = None
) -> Document:
    """Build the report on each group's study. `time_limit` applies to the permutation test."""
    has_groups = len(groups) > 1
    studies = {group: study for group, study in groups.items() if isinstance(study, Study)}
    findings: list[str] = []
    parts: list[ReportPart] = []
    if studies:
        parts += [Heading("Overview"), tables.build_overview_table(studies)]
    # A small group's noise would hide the differences between the others. The test is valid for
    # any size, so small groups are compared if there is nothing else to compare.
    compared = studies if len(studies) > 1 else groups
    problems = {
        group: study.problem for group, study in compared.items() if study.problem is not None
    }
    if len(problems) > 1:
        first = next(iter(groups.values()))
        differences = compare_groups(
            list(problems.values()), first.replications, first.seed, time_limit
        )
        findings += describe_group_differences(differences, first.replications)
        if omitted := [group for group in groups if group not in problems]:
            findings.append(f"That test leaves out {format_names(omitted)}.")
        parts += [Heading("Differences"), tables.build_difference_table(problems, differences)]
    if studies:
        parts += [Heading("Fit"), tables.build_fit_table(studies, has_groups)]
    parts += _build_component_section(studies, has_groups)
    for number, (group, study) in enumerate(groups.items(), 1):
        prefix = f"{group}: " if has_groups else ""
        if isinstance(study, SmallGroup):
            findings.append(prefix + describe_small_group(study.problem))
            continue
        findings += [prefix + finding for finding in describe_study(study)]
        parts.append(Heading(group if has_groups else "States"))
        parts += _build_group_parts(study, f"-{number}" if has_groups else "")
    return Document(f"Preference study of {name}", findings, parts)


def _build_component_section(
    studies: Mapping[str, Study], has_groups: bool
) -> Iterator[ReportPart]:
    trade_offs = {group: study.components for group, study in studies.items() if study.components}
    if trade_offs:
        caption = "The probability of the states that settle more trade-offs for each component."
        yield Heading("Components")
        yield tables.build_component_table(studies, has_groups)
        yield ReportFigure("favouring", caption, figures.plot_favoring_probabilities(trade_offs))


def _build_group_parts(study: Study, name_suffix: str) -> Iterator[ReportPart]:
    yield tables.build_state_table(study, f"states{name_suffix}")
    yield _build_structure_figure(study, f"structure{name_suffix}")
    caption = "Error rates by pair. A cross marks an undefined rate: no state could err that way."
    yield ReportFigure(f"errors{name_suffix}", caption, figures.plot_error_rates(study))
    yield tables.build_error_table(study, f"errors{name_suffix}")
    if not study.problem.free.all():
        yield Paragraph(
            "The models cover the free pairs. Required pairs count as violations below."
        )
    yield tables.build_respondent_table(study, f"respondents{name_suffix}")


def _build_structure_figure(study: Study, name: str) -> ReportFigure:
    """Plot the structure's graph if most states have a neighbor in it, and otherwise the ranks."""
    structure = study.structures["k-orders"]
    trade_offs = study.components
    if np.mean([degree > 0 for _, degree in structure_graph(structure.signs).degree]) > 0.5:
        caption = (
            "The preference structure. Solid lines join states that differ on one pair, and dotted "
            "lines join the rest to their nearest. A larger circle is a likelier state."
        )
        if trade_offs is not None:
            caption += " On the dashed line, both components weigh the same."
        return ReportFigure(name, caption, figures.plot_structure(study))
    caption = "The preference structure: each state's probability, and its rank for each option."
    column_order = None
    if trade_offs is not None:
        column_order = np.argsort(-trade_offs.weights[:, 0], kind="stable")
        caption += f" States to the left settle more trade-offs for {trade_offs.names[0]}."
    states = cast(Orders, structure.result.solution)
    figure = plot_ranks(states, structure.fit.probabilities, "state", column_order)
    return ReportFigure(name, caption, figure)
