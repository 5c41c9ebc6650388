"""The tables of how the runs were made and how they ended: methods, failures and `runs.csv`."""

import shlex
from collections import Counter
from collections.abc import Mapping

from relagg.harness.evaluation.runs import EvaluatedRun, group_by_method, list_statistic_names
from relagg.harness.metrics import METRIC_LABELS
from relagg.harness.storage.plan import MethodDescription
from relagg.reports.parts import ReportTable, make_unique_heading

# The fields of a record that `runs.csv` has as columns.
_RECORD_FIELDS = (
    "repetition",
    "seed",
    "time_limit",
    "outcome",
    "status",
    "objective",
    "bound",
    "build_seconds",
)


def build_methods_table(
    runs: list[EvaluatedRun], descriptions: Mapping[str, MethodDescription], name: str
) -> ReportTable:
    """Return each method's limits and command. Older plans have no `descriptions`."""
    columns = {
        "method": "",
        "time limit (s)": "g",
        "threads": "d",
        "stops at": "",
        "solver or command": "",
        "settings": "",
    }
    rows = []
    for method, method_runs in group_by_method(runs).items():
        time_limits = sorted({run.record.time_limit for run in method_runs})
        time_limit = ", ".join(f"{limit:g}" for limit in time_limits)
        settings = method_runs[0].record.settings
        row: list[object] = [method, time_limits[0] if len(time_limits) == 1 else time_limit]
        if (description := descriptions.get(method)) is None:
            row += [None, None, None]
        else:
            stop_condition = "best known value" if description.stop_at_best_known else None
            command = description.solver or _format_command(description.command)
            row += [description.threads, stop_condition, command]
        rows.append([*row, ", ".join(f"{key} = {value}" for key, value in settings.items())])
    caption = "How each method was run. Several time limits are those of different instances."
    return ReportTable(name, caption, columns, rows)


def _format_command(arguments: list[str]) -> str:
    """Return the command line, with quotes only where an argument's boundaries need them."""
    return " ".join(
        argument if argument.split() == [argument] else shlex.quote(argument)
        for argument in arguments
    )


def build_failures_table(runs: list[EvaluatedRun]) -> ReportTable:
    failure_counts: Counter[tuple[str, str, str, str]] = Counter()
    for run in runs:
        if (failure := _classify_failure(run)) is not None:
            detail = run.false_claim or run.record.message or _describe_missing_message(run)
            failure_counts[run.instance.condition, run.method, failure, detail] += 1
    columns = {"instance": "", "method": "", "what happened": "", "detail": "", "runs": "d"}
    rows = [(*key, count) for key, count in failure_counts.items()]
    caption = "Runs that failed, had no answer in time, or made a false claim."
    return ReportTable("failures", caption, columns, rows, key_column_count=2)


def _classify_failure(run: EvaluatedRun) -> str | None:
    if run.false_claim:
        return "false claim"
    if run.has_failed:
        return run.record.outcome
    return None if run.has_answer else "no answer"


def _describe_missing_message(run: EvaluatedRun) -> str:
    """Explain a record of an earlier release, which stored no reason for a missing answer."""
    record = run.record
    if run.has_answer or record.seconds is None:
        return ""
    return f"It ended without an answer after {record.seconds:.2g} s of {record.time_limit:g} s."


def build_runs_table(runs: list[EvaluatedRun]) -> ReportTable:
    headings = [
        "instance",
        "method",
        *_RECORD_FIELDS,
        "best_known",
        "best_bound",
        "false_claim",
        *METRIC_LABELS,
        "published_objective",
        "published_gap",
        "verified_bound",
        "message",
    ]
    statistic_names = list_statistic_names(runs)
    for name in statistic_names:
        headings.append(make_unique_heading(name, headings))
    rows = [
        [
            run.instance.name,
            run.method,
            *(getattr(run.record, field) for field in _RECORD_FIELDS),
            run.instance.best_objective,
            run.instance.best_bound,
            run.false_claim,
            *map(run.get_metric, METRIC_LABELS),
            run.instance.to_library_objective(run.objective),
            run.published_gap,
            run.verified_bound,
            run.record.message,
            *map(run.record.statistics.get, statistic_names),
        ]
        for run in runs
    ]
    return ReportTable("runs", "Every run.", dict.fromkeys(headings, ""), rows)
