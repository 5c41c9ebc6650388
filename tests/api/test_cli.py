"""What all commands share: error messages, standard streams, signals and start-up."""

import json
import os
import subprocess
import sys
import time

import psutil
import pytest

from relagg import Result


def build_command(line):
    return [sys.executable, "-m", "relagg", *line.split()]


def wait_until_solving(process):
    """Return once `process` has used 3 CPU seconds, or has started a back end's worker."""
    while sum(process.cpu_times()[:2]) < 3 and len(process.children(recursive=True)) <= 1:
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster felines --clusters 0", "at least 1"),
        ("cluster felines --clusters 31", "31 clusters from 30 rows"),
        ("cluster felines --clusters many", "count K or a range"),
        ("cluster felines --solver exakt", "Did you mean 'exact'"),
        ("cluster felines --time-limit -1", "time limit"),
        ("cluster felines --threads 0", "threads"),
        ("cluster felines --set seed=1", "no settings"),
        ("cluster felines --together LION,TIGER", "Did you mean 'TIGRE'"),
        ("cluster felines --out nowhere/rows.csv", "directory is missing"),
        ("cluster felines --out rows.doc", "must end in"),
        ("cluster felines --start table.csv", "not a result"),
        ("cluster missing.csv", "no such file"),
        ("cluster german_parties2009", "holds preferences"),
        ("cluster planted:rows=500 --solver cpsat", "limit"),
        ("cluster table.csv --certificate table.csv", "is an input"),
        ("cluster table.csv --certificate a.json --out a.json", "same name"),
        ("cluster felines --solver ilp --certificate proof", "auto and exact"),
        ("rank felines", "is a table"),
        ("rank german_parties2009 --require SPD>FDP --require FDP>SPD", "cycle: SPD > FDP > SPD"),
        ("orders german_parties2009 --clusters 0", "at least 1"),
        ("orders german_parties2009 --certificate proof", "one order"),
        ("analyze german_parties2009 --by sex", "no column 'sex'"),
        ("verify felines table.csv", "not a certificate"),
        ("verify felines missing", "Cannot read it"),
        ("export felines --out model.pdf", ".mps"),
        ("simulate study4", "Did you mean"),
        ("bench defalt", "Did you mean 'default'"),
        ("report .", "no readable plan.json"),
        ("clster", "invalid choice"),
    ],
)
def test_main_prints_one_error_for_invalid_input(run_cli, table_path, line, message):
    errors = [text for text in run_cli(line, 2).err.splitlines() if text.startswith("relagg:")]
    assert len(errors) == 1 and message in errors[0]


def test_main_refers_windows_users_to_wsl(run_cli, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert "WSL" in run_cli("cluster felines", 2).err


@pytest.mark.parametrize("flag", ["--out table.csv", "--out link.csv", "--report table.csv"])
def test_output_flag_never_overwrites_an_input(run_cli, table_path, flag):
    expected = table_path.read_text()
    table_path.with_name("link.csv").symlink_to("table.csv")
    assert "is an input" in run_cli(f"cluster table.csv {flag}", 2).err
    assert table_path.read_text() == expected


def test_program_reads_standard_input(table_path):
    command = build_command("cluster - --json")
    output = subprocess.check_output(command, input=table_path.read_text(), text=True)
    assert json.loads(output)["labels"] == [1, 1, 0, 0, 0]


def test_help_does_not_import_numpy():
    script = "import sys, relagg.cli; relagg.cli.build_parser().format_help(); "
    script += "print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_program_writes_files_despite_a_closed_pipe(tmp_path):
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = build_command("cluster felines --out rows.csv --report page.html")
    subprocess.run(command, cwd=tmp_path, stdout=write_end, stderr=write_end, check=True)
    os.close(write_end)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["page.html", "rows.csv"]


def test_program_writes_the_report_after_an_overrun(tmp_path):
    script = """
import time, relagg, relagg.cli
relagg.register("condorcet", "stuck", lambda p, run: (run.offer([0] * 30), time.sleep(100)))
relagg.cli.main("cluster felines --solver stuck --time-limit 0.1 --report page.html".split())
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=90)
    assert "30 rows fall into 1 cluster" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("solver", ["search", "cpsat"])
def test_program_prints_and_saves_the_incumbent_on_sigterm(tmp_path, solver):
    line = f"cluster planted:noise=1 --threshold 1/4 --solver {solver} --json --out best.json"
    # A first run fills the kernel cache, so that the second spends its CPU time on solving.
    subprocess.run(build_command(f"{line} --time-limit 0.5"), cwd=tmp_path, capture_output=True)
    (tmp_path / "best.json").unlink()
    process = psutil.Popen(
        build_command(f"{line} --time-limit 100"),
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    wait_until_solving(process)
    for target in [process, *process.children()]:
        target.terminate()
    stdout, stderr = process.communicate(timeout=30)
    summary = json.loads(stdout)
    assert "Interrupted" in stderr and summary["status"] == "feasible"
    assert Result.load(tmp_path / "best.json").objective == summary["objective"]
