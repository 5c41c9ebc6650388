import polars as pl


def test_cluster_json_has_the_documented_keys(run_json):
    summary = run_json("cluster felines --clusters 4")
    expected = {"solver": "auto", "status": "optimal", "objective": 1304, "bound": 1304, "gap": 0}
    assert {key: summary[key] for key in expected} == expected
    assert len(summary["labels"]) == 30 and {"seconds", "quality", "inertia"} <= summary.keys()


def test_cluster_prints_row_names_and_a_verdict(run_cli):
    output = run_cli("cluster felines --clusters 4 --all-optima --report page.html").out
    assert "LION, TIGRE" in output and "proven optimal" in output and "exactly 2 optima" in output


def test_cluster_reports_infeasible_constraints(run_cli, run_json):
    summary = run_json("cluster felines --clusters 2 --apart LION,TIGRE,PUMA")
    assert summary["status"] == "infeasible"
    assert "No solution exists" in run_cli("cluster felines --clusters 4 --min-size 8").out


def test_cluster_out_keeps_cells_as_text(run_cli, table_path, tmp_path):
    run_cli("cluster table.csv --out rows.csv")
    assert (tmp_path / "rows.csv").read_text().splitlines()[:4] == [
        "name;note;size;cluster",
        "A;'=1+1;007;1",
        "B;'=1+1;007;1",
        "C;plain;7;0",
    ]
    for name, read_frame in (("rows.xlsx", pl.read_excel), ("rows.parquet", pl.read_parquet)):
        run_cli(f"cluster table.csv --out {name}")
        assert read_frame(tmp_path / name).row(0) == ("A", "=1+1", "007", 1)


def test_cluster_warm_starts_from_a_saved_result(run_cli, run_json):
    run_cli("cluster felines --clusters 4 --out saved.json")
    summary = run_json("cluster felines --clusters 4 --solver kmodes --start saved.json")
    assert summary["objective"] == 1304
