import math
from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from relagg.harness.evaluation.significance import (
    apply_holm_correction,
    compute_mean_ranks,
    find_cliques,
    run_friedman_test,
    run_pairwise_tests,
)


def compute_p_value(differences):
    (test,) = run_pairwise_tests({"a": differences, "b": np.zeros_like(differences)})
    return test.p_value


def test_significance_tests_match_closed_forms_for_constant_order():
    base_losses = np.arange(1.0, 9.0)
    losses = {"a": base_losses, "b": 2 * base_losses, "c": 4 * base_losses}
    assert compute_mean_ranks(losses) == {"a": 1, "b": 2, "c": 3}
    # χ² is n(k − 1), whose tail with two degrees of freedom is exp(−χ²/2).
    assert run_friedman_test(losses) == pytest.approx((16, math.exp(-8)))
    tests = run_pairwise_tests(losses)
    assert [test.winner for test in tests] == ["a", "a", "b"]
    for test in tests:
        assert (test.win_count, test.tie_count, test.loss_count) == (8, 0, 0)
        assert (test.p_value, test.adjusted_p_value) == pytest.approx((2 / 2**8, 6 / 2**8))


@pytest.mark.parametrize("nonzero_count", [1, 2, 7, 13, 15])
@pytest.mark.parametrize("zero_count", [0, 10, 400])
def test_wilcoxon_matches_enumeration_of_signs(nonzero_count, zero_count):
    nonzero = np.random.default_rng(nonzero_count).choice([-2.0, -1, 1, 1, 2, 3], nonzero_count)
    ranks = stats.rankdata(abs(nonzero))
    rank_sums = np.array(list(product([-1, 1], repeat=nonzero_count))) @ ranks
    expected = (abs(rank_sums) >= abs(np.sign(nonzero) @ ranks)).mean()
    assert compute_p_value(np.r_[nonzero, np.zeros(zero_count)]) == pytest.approx(expected)


@pytest.mark.parametrize(("win_count", "loss_count", "tie_count"), [(4, 0, 10), (170, 130, 5)])
def test_wilcoxon_equals_sign_test_for_equal_magnitudes(win_count, loss_count, tie_count):
    differences = np.repeat([-1.0, 1, 0], [win_count, loss_count, tie_count])
    expected = stats.binomtest(win_count, win_count + loss_count).pvalue
    assert compute_p_value(differences) == pytest.approx(expected)


def test_wilcoxon_approximates_large_samples():
    differences = np.random.default_rng(0).normal(0.1, size=350)
    expected = stats.wilcoxon(differences, method="exact").pvalue
    assert compute_p_value(differences) == pytest.approx(expected, abs=1e-3)


def test_significance_tests_find_no_difference_between_equal_methods():
    losses = dict.fromkeys("abc", np.zeros(5))
    assert run_friedman_test(losses).p_value == 1
    assert [test.adjusted_p_value for test in run_pairwise_tests(losses)] == [1, 1, 1]


def test_holm_correction_is_monotone_and_keeps_order():
    assert apply_holm_correction([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_find_cliques_returns_maximal_ranges_without_significant_pair():
    def contains_range(outer, inner):
        return outer[0] <= inner[0] and inner[1] <= outer[1]

    methods = "abcd"
    pairs = list(combinations(range(len(methods)), 2))
    tied_tests = run_pairwise_tests(dict.fromkeys(methods, np.zeros(2)))
    for winners in product([None, "x"], repeat=len(pairs)):
        tests = [
            test._replace(winner=winner) for test, winner in zip(tied_tests, winners, strict=True)
        ]
        significant_pairs = [pair for pair, winner in zip(pairs, winners, strict=True) if winner]
        valid_ranges = [
            span
            for span in pairs
            if not any(contains_range(span, pair) for pair in significant_pairs)
        ]
        maximal_ranges = [
            span
            for span in valid_ranges
            if sum(contains_range(outer, span) for outer in valid_ranges) == 1
        ]
        assert find_cliques(methods, tests) == maximal_ranges
