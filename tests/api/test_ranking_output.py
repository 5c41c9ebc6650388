"""The table of a ranking, and the findings that the terminal and the page share."""

import re
from itertools import combinations
from pathlib import Path

import pytest

from relagg.reports.document import Document


@pytest.fixture
def page_findings(monkeypatch):
    """The findings of the report that a command writes. Its figures are not rendered."""
    findings = []
    monkeypatch.setattr(Document, "write_page", lambda page, _: findings.extend(page.findings))
    return findings


def write_round_robin(names):
    rows = [f"{a},{b},left" for a, b in combinations(names, 2)] + [f"{names[0]},{names[1]},tie"]
    Path("games.csv").write_text("\n".join(["left,right,winner", *rows]), "utf-8")


def test_rank_prints_a_table_for_more_than_twelve_options(run_cli, run_json):
    names = ["東京", *"BCDEFGHIJKLM"]
    write_round_robin(names[:12])
    assert " > ".join(names[:12]) in run_cli("rank games.csv").out
    write_round_robin(names)
    strengths = run_json("rank games.csv")["strengths"]
    assert list(strengths) == sorted(strengths, key=strengths.get, reverse=True) == names
    output = run_cli("rank games.csv").out
    assert output.splitlines()[:2] == [
        "Rank  Option  Wins  Draws  Losses  Strength",
        f"   1  東京      12      1       0  {strengths['東京']:8.2f}",
    ]
    assert "disagree" not in output and " > " not in output


def test_rank_shows_both_ranks_where_the_strengths_disagree(run_cli):
    # A beats each opponent narrowly, while B beats C and D in every game.
    games = {"A,B": 6, "B,A": 5, "A,C": 6, "C,A": 5, "A,D": 6, "D,A": 5, "B,C": 11, "B,D": 11}
    rows = [pair for pair, count in games.items() for _ in range(count)]
    Path("games.csv").write_text("\n".join(["winner,loser", *rows, "C,D"]))
    output = run_cli("rank games.csv").out
    assert "disagree on 17% of the pairs" in output and "Rank by strength" in output
    assert re.search(r"(?m)^ +1  A +18 +0 +15 +\S+ +2$", output)


def test_ranking_page_has_the_required_pairs_and_the_terminal_findings(run_cli, page_findings):
    line = "rank german_parties2009 --require Linke>Gruene>FDP --report page.html"
    remarks = run_cli(line).out.split("Discrepancy")[1].split("\n", 1)[1]
    findings = page_findings[1:]
    assert " ".join(findings).split() == remarks.split()
    assert ": Linke > Gruene, Gruene > FDP. " in findings[0]
    assert "Given the required pairs, the optimum is unique." in findings


def test_orders_page_opens_with_the_order_of_each_group(run_cli, page_findings):
    rows = ["1,-1,-1", *["1,1,1"] * 5, *["-1,-1,-1"] * 3]
    Path("votes.csv").write_text("\n".join(["A>B,A>C,B>C", *rows]))
    run_cli("orders votes.csv --clusters 2 --report page.html")
    assert page_findings[1:] == [
        "Order 0: 5 of 9 respondents. A > B > C.",
        "Order 1: 4 of 9 respondents. C > B > A.",
    ]
