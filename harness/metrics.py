"""The metrics that a suite can rank by or plot."""

from typing import Literal

type Direction = Literal["higher", "lower"]

# The values of a suite's `rank_by` that need no `better`. `None` means the tighter bound.
DEFAULT_DIRECTIONS: dict[str, Direction | None] = {
    "quality": "higher",
    "accuracy": "higher",
    "adjusted_rand": "higher",
    "recall": "higher",
    "precision": "higher",
    "seconds": "lower",
    "seconds_to_best": "lower",
    "seconds_to_target": "lower",
    "seconds_to_proof": "lower",
    "cpu_seconds": "lower",
    "primal_integral": "lower",
    "variable_count": "lower",
    "constraint_count": "lower",
    "node_count": "lower",
    "root_bound": None,
}
METRIC_LABELS = {
    "gap": "gap",
    "primal_gap": "primal gap",
    "quality": "quality",
    "inertia": "inertia",
    "accuracy": "accuracy",
    "adjusted_rand": "adjusted Rand",
    "recall": "recall",
    "precision": "precision",
    "delta_true_to_found": "δ true to found",
    "delta_found_to_true": "δ found to true",
    "clusters": "clusters",
    "seconds": "seconds",
    "seconds_to_best": "seconds to best",
    "seconds_to_target": "seconds to target",
    "seconds_to_proof": "seconds to proof",
    "cpu_seconds": "CPU seconds",
    "primal_integral": "primal integral",
}


def get_ranking_sense(rank_by: str, better: Direction | None, objective_sense: int) -> int:
    """Return 1 if a higher value of `rank_by` is better, and -1 if a lower one is."""
    direction = better or DEFAULT_DIRECTIONS[rank_by]
    if direction is None:
        return -objective_sense
    return 1 if direction == "higher" else -1
