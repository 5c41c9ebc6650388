import json
import shutil

import pytest
from results_directories import read_csv_table, update_records, write_version_1_results

from relagg import InputError, run_suite
from relagg.cli import main
from relagg.core.text import escape_formula
from relagg.reports.comparison.report import load_report

# Each is markup in one of the output formats: HTML, a spreadsheet and LaTeX.
MARKUP_NAMES = ["<script>", "=1+1", r"$\bad{_%&$"]


def write_report(results_directory):
    report = load_report(results_directory)
    report.write_files(results_directory)
    return report


def run_and_report(directory, suite_text):
    suite_path = directory / "suite.toml"
    suite_path.write_text(suite_text)
    run_suite(suite_path, directory)
    return write_report(directory)


@pytest.fixture(scope="module")
def markup_report_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    instances = ", ".join(
        f"{{ source = 'felines', name = '{name}', clusters = {cluster_count} }}"
        for cluster_count, name in enumerate(MARKUP_NAMES, 2)
    )
    run_and_report(
        directory,
        "title = '<script>alert(1)</script>'\n"
        f"methods = ['exact', {{ solver = 'kmodes', name = '{MARKUP_NAMES[2]}' }}]\n"
        f"instances = [{instances}]",
    )
    return directory


def test_html_page_works_offline_and_escapes_names(markup_report_directory):
    from playwright.sync_api import sync_playwright

    directory = markup_report_directory
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        unexpected_events = []
        requested_urls = []
        page.on("dialog", unexpected_events.append)
        page.on("pageerror", unexpected_events.append)
        page.on("request", lambda request: requested_urls.append(request.url))
        page.goto((directory / "report.html").as_uri())
        name_cells = page.locator("#condorcet-instances tbody td:first-child")
        assert set(name_cells.all_inner_texts()) == set(MARKUP_NAMES)
        assert page.inner_text("h1") == "<script>alert(1)</script>"
        assert "proven on 3 of 3 instances" in page.inner_text(".findings")
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 6
        links = page.eval_on_selector_all(
            "a[download]", "links => links.map(link => link.getAttribute('href'))"
        )
        exported_paths = {str(path.relative_to(directory)) for path in directory.glob("[tf]*/*")}
        assert set(links) == exported_paths | {"report.md"}
        page.click("#condorcet-instances th:text-is('objective')")
        objectives = page.locator("#condorcet-instances tbody td:nth-child(4)").all_inner_texts()
        assert objectives == sorted(objectives, key=int)
        assert not unexpected_events
        assert [url for url in requested_urls if not url.startswith("data:")] == [page.url]


def test_exported_tables_escape_names(markup_report_directory):
    directory = markup_report_directory
    for name in ("condorcet-instances", "runs"):
        assert "'=1+1" in {row["instance"] for row in read_csv_table(directory, name)}
    latex = (directory / "tables/condorcet-instances.tex").read_text()
    assert r"\$\textbackslash{}bad\{\_\%\&\$ &" in latex
    assert "<script>" not in (directory / "report.md").read_text()


def test_pdf_figure_embeds_truetype_fonts(markup_report_directory):
    pdf = (markup_report_directory / "figures/condorcet-times.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


@pytest.mark.parametrize("text", ["-1", "+2.5e3", "-", "a=b"])
def test_escape_formula_keeps_plain_text(text):
    assert escape_formula(text) == text


def test_instances_table_shows_gap_to_bound(tmp_path):
    runs = [("b", "exact", 100, 150, 0.99), ("b", "heuristic", 125, None, 0.09)]
    write_report(write_version_1_results(tmp_path, runs))
    expected_row = "| b | heuristic | feasible | 125 | 0.00% | best known | 125 | 150 | 16.67% |"
    assert expected_row in (tmp_path / "report.md").read_text()


def test_report_ranks_on_shared_instances_and_averages_repetitions(tmp_path):
    runs = [(instance, "subset", 90, None, 1) for instance in "ab" for _ in range(5)]
    runs += [(instance, "all", value, None, 1) for instance in "ab" for value in (100, 100, 94)]
    runs += [("hard", "all", None, None, 1)]
    write_report(write_version_1_results(tmp_path, runs))
    ranking = read_csv_table(tmp_path, "condorcet-ranking")
    mean_gaps = [(row["method"], row["mean gap"]) for row in ranking]
    assert mean_gaps == [("all", "0.02"), ("subset", "0.1")]
    (test,) = read_csv_table(tmp_path, "condorcet-tests")
    assert (test["instances"], test["wins"]) == ("2", "2")
    assert (test["p"], test["better"]) == ("0.5", "undecided")
    assert (
        "| a | all | 100 | **100** | **98** | 3.46 | 2.00% | 2 | 3 |  | 1.00 |\n"
        "| a | subset | 100 | 90 | 90 | 0 | 10.00% | 0 | 5 |  | 1.00 |\n"
    ) in (tmp_path / "tables/condorcet-results.md").read_text()


def test_report_ranks_by_requested_metric(tmp_path):
    report = run_and_report(
        tmp_path,
        "rank_by = 'precision'\n"
        "methods = ['tca', "
        "'relagg.analysis.preferences.model_selection:select_by_description_length']\n"
        "instances = [{ source = 'study1:states=3,error=0.3', clusters = 20 }]",
    )
    conclusion = report.document.findings[0]
    assert "select_by_description_length ranks first by mean precision" in conclusion


def test_report_saves_new_best_solution_in_lolib_objective(tmp_path):
    # In LOLIB's objective, the order 0 1 2 scores 5 + 4 + 6 = 15 of 21, and 2 1 0 scores 6.
    for name in "ab":
        (tmp_path / f"{name}.lop").write_text("3\n0 5 4\n1 0 6\n2 3 0\n")
    (tmp_path / "values.csv").write_text("name,best_known,proven,source\na,14,,A\nb,15,true,B")
    report = run_and_report(
        tmp_path,
        'methods = [{ command = ["echo", "0 1 2"], name = "up" },'
        '{ command = ["echo", "2,1,0"] }]\n'
        'instances = [{ source = "*.lop", best_known = "values.csv" }]',
    )
    runs = {(run.instance.name, run.method): run for run in report.comparison.evaluated_runs}
    assert (runs["b", "echo"].gap, runs["b", "echo"].published_gap) == (9 / 6, 9 / 15)
    assert not runs["a", "up"].instance.is_proven
    assert runs["b", "up"].instance.is_proven
    findings = " ".join(report.document.findings)
    assert "on a: up found 15, which beats the best known value 14 from A." in findings
    assert "1 by B." in findings
    assert "on b:" not in findings
    assert json.loads((tmp_path / "solutions/a.json").read_text())["orders"] == [[0, 1, 2]]


def test_bench_replaces_only_tracked_files(tmp_path):
    write_version_1_results(tmp_path, [("a", "x", 100, 100, 0.1), ("a", "y", 80, None, 0.1)])
    old_files = ["figures/condorcet-times.png", "tables/condorcet-differences.tex", "report.md"]
    user_files = ["figures/condorcet-mine.png", "tables/orders-mine.csv", "tables/failures.csv"]
    for name in old_files + user_files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("original")
    suite_path = tmp_path / "suite.toml"
    suite_path.write_text("methods = ['tca']\ninstances = ['study1']")
    assert main(["bench", str(suite_path), "--out", str(tmp_path)]) == 0
    assert not list(tmp_path.glob("*/condorcet-[td]*"))
    assert [(tmp_path / name).read_text() for name in user_files] == ["original"] * 3

    conflicting_path = tmp_path / "tables/orders-differences.md"
    conflicting_path.write_text("original")
    with pytest.raises(InputError, match=r"orders-differences\.md already exists"):
        run_and_report(tmp_path, "methods = ['tca', 'greedy-tca']\ninstances = ['study1']")
    assert conflicting_path.read_text() == "original"


@pytest.mark.parametrize("name", ["plan.json", "report.html"])
def test_bench_rejects_untracked_file_before_running(tmp_path, name, capsys):
    (tmp_path / name).write_text('{"version": 1}')
    assert main(["bench", "--out", str(tmp_path)]) == 2
    assert name in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_report_shows_fractional_objective_in_input_units(tmp_path):
    (tmp_path / "m.csv").write_text(",a,b,c\na,,0.009,-1\nb,0.009,,1e-16\nc,-1,1e-16,\n")
    report = run_and_report(tmp_path, "methods = ['exact']\ninstances = ['m.csv']")
    assert "proven on 1 of 1" in report.document.findings[0]
    assert "| optimal | 0.009 |" in (tmp_path / "report.md").read_text()


def test_report_marks_optima_verified_by_certificates(tmp_path):
    report = run_and_report(
        tmp_path,
        "certificates = true\nmethods = ['exact', 'kmodes']\n"
        "instances = [{ source = 'felines', clusters = 4 }, "
        "{ source = 'german_parties2009', clusters = [1, 2] }]",
    )
    findings = " ".join(report.document.findings)
    assert "verify 1 of the 1 proven" in findings
    assert "verify 1 of the 2 proven" in findings
    assert "1 wrote none" in findings
    one_order, two_orders = read_csv_table(tmp_path, "orders-references")
    assert (one_order["status"], two_orders["status"]) == ("optimal, verified", "optimal")
    assert main(["verify", "german_parties2009", str(tmp_path / one_order["certificate"])]) == 0


def test_report_has_statistics_and_reason_for_missing_answer(tmp_path):
    write_version_1_results(tmp_path, [("a", "x", 5, 5, 1), ("a", "y", None, None, 1)])
    update_records(tmp_path, "x", statistics={"node_count": 7, "seed": 3})
    update_records(tmp_path, "y", outcome="finished", message="It was still presolving.")
    write_report(tmp_path)
    run, _ = read_csv_table(tmp_path, "runs")
    assert (run["node_count"], run["seed"], run["seed (2)"]) == ("7", "0", "3")
    (statistics,) = read_csv_table(tmp_path, "condorcet-statistics")
    assert (statistics["method"], statistics["node count"]) == ("x", "7")
    (failure,) = read_csv_table(tmp_path, "failures")
    assert (failure["what happened"], failure["detail"]) == (
        "no answer",
        "It was still presolving.",
    )


def test_findings_name_pair_that_one_instance_would_swap(tmp_path):
    runs = [(instance, "best", 100, None, 1) for instance in "abc"]
    runs += [(instance, "steady", 80, None, 1) for instance in "abc"]
    runs += [("a", "erratic", 99, None, 1), ("b", "erratic", 99, None, 1)]
    write_version_1_results(tmp_path, [*runs, ("c", "erratic", None, None, 1)])
    assert load_report(tmp_path).document.findings[1].endswith("swaps them: steady and erratic.")


def test_report_states_limits_and_warns_of_unknown_statistic(tmp_path):
    (tmp_path / "a.lop").write_text("3\n0 5 4\n1 0 6\n2 3 0\n")
    report = run_and_report(
        tmp_path,
        "rank_by = 'cuts'\nbetter = 'lower'\ntables = [{ columns = ['best', 'nodes'] }]\n"
        "methods = [{ command = ['echo', '0 1 2'], time_limit = 7, threads = 2 }, "
        "{ solver = 'exact', name = 'ours' }]\ninstances = ['a.lop']",
    )
    rows = [list(row.values()) for row in read_csv_table(tmp_path, "orders-methods")]
    assert rows == [["echo", "7.0", "2", "echo '0 1 2'"], ["ours", "60.0", "1", "exact"]]
    findings = " ".join(report.document.findings)
    assert "No run has a value for 'cuts'" in findings
    assert "No run has a value for 'nodes'" in findings
