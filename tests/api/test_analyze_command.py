from pathlib import Path

from relagg.reports.document import Document


def test_analyze_by_reports_each_group(run_cli):
    run_cli("simulate study2 --respondents 60 --states 2 --out s.csv")
    flags = "--design s_design.csv --covariates s_truth.csv --by state --replications 10"
    assert run_cli(f"analyze s.csv {flags}").out.count("are described by 1 order.") == 2
    assert "undefined: no state prefers" in Path("analysis/report.html").read_text()


def test_analyze_by_tests_the_groups_of_an_adjacent_covariates_file(run_cli):
    run_cli("simulate study1 --respondents 40 --states 2 --options 5 --out s.csv")
    Path("s_truth.csv").rename("s_covariates.csv")
    output = run_cli("analyze s.csv --by state --replications 19 --out page.html").out
    assert "The groups differ at the 5% level" in output and "R² =" in output
    assert "permutation test, p ≤ 0.05, from 19 replications" in output


def test_analyze_by_reports_small_and_empty_groups_without_a_model(run_cli, monkeypatch):
    monkeypatch.setattr(Document, "write_directory", lambda *_: None)  # Rendering is slow.
    rows = ["a,1,1,1"] * 10 + ["b,-1,-1,-1"] * 10 + ["c,1,-1,-1"] * 2 + ["d,,,"]
    Path("votes.csv").write_text("\n".join(["site,A>B,A>C,B>C", *rows]))
    output = run_cli("analyze votes.csv --by site --clusters 1 --replications 1").out
    assert "site = c: The group is too small to analyse: 2 respondents" in output
    assert "site = d: The group is too small to analyse: 0 respondents" in output
    assert "leaves out site = c, site = d." in output and output.count("are described by") == 2


def test_analyze_removes_only_its_own_stale_files(run_cli, tmp_path):
    run_cli("simulate study2 --respondents 30 --states 2 --out s.csv")
    line = "analyze s.csv --clusters 2 --replications 2 --out study"
    run_cli(f"{line} --design s_design.csv")
    assert Path("study/tables/components.csv").exists()
    untracked_path = Path("study/tables/states-mine.csv")
    untracked_path.write_text("mine")
    Path("study/relagg-files.json").unlink()  # The first release wrote no manifest.
    run_cli(line)
    assert not list(tmp_path.glob("study/*/components.*"))
    assert untracked_path.read_text() == "mine"
