import numpy as np

from relagg import CondorcetProblem, solve
from relagg.cli import main
from relagg.reports.clusters.report import build_cluster_report
from relagg.reports.document import Document


def test_page_has_optima_and_remarks_of_terminal(tmp_path, capsys, monkeypatch):
    documents = []
    monkeypatch.setattr(Document, "write_page", lambda document, _: documents.append(document))
    path = tmp_path / "pairs.csv"
    path.write_text("source,target,weight\na,b,1\nb,c,1\na,c,-5\n")
    main(["cluster", str(path), "--all-optima", "--report", str(tmp_path / "page.html")])
    (document,) = documents
    assert "There are exactly 2 optima." in capsys.readouterr().out
    assert "There are exactly 2 optima." in document.findings
    members = {row[2] for row in document.parts[-1].rows}
    assert members == {"a, b", "c", "b, c", "a"}


def test_page_lists_every_cluster():
    problem = CondorcetProblem(np.tile(np.arange(210), (2, 2)).T)
    document = build_cluster_report("pairs", solve(problem), None, None)
    (table,) = (part for part in document.parts if getattr(part, "name", "") == "profiles")
    assert {row[0] for row in table.rows} == set(range(210))
    assert "The first 200 clusters have a profile." in table.caption
