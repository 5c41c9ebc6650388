import json

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from relagg import CondorcetProblem, InputError, load, solve
from relagg.analysis.clustering.profiles import describe_degenerate_partition
from relagg.cli import main


@pytest.mark.parametrize("options", [{"clusters": "auto"}, {"clusters": 3, "threshold": "auto"}])
def test_auto_recovers_planted_clusters_that_the_default_fragments(survey_factory, options):
    cells, true_labels = survey_factory(1, 300)
    default_problem = CondorcetProblem(cells)
    default_labels = solve(default_problem, "search").labels
    assert "--clusters auto" in describe_degenerate_partition(default_problem, default_labels)
    labels = solve(CondorcetProblem(cells, **options), "search").labels
    assert adjusted_rand_score(true_labels, labels) > 0.85


@pytest.mark.parametrize("row_count", [60, 400, 3000])
@pytest.mark.parametrize("roles", [{}, {"ordinal": "*"}])
def test_auto_chooses_one_cluster_for_noise(row_count, roles):
    rng = np.random.default_rng(row_count)
    cells = rng.choice(5, (row_count, 10), p=[0.1, 0.2, 0.4, 0.2, 0.1])
    for options in ({"clusters": "auto"}, {"threshold": "auto"}):
        problem = CondorcetProblem(cells, **options, **roles)
        assert problem.choice.noise
        assert solve(problem, "search").labels.max() == 0


def test_auto_finds_overlapping_classes_and_estimates_the_error_rate():
    rng = np.random.default_rng(0)
    is_first_class = rng.random(700) < 0.5
    cells = rng.random((700, 8)) < np.where(is_first_class, 0.66, 0.34)[:, None]
    problem = CondorcetProblem(cells, "auto", "1/2")
    choice = problem.choice
    assert (choice.clusters, choice.noise, choice.overlap) == (2, False, True)
    assert "overlap" in choice.note
    mismatch_rate = np.mean(solve(problem, "search").labels != is_first_class)
    assert choice.error_rate == pytest.approx(min(mismatch_rate, 1 - mismatch_rate), abs=0.05)


def test_auto_rejects_the_split_by_gender_in_beps(data):
    scales = ["economic*", "Blair", "Hague", "Kennedy", "Europe", "political.knowledge"]
    table = load(data / "surveys" / "beps.csv.gz", ordinal=scales, truth="vote")
    choice = CondorcetProblem(table, "auto", "3/4").choice
    assert (choice.noise, choice.overlap, choice.class_count) == (False, True, 2)
    assert (choice.clusters, choice.splitting_variable) == (3, "gender")


def test_auto_does_not_count_sampling_weights_as_rows():
    rng = np.random.default_rng(0)
    cells = rng.integers(3, size=(40, 6))
    weights = rng.integers(1000, 9000, 40)
    problem = CondorcetProblem(cells, "auto", "1/2", weights=weights, weight_type="sampling")
    assert problem.choice.noise
    with pytest.raises(InputError, match=r"weight.type"):
        CondorcetProblem(cells, "auto", weights=weights)


def test_auto_is_independent_of_known_classes_and_row_order(data):
    table = load("mushroom")
    shuffled = table.take(np.random.default_rng(0).permutation(len(table)))
    vars(shuffled)["truth"] = None
    assert CondorcetProblem(table, 2, "auto").choice == CondorcetProblem(shuffled, 2, "auto").choice


@pytest.mark.parametrize(
    ("name", "min_adjusted_rand"),
    [("zoo", 0.8), ("soybean_small", 0.99), ("breast_cancer_wisconsin", 0.8)],
)
def test_auto_recovers_classes_of_real_tables(data, name, min_adjusted_rand):
    result = solve(CondorcetProblem(load(name), "auto"), "search")
    assert result.metrics["adjusted_rand"] > min_adjusted_rand


def test_cluster_command_reports_choice_stability_and_sweep(tmp_path, capsys):
    page_path = tmp_path / "page.html"
    command = "cluster felines --clusters auto --bootstrap 5 --json --together LION,PUMA --report"
    assert main([*command.split(), str(page_path)]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert len(summary["stability"]) == max(summary["labels"]) + 1
    assert summary["noise"] is False
    assert (summary["overlap"], summary["splitting_variable"]) == (False, None)
    page = page_path.read_text()
    for expected_text in ("to pick", "LION, PUMA", "Each threshold"):
        assert expected_text in page
