from itertools import combinations, product

import brute_force
import pytest
from hypothesis import assume, given

from relagg import CondorcetProblem, load, solve
from relagg.core.errors import Unsupported


def test_agglomerative_reproduces_published_example():
    result = solve(CondorcetProblem(load("example-d"), 2), "agglomerative")
    assert result.clusters == [["x1", "x2", "x4"], ["x3", "x5", "x6"]]


@given(brute_force.condorcet_problems(max_size=9, basic=True))
def test_agglomerative_merges_clusters_of_maximum_linkage_and_gain(problem):
    assume(problem.min_clusters < problem.size)
    codes = problem.table.codes

    def compute_merge_key(first_cluster, second_cluster):
        pairs = list(product(first_cluster, second_cluster))
        linkage = max(((codes[i] == codes[j]) & (codes[i] >= 0)).sum() for i, j in pairs)
        gain = sum(brute_force.compute_pair_weight(problem, i, j) for i, j in pairs)
        return linkage, gain

    fine_clusters = solve(problem.with_clusters(problem.min_clusters + 1), "agglomerative").clusters
    coarse_clusters = solve(problem, "agglomerative").clusters
    merged_clusters = [cluster for cluster in fine_clusters if cluster not in coarse_clusters]
    expected_key = max(compute_merge_key(*pair) for pair in combinations(fine_clusters, 2))
    assert compute_merge_key(*merged_clusters) == expected_key


def test_agglomerative_raises_unsupported_above_row_limit():
    with pytest.raises(Unsupported, match="at most 10,000 rows"):
        solve(CondorcetProblem(load("planted:rows=10001"), 4), "agglomerative")
