"""The tables with a row per instance, or per instance and method."""

from collections import Counter
from collections.abc import Sequence
from statistics import stdev
from typing import NamedTuple

from relagg.harness.evaluation.aggregation import (
    compute_mean,
    compute_mean_objective,
    find_best,
    group_by,
)
from relagg.harness.evaluation.criteria import TIME_METRICS, get_metric_label
from relagg.harness.evaluation.instances import EvaluatedInstance
from relagg.harness.evaluation.runs import (
    EvaluatedRun,
    compute_mean_metric,
    group_by_instance,
    group_by_method,
    list_statistic_names,
)
from relagg.harness.metrics import METRIC_LABELS
from relagg.reports.parts import ReportTable, make_unique_heading

# The metric columns of the instances table, in order.
_INSTANCE_METRICS = [
    metric
    for metric in dict.fromkeys([*TIME_METRICS, *METRIC_LABELS])
    if metric not in ("gap", "primal_gap", "seconds_to_target")
]


class _ObjectiveStatistics(NamedTuple):
    best: float | None
    mean: float | None = None
    standard_deviation: float | None = None


def get_metric_format(metric: str) -> str:
    """Return the number format of a column of a metric or a statistic."""
    if metric in TIME_METRICS:
        return "time"
    if metric in ("gap", "primal_gap"):
        return ".2%"
    if metric == "clusters":
        return "count"
    return ".3f" if metric in METRIC_LABELS else "statistic"


def build_results_table(
    runs: list[EvaluatedRun], methods: list[str], name: str, in_library_objective: bool = False
) -> ReportTable:
    """Return the best and mean objective of each method on each instance."""
    columns = {
        "instance": "",
        "method": "",
        "best known": "exact",
        "best": "exact",
        "mean": "exact",
        "deviation": ".3g",
        "primal gap": ".2%",
        "hits": "d",
        "runs": "d",
        "no answer": "d",
        "seconds to best": "time",
    }
    rows: list[Sequence[object]] = []
    bold_cells = set()
    gap_metric = "published_primal_gap" if in_library_objective else "primal_gap"
    for instance, instance_runs in group_by_instance(runs).items():
        if in_library_objective and instance.objective_offset is None:
            continue
        runs_by_method = group_by_method(instance_runs)
        mean_gaps = {
            method: compute_mean_metric(method_runs, gap_metric)
            for method, method_runs in runs_by_method.items()
        }
        mean_objectives = {
            method: compute_mean_objective([run.objective for run in method_runs])
            for method, method_runs in runs_by_method.items()
        }
        best_mean = find_best(mean_objectives.values(), instance.problem.sense)
        min_gap = min(
            (run.gap or 0 for run in instance_runs if run.objective is not None), default=None
        )
        for method in sorted(runs_by_method, key=methods.index):
            method_runs = runs_by_method[method]
            objectives = _summarize_objectives(method_runs, in_library_objective)
            if any(run.objective is not None and run.gap == min_gap for run in method_runs):
                bold_cells.add((len(rows), "best"))
            if objectives.mean is not None and mean_objectives[method] == best_mean:
                bold_cells.add((len(rows), "mean"))
            rows.append(
                (
                    instance.name,
                    method,
                    instance.get_best_known(in_library_objective),
                    objectives.best,
                    objectives.mean,
                    objectives.standard_deviation,
                    mean_gaps[method],
                    sum(run.is_solved for run in method_runs),
                    len(method_runs),
                    sum(not run.has_answer for run in method_runs) or None,
                    compute_mean_metric(method_runs, "seconds_to_best"),
                )
            )
    units = ", in the objective that its library publishes" if in_library_objective else ""
    caption = (
        f"Each instance and method{units}, with the best in bold. Hits: runs that reached the best "
        "known value. The primal gap is a mean, in which a run with no answer counts as 100%."
    )
    return ReportTable(name, caption, columns, rows, bold_cells, key_column_count=2)


def _summarize_objectives(
    runs: list[EvaluatedRun], in_library_objective: bool
) -> _ObjectiveStatistics:
    """Summarize one method on one instance. The mean needs an objective from every run."""
    instance = runs[0].instance
    sense = instance.problem.sense
    objectives = [run.objective for run in runs]
    if in_library_objective:
        sense = -sense
        objectives = [instance.to_library_objective(objective) for objective in objectives]
    values = [objective for objective in objectives if objective is not None]
    best = find_best(values, sense)
    if len(values) < len(runs):
        return _ObjectiveStatistics(best)
    standard_deviation = stdev(values) if len(values) > 1 else None
    return _ObjectiveStatistics(best, compute_mean_objective(values), standard_deviation)


def build_references_table(runs: list[EvaluatedRun], name: str) -> ReportTable:
    """Return each instance's best known value, with its source and its proof."""
    columns = {
        "instance": "",
        "best known": "exact",
        "in its library's objective": "exact",
        "status": "",
        "proof by": "",
        "bound": "exact",
        "known before": "exact",
        "from": "",
        "verified bound": "exact",
        "certificate": "",
    }
    instances = list(group_by_instance(runs))
    caption = "What each instance's gaps are measured against, and whose proof makes it optimal."
    if any(instance.certificate is not None for instance in instances):
        caption += " Verified: a certificate was checked against the instance's weights."
    return ReportTable(name, caption, columns, list(map(_build_reference_row, instances)))


def _build_reference_row(instance: EvaluatedInstance) -> list[object]:
    proof_sources = list(instance.proving_methods)
    if instance.published_proof_source:
        proof_sources.insert(0, f"{instance.published_proof_source} (published)")
    reference = instance.reference
    certificate = instance.certificate
    return [
        instance.name,
        instance.best_objective,
        instance.get_best_known(in_library_objective=True),
        _describe_instance_status(instance),
        ", ".join(proof_sources),
        None if instance.is_proven else instance.best_bound,
        None if reference is None else reference.value,
        None if reference is None else reference.source,
        None if certificate is None or instance.is_verified else certificate.bound,
        None if certificate is None else certificate.file,
    ]


def _describe_instance_status(instance: EvaluatedInstance) -> str:
    if instance.is_infeasible:
        status = "infeasible"
    elif instance.is_proven:
        status = "optimal"
    else:
        status = "open"
    if instance.is_verified:
        status += ", verified"
    if instance.has_new_best:
        status += ", new"
    return status


def build_instances_table(runs: list[EvaluatedRun], name: str) -> ReportTable:
    """Return every metric for each condition and method, beside a paper's values."""
    columns = {
        "instance": "",
        "method": "",
        "runs": "d",
        "result": "",
        "objective": "exact",
        "primal gap": ".2%",
        "against": "",
        "best known": "exact",
        "bound": "exact",
        "gap to bound": ".2%",
    }
    for metric in _INSTANCE_METRICS:
        columns[METRIC_LABELS[metric]] = get_metric_format(metric)
        columns[f"paper's {METRIC_LABELS[metric]}"] = "g"
    columns["seconds building"] = "time"
    groups = group_by(runs, lambda run: (run.instance.condition, run.method)).values()
    show_run_count = any(len(group) > 1 for group in groups)
    rows = [_build_condition_row(group, show_run_count) for group in groups]
    caption = (
        "Each instance and method, averaged over samples and repetitions. A gap is to the proven "
        "optimum or, failing that, to the best known value, beside the gap to the best bound."
    )
    return ReportTable(name, caption, columns, rows, key_column_count=2)


def build_statistics_table(runs: list[EvaluatedRun], name: str) -> ReportTable:
    """Return what each method recorded on each instance. It has no rows without statistics."""
    columns = {"instance": "", "method": "", "result": "", "seconds to proof": "time"}
    statistic_names = list_statistic_names(runs)
    for statistic in statistic_names:
        columns[make_unique_heading(get_metric_label(statistic), columns)] = "statistic"
    groups = group_by(runs, lambda run: (run.instance, run.method))
    rows = [
        [
            instance.name,
            method,
            _describe_results(group),
            compute_mean_metric(group, "seconds_to_proof"),
            *(
                compute_mean(run.record.statistics.get(statistic) for run in group)
                for statistic in statistic_names
            ),
        ]
        for (instance, method), group in groups.items()
        if any(run.record.statistics for run in group)
    ]
    caption = "The statistics that each method recorded, averaged over repetitions."
    return ReportTable(name, caption, columns, rows, key_column_count=2)


def _build_condition_row(runs: list[EvaluatedRun], show_run_count: bool) -> list[object]:
    """Return the row for one method's runs on the instances of one condition."""
    method = runs[0].method
    instances = list(group_by_instance(runs))
    mean_gap = compute_mean_metric(runs, "primal_gap")
    mean_bound = None
    if not all(instance.is_proven for instance in instances):
        mean_bound = compute_mean_objective([instance.best_bound for instance in instances])
    mean_gap_to_bound = None
    if mean_bound is not None and all(run.objective is not None for run in runs):
        mean_gap_to_bound = compute_mean(run.gap_to_bound for run in runs)
    row: list[object] = [
        instances[0].condition,
        method,
        len(runs) if show_run_count else None,
        _describe_results(runs),
        compute_mean_objective([run.record.objective for run in runs]),
        mean_gap,
        None if mean_gap is None else _describe_gap_reference(instances),
        compute_mean_objective([instance.best_objective for instance in instances]),
        mean_bound,
        mean_gap_to_bound,
    ]
    paper_values = instances[0].paper_results.get(method, {})
    for metric in _INSTANCE_METRICS:
        row += [compute_mean_metric(runs, metric), paper_values.get(metric)]
    row.append(compute_mean(run.record.build_seconds for run in runs) or None)
    return row


def _describe_gap_reference(instances: list[EvaluatedInstance]) -> str:
    proven_count = sum(instance.is_proven for instance in instances)
    if proven_count == 0:
        return "best known"
    if proven_count == len(instances):
        return "optimum"
    return f"optimum in {proven_count} of {len(instances)}"


def _describe_results(runs: list[EvaluatedRun]) -> str:
    """Return the runs' common result, or counts such as `3 optimal, 1 timeout`."""
    result_counts = Counter(map(_classify_result, runs))
    if len(result_counts) == 1:
        return next(iter(result_counts))
    return ", ".join(f"{count} {result}" for result, count in result_counts.items())


def _classify_result(run: EvaluatedRun) -> str:
    if run.false_claim:
        return "false claim"
    if not run.is_trusted and run.record.status == "optimal":
        return "distrusted"
    return run.record.outcome if run.has_failed else run.record.status
