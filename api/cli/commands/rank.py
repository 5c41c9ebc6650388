"""`relagg rank`."""

from argparse import Namespace

from relagg.analysis.preferences.bootstrap import check_bootstrap_supported
from relagg.cli.arguments import (
    build_orders_problem,
    build_relation_problem,
    select_preference_kind,
)
from relagg.cli.orders_presenter import OrdersPresenter
from relagg.cli.presenter import ANALYSIS_TIME_FRACTION
from relagg.cli.solve_command import check_flags_and_read, solve_and_present
from relagg.core.errors import InputError
from relagg.instances.tabular.columns import Column
from relagg.instances.writers.result_columns import build_ranking_columns
from relagg.reports.orders.findings import build_uniqueness_columns


def run_command(args: Namespace) -> None:
    if select_preference_kind(args) == "relations":
        _solve_relation(args)
    else:
        _solve_linear_order(args)


def _solve_relation(args: Namespace) -> None:
    from relagg.cli.relation_presenter import RelationPresenter

    if args.bootstrap is not None:
        raise InputError("--bootstrap applies only to --relation linear.")
    loaded = check_flags_and_read(args, "relations")
    solve_and_present(args, loaded, build_relation_problem(args, loaded), RelationPresenter)


def _solve_linear_order(args: Namespace) -> None:
    loaded = check_flags_and_read(args, "orders")
    problem = build_orders_problem(args, loaded, 1)
    if args.bootstrap:
        check_bootstrap_supported(problem)
    solve_and_present(args, loaded, problem, _RankingPresenter)


class _RankingPresenter(OrdersPresenter):
    """Writes one row per option, instead of one per respondent."""

    @classmethod
    def get_reserved_time_fraction(cls, args: Namespace) -> float:
        # A ranking is its own consensus order, so its report needs no search.
        return ANALYSIS_TIME_FRACTION if args.bootstrap else 0.0

    def build_output_columns(self) -> list[Column]:
        if not self.result.orders:
            return super().build_output_columns()
        order = self.result.orders[0]
        extra_columns = build_uniqueness_columns(order, self.uniqueness) if self.uniqueness else {}
        return build_ranking_columns(order, extra_columns)
