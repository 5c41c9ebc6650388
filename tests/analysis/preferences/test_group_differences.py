import numpy as np
import pytest
from populations import build_problem, sample_mallows

from relagg import InputError, compare_groups
from relagg.analysis.blim import Undefined


def test_compare_groups_has_nominal_size_and_high_power():
    false_positive_count = true_positive_count = 0
    for seed in range(100):
        ranks = sample_mallows(np.random.default_rng(seed), 120, 6).astype(float)
        ranks[:40, 0] = np.nan  # A different missingness pattern is no difference between groups.
        reference = build_problem(ranks[:40])
        unshifted = build_problem(ranks[40:])
        shifted = build_problem(ranks[40:] + 2.5 * np.r_[0, 1, 0, 0, 0, -1])
        false_positive_count += compare_groups([reference, unshifted], 39, seed).p <= 0.05
        true_positive_count += compare_groups([reference, shifted], 39, seed).p <= 0.05
    assert false_positive_count <= 10
    assert true_positive_count >= 90


def test_compare_groups_effect_is_between_group_variance_fraction():
    ranks = np.array([[0, 1], [1, 0]])
    groups = [
        build_problem(ranks, weights=np.array(counts), weight_type="frequency")
        for counts in ([30, 10], [10, 30])
    ]
    differences = compare_groups(groups)
    assert differences.effect == pytest.approx(0.25)
    assert differences.shares.tolist() == [[0.75], [0.25]]
    assert differences.chance_effect == pytest.approx(1 / 79, rel=0.2)


@pytest.mark.parametrize(("size", "is_defined"), [(3, False), (4, True)])
def test_compare_groups_needs_twenty_partitions_for_a_p_value(size, is_defined):
    groups = [build_problem(np.array([ranks] * size)) for ranks in ([0, 1], [1, 0])]
    assert isinstance(compare_groups(groups, 19).p, Undefined) != is_defined


def test_compare_groups_ignores_the_scale_of_sampling_weights():
    samples = np.split(sample_mallows(np.random.default_rng(0), 40, 5), 2)
    weights = np.arange(1000, 3000, 100)

    def compute_p_value(**options):
        return compare_groups([build_problem(ranks, **options) for ranks in samples], 99).p

    expected = compute_p_value(weights=weights / 1000)
    assert compute_p_value(weights=weights, weight_type="sampling") == expected
    with pytest.raises(InputError, match="--weight-type sampling"):
        compute_p_value(weights=weights)
