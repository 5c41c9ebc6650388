import numpy as np
import polars as pl
import pytest

from relagg import encode
from relagg.analysis.clustering.latent_classes import LatentClassFitter
from relagg.core.deadline import Deadline


def select_model(table, frequencies=None):
    if frequencies is None:
        frequencies = np.ones(len(table))
    with Deadline(None) as deadline:
        return LatentClassFitter(table, frequencies, deadline).select_model(20, seed=0)


@pytest.mark.parametrize("shape", [(15, 3), (30, 40), (300, 6)])
def test_select_model_returns_one_class_for_independent_columns(shape):
    cells = np.random.default_rng(0).binomial(2, 0.4, shape)
    model, evidence = select_model(encode(cells))
    assert (model.class_count, evidence) == (1, 0)


def test_select_model_ignores_dependence_within_a_multiple_choice_variable():
    rng = np.random.default_rng(0)
    answers = {
        name: [";".join(rng.choice(list("abcd"), 2, replace=False)) for _ in range(300)]
        for name in ("first", "second")
    }
    assert select_model(encode(pl.DataFrame(answers), multi="*"))[0].class_count == 1


def test_select_model_treats_frequencies_as_repeated_rows():
    rng = np.random.default_rng(0)
    cells = (rng.random((500, 5)) < rng.choice([0.25, 0.75], (500, 1))).astype(int)
    patterns, frequencies = np.unique(cells, axis=0, return_counts=True)
    model, evidence = select_model(encode(patterns), frequencies)
    assert model.class_count == 2
    assert evidence == pytest.approx(select_model(encode(cells))[1], abs=0.1)
