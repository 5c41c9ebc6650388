"""The tables for a paper, whose rows and columns a `TableConfig` selects."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from relagg.harness.config.schema import TableConfig
from relagg.harness.evaluation.aggregation import (
    compute_complete_mean,
    compute_mean_objective,
    find_best,
)
from relagg.harness.evaluation.criteria import TIME_METRICS, get_metric_label
from relagg.harness.evaluation.runs import EvaluatedRun, group_by_instance, group_by_method
from relagg.reports.comparison.instance_tables import get_metric_format
from relagg.reports.parts import ReportTable, make_unique_heading

# The number format of each column that is not a metric or a statistic.
OBJECTIVE_COLUMNS = {"objective": "exact", "best": "exact", "bound": "exact", "hits": "count"}


class _ValueColumn(NamedTuple):
    """`method` is `None` if methods are rows. `is_published` selects the paper's values."""

    method: str | None
    metric: str
    is_published: bool

    @property
    def group_and_subheading(self) -> tuple[str, str]:
        label = get_metric_label(self.metric)
        if self.method is None:
            return label, "paper" if self.is_published else "here"
        return self.method, f"paper's {label}" if self.is_published else label

    def compute_value(self, runs: list[EvaluatedRun]) -> float | None:
        """Return the mean over the instances of `runs`, or `None` if any of them lacks a value."""
        runs = [run for run in runs if self.method in (None, run.method)]
        values = [self._compute_instance_value(group) for group in group_by_instance(runs).values()]
        return values[0] if len(values) == 1 else self.compute_average(values)

    def compute_average(self, values: Sequence[float | None]) -> float | None:
        mean = compute_complete_mean(values)
        if mean is None or self.metric not in OBJECTIVE_COLUMNS:
            return mean
        # Keep the decimals of a small fractional objective, and the digits of a large one.
        return round(mean, 1) if abs(mean) >= 100 else float(f"{mean:.4g}")

    def _compute_instance_value(self, runs: list[EvaluatedRun]) -> float | None:
        instance = runs[0].instance
        if self.is_published:
            value = instance.paper_results.get(runs[0].method, {}).get(self.metric)
            return None if isinstance(value, str) else value
        match self.metric:
            case "objective":
                return compute_mean_objective([run.objective for run in runs])
            case "best":
                return find_best((run.objective for run in runs), instance.problem.sense)
            case "bound":
                bounds = [run.record.bound if run.is_trusted else None for run in runs]
                return compute_mean_objective(bounds)
            case "hits":
                return sum(run.is_solved for run in runs)
            case "gap" if not all(run.has_answer for run in runs):
                return None  # Its penalty depends on the other methods.
        return compute_complete_mean([run.get_metric(self.metric) for run in runs])


def select_runs(runs: list[EvaluatedRun], config: TableConfig) -> list[EvaluatedRun]:
    return [
        run
        for run in runs
        if (config.methods is None or run.method in config.methods)
        and (not config.paper or run.instance.paper_results)
        and all(run.instance.factors.get(key) in values for key, values in config.where.items())
    ]


def build_paper_table(runs: list[EvaluatedRun], config: TableConfig, name: str) -> ReportTable:
    """Return the table of `runs`. If methods are column groups, it ends with their averages."""
    available_methods = group_by_method(runs)
    methods = [
        method for method in config.methods or available_methods if method in available_methods
    ]
    has_method_rows = "method" in config.rows
    value_columns = [
        _ValueColumn(method, metric, is_published)
        for method in ([None] if has_method_rows else methods)
        for metric in dict.fromkeys(config.columns)
        for is_published in ([True, False] if config.paper else [False])
    ]
    runs_by_key = _group_rows(runs, config.rows, methods)
    columns = _build_key_columns(runs, config.rows, list(runs_by_key))
    rows: list[list[object]] = [list(key) for key in runs_by_key]
    if "instance" in config.rows:
        columns["best known"] = "exact"
        for row, row_runs in zip(rows, runs_by_key.values(), strict=True):
            row.append(row_runs[0].instance.best_objective)
    leading_column_count = len(columns)
    column_groups = {}
    for column in value_columns:
        group, subheading = column.group_and_subheading
        is_grouped = config.paper or not has_method_rows
        heading = make_unique_heading(f"{group}: {subheading}" if is_grouped else group, columns)
        columns[heading] = _get_number_format(column, runs)
        if is_grouped:
            column_groups[heading] = group, subheading
    values = [
        [column.compute_value(row_runs) for column in value_columns]
        for row_runs in runs_by_key.values()
    ]
    rows = [[*row, *row_values] for row, row_values in zip(rows, values, strict=True)]
    if not has_method_rows and len(rows) > 1:
        is_shared = [len(group_by_method(group)) == len(methods) for group in runs_by_key.values()]
        for title, averages in _compute_averages(value_columns, values, is_shared):
            rows.append([title, *[None] * (leading_column_count - 1), *averages])
    return ReportTable(
        name,
        config.title or "Each method's results, averaged over repetitions.",
        columns,
        rows,
        key_column_count=1 if config.rows == ["instance", "size"] else len(config.rows),
        column_groups=column_groups,
        footer_row_count=len(rows) - len(runs_by_key),
        label=config.label or f"tab:{name}",
    )


def _group_rows(
    runs: list[EvaluatedRun], row_keys: list[str], methods: list[str]
) -> dict[tuple[object, ...], list[EvaluatedRun]]:
    """Return the runs of each row. Rows that share their leading keys are adjacent."""
    sizes = {run.instance: run.record.size for run in runs if run.record.size is not None}

    def get_key_value(run: EvaluatedRun, key: str) -> object:
        match key:
            case "instance":
                return run.instance.name
            case "size":
                return sizes.get(run.instance)
            case "method":
                return run.method
        value = run.instance.factors.get(key)
        return value if value is None or isinstance(value, int | float) else str(value)

    groups: dict[tuple[object, ...], list[EvaluatedRun]] = {(): runs}
    for key in row_keys:
        nested_groups: dict[tuple[object, ...], list[EvaluatedRun]] = {}
        for prefix, group in groups.items():
            if key == "method":
                group = sorted(group, key=lambda run: methods.index(run.method))
            for run in group:
                nested_groups.setdefault((*prefix, get_key_value(run, key)), []).append(run)
        groups = nested_groups
    return groups


def _build_key_columns(
    runs: list[EvaluatedRun], row_keys: list[str], keys: list[tuple[object, ...]]
) -> dict[str, str]:
    columns: dict[str, str] = {}
    for row_key, values in zip(row_keys, zip(*keys, strict=True), strict=True):
        heading = runs[0].instance.problem.extent if row_key == "size" else row_key
        is_text = any(isinstance(value, str) for value in values)
        columns[make_unique_heading(heading, columns)] = "" if is_text else "exact"
    return columns


def _get_number_format(column: _ValueColumn, runs: list[EvaluatedRun]) -> str:
    if column.is_published and column.metric in TIME_METRICS:
        return "g"
    if column.is_published:
        return f".{_count_published_decimals(runs, column.metric)}f"
    return OBJECTIVE_COLUMNS.get(column.metric) or get_metric_format(column.metric)


def _count_published_decimals(runs: list[EvaluatedRun], metric: str) -> int:
    """Return the most decimals of any published value, because TOML drops trailing zeros."""
    values = (run.instance.paper_results.get(run.method, {}).get(metric) for run in runs)
    exponents = (
        Decimal(repr(value)).as_tuple().exponent for value in values if isinstance(value, float)
    )
    return max([0, *(-exponent for exponent in exponents if isinstance(exponent, int))])


def _compute_averages(
    columns: list[_ValueColumn], values: list[list[float | None]], is_shared: list[bool]
) -> Iterator[tuple[str, list[float | None]]]:
    """Yield the average of all rows, and that of the rows on which every method ran if fewer."""
    selections = {"average": values}
    shared_rows = [row for row, has_all in zip(values, is_shared, strict=True) if has_all]
    if 0 < len(shared_rows) < len(values):
        selections[f"average of {len(shared_rows):,} shared"] = shared_rows
    for title, rows in selections.items():
        yield (
            title,
            [column.compute_average([row[j] for row in rows]) for j, column in enumerate(columns)],
        )


def describe_reproduction(runs: list[EvaluatedRun], config: TableConfig, title: str) -> list[str]:
    """Return a finding on how many published values the runs match. Times are not compared."""
    comparisons = []
    for metric in config.columns:
        if metric in TIME_METRICS:
            continue
        decimals = _count_published_decimals(runs, metric)
        counts = []
        for method, method_runs in group_by_method(runs).items():
            if differences := _list_differences(method_runs, metric):
                match_count = sum(
                    difference <= 0.5 * 10**-decimals + 1e-12 for difference in differences
                )
                count = f"{match_count:,} of {len(differences):,} for {method}"
                if match_count < len(differences):
                    count += f" (largest difference {max(differences):.{decimals}f})"
                counts.append(count)
        if counts:
            comparisons.append(f"in {get_metric_label(metric)}, {' and '.join(counts)}")
    if not comparisons:
        return []
    return [f"{title}. Values reproduced to the printed decimals: {'; '.join(comparisons)}."]


def _list_differences(runs: list[EvaluatedRun], metric: str) -> list[float]:
    """Return one method's distance from each published value. It is infinite without a result."""
    differences = []
    for instance_runs in group_by_instance(runs).values():
        published = _ValueColumn(None, metric, is_published=True).compute_value(instance_runs)
        value = _ValueColumn(None, metric, is_published=False).compute_value(instance_runs)
        if published is not None:
            differences.append(math.inf if value is None else abs(value - published))
    return differences
