"""`relagg rank` and `relagg orders`."""

import json
from pathlib import Path

import polars as pl


def unwrap_lines(text):
    return " ".join(text.split())


def test_orders_json_has_the_objective(run_json):
    assert run_json("orders german_parties2009 --clusters 3")["objective"] == 506


def test_rank_respects_a_required_pair(run_json):
    ranking = run_json("rank german_parties2009 --require Linke>Gruene")["orders"][0]
    assert ranking.index("Linke") < ranking.index("Gruene")


def test_rank_bootstrap_gives_rank_intervals(run_cli, run_json):
    summary = run_json("rank german_parties2009 --bootstrap 100 --report page.html")
    assert summary["unique"] is True and summary["intervals"]["Gruene"] == [1, 1]
    assert list(summary["intervals"]) == summary["orders"][0]
    page = Path("page.html").read_text()
    assert 'id="intervals"' in page and 'id="margins"' in page
    assert "too few for 95%" in unwrap_lines(run_cli("rank german_parties2009 --bootstrap 5").out)


def test_rank_marks_undetermined_ranks_and_escapes_names(run_cli):
    Path("pairs.csv").write_text("winner,loser\n<i>A,$B^$\n$B^$,<i>A\nC,D\n")
    line = "rank pairs.csv --out ranks.csv --report page.html --bootstrap 40"
    output = unwrap_lines(run_cli(line).out)
    assert "not unique" in output and "2 groups were never compared" in output
    ranks = pl.read_csv("ranks.csv")
    assert set(ranks["open_ranks"]) == {"1 to 4"} and ranks["compared_group"].n_unique() == 2
    assert "<i>A" not in Path("page.html").read_text()


def test_orders_splits_and_marks_tied_respondents(run_cli, run_json):
    rows = ["1,1,1"] * 3 + ["-1,-1,-1"] * 2 + ["0,0,0"]
    Path("votes.csv").write_text("\n".join(["A>B,A>C,B>C", *rows]))
    line = "orders votes.csv --clusters 2"
    summary = run_json(f"{line} --out rows.csv --bootstrap 20 --report page.html")
    assert (summary["sizes"], summary["tied"]) == ([3.5, 2.5], 1)
    assert summary["labels"] == [0, 0, 0, 1, 1, 0]
    assert pl.read_csv("rows.csv")["equally_near"].to_list() == [None] * 5 + ["0 or 1"]
    assert len(summary["stability"]) == 2 and 'id="side-by-side"' in Path("page.html").read_text()
    output = unwrap_lines(run_cli(line).out)
    assert "Order 0: 3.5 of 6" in output and "several orders: 1 of 6" in output


def test_orders_prints_the_evidence_for_neighbouring_counts(run_cli):
    output = unwrap_lines(run_cli("orders study1:states=3,respondents=100 --solver search").out)
    for phrase in ("The data support 3 orders", "2 orders +", "4 orders +"):
        assert phrase in output


def test_orders_count_choice_resumes_from_a_warm_start(run_cli, run_json):
    source = "study1:states=4"
    saved = run_json(f"orders {source} --clusters 6 --solver search --out six.json")
    output = run_cli(f"orders {source} --start six.json --time-limit 0 --json")
    assert json.loads(output.out)["orders"] == saved["orders"]
    assert "cut short" in output.err and "The data support" not in output.err
    assert len(run_json(f"orders {source} --start six.json")["orders"]) == 4
    assert "does not fit" in run_cli("orders german_parties2009 --start six.json", 2).err
