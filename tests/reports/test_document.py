"""Render a document's page in a real browser, and its tables with pdfLaTeX."""

import os
import shutil
import subprocess

import pytest

from relagg.reports.document import Document
from relagg.reports.parts import Heading, ReportFigure, ReportTable
from relagg.reports.plotting import MAX_WIDTH_INCHES, create_axes_grid

NAMES = ["W" * 90, "é ą 中 😀 λ \x07 --", r"[*$\bad{_%&^~#", "a few words " * 20]
COLUMNS = {"name": "", "note": ""} | {f"measure number {j}": "d" for j in range(22)}
ROWS = [[NAMES[i % 4], NAMES[i % 3], *(j * 10**6 - i for j in range(22))] for i in range(70)]


def require_executable(*names):
    """Return the first of `names` on PATH. Without one, fail in CI and skip elsewhere."""
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        message = f"{names[0]} is not installed"
        if os.environ.get("CI"):
            pytest.fail(f"{message}, and CI must run this test")
        pytest.skip(message)
    return path


@pytest.fixture
def document():
    bold_cells = {(0, "measure number 9")}
    table = ReportTable("wide", NAMES[1] + NAMES[2], COLUMNS, ROWS, bold_cells, key_column_count=2)
    figure = ReportFigure("plot", "A plot.", create_axes_grid(1, 2)[0])
    return Document(NAMES[0], ["A finding."], [Heading(NAMES[0]), table, figure])


def test_page_supports_narrow_screen_dark_mode_keyboard_and_print(document, tmp_path):
    from playwright.sync_api import sync_playwright

    chromium = require_executable("chromium", "chromium-browser")
    page_path = tmp_path / "standalone/page.html"
    document.write_page(page_path)
    document.write_directory(tmp_path)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 360, "height": 700}, color_scheme="dark")
        page.goto(page_path.as_uri())

        def get_computed_style(selector, name):
            return page.eval_on_selector(selector, f"e => getComputedStyle(e).{name}")

        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert get_computed_style("body", "backgroundColor") == "rgb(20, 20, 20)"
        assert "invert" in get_computed_style("img", "filter")
        with page.expect_download() as download:
            page.click("text=CSV")
        assert download.value.path().read_bytes() == (tmp_path / "tables/wide.csv").read_bytes()

        page.wait_for_selector(".scroll-hint")
        page.eval_on_selector(".scroll", "e => { e.scrollLeft = e.scrollWidth }")
        name, note = (page.locator("tbody td").nth(j).bounding_box() for j in (0, 1))
        assert 0 <= name["x"] < name["x"] + name["width"] <= note["x"] + 1
        assert note["x"] + note["width"] < 2 / 3 * 360

        page.focus("input")
        page.keyboard.type("bad")
        expected_row_count = sum(NAMES[2] in row for row in ROWS)
        assert page.locator("tbody tr:visible").count() == expected_row_count
        for key in ["Tab"] * 4 + ["Enter"]:
            page.keyboard.press(key)
        assert page.locator("tbody td:nth-child(3)").first.text_content() == "-69"

        page.emulate_media(media="print")
        page.set_viewport_size({"width": 700, "height": 1000})
        page.wait_for_selector(".print-block")
        printed_headings = page.locator("th:visible").all_inner_texts()
        assert set(printed_headings) == set(COLUMNS)
        assert page.evaluate("document.documentElement.scrollWidth") == 700
        assert float(get_computed_style(".print-block td", "fontSize")[:-2]) >= 7 * 96 / 72
        image_width = page.eval_on_selector("img", "e => e.getBoundingClientRect().width")
        assert image_width == pytest.approx(96 * MAX_WIDTH_INCHES, abs=1)
        assert get_computed_style("img", "filter") == "none"

        cells = ["-1/2", "≤ 0.001", "1/10", "9/50", "1/3", "1/2", "1", "999", "1,200", "mean"]
        assert page.evaluate("cells => cells.sort(compareCells)", cells[::-1]) == cells


@pytest.mark.parametrize("options", ["10pt", "11pt", "12pt", "10pt,twocolumn"])
def test_latex_tables_compile_within_article_page(document, tmp_path, options):
    command = [
        require_executable("pdflatex"),
        "-halt-on-error",
        "-interaction=nonstopmode",
        "paper",
    ]
    groups = {f"measure number {j}": (NAMES[j // 6], f"value {j}") for j in range(22)}
    document.parts = [
        document.parts[1],
        ReportTable("plain", "With one key.", COLUMNS, ROWS),
        ReportTable(
            "float",
            "Grouped.",
            COLUMNS,
            ROWS[:8],
            column_groups=groups,
            footer_row_count=1,
            label="tab:a_b",
        ),
    ]
    document.write_directory(tmp_path)
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,longtable}}\begin{{document}}"
        r"\input{tables/wide}\input{tables/plain}\input{tables/float}\ref{tab:a_b}\end{document}"
    )
    for _ in range(2):  # A longtable's column widths converge on the second pass.
        log = subprocess.check_output(command, cwd=tmp_path, text=True, errors="replace")
    assert "Overfull" not in log
    assert "Float too large" not in log
    assert r"\newlabel{tab:a_b}{{3}" in (tmp_path / "paper.aux").read_text()
