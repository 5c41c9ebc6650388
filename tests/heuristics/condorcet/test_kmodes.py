import numpy as np
import pytest

from relagg import CondorcetProblem, load, solve


@pytest.mark.parametrize("init", ["cao", "huang", "random"])
def test_kmodes_assigns_every_row_to_nearest_mode(init):
    table = load("planted:rows=500,noise=0.6,missing=0.1")
    labels = solve(CondorcetProblem(table, 5), "kmodes", init=init).labels
    modes = [
        [np.bincount(column[column >= 0]).argmax() for column in table.codes[labels == k].T]
        for k in range(5)
    ]
    match_counts = (table.codes[:, None] == np.array(modes)).sum(axis=2)
    assert (match_counts.argmax(axis=1) == labels).all()


def test_kprototypes_separates_by_numeric_distance_within_bins():
    values = np.r_[np.linspace(0, 1, 90), np.linspace(50, 51, 10)]
    result = solve(CondorcetProblem(np.c_[values, np.zeros(100)], 2), "kprototypes", n_init=5)
    assert result.labels.tolist() == [0] * 90 + [1] * 10
