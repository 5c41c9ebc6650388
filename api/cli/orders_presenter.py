"""The output that `rank` and `orders` share."""

from argparse import Namespace
from functools import cached_property
from typing import TYPE_CHECKING

from relagg.analysis.preferences.bootstrap import OrderBootstrap, bootstrap_orders
from relagg.analysis.preferences.membership import Membership, membership
from relagg.analysis.preferences.ranking_statistics import (
    RankingStatistics,
    compute_ranking_statistics,
)
from relagg.analysis.preferences.uniqueness import Uniqueness, uniqueness
from relagg.cli.presenter import ANALYSIS_TIME_FRACTION, ResultPresenter
from relagg.cli.printing import print_table, print_wrapped
from relagg.cli.progress import show_bootstrap_progress
from relagg.cli.streams import print_note
from relagg.core.deadline import Deadline
from relagg.core.result import Result
from relagg.instances.tabular.columns import Column
from relagg.instances.writers.result_columns import build_order_column, build_tie_column
from relagg.problems.orders.problem import OrdersProblem
from relagg.problems.orders.solutions import Orders
from relagg.reports.orders import findings
from relagg.reports.orders.tables import TableColumn, build_ranking_table, build_statistics_columns
from relagg.reports.time_limits import INCOMPLETE_CONSENSUS

if TYPE_CHECKING:
    from relagg.reports.document import Document

_UNIQUENESS_SECONDS = 0.5
# A ranking of more options is printed only as a table.
_MAX_INLINE_OPTIONS = 12
# The fraction of the time limit that the solve leaves for a report's consensus order.
_CONSENSUS_TIME_FRACTION = 0.05


class OrdersPresenter(ResultPresenter):
    bootstrap: OrderBootstrap | None = None
    consensus: Result | None = None

    @classmethod
    def get_reserved_time_fraction(cls, args: Namespace) -> float:
        if args.bootstrap:
            return ANALYSIS_TIME_FRACTION
        return _CONSENSUS_TIME_FRACTION if args.report else 0.0

    @property
    def solution_key(self) -> str:
        return "orders"

    @property
    def problem(self) -> OrdersProblem:
        assert isinstance(self.result.problem, OrdersProblem)
        return self.result.problem

    @cached_property
    def membership(self) -> Membership:
        return membership(self.result)

    @cached_property
    def statistics(self) -> RankingStatistics | None:
        """The outcomes and the strengths of the options, if the result is a single order."""
        solution = self.result.solution
        # After an overrun, the fit would wait for the compilation that is still in progress.
        if isinstance(solution, Orders) and len(solution) == 1 and not self.result.overran:
            return compute_ranking_statistics(self.problem, solution.orders[0])
        return None

    @cached_property
    def uniqueness(self) -> Uniqueness | None:
        """Whether a single order is the only optimum, as far as the time allows a check."""
        result = self.result
        if not result.orders or self.problem.clusters > 1 or result.interrupted or result.overran:
            return None
        with self.budget.allocate_time(0.5 if self.args.bootstrap else 1.0) as seconds:
            if seconds is None or seconds >= _UNIQUENESS_SECONDS:
                return uniqueness(result, _UNIQUENESS_SECONDS)
            with Deadline(seconds) as deadline:
                outcome = uniqueness(result, seconds)
                if result.status == "optimal" and not outcome.complete and deadline.should_stop():
                    self.cut_short.append("uniqueness")
        return outcome

    def run_analyses(self) -> None:
        _ = self.uniqueness  # Compute it before the bootstrap uses the rest of the budget.
        if self.args.report is not None:
            self._search_consensus()
        if self.args.bootstrap and not self.result.orders:
            print_note("There is no bootstrap for centroids that are not orders.")
        elif self.args.bootstrap:
            self._run_bootstrap()

    def print_solution(self) -> None:
        has_several_orders = self.problem.clusters > 1
        statistics = self.statistics
        is_long = statistics is not None and len(statistics.options) > _MAX_INLINE_OPTIONS
        sizes = self.membership.sizes
        for label, (_, description) in enumerate(self.result.describe_clusters()):
            if has_several_orders:
                print(
                    findings.format_order_heading(label, sizes[label], self.problem, self.bootstrap)
                )
            if not is_long:
                print_wrapped(description, is_indented=has_several_orders)
        intervals = self.bootstrap.intervals if self.bootstrap else None
        if statistics is None or not (is_long or intervals or statistics.is_discordant):
            return
        if not is_long:
            print()
        columns = {}
        if intervals:
            ranges = [f"{best} to {worst}" for best, worst in intervals.values()]
            columns["95% interval"] = TableColumn(ranges)
        columns["option"] = TableColumn(statistics.options)
        print_table(build_ranking_table(columns | build_statistics_columns(statistics)))

    def build_report(self) -> Document:
        from relagg.reports.orders.report import orders_report

        return orders_report(
            self.args.input,
            self.result,
            self.uniqueness,
            self.bootstrap,
            self.consensus,
            states_uniqueness=self.optima is None,
        )

    def list_remarks(self) -> list[str]:
        remarks = findings.list_findings(
            self.problem,
            self.membership,
            self.statistics,
            self.uniqueness,
            self.bootstrap,
            states_uniqueness=self.optima is None,
        )
        if "report" in self.cut_short:
            remarks.append(INCOMPLETE_CONSENSUS)
        return remarks

    def format_metrics(self) -> list[str]:
        phrases = super().format_metrics() if self.problem.size > 1 else []
        if (lolib_value := self.result.metrics.get("lolib_value")) is not None:
            phrases.append(f"LOLIB value {lolib_value}")
        return phrases

    def build_summary(self) -> dict[str, object]:
        summary = super().build_summary()
        summary["orders"] = self.result.orders
        if self.result.solution is not None:
            summary["sizes"] = self.membership.sizes
            summary["tied"] = self.membership.tied_weight
        if (statistics := self.statistics) is not None:
            strengths = statistics.strengths.tolist()
            summary["strengths"] = dict(zip(statistics.options, strengths, strict=True))
        elif self.problem.clusters == 1:
            summary["strengths"] = None
        if self.uniqueness is not None:
            summary["unique"] = self.uniqueness.unique
            summary["open"] = self.uniqueness.open
            summary["never_compared"] = self.uniqueness.groups
        elif self.problem.clusters == 1:
            summary["unique"] = None
        if self.bootstrap is not None:
            summary["stability"] = self.bootstrap.stability or None
            summary["intervals"] = self.bootstrap.intervals or None
            summary["replications"] = self.bootstrap.replications
        elif self.args.bootstrap:
            summary |= {"stability": None, "intervals": None, "replications": 0}
        return summary

    def build_output_columns(self) -> list[Column]:
        assert self.result.labels is not None
        columns = super().build_output_columns()
        if self.result.orders:
            columns.append(build_order_column(self.loaded, self.result.labels, self.result.orders))
        if self.membership.tied.any():
            columns.append(build_tie_column(self.loaded, self.membership.nearest))
        return columns

    def _search_consensus(self) -> None:
        from relagg.reports.orders.report import search_consensus

        with self.budget.allocate_time(0.5 if self.args.bootstrap else 1.0) as seconds:
            self.consensus = search_consensus(self.result, seconds, self.args.threads)
        if self.consensus is not self.result and self.consensus.timed_out:
            self.cut_short.append("report")

    def _run_bootstrap(self) -> None:
        with show_bootstrap_progress(self.args.bootstrap) as on_replication:
            self.bootstrap = bootstrap_orders(
                self.result,
                self.args.bootstrap,
                seed=self.args.seed,
                threads=self.args.threads,
                time_limit=self.budget.remaining_seconds,
                on_replication=on_replication,
            )
        if self.bootstrap.replications < self.args.bootstrap:
            self.cut_short.append("bootstrap")
