"""Each sample file gives its expected answer or an ambiguity error, never a different answer."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from relagg import InputError, KOrders
from relagg.cli import main
from relagg.cli.parser import build_parser
from relagg.core.labels import relabel_by_first_row

CASE_DIRECTORY = Path(__file__).parents[1] / "data" / "cases"
CASES = {
    case["file"]: case
    for case in tomllib.loads((CASE_DIRECTORY / "cases.toml").read_text())["case"]
}
RANKING_CSV_FILES = [
    name
    for name, case in CASES.items()
    if "order" in case and "csv" in name and (case["flags"] or case["default"] == "answer")
]
OUTCOME_BY_EXIT_CODE = {0: "answer", 2: "question"}


def is_expected_answer(case, stdout):
    result = json.loads(stdout)
    assert result["status"] == "optimal"
    if "order" in case:
        (order,) = result["orders"]
        # A name may be followed by more text, such as a party.
        return [name.split()[0] for name in order] == case["order"]
    expected_labels = relabel_by_first_row(case["labels"])
    return relabel_by_first_row(result["labels"]).tolist() == expected_labels.tolist()


def run_offered_flags(arguments, stderr, capsys):
    """Run `arguments` with each offer in `stderr`, assert success, and return the outputs."""
    outputs = []
    for flags in re.findall(r", add (--.*?(?: [.,](?= )|(?=\.(?: |$))))", stderr, re.MULTILINE):
        assert main(arguments + shlex.split(flags)) == 0, flags
        outputs.append(capsys.readouterr().out)
    return outputs


def test_cluster_offers_threshold_together_with_edge_format(capsys):
    arguments = ["cluster", str(CASE_DIRECTORY / "match-probabilities.csv"), "--json"]
    assert main(arguments) == 2
    outputs = run_offered_flags(arguments, capsys.readouterr().err, capsys)
    assert any(is_expected_answer(CASES["match-probabilities.csv"], text) for text in outputs)


@pytest.mark.parametrize("file_name", CASES)
def test_cli_gives_expected_outcome_without_and_with_flags(file_name, capsys):
    case = CASES[file_name]
    arguments = [case["command"], str(CASE_DIRECTORY / file_name), "--json", *case.get("given", [])]
    exit_code = main(arguments)
    stdout, stderr = capsys.readouterr()
    assert OUTCOME_BY_EXIT_CODE[exit_code] in case["default"], stderr
    if exit_code:
        flag_names = [flag.split("=")[0] for flag in case["flags"] if flag.startswith("--")]
        assert any(text in stderr for text in case.get("names", flag_names))
        offered_outputs = run_offered_flags(arguments, stderr, capsys)
        if not case["flags"]:
            return
        assert any(is_expected_answer(case, output) for output in offered_outputs), stderr
    else:
        assert is_expected_answer(case, stdout), stdout

    exit_code = main(arguments + case["flags"])
    stdout, stderr = capsys.readouterr()
    assert exit_code == 0, stderr
    assert is_expected_answer(case, stdout), stdout
    assert stderr.startswith("Read as ")


@pytest.mark.parametrize("file_name", RANKING_CSV_FILES)
def test_korders_reads_frame_like_its_file(file_name):
    case = CASES[file_name]
    frame = pd.read_csv(CASE_DIRECTORY / file_name, sep=None, engine="python", dtype=str)
    flags = [*case.get("given", []), *case["flags"]]
    arguments = vars(build_parser().parse_args(["rank", file_name, *flags]))
    option_names = (
        *("format", "better", "reverse", "options", "column"),
        *("unranked", "ignore", "missing", "decimal"),
    )
    model = KOrders(1, **{name: arguments[name] for name in option_names}).fit(frame)
    assert model.orders_ == [case["order"]]
    assert (model.predict(frame) == model.labels_).all()
    if case["default"] == "question":
        with pytest.raises(InputError, match="In Python"):
            KOrders(1).fit(frame)
