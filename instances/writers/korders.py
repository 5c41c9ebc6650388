"""Write an orders problem in the k-orders format, which docs/files.md specifies."""

from pathlib import Path

import numpy as np

from relagg.instances.writers.cplib_lolib import write_rows
from relagg.problems.orders.problem import OrdersProblem


def write_korders_file(problem: OrdersProblem, path: Path) -> None:
    """Write the sizes, the required pairs, and each respondent's weight and matrix of counts."""
    required_pairs = problem.pair_counts.required_pairs
    with path.open("w") as file:
        print(problem.extent, problem.size, problem.clusters, len(required_pairs), file=file)
        write_rows(file, required_pairs)
        # The pooled counts include the weight, and exist for sparse input too.
        if problem.size == 1:
            write_rows(file, [np.append(1, problem.pair_counts.to_dense())])
            return
        first, second = problem.pairs
        wins, losses = problem.preferences.wins, problem.preferences.losses
        counts = np.zeros((problem.extent, problem.extent), np.int64)
        for respondent, weight in enumerate(problem.weights):
            counts[first, second] = wins[respondent] * problem.free
            counts[second, first] = losses[respondent] * problem.free
            write_rows(file, [np.append(weight, counts)])
