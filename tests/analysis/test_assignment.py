import json

import numpy as np
import pandas as pd

from relagg import CondorcetClustering, OrdersProblem, Result, assign, load, solve
from relagg.cli import main


def test_assign_from_saved_clusters_matches_estimator(survey_factory, tmp_path, capsys):
    cells, _ = survey_factory(2, 120)
    frame = pd.DataFrame(cells).add_prefix("q").assign(size=np.linspace(0.5, 9, 120))
    frame["likes"] = np.where(cells[:, 0] > 2, "tea; milk", "coffee")
    training_frame, test_frame = frame[:100], frame[100:]
    training_path = tmp_path / "training.csv"
    test_path = tmp_path / "test.csv"
    result_path = tmp_path / "result.json"
    output_path = tmp_path / "labels.csv"
    training_frame.to_csv(training_path, index=False)
    test_frame.iloc[:, ::-1].to_csv(test_path, index=False)
    flags = "--clusters 3 --threshold 2/3 --ordinal q* --multi likes --solver search --out"
    assert main(["cluster", str(training_path), *flags.split(), str(result_path)]) == 0
    training_path.unlink()
    capsys.readouterr()

    arguments = ["assign", str(result_path), str(test_path), "--json", "--out", str(output_path)]
    assert main(arguments) == 0
    labels = json.loads(capsys.readouterr().out)["labels"]
    model = CondorcetClustering(3, threshold="2/3", ordinal="q*", multi="likes", solver="search")
    assert labels == model.fit(training_frame).predict(test_frame).tolist()
    assert len(set(labels)) == 3
    assert (assign(Result.load(result_path), training_frame).labels == model.labels_).mean() > 0.95
    assert pd.read_csv(output_path)["cluster"].tolist() == labels


def test_assign_finds_nearest_orders_and_marks_ties():
    problem = OrdersProblem(load("german_parties2009"), 6)
    result = solve(problem, "search")
    assignment = assign(result, "german_parties2009")
    distances = problem.packed.compute_distances(result.solution.signs)
    assert (assignment.labels == result.labels).all()
    assert not assignment.clear.all()
    assert (assignment.clear == ((distances == distances.min(axis=0)).sum(axis=0) == 1)).all()
