"""Convert the JSON objects of format version 1 to version 2, as far as their content allows."""

from collections.abc import Mapping

from relagg.core.problem import JsonObject
from relagg.core.problem_registry import get_problem_kind
from relagg.harness.storage.plan import describe_problem
from relagg.harness.storage.records import RunRecord
from relagg.harness.tasks import add_warm_start_suffix, is_mip_method
from relagg.solvers import registry


def migrate_record(stored: JsonObject) -> JsonObject:
    """Return the record without improvements after the time limit, which version 1 counted."""
    solution = {key: stored[key] for key in ("labels", "orders") if key in stored}
    migrated = {**stored, "solution": solution}
    trace = [entry for entry in stored["trace"] if entry[0] <= stored["time_limit"]]
    if len(trace) == len(stored["trace"]):
        return migrated
    _, objective, bound = trace[-1] if trace else (0, None, None)
    migrated |= {"trace": trace, "objective": objective, "bound": bound}
    if objective != stored["objective"]:
        migrated |= {"solution": {}, "metrics": {}}
    if objective is None:
        migrated["status"] = "unknown"
    elif stored["status"] != "relaxed":
        migrated["status"] = "optimal" if objective == bound else "feasible"
    return migrated


def migrate_plan(stored: JsonObject, records: Mapping[str, RunRecord]) -> JsonObject:
    """Return the plan in the layout of version 2, with its `version` unchanged.

    Version 1 had no published proofs, and its MIP methods were warm-started by default.
    """
    problems = {}
    instances = {}
    for name, instance in stored["instances"].items():
        kind = instance["problem"]
        problems[kind] = describe_problem(get_problem_kind(kind).problem_class)
        value = instance["published"]
        reference = None if value is None else (value, False, "its library")
        instances[name] = instance | {"reference": reference, "total": None}
    mip_names = {method.name for method in registry.list_methods() if is_mip_method(method)}
    runs = []
    for key, instance_name, method_name in stored["runs"]:
        is_mip_run = key in records and method_name.partition(" ")[0] in mip_names
        if is_mip_run and records[key].settings.get("warm_start", True):
            method_name = add_warm_start_suffix(method_name)
        runs.append((key, instance_name, method_name))
    return {**stored, "problems": problems, "instances": instances, "runs": runs}
