"""Files that a released version stored, byte for byte, must keep opening."""

import json
import shutil
from pathlib import Path

import pytest

from relagg import CondorcetProblem, OrdersProblem, Result, load, solve
from relagg.cli import main

SAMPLES = Path(__file__).parent / "data" / "samples"
CERTIFICATES = SAMPLES / "certificates" / "version1"


@pytest.mark.parametrize(
    "path", sorted(SAMPLES.glob("version*/*.json")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_result_load_preserves_every_stored_field(path, tmp_path):
    Result.load(path).save(tmp_path / "resaved.json")
    stored, resaved = (json.loads(p.read_text()) for p in (path, tmp_path / "resaved.json"))
    assert {key: resaved[key] for key in stored} == stored | {"version": resaved["version"]}


@pytest.mark.parametrize("version", ["version1", "version2"])
def test_solve_accepts_stored_result_as_warm_start(version):
    for name, problem in [
        ("partition", CondorcetProblem(load("felines"), 4)),
        ("orders", OrdersProblem(load("german_parties2009"), 2)),
    ]:
        start = Result.load(SAMPLES / version / f"{name}.json")
        assert solve(problem, start=start).trace[0].objective == start.objective


@pytest.mark.parametrize(
    ("version", "expected_lines", "run_count"),
    [
        ("version1", ["proven on 2 of 2 instances"], 9),
        ("version2", ["proven on 3 of 3 instances", "verify 3 of the 3 proven optima"], 11),
    ],
)
def test_report_redraws_stored_results_directory(
    version, expected_lines, run_count, tmp_path, capsys
):
    shutil.copytree(SAMPLES / version / "results", tmp_path, dirs_exist_ok=True)
    assert main(["report", str(tmp_path)]) == 0
    output = capsys.readouterr().out
    assert [line for line in expected_lines if line not in output] == []
    assert len((tmp_path / "tables/runs.csv").read_text().splitlines()) == 1 + run_count


@pytest.mark.parametrize(
    ("source", "certificate", "expected_objective"),
    [
        ("felines", "partition.txt", 1304),
        ("felines:12", "constrained.txt", -52),
        ("german_parties2009", "order.gz", 816),
        (str(CERTIFICATES / "fractions.csv"), "fractions.txt", 3),
    ],
)
def test_verify_accepts_stored_certificate(source, certificate, expected_objective, capsys):
    assert main(["verify", source, str(CERTIFICATES / certificate), "--json"]) == 0
    verdict = json.loads(capsys.readouterr().out)
    assert (verdict["objective"], verdict["optimal"]) == (expected_objective, True)
