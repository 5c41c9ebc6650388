"""Each respondent's answers as a sequence of comparisons, grouped by task."""

from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.problems.orders.problem import OrdersProblem
from relagg.problems.orders.tasks import Tasks


class Comparisons(NamedTuple):
    """The comparisons that imply all the strict answers. A paired comparison is a task of its own.

    Attributes:
        offsets: Respondent i has the comparisons from `offsets[i]` up to `offsets[i + 1]`.
        tasks: Each comparison's task index. A task's comparisons are consecutive.
        options: Per comparison, the option that was preferred, and the other.
        positions: Per comparison, the positions of those two options in their task.
    """

    offsets: Array
    tasks: Array
    options: Array
    positions: Array


def list_comparisons(problem: OrdersProblem) -> Comparisons:
    """Return the comparisons between adjacent tiers of each task. Transitivity gives the others."""
    tasks = problem.preferences.tasks or _convert_pairs_to_tasks(problem)
    rows = np.repeat(np.arange(len(tasks)), tasks.counts)
    ranks = tasks.ranks[rows]
    is_tier_start = ranks == np.arange(ranks.shape[1])
    # The padding's tier is adjacent to no other.
    tiers = np.where(ranks >= 0, is_tier_start.cumsum(axis=1), -1).astype(np.int16)
    task_indices, better, worse = np.nonzero(tiers[:, :, None] + 1 == tiers[:, None, :])
    positions = np.column_stack([better, worse])
    rows = rows[task_indices]
    return Comparisons(
        np.searchsorted(tasks.respondents[rows], np.arange(problem.size + 1)),
        np.ascontiguousarray(task_indices),
        tasks.options[rows[:, None], positions].astype(np.int64),
        positions,
    )


def _convert_pairs_to_tasks(problem: OrdersProblem) -> Tasks:
    counts = np.stack([problem.preferences.wins, problem.preferences.losses], axis=2)
    respondents, pairs, is_loss = np.nonzero(counts)
    options = np.column_stack(problem.pairs)[pairs]
    scores = np.column_stack([is_loss, 1 - is_loss])
    return Tasks.from_scores(respondents, options, scores, counts[respondents, pairs, is_loss])
