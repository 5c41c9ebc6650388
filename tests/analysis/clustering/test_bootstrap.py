import numpy as np
import pytest

from relagg import CondorcetProblem, cluster_stability, solve


@pytest.fixture
def planted_result(survey_factory):
    return solve(CondorcetProblem(survey_factory(1, 150)[0], 3, "1/3"), "search")


def test_cluster_stability_separates_clusters_from_noise(planted_result):
    noise = np.random.default_rng(0).integers(5, size=(150, 15))
    assert min(cluster_stability(planted_result, 20)) > 0.85
    assert max(cluster_stability(solve(CondorcetProblem(noise, 3, "1/5"), "search"), 20)) < 0.6


def test_cluster_stability_is_independent_of_thread_count(planted_result):
    serial = cluster_stability(planted_result, 6, threads=1)
    assert serial == cluster_stability(planted_result, 6, threads=2)
