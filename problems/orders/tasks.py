"""The choice tasks behind paired comparisons. The pairs that one task implies are dependent."""

from dataclasses import dataclass

import numpy as np

from relagg.core.jit.kernels import Array


@dataclass(frozen=True, eq=False)
class Tasks:
    """A row per answered task: a MaxDiff screen, the best of several, or a ranking of a subset.

    Attributes:
        respondents: Each task's respondent index, in ascending order.
        options: Per task and position, the index of an option shown, from best to worst, and
            ascending within a tier. A task with fewer options is padded with -1 at its end.
        ranks: Per task and position, the number of options in better tiers, or -1 for padding.
            The answer does not order options of equal rank. Of four options, a best and a worst
            give 0, 1, 1, 3, a best alone 0, 1, 1, 1, and a worst alone 0, 0, 0, 3.
        counts: How often the respondent gave each answer.
    """

    respondents: Array
    options: Array
    ranks: Array
    counts: Array

    @classmethod
    def from_scores(
        cls, respondents: Array, options: Array, scores: Array, counts: Array | None = None
    ) -> Tasks:
        """Build tasks from rows in any order. The lower score is better, and option -1 is absent.

        A task with fewer than two options or a count of 0 is dropped.
        """
        if counts is None:
            counts = np.ones(len(respondents), np.int64)
        rows = np.flatnonzero(((options >= 0).sum(axis=1) > 1) & (counts > 0))
        rows = rows[np.argsort(respondents[rows], kind="stable")]
        scores = np.where(options[rows] >= 0, scores[rows], np.inf)
        positions = np.lexsort((options[rows], scores))
        options = np.take_along_axis(options[rows], positions, axis=1)
        scores = np.take_along_axis(scores, positions, axis=1)
        is_tier_start = scores != np.roll(scores, 1, axis=1)
        ranks = np.maximum.accumulate(is_tier_start * np.arange(options.shape[1]), axis=1)
        return cls(respondents[rows], options, np.where(options >= 0, ranks, -1), counts[rows])

    def __len__(self) -> int:
        return len(self.respondents)

    @property
    def sizes(self) -> Array:
        """The number of options in each task."""
        return np.asarray((self.options >= 0).sum(axis=1))

    @property
    def best(self) -> Array:
        """The option that is alone in each task's first tier, or -1."""
        return np.where(self.ranks[:, 1] == 1, self.options[:, 0], -1)

    @property
    def worst(self) -> Array:
        """The option that is alone in each task's last tier, or -1."""
        last_positions = self.sizes - 1
        cells = (np.arange(len(self)), last_positions)
        return np.where(self.ranks[cells] == last_positions, self.options[cells], -1)

    def take(self, rows: Array) -> Tasks:
        """Return the tasks of the respondents `rows`, renumbered from 0. An index may repeat."""
        starts = np.searchsorted(self.respondents, rows)
        task_counts = np.searchsorted(self.respondents, rows, "right") - starts
        respondents = np.repeat(np.arange(len(rows)), task_counts)
        offsets = starts - (np.cumsum(task_counts) - task_counts)
        indices = np.arange(len(respondents)) + offsets[respondents]
        return Tasks(respondents, self.options[indices], self.ranks[indices], self.counts[indices])
