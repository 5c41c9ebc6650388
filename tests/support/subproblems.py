"""A subproblem for testing one engine alone, and settings that reach rare paths of the search."""

import numpy as np

from relagg.solvers.branch_and_cut import search, tree_worker

NEVER_STOP = np.zeros(1, np.uint8)


class RecordingSubproblem:
    """Records every bound, and polishes no candidate, so that an invalid cut loses the optimum.

    `compute_value` returns the value of a candidate, or `None` if it is infeasible.
    """

    solved = False

    def __init__(self, compute_value=None):
        self.compute_value = compute_value
        self.incumbent_value = None
        self.bounds = []

    @property
    def cutoff(self):
        return -(2**61) if self.incumbent_value is None else self.incumbent_value + 1

    def submit_candidate(self, candidate):
        value = self.compute_value(candidate)
        if value is not None and value >= self.cutoff:
            self.incumbent_value = value

    def submit_bound(self, bound):
        self.bounds.append(max(bound, self.cutoff - 1))


def run_to_completion(engine):
    """Return the optimal value, after checking that it equals the lowest bound submitted."""
    while not engine.finished:
        engine.run_slice(5e4)
    value = engine.subproblem.incumbent_value
    assert value is None or min(engine.subproblem.bounds) == value
    return value


def force_early_branching(patch, sweep_count, round_count, gap_ratio):
    """Make cut loops stall when `round_count` rounds leave more than `gap_ratio` of the gap."""
    settings = tree_worker.CutLoopSettings(sweep_count, round_count, gap_ratio)
    patch.setattr(tree_worker, "_ROOT_SETTINGS", settings)
    patch.setattr(tree_worker, "_NODE_SETTINGS", settings)


def force_workers_and_sdp(patch, sdp_gap_ratio):
    """Make even a tiny search use several workers, and try the semidefinite bound."""
    patch.setattr(search, "_SERIAL_WORK_LIMIT", 0)
    patch.setattr(search, "_SYNC_INTERVAL_WORK", 2e5)
    patch.setattr(search, "_SDP_DELAY_ROUNDS", 1)
    patch.setattr(search, "_SDP_MAX_GAP_RATIO", sdp_gap_ratio)
