"""The choice tasks that the readers keep beside the pairs."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest

import relagg
from relagg.core.labels import get_pair_index
from relagg.problems.orders.tasks import Tasks


def assert_tasks_imply_pairs(preferences):
    tasks = preferences.tasks
    counts = np.zeros((2, *preferences.wins.shape), int)
    for t, size in enumerate(tasks.sizes):
        for i, j in combinations(range(size), 2):
            if tasks.ranks[t, i] < tasks.ranks[t, j]:
                a, b = tasks.options[t, [i, j]]
                pair = get_pair_index(a, b, len(preferences.options))
                counts[int(a > b), tasks.respondents[t], pair] += tasks.counts[t]
    assert counts.any()
    assert counts.tolist() == [preferences.wins.tolist(), preferences.losses.tolist()]


def sample_screens():
    """Yield a respondent, a task and three or four options, from best to worst."""
    rng = np.random.default_rng(0)
    for task in range(40):
        shown = rng.permutation(["ant", "bee", "cat", "dog", "eel", "fox"])[: rng.integers(3, 5)]
        yield f"r{rng.integers(6)}", task, shown.tolist()


@pytest.mark.parametrize("outcomes", [["best", "worst"], ["best"], ["worst"]])
def test_wide_tasks_imply_pairs_before_and_after_take(outcomes):
    rows = [
        {"respondent": respondent, "count": task % 3}
        | {f"item{j}": name for j, name in enumerate([*sorted(shown), None][:4], 1)}
        | {outcome: shown[0 if outcome == "best" else -1] for outcome in outcomes}
        for respondent, task, shown in sample_screens()
    ]
    preferences = relagg.load(pl.DataFrame(rows), problem="orders")
    assert_tasks_imply_pairs(preferences)
    assert_tasks_imply_pairs(preferences.take(np.array([4, 0, 4, -1])))
    assert set(preferences.tasks.best >= 0) == {"best" in outcomes}
    assert set(preferences.tasks.worst >= 0) == {"worst" in outcomes}


@pytest.mark.parametrize(("better", "unranked"), [("high", None), ("low", "last")])
def test_long_tasks_imply_pairs(better, unranked):
    rows = [
        (respondent, task, name, None if name == "eel" else min(rank, 3))
        for respondent, task, shown in sample_screens()
        for rank, name in enumerate(shown, 1)
    ]
    frame = pl.DataFrame(rows, ["respondent", "task", "item", "score"], orient="row")
    preferences = relagg.load(frame, better=better, unranked=unranked, column={"task": "task"})
    assert_tasks_imply_pairs(preferences)
    assert preferences.tasks.sizes.max() == 4


def test_from_scores_sorts_tasks_and_options():
    options = np.array([[3, -1, 1, 2], [0, 1, 2, 3], [-1, 2, -1, -1]])
    scores = np.array([[5, 0, 5, 5], [0, 1, 0, -1], [0, 0, 0, 0]])
    tasks = Tasks.from_scores(np.array([1, 0, 0]), options, scores)
    assert tasks.options.tolist() == [[3, 0, 2, 1], [1, 2, 3, -1]]
    assert tasks.ranks.tolist() == [[0, 1, 1, 3], [0, 0, 0, -1]]
    assert (tasks.best.tolist(), tasks.worst.tolist()) == ([3, -1], [1, -1])
