"""`relagg orders`."""

from argparse import Namespace
from functools import partial
from typing import TYPE_CHECKING, cast

from relagg.analysis.preferences.bootstrap import check_bootstrap_supported
from relagg.cli.arguments import build_orders_problem, check_sample_size_known, parse_order_count
from relagg.cli.orders_presenter import OrdersPresenter
from relagg.cli.solve_command import check_flags_and_read, solve_and_present
from relagg.core.errors import InputError
from relagg.instances.tabular.columns import Column
from relagg.instances.writers.result_columns import build_probability_columns
from relagg.reports.orders.findings import describe_order_count

if TYPE_CHECKING:
    from relagg.analysis.preferences.model_selection import OrderCountChoice


def run_command(args: Namespace) -> None:
    order_count = parse_order_count(args.clusters)
    loaded = check_flags_and_read(args, "orders")
    if order_count is not None:
        problem = build_orders_problem(args, loaded, order_count)
        if args.bootstrap:
            check_bootstrap_supported(problem)
        solve_and_present(args, loaded, problem, OrdersPresenter)
        return
    if args.certificate:
        raise InputError("Certificates are written for one order. Add --clusters 1, or use rank.")
    from relagg.analysis.preferences.model_selection import MAX_ORDER_COUNT, solve_with_choice

    problem = build_orders_problem(args, loaded, MAX_ORDER_COUNT)
    check_sample_size_known(problem)
    solve_function = partial(solve_with_choice, selection=args.selection)
    solve_and_present(args, loaded, problem, _ChosenCountPresenter, solve_function)


class _ChosenCountPresenter(OrdersPresenter):
    """Adds the evidence for the count. The result is an `OrderCountChoice` unless interrupted."""

    def is_choice_cut_short(self) -> bool:
        return getattr(self.result, "cut_short", False)

    def build_summary(self) -> dict[str, object]:
        return super().build_summary() | {"evidence": getattr(self.result, "evidence", {})}

    def build_output_columns(self) -> list[Column]:
        columns = super().build_output_columns()
        if (probabilities := getattr(self.result, "probabilities", None)) is not None:
            columns += build_probability_columns(self.loaded, probabilities)
        return columns

    def list_remarks(self) -> list[str]:
        remarks = super().list_remarks()
        if self.result.interrupted:
            return [*remarks, "The choice of the count may have been cut short."]
        choice = cast("OrderCountChoice", self.result)
        remarks += describe_order_count(choice)
        if choice.solver != self.args.solver and not choice.cut_short:
            remarks.append(
                "For the fewest contradictions, and a proof where one is in reach: "
                f"--clusters {choice.count}"
            )
        return remarks
