"""How `cluster`, `rank` and `orders` show a result: as text, as JSON, as rows and as a page."""

import json
from abc import ABC, abstractmethod
from argparse import Namespace
from dataclasses import replace
from typing import TYPE_CHECKING

from relagg.cli.printing import print_wrapped
from relagg.cli.streams import print_note
from relagg.core.deadline import TimeBudget
from relagg.core.result import Result
from relagg.instances.loaded_input import LoadedInput
from relagg.instances.tabular.columns import Column
from relagg.instances.writers.result_columns import build_cluster_columns
from relagg.reports.optima import build_optima_section, describe_optimum, describe_optimum_count
from relagg.reports.time_limits import INCOMPLETE_UNIQUENESS

if TYPE_CHECKING:
    from relagg.reports.document import Document
    from relagg.solvers.optima import Optima

# The fraction of the time limit that the solve leaves for a bootstrap or a report's searches.
ANALYSIS_TIME_FRACTION = 0.25
_PRINTED_METRICS = (
    "quality",
    "inertia",
    "accuracy",
    "adjusted_rand",
    "discrepancy",
    "recall",
    "precision",
)


class ResultPresenter(ABC):
    """The output of one solving command. A subclass adds what is specific to its problem.

    Attributes:
        budget: What the solve has left of the time limit.
        optima: The outcome of `--all-optima`, if it was given.
        cut_short: The stages that the time limit ended, by their names in `--json`.
    """

    def __init__(
        self,
        args: Namespace,
        loaded: LoadedInput,
        result: Result,
        budget: TimeBudget,
        optima: Optima | None,
    ) -> None:
        self.args = args
        self.loaded = loaded
        self.result = result
        self.budget = budget
        self.optima = optima
        self.cut_short: list[str] = []
        if self.is_choice_cut_short():
            self.cut_short.append("choice")
        if result.timed_out:
            self.cut_short.append("solve")
        if self._is_listing_cut_short():
            self.cut_short.append("optima")

    @property
    def solution_key(self) -> str:
        """The key of `Result.to_dict()` that `--json` lists for each optimum."""
        return "labels"

    @classmethod
    def get_reserved_time_fraction(cls, args: Namespace) -> float:
        """Return the fraction of the time limit that the solve must leave for `run_analyses`."""
        return 0.0

    def is_choice_cut_short(self) -> bool:
        """Return whether the time limit ended the choice of an `auto` parameter."""
        return False

    def run_analyses(self) -> None:  # noqa: B027
        """Call the slow analyses that the flags ask for. Ctrl-C may end this at any point."""

    @abstractmethod
    def print_solution(self) -> None: ...

    @abstractmethod
    def build_report(self) -> Document: ...

    @abstractmethod
    def list_remarks(self) -> list[str]:
        """Return the paragraphs that follow a solution."""

    def format_metrics(self) -> list[str]:
        """Return the phrases of the line under the verdict."""
        metrics = self.result.metrics
        names = [name for name in _PRINTED_METRICS if name in metrics]
        return [f"{name.replace('_', ' ')} {metrics[name]:.3f}" for name in names]

    def build_summary(self) -> dict[str, object]:
        """Return the object that `--json` prints, without the optima."""
        return {**self.result.to_dict(), "cut_short": self.cut_short}

    def build_output_columns(self) -> list[Column]:
        """Return the table that `--out` writes."""
        assert self.result.labels is not None
        return build_cluster_columns(self.loaded, self.result.labels)

    def print_result(self) -> None:
        """Print the result. With `--json`, remarks go to standard error."""
        if self.args.json:
            self._print_json()
        else:
            self._print_text()
        for remark in self._collect_remarks():
            if self.args.json:
                print_note(remark)
            else:
                print_wrapped(remark)

    def build_page(self) -> Document:
        """Return `build_report()`, with every remark and optimum that the terminal shows."""
        document = self.build_report()
        if self.optima is not None and self.optima.results:
            document.findings.insert(1, describe_optimum_count(self.optima))
            if len(self.optima.results) > 1:
                document.parts += build_optima_section(self.optima)
        document.findings = list(dict.fromkeys([*document.findings, *self._collect_remarks()]))
        return document

    def _collect_remarks(self) -> list[str]:
        remarks = [] if self.result.solution is None else self.list_remarks()
        if "optima" in self.cut_short or "uniqueness" in self.cut_short:
            remarks = [*remarks, INCOMPLETE_UNIQUENESS]
        return list(dict.fromkeys(remarks))

    def _is_listing_cut_short(self) -> bool:
        if self.optima is None or self.optima.complete or self.result.interrupted:
            return False
        return bool(len(self.optima.results) < self.args.all_optima)

    def _print_json(self) -> None:
        summary = self.build_summary()
        if (optima := self.optima) is not None:
            # Without its problem, a result computes no metrics.
            solutions = [
                replace(result, problem=None).to_dict()[self.solution_key]
                for result in optima.results
            ]
            summary |= {"optima": solutions, "optima_complete": optima.complete}
            if "unique" in summary and (optima.complete or len(solutions) > 1):
                summary["unique"] = len(solutions) == 1
        print(json.dumps(summary))

    def _print_text(self) -> None:
        result = self.result
        if result.solution is not None:
            self.print_solution()
            print()
        print(f"{result.verdict} ({result.solver}, {result.seconds:.2f} s)")
        if result.solution is not None and (metrics_text := ", ".join(self.format_metrics())):
            print(f"{metrics_text[0].upper()}{metrics_text[1:]}.")
        if self.optima is not None:
            _print_optima(self.optima)


def _print_optima(optima: Optima) -> None:
    if len(optima.results) == 1 and optima.complete:
        print(describe_optimum_count(optima))
    elif optima.results:
        print(f"\n{describe_optimum_count(optima)}")
        for number, result in enumerate(optima.results, 1):
            print(f"Optimum {number}:")
            for description in describe_optimum(result):
                print_wrapped(description, is_indented=True)
