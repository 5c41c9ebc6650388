"""`rank` with a weak order, a partial order or a preorder."""

from pathlib import Path

import pytest

from relagg.reports.document import Document


@pytest.fixture
def ballots(tmp_path):
    (tmp_path / "ballots.txt").write_text("A > B = C > D\n" * 3)


@pytest.mark.usefixtures("ballots")
def test_rank_returns_unanimous_tiers_in_every_output(run_cli, run_json, monkeypatch):
    pages = []
    monkeypatch.setattr(Document, "write_page", lambda page, _: pages.append(page))
    line = "rank ballots.txt --relation weak --solver enumerate"
    output = run_cli(f"{line} --out tiers.csv --report page.html").out
    assert "  1. A\n  2. B = C\n  3. D\n" in output
    assert Path("tiers.csv").read_text() == "tier,option\n1,A\n2,B\n2,C\n3,D\n"
    assert pages[0].findings[0] == "A > B = C > D. Objective 0, proven optimal."
    assert run_json(line)["tiers"] == [["A"], ["B", "C"], ["D"]]


@pytest.mark.usefixtures("ballots")
def test_rank_lists_the_arcs_of_a_partial_order(run_cli, run_json):
    line = "rank ballots.txt --relation partial --solver enumerate"
    assert "  A > B, C\n  B > D\n  C > D\n" in run_cli(line).out
    assert list(map("".join, run_json(line)["arcs"])) == ["AB", "AC", "AD", "BD", "CD"]


def test_rank_writes_the_header_of_an_empty_relation(run_cli):
    Path("games.csv").write_text("winner,loser\nA,B\nB,A\n")
    line = "rank games.csv --relation partial --tie-cost 1/4 --solver enumerate --out arcs.csv"
    assert "Unordered against all others: A, B" in run_cli(line).out
    assert Path("arcs.csv").read_text() == "source,target\n"


@pytest.mark.usefixtures("ballots")
def test_rank_suggests_a_weak_order_only_for_many_ties(run_cli):
    assert "17% of the answers are ties" in run_cli("rank ballots.txt").out
    Path("ballots.txt").write_text("A > B = C > D\n" + "A > B > C > D\n" * 2)
    assert "--relation weak" not in run_cli("rank ballots.txt").out


@pytest.mark.parametrize(
    ("ballot", "flags", "is_expected"),
    [
        ("A > B > C", "--relation weak", True),
        ("A > B = C", "--relation weak", False),
        ("A > B > C", "--relation weak --tie-cost 0.4", False),
        ("A > B > C", "--tiers 2", False),
        ("A > B > C", "--distance bucket", False),
    ],
)
def test_rank_says_when_a_linear_order_is_optimal(run_cli, ballot, flags, is_expected):
    Path("ballots.txt").write_text(f"{ballot}\n" * 2)
    output = run_cli(f"rank ballots.txt {flags} --solver enumerate").out
    assert ("a linear order is optimal" in output) == is_expected


def test_rank_reads_arcs_as_wins_or_as_signed_weights(run_cli, run_json):
    Path("arcs.csv").write_text("source,target,weight\na,b,5\nb,c,4\nc,a,1\n")
    assert "add --format edges" in run_cli("rank arcs.csv", 2).err
    assert run_json("rank arcs.csv --format edges")["orders"] == [["a", "b", "c"]]
    Path("arcs.csv").write_text("source,target,weight\na,b,5\nb,c,4\nb,a,0\nc,b,-9\n")
    assert "negative weight" in run_cli("rank arcs.csv --format edges", 2).err
    line = "rank arcs.csv --format edges --relation preorder --absent-weight -1 --solver enumerate"
    assert run_json(line)["objective"] == 5 + 4 - 1


@pytest.mark.parametrize(
    ("text", "expected_tiers"),
    [
        ("3\n0.5 0.6 1\n0.4 0.5 0.9\n0 0.1 0.5\n", ["12", "3"]),
        ("3\n5e-01 6e-01 1\n4e-01 5e-01 9e-01\n0 1e-01 5e-01\n", ["12", "3"]),
        (",A,B,C\nA,.5,.6,1\nB,.4,.5,.9\nC,0,.1,.5\n", ["AB", "C"]),
        ("A,B,C\n.5,.6,1\n.4,.5,.9\n0,.1,.5\n", ["AB", "C"]),
        ("0.5,0.6,1\n0.4,0.5,0.9\n0,0.1,0.5\n", ["01", "2"]),
    ],
)
def test_rank_reads_a_pair_order_matrix(run_json, text, expected_tiers):
    Path("shares.txt").write_text(text)
    summary = run_json("rank shares.txt --distance bucket --solver enumerate")
    assert (list(map("".join, summary["tiers"])), summary["objective"]) == (expected_tiers, 0.4)


@pytest.mark.parametrize(
    ("flags", "refused_flag"),
    [
        ("--tie-cost 0.5", "--tie-cost"),
        ("--relation preorder --tie-cost 0.5", "--tie-cost"),
        ("--distance bucket --tie-cost 0.5", "--tie-cost"),
        ("--relation linear --tiers 2", "--tiers"),
        ("--relation partial --tiers 2", "--tiers"),
        ("--relation partial --distance bucket", "--distance"),
        ("--absent-weight 0", "--absent-weight"),
        ("--relation weak --bootstrap 9", "--bootstrap"),
    ],
)
def test_rank_refuses_an_inapplicable_flag_by_name(run_cli, flags, refused_flag):
    assert refused_flag in run_cli(f"rank german_parties2009 {flags}", 2).err
