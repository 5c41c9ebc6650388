import numpy as np
import pytest

from relagg import OrdersProblem, Preferences
from relagg.analysis.blim import Undefined
from relagg.analysis.preferences.violations import count_triples, measure_monotonicity


@pytest.fixture
def preferences():
    return Preferences.from_signs([[1, 1, 1], [1, -1, 1], [-1, np.nan, 0], [np.nan, 1, 1]], "ABC")


def test_count_triples_counts_cyclic_and_complete_triples(preferences):
    cyclic_counts, complete_counts = count_triples(OrdersProblem(preferences, 1, "A>B"))
    assert cyclic_counts.tolist() == [0, 1, 0, 0]
    assert complete_counts.tolist() == [1, 1, 0, 0]


def test_measure_monotonicity_counts_violations_per_respondent(preferences):
    monotonicity = measure_monotonicity(OrdersProblem(preferences, 1, "A>B"))
    assert monotonicity.violations.tolist() == [0, 0, 1, 0]
    assert monotonicity.p_hat == pytest.approx(2 / 3)


def test_measure_monotonicity_is_undefined_without_required_pairs(preferences):
    assert isinstance(measure_monotonicity(OrdersProblem(preferences)).p_hat, Undefined)
