import numpy as np
import pytest


@pytest.fixture
def survey_factory():
    """A function that returns answers from 1 to 5 on 15 items, and each row's true cluster of 3."""

    def simulate_survey(seed, row_count):
        rng = np.random.default_rng(seed)
        true_labels = rng.integers(3, size=row_count)
        means = rng.uniform(1, 5, (3, 15))
        answers = means[true_labels] + rng.normal(0, 0.9, (row_count, 15))
        return np.rint(answers).clip(1, 5).astype(int), true_labels

    return simulate_survey
