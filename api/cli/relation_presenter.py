"""The output of `rank` for a weak order, a partial order or a preorder."""

from typing import TYPE_CHECKING

from relagg.cli.presenter import ResultPresenter
from relagg.cli.printing import print_wrapped
from relagg.core.text import escape_control_characters
from relagg.instances.tabular.columns import Column
from relagg.problems.relations.problem import RelationProblem
from relagg.problems.relations.solutions import Relation, WeakOrder
from relagg.reports.relations.findings import list_findings, list_group_names

if TYPE_CHECKING:
    from relagg.reports.document import Document


class RelationPresenter(ResultPresenter):
    @property
    def problem(self) -> RelationProblem:
        assert isinstance(self.result.problem, RelationProblem)
        return self.result.problem

    @property
    def solution(self) -> Relation:
        assert isinstance(self.result.solution, Relation)
        return self.result.solution

    @property
    def solution_key(self) -> str:
        return "arcs" if self.problem.relation_class.allows_incomparable else "tiers"

    def print_solution(self) -> None:
        if isinstance(self.solution, WeakOrder):
            print("Tiers, best first:")
            lines = [
                f"{number}. {line}" for number, line in enumerate(self.solution.descriptions(), 1)
            ]
        else:
            if len(self.solution) < self.problem.size:
                print("Each group of tied options, and one option of each group directly after it:")
            else:
                print("Each option, and those directly after it:")
            lines = self._list_diagram_lines()
        for line in lines:
            print_wrapped(escape_control_characters(line), is_indented=True)

    def build_report(self) -> Document:
        from relagg.reports.relations.report import build_relation_report

        return build_relation_report(self.args.input, self.result)

    def list_remarks(self) -> list[str]:
        return list(list_findings(self.problem, self.solution))

    def build_summary(self) -> dict[str, object]:
        summary = super().build_summary()
        summary.setdefault(self.solution_key, None)
        return summary | {"relation": self.problem.relation}

    def build_output_columns(self) -> list[Column]:
        return [
            Column.from_cells(series.name, series.to_list()) for series in self.result.to_frame()
        ]

    def _list_diagram_lines(self) -> list[str]:
        """Return a line per group with a successor or a tie, and one for the isolated options."""
        solution = self.solution
        covers = solution.compute_covers()
        descriptions = solution.descriptions()
        lines = []
        isolated_names = []
        for label, names in enumerate(list_group_names(solution)):
            if len(names) > 1 or covers[label].any():
                lines.append(descriptions[label])
            elif not covers[:, label].any():
                isolated_names += names
        if isolated_names:
            lines.append(f"Unordered against all others: {', '.join(isolated_names)}")
        return lines
