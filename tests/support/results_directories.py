"""Create and inspect the results directories of `relagg bench`."""

import csv
import json
import subprocess
import sys
import time

from relagg.harness.storage.store import RESULTS_FILE_NAME

FELINES_INSTANCES = 'instances = [{ source = "felines", clusters = 4 }]\n'


def start_bench(suite_path, results_directory, *flags, **popen_options):
    command = [sys.executable, "-m", "relagg", "bench", suite_path, "--out", results_directory]
    return subprocess.Popen([*command, *flags], **popen_options)


def read_result_lines(results_directory):
    path = results_directory / RESULTS_FILE_NAME
    return path.read_bytes().splitlines() if path.exists() else []


def read_csv_table(results_directory, name):
    lines = (results_directory / f"tables/{name}.csv").read_text("utf-8-sig").splitlines()
    return list(csv.DictReader(lines))


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def write_version_1_results(directory, runs):
    """Write a results directory in format version 1, and return it.

    Each run is (instance, method, objective, bound, seconds). One without an objective crashed.
    """
    records = [_create_version_1_record(str(index), *run) for index, run in enumerate(runs)]
    description = {"problem": "condorcet", "factors": {}, "published": None, "paper": {}}
    plan = {
        "version": 1,
        "title": "t",
        "figures": [],
        "rank_by": None,
        "instances": {instance: description | {"condition": instance} for instance, *_ in runs},
        "runs": [[record["key"], record["instance"], record["method"]] for record in records],
    }
    (directory / "plan.json").write_text(json.dumps(plan))
    lines = [json.dumps(record) + "\n" for record in records]
    (directory / "results.jsonl").write_text("".join(lines))
    return directory


def update_records(directory, method, instance=None, **fields):
    """Set `fields` in the stored records of `method`, on `instance` or on all instances."""
    records = list(map(json.loads, read_result_lines(directory)))
    for record in records:
        if record["method"] == method and instance in (None, record["instance"]):
            record.update(fields)
    lines = [json.dumps(record) + "\n" for record in records]
    (directory / RESULTS_FILE_NAME).write_text("".join(lines))


def _create_version_1_record(key, instance, method, objective, bound, seconds):
    if objective is None:
        outcome, status = "crash", "unknown"
    else:
        outcome, status = "finished", "optimal" if objective == bound else "feasible"
    return {
        "version": 1,
        "key": key,
        "instance": instance,
        "method": method,
        "settings": {},
        "repetition": 0,
        "seed": 0,
        "time_limit": 9.99,
        "message": "",
        "outcome": outcome,
        "status": status,
        "objective": objective,
        "bound": bound,
        "claimed": None,
        "seconds": seconds,
        "build_seconds": 0.0,
        "size": 5,
        "trace": [[seconds, objective, bound]],
        "metrics": {},
        "machine": {"cores": 2},
    }
