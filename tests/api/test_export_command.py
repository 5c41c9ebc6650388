from pathlib import Path

import numpy as np
import pytest

from relagg.solvers.certificates import checker
from relagg.solvers.certificates.reader import load_claim

# The flags that `cluster` and `export` share, and those that only `export` needs.
TABLE_CASES = [
    ("--weights integer --ignore decimal --ignore irrational --threshold 2/3 --clusters 3", ""),
    ("--weights decimal --ignore integer --ignore irrational --variable-weight a=0.5", ""),
    ("--weights irrational --ignore integer --ignore decimal --clusters 3", ""),
    ("--weights irrational --ignore integer --ignore decimal", "--certificate proof"),
]


@pytest.mark.parametrize(("flags", "export_flags"), TABLE_CASES)
def test_checker_verifies_certificate_on_exported_table(run_cli, flags, export_flags):
    rng = np.random.default_rng(0)
    lines = ["a,b,c,integer,decimal,irrational"]
    for weight in rng.integers(1, 9, 12).tolist():  # Of 12 rows, some must be identical.
        lines.append(
            ",".join(map(str, [*rng.choice(["x", "y"], 3), weight, weight / 10, weight / 7]))
        )
    Path("table.csv").write_text("\n".join(lines))
    run_cli(f"cluster table.csv {flags} --certificate proof")
    run_cli(f"export table.csv {flags} {export_flags} --out table.txt")
    assert checker.main("table.txt", "proof") == 0
    claim = load_claim("proof")
    assert claim.bound - claim.score <= (1e-6 * claim.score if claim.cap else 0)
    run_cli(f"export table.csv {flags} --threshold 1/5 --out other.txt")
    assert checker.main("other.txt", "proof") == 1


def test_checker_verifies_certificate_on_exported_preferences(run_cli, capsys):
    run_cli("rank german_parties2009 --require FDP>Linke --certificate proof")
    run_cli("export german_parties2009 --certificate proof --out parties.lolib")
    assert checker.main("parties.lolib", "proof") == 0
    assert "is optimal" in capsys.readouterr().out


def test_export_with_auto_writes_the_count_that_orders_chooses(run_cli, run_json):
    source = "study1:respondents=60,states=3,options=6,error=0.05,min_error=0.01"
    run_cli(f"export {source} --clusters auto --out orders.txt")
    order_count = int(Path("orders.txt").read_text().split()[2])
    assert order_count == len(run_json(f"orders {source}")["orders"]) > 1


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("felines --out a.csv", "must end in .lp or .mps"),
        ("felines --out a.lolib", "Its format is CP-Lib"),
        ("german_parties2009 --clusters 2 --out a.lolib", "Its format is k-orders"),
        ("felines --model assignment --out a.txt", "--model applies"),
        ("felines --certificate proof --out a.lp", "--certificate applies"),
    ],
)
def test_export_refuses_mismatched_output(run_cli, tmp_path, arguments, expected_message):
    assert expected_message in run_cli(f"export {arguments}", 2).err
    assert not list(tmp_path.iterdir())
