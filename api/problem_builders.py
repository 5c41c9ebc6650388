"""The converters through which the problems accept frames and `"auto"` parameters."""

from collections.abc import Mapping
from dataclasses import fields

from relagg.core.clock import pause_clock
from relagg.instances.read_options import ReadOptions
from relagg.instances.tabular.column_roles import ColumnRoles
from relagg.instances.tabular.encoding import encode
from relagg.problems.condorcet.converter import InputConverter, ParameterChoice
from relagg.problems.condorcet.problem import CondorcetProblem
from relagg.problems.condorcet.table import Table
from relagg.problems.orders.converter import PreferenceConverter


class CondorcetConverter(InputConverter[CondorcetProblem]):
    """Delegates to `instances/` and `analysis/`, which `problems/` may not import."""

    def list_roles(self) -> list[str]:
        return [field.name for field in fields(ColumnRoles)]

    def encode_table(self, data: object, roles: Mapping[str, object]) -> Table:
        return encode(data, **roles)

    def choose_parameters(
        self,
        problem: CondorcetProblem,
        choose_threshold: bool,
        choose_clusters: bool,
        threads: int | None,
        time_limit: float | None,
    ) -> ParameterChoice:
        with pause_clock():  # The import does not count against a time limit.
            from relagg.analysis.clustering.model_selection import choose_parameters

        seed = 0
        return choose_parameters(
            problem, choose_threshold, choose_clusters, seed, threads, time_limit
        )


class OrdersConverter(PreferenceConverter):
    """Delegates to `load`."""

    def list_read_options(self) -> list[str]:
        return [field.name for field in fields(ReadOptions) if field.name != "problem"]

    def read_preferences(self, data: object, read_options: Mapping[str, object]) -> object:
        from relagg.instances.load import load  # A table does not need its readers.

        return load(data, problem="orders", **read_options)


CONVERTER = CondorcetConverter()
ORDERS_CONVERTER = OrdersConverter()
