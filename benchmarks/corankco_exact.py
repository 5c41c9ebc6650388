"""Print the time and the cost of corankco's exact method on a PrefLib file, for `relations.py`.

It runs in a process of its own, because corankco needs PuLP 3 and relagg needs PuLP 4.
"""

import re
import sys
import time
from pathlib import Path

import corankco
from corankco.algorithms.exact.exactalgorithmpulp import ExactAlgorithmPulp


def read_rankings(path: Path) -> list[list[set[int]]]:
    """Return one ranking per voter, because corankco has no weights."""
    rankings = []
    for line in path.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            voter_count, _, order = line.partition(":")
            tiers = re.findall(r"\{[^}]+\}|\d+", order)
            ranking = [set(map(int, re.findall(r"\d+", tier))) for tier in tiers]
            rankings += [ranking] * int(voter_count)
    return rankings


def time_exact_method(rankings: list[list[set[int]]], tie_cost: float) -> tuple[float, float]:
    dataset = corankco.Dataset.from_raw_list(rankings)
    scheme = corankco.ScoringScheme([[0, 1, tie_cost, 0, 0, 0], [tie_cost, tie_cost, 0, 0, 0, 0]])
    print("started", flush=True)
    start_time = time.perf_counter()
    consensus = ExactAlgorithmPulp().compute_consensus_rankings(dataset, scheme, True)
    return time.perf_counter() - start_time, consensus.kemeny_score


if __name__ == "__main__":
    time_exact_method([[{1}, {2}], [{1, 2}]], 0.5)  # This warm-up compiles the peer.
    print(*time_exact_method(read_rankings(Path(sys.argv[1])), float(sys.argv[2])))
