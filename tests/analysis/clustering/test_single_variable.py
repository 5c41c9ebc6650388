import numpy as np
import pytest

from relagg import CondorcetProblem, Table
from relagg.analysis.clustering.single_variable import (
    describe_single_variable_split,
    find_splitting_variable,
)

LABELS = np.arange(400) % 2


def build_problem(first_column, agreement):
    """Return a table whose other ten columns equal `LABELS` with the probability `agreement`."""
    is_flipped = np.random.default_rng(0).random((len(LABELS), 10)) > agreement
    codes = np.column_stack([first_column, LABELS[:, None] ^ is_flipped])
    categories = [list(map(str, range(column.max() + 1))) for column in codes.T]
    return CondorcetProblem(Table(codes, ["first", *"abcdefghij"], categories))


def test_describe_single_variable_split_names_the_variable():
    assert "alone: first." in describe_single_variable_split(build_problem(LABELS, 0.5), LABELS)


def test_find_splitting_variable_tolerates_a_small_third_cluster():
    labels = np.where(np.arange(len(LABELS)) < 20, 2, LABELS)
    assert find_splitting_variable(build_problem(LABELS, 0.5), labels) == "first"


@pytest.mark.parametrize(
    ("first_column", "agreement", "labels"),
    [(LABELS, 0.8, LABELS), (np.arange(400), 0.5, LABELS), (LABELS, 0.5, np.zeros_like(LABELS))],
    ids=["supported by other variables", "identifier", "one cluster"],
)
def test_find_splitting_variable_returns_none(first_column, agreement, labels):
    assert find_splitting_variable(build_problem(first_column, agreement), labels) is None
