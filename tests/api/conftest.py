import json

import pytest

from relagg.cli import main


@pytest.fixture
def run_cli(capsys, tmp_path, monkeypatch):
    """A function that runs a command line in `tmp_path`, and returns its `out` and `err`."""
    monkeypatch.chdir(tmp_path)

    def run_line(line, expected_code=0):
        exit_code = main(line.split() if isinstance(line, str) else line)
        output = capsys.readouterr()
        assert exit_code == expected_code, output
        return output

    return run_line


@pytest.fixture
def run_json(run_cli):
    """A function that runs a command line with `--json`, and returns the parsed object."""
    return lambda line: json.loads(run_cli(f"{line} --json").out)


@pytest.fixture
def table_path(tmp_path):
    """`table.csv`, whose cells a spreadsheet would turn into formulas and numbers."""
    path = tmp_path / "table.csv"
    path.write_text("name;note;size\nA;=1+1;007\nB;=1+1;007\nC;plain;7\nD;plain;7\nE;plain;7\n")
    return path
