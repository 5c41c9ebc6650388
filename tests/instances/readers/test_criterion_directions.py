"""The question for `--reverse`, and its effect on a leaderboard."""

import numpy as np
import pytest

from relagg import InputError, load
from relagg.core.errors import AmbiguityError
from relagg.instances.read_options import ReadOptions
from relagg.instances.readers.preferences.criterion_directions import orient_criteria

ROWS = "fig,0.9,71,0.1\nplum,0.8,65,0.2\npear,0.7,52,0.4\nlime,0.6,40,0.6\n"
TRANSPOSED = "metric,fig,plum,pear\naccuracy,0.9,0.8,0.7\nrecall,0.7,0.6,0.5\nrmse,0.4,0.5,0.6\n"


@pytest.fixture
def load_board(tmp_path):
    def write_and_load(text, **options):
        (path := tmp_path / "board.csv").write_text(text, "utf-8")
        return load(path, problem="orders", **{"options": "rows", "better": "high"} | options)

    return write_and_load


@pytest.mark.parametrize(
    ("text", "options", "expected_flags"),
    [
        ("model,arc,math,drift\n" + ROWS, {}, "--reverse drift"),
        ("model,arc,math,rmse\n" + ROWS, {"better": "low"}, "--reverse arc --reverse math"),
        ("model,arc,val_loss\nfig,0.9,0.3\nplum,0.8,0.2\n", {}, "--reverse val_loss"),
        ("model,arc,gap ↓\nfig,0.9,0.3\nplum,0.8,0.2\n", {}, "--reverse 'gap ↓'"),
        (TRANSPOSED, {"options": "columns"}, "--reverse rmse"),
    ],
)
def test_opposite_criteria_are_offered_first(load_board, text, options, expected_flags):
    with pytest.raises(AmbiguityError) as error:
        load_board(text, **options)
    flags = [alternative.flags for alternative in error.value.alternatives]
    assert (flags[0], flags[-1]) == (expected_flags, "--reverse none")


@pytest.mark.parametrize(
    ("reverse", "expected_losses"), [("drift", [0, 0, 0]), ("d*", [0, 0, 0]), ("none", [0, 0, 6])]
)
def test_reverse_negates_only_the_named_criteria(load_board, reverse, expected_losses):
    preferences = load_board("model,arc,math,drift\n" + ROWS, reverse=reverse)
    assert list(preferences.options) == ["fig", "plum", "pear", "lime"]
    assert preferences.losses.sum(axis=1).tolist() == expected_losses


def test_reverse_refuses_an_unknown_criterion(load_board):
    with pytest.raises(InputError, match="drfit"):
        load_board("model,arc,math,drift\n" + ROWS, reverse="drfit")


def test_disagreeing_judges_are_read_without_a_question(load_board):
    assert len(load_board("model,judge1,judge2,judge3\n" + ROWS)) == 3


def test_independent_criteria_rarely_raise_the_question():
    question_count = 0
    for numbers in np.random.default_rng(0).random((200, 5, 20)):
        try:
            orient_criteria(numbers, list("abcde"), ReadOptions(better="high"))
        except AmbiguityError:
            question_count += 1
    assert question_count <= 20
