import numpy as np
import polars as pl

from relagg import CondorcetProblem, encode, load, solve
from relagg.analysis.clustering.profiles import compute_profiles, describe_degenerate_partition


def test_compute_profiles_lists_typical_and_distinctive_categories():
    problem = CondorcetProblem([["a", "x"], ["a", "x"], ["a", None], ["b", "x"]], 2)
    profile = compute_profiles(problem, np.array([0, 0, 0, 1]))[0]
    assert profile.typical_text == "x0 = a (100%), x1 = x (100%)"
    assert profile.distinctive_text == "x0 = a (100% against 0%)"


def test_describe_degenerate_partition_detects_giant_cluster_in_census(data):
    def describe_solution(**options):
        problem = CondorcetProblem(load("census:100"), 4, **options)
        return describe_degenerate_partition(problem, solve(problem, "search").labels)

    assert "one giant cluster and single rows" in describe_solution()
    assert describe_solution(threshold="mean") is None
    assert describe_solution(min_size=10) is None


def test_compute_profiles_shows_means_of_ordinal_variables():
    frame = pl.DataFrame(
        {"score": [1, 2, None, 7, 10], "mood": ["bad", "bad", "fair", "good", "good"]}
    )
    table = encode(frame, ordinal={"score": None, "mood": ["bad", "fair", "good"]})
    profile = compute_profiles(CondorcetProblem(table, 2), np.array([0, 0, 0, 1, 1]))[0]
    assert profile.typical_text == "score = mean 1.5, mood = mean 1.33 of 3 (near bad)"
    assert profile.distinctive_text == (
        "score = mean 1.5 against 8.5, "
        "mood = mean 1.33 of 3 (near bad) against 3.00 of 3 (near good)"
    )


def test_compute_profiles_omits_equal_and_unobserved_means():
    frame = pl.DataFrame({"score": [1, 5, 3, 3, None], "group": list("aabbc")})
    problem = CondorcetProblem(encode(frame, ordinal="score"), 3)
    profiles = compute_profiles(problem, np.array([0, 0, 1, 1, 2]))
    assert not any("score" in profile.distinctive_text for profile in profiles)
    assert ["score" in profile.typical_text for profile in profiles] == [False, True, False]
