"""Outputs escape control characters, and one that fails does not lose the others."""

import errno
import json
import os
import re
import resource
import subprocess
import sys
import zipfile
from xml.etree import ElementTree

import polars as pl
import pytest

from relagg import CondorcetProblem, Result, all_optima, load, solve
from relagg.cli.progress import show_progress
from relagg.cli.streams import print_note, run_with_safe_streams

CONTROL_CHARACTER = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
CONTROL_TEXT = "a\x1b[2J\x07\x9b31m\x7f"
requires_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")


@pytest.fixture
def control_files(tmp_path):
    rows = [f"{CONTROL_TEXT}{i},{CONTROL_TEXT}{i % 2},x{i % 2}\uffff" for i in range(6)]
    (tmp_path / "table.csv").write_text("\n".join([f"name,{CONTROL_TEXT},b\x01", *rows]))
    (tmp_path / "pairs.csv").write_text(f"winner,loser\n{CONTROL_TEXT},b\nb,c\n{CONTROL_TEXT},c\n")


@pytest.mark.parametrize(
    ("line", "expected_code"),
    [
        ("cluster table.csv --header --all-optima", 0),
        ("cluster table.csv --header --ignore nothing", 2),
        ("rank pairs.csv --bootstrap 2 --report page.html", 0),
        (f"cluster {CONTROL_TEXT}.csv", 2),
        (f"cluster felines --{CONTROL_TEXT}", 2),
    ],
)
def test_terminal_output_escapes_control_characters(run_cli, control_files, line, expected_code):
    output = "".join(run_cli(line, expected_code))
    assert r"a\x1b[2J\x07\x9b31m\x7f" in output and not CONTROL_CHARACTER.search(output)


def test_json_keeps_control_characters(run_cli, control_files):
    output = run_cli("rank pairs.csv --json").out
    assert json.loads(output)["orders"] == [[CONTROL_TEXT, "b", "c"]]
    assert not CONTROL_CHARACTER.search(output)


def test_progress_display_escapes_control_characters(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")

    def print_control_text():
        with show_progress("Solving", has_bar=False) as update_progress:
            update_progress(CONTROL_TEXT)
            print_note(CONTROL_TEXT)
            print(CONTROL_TEXT, file=sys.stderr)

    assert run_with_safe_streams(print_control_text) == 0
    output = capsys.readouterr().err
    assert "\x1b[" in output and output.count(r"a\x1b[2J\x07") >= 3 and "\x07" not in output


def test_workbook_xml_has_no_control_characters(run_cli, control_files, tmp_path):
    run_cli("cluster table.csv --header --out rows.xlsx")
    with zipfile.ZipFile(tmp_path / "rows.xlsx") as workbook:
        for name in workbook.namelist():
            ElementTree.fromstring(content := workbook.read(name))
            assert not CONTROL_CHARACTER.search(content.decode())
    frame = pl.read_excel(tmp_path / "rows.xlsx")
    assert frame.columns[2] == r"b\x01" and frame["name"][0].startswith(r"a\x1b[2J")


@pytest.mark.parametrize(
    "failing_flags",
    [
        ["--certificate"],
        ["--out"],
        ["--report"],
        ["--certificate", "--out", "--report"],
    ],
)
def test_failing_outputs_do_not_lose_the_others(run_cli, tmp_path, failing_flags, monkeypatch):
    names = {"--certificate": "proof", "--out": "result.json", "--report": "page.html"}
    original_replace = os.replace

    def fail_to_replace(source, target):
        if os.path.basename(target) in map(names.get, failing_flags):
            raise OSError(errno.ENOSPC, "No space left on device")
        original_replace(source, target)

    monkeypatch.setattr(os, "replace", fail_to_replace)
    flags = " ".join(f"{flag} {name}" for flag, name in names.items())
    output = run_cli(f"rank german_parties2009 {flags}", 2)
    assert "Objective 889, proven optimal." in output.out
    for flag, name in names.items():
        has_failed = flag in failing_flags
        assert (f"relagg: {name}: No space" in output.err) == has_failed
        assert (f"Wrote {name}" in output.err) == (tmp_path / name).exists() == (not has_failed)


@pytest.mark.parametrize("path", ["missing/proof", "directory"])
def test_bad_certificate_path_keeps_the_result(run_cli, tmp_path, path):
    (tmp_path / "directory").mkdir()
    output = run_cli(f"cluster felines --certificate {path} --out result.json --json", 2)
    assert json.loads(output.out)["objective"] == Result.load("result.json").objective == 1304
    assert f"relagg: {path}: " in output.err


@requires_full_device
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "xlsx", "parquet", "json"])
def test_write_failure_names_its_file(run_cli, tmp_path, suffix):
    (tmp_path / f"rows.{suffix}").symlink_to("/dev/full")
    output = run_cli(f"cluster felines --out rows.{suffix}", 2)
    assert "proven optimal" in output.out
    assert output.err.endswith(f"relagg: rows.{suffix}: No space left on device.\n")


@requires_full_device
def test_simulate_assign_and_analyze_continue_after_a_write_failure(run_cli, tmp_path):
    (tmp_path / "full.csv").symlink_to("/dev/full")
    assert "relagg: full.csv: " in run_cli("simulate planted --out full.csv", 2).err
    assert (tmp_path / "full_truth.csv").exists()
    run_cli("cluster felines --out result.json")
    assert "Cluster 0" in run_cli("assign result.json felines --out full.csv", 2).out
    (tmp_path / "study").mkdir()
    (tmp_path / "study/figures").touch()
    output = run_cli("analyze german_parties2009 --clusters 1 --replications 1 --out study", 2)
    assert "192 respondents" in output.out and "relagg: study/figures" in output.err
    assert (tmp_path / "study/report.html").exists()


@requires_full_device
def test_certificate_error_holds_the_result(tmp_path):
    (path := tmp_path / "proof").symlink_to("/dev/full")
    problem = CondorcetProblem(load("felines"), 4)
    with pytest.raises(OSError, match="proof") as raised:
        solve(problem, certificate=path)
    assert (raised.value.result.status, raised.value.result.objective) == ("optimal", 1304)
    with pytest.raises(OSError, match="proof") as raised:
        all_optima(problem, certificate=path)
    assert len(raised.value.optima.results) == 2


@requires_full_device
def test_full_standard_output_and_file_size_limit_give_no_traceback(tmp_path):
    solve(CondorcetProblem(load("felines")))  # The child must have no kernel to cache.
    with open("/dev/full", "w") as full_device:
        process = subprocess.run(
            [sys.executable, "-B", "-m", "relagg", "cluster", "felines", "--out", "rows.xlsx"],
            cwd=tmp_path,
            stdout=full_device,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        )
    assert process.returncode == 2 and not list(tmp_path.iterdir())
    assert process.stderr.splitlines()[-2:] == [
        "relagg: rows.xlsx: File too large.",
        "relagg: Standard output: No space left on device.",
    ]


def test_rank_prints_the_lolib_value(run_cli, tmp_path):
    (tmp_path / "matrix.txt").write_text("3\n0 5 4\n1 0 7\n2 3 0\n")
    assert "LOLIB value 16" in run_cli("rank matrix.txt --format lolib").out
