import pytest
from results_directories import write_version_1_results

from relagg.harness.config.load import load_suite
from relagg.harness.config.schema import TableConfig
from relagg.harness.evaluation.comparison import load_comparison
from relagg.harness.evaluation.runs import EvaluatedRun
from relagg.reports.comparison import paper_tables
from relagg.reports.formats.latex import render_latex_table


@pytest.fixture
def runs(tmp_path):
    results = [("a", "x", 100, 100, 1), ("b", "x", 51, None, 3), ("c", "x", 20, None, 5)]
    results += [("a", "y", 90, None, 2), ("a", "y", 70, None, 4), ("b", "y", None, None, 1)]
    return load_comparison(write_version_1_results(tmp_path, results)).evaluated_runs


def test_table_has_method_groups_and_unbiased_averages(runs):
    config = TableConfig(columns=["objective", "primal_gap"], methods=["y", "x"], label="tab:mine")
    table = paper_tables.build_paper_table(runs, config, "name")
    assert table.group_names == ["", "", "", "y", "y", "x", "x"]
    assert table.cells == [
        ["a", "5", "100", "80", "20.00%", "100", "0.00%"],
        ["b", "5", "51", "", "100.00%", "51", "0.00%"],
        ["c", "5", "20", "", "", "20", "0.00%"],
        ["average", "", "", "", "", "57", "0.00%"],
        ["average of 2 shared", "", "", "", "60.00%", "75.5", "0.00%"],
    ]
    latex = render_latex_table(table)
    assert r"\label{tab:mine}" in latex
    assert r"\cmidrule(lr){4-5}\cmidrule(lr){6-7}" in latex


def test_paper_table_counts_values_that_match_printed_decimals(runs):
    for run, published, quality in zip(runs, [0.6, 0.55], [0.604, 0.58], strict=False):
        run.instance.paper_results = {"x": {"quality": published}}
        run.record.metrics["quality"] = quality
    config = TableConfig(rows=["method", "instance"], columns="quality", methods="x", paper=True)
    selected_runs = paper_tables.select_runs(runs, config)
    table = paper_tables.build_paper_table(selected_runs, config, "name")
    assert [row[-2:] for row in table.cells] == [["0.60", "0.604"], ["0.55", "0.580"]]
    (finding,) = paper_tables.describe_reproduction(selected_runs, config, "Table 1")
    assert finding.endswith("in quality, 1 of 2 for x (largest difference 0.03).")


def test_paper_suite_has_rows_of_tables_5_and_6(data):
    suite = load_suite("condorcet-paper")
    runs = [
        EvaluatedRun(task.instance, task.configuration.name, task.create_record("finished"))
        for task in suite.tasks
        if task.repetition == 0
    ]
    assert [len(paper_tables.select_runs(runs, config)) for config in suite.tables] == [32, 40]
