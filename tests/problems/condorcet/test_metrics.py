import brute_force
import numpy as np
import pytest
from hypothesis import given

from relagg import CondorcetProblem, all_optima, load
from relagg.problems.condorcet.metrics import compute_accuracy, compute_adjusted_rand


def test_criterion_f_matches_papers_example():
    problem = CondorcetProblem(load("example-e"))
    partitions = [[0, 0, 1], [0, 1, 1], [0, 1, 0], [0, 1, 2], [0, 0, 0]]
    values = [problem.metrics(problem.solution(labels))["f"] for labels in partitions]
    assert values == [23, 15, 19, 21, 15]


@given(brute_force.seeds)
def test_criterion_g_and_inertia_match_papers_formulas(seed):
    cells = np.random.default_rng(seed).integers(0, 2, (6, 5))
    labels = np.array([0, 0, 1, 1, 1, 2])
    problem = CondorcetProblem(cells)
    metrics = problem.metrics(problem.solution(labels))

    agreements = (cells[:, None] == cells).sum(axis=2)
    same_cluster = labels[:, None] == labels
    assert metrics["g"] == np.where(same_cluster, agreements, 2 * (5 - agreements)).sum()
    one_hot = np.hstack([column[:, None] == np.unique(column) for column in cells.T])
    similarities = (one_hot / one_hot.sum(axis=0)) @ one_hot.T
    explained = (similarities * same_cluster / same_cluster.sum(axis=1)).sum()
    assert metrics["inertia"] == pytest.approx((one_hot.shape[1] - explained) / 5)


def test_felines_metrics_match_published_values():
    optima = [result.metrics for result in all_optima(CondorcetProblem(load("felines"), 4)).results]
    assert {(metrics["f"], round(metrics["quality"], 3)) for metrics in optima} == {(8420, 0.668)}
    assert 0.906 in {round(metrics["inertia"], 3) for metrics in optima}


def test_accuracy_matches_labels_one_to_one():
    labels = np.array([0, 0, 1, 1, 2, 2])
    classes = np.array([1, 1, 0, 0, 0, 0])
    assert compute_accuracy(labels, classes) == pytest.approx(4 / 6)
    assert compute_adjusted_rand(labels, classes) == pytest.approx(4 / 9)
