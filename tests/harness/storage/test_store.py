import json
from pathlib import Path

import pytest
from results_directories import read_result_lines, write_version_1_results

from relagg import InputError
from relagg.harness.evaluation.comparison import load_comparison
from relagg.harness.storage import store

VERSION_2_SAMPLE = Path(__file__).parents[2] / "data" / "samples" / "version2" / "results"


def test_records_of_version_2_round_trip_unchanged():
    records = store.read_records(VERSION_2_SAMPLE).values()
    lines = [json.dumps({"version": 2, **record.to_json_object()}).encode() for record in records]
    assert lines == read_result_lines(VERSION_2_SAMPLE)


def test_plan_of_version_2_round_trips_unchanged():
    plan = store.read_plan(VERSION_2_SAMPLE)
    expected_text = (VERSION_2_SAMPLE / store.PLAN_FILE_NAME).read_text()
    assert json.dumps(plan.model_dump(exclude_unset=True)) == expected_text


def test_record_writer_preserves_large_integers_and_undecodable_text(tmp_path):
    record = next(iter(store.read_records(VERSION_2_SAMPLE).values()))
    record.objective = 2**60 + 1
    record.trace = [(0.5, 2**60 + 1, None)]
    record.message = "No such file: \udcff"
    record.certificate = None
    with store.open_record_writer(tmp_path, on_wait=pytest.fail) as writer:
        writer.append_record(record)
    assert store.read_records(tmp_path) == {record.key: record}


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("[1]", "not written by relagg"),
        ('{"key": "a"}', "not written by relagg"),
        ('{"version": 1, "key": "a"}', "not written by relagg"),
        ('{"version": 2, "key": "a"}', "not written by relagg. instance: Field required"),
        ('{"version": 3}', "written by a newer relagg"),
    ],
)
def test_read_records_rejects_unknown_format(tmp_path, line, expected_message):
    (tmp_path / store.RESULTS_FILE_NAME).write_text(line)
    with pytest.raises(InputError, match=expected_message):
        store.read_records(tmp_path)


def test_version_1_migration_drops_late_answers_and_marks_warm_starts(tmp_path):
    write_version_1_results(tmp_path, [("a", "ilp", 9, None, 1), ("a", "late", 10, 10, 10.5)])
    ilp_run, late_run = load_comparison(tmp_path).evaluated_runs
    assert (ilp_run.method, ilp_run.gap) == ("ilp (warm start)", 0)
    assert not ilp_run.instance.is_proven
    assert late_run.gap == 1
