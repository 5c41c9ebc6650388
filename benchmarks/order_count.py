"""Calibration of `choose_orders` on simulated surveys, and on real data with dropped answers."""

import importlib
import sys
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from measure import run_parts

from relagg import OrdersProblem, choose_orders, load

SAMPLE_COUNT = 20
REAL_SOURCES = (
    "german_parties2009",
    "00007-00000001.soi",
    "00012-00000001.soc",
    "00025-00000001.soc",
    "00028-00000001.soi",
    "00035-00000002.soc",
)


def measure_simulated_surveys() -> None:
    """Print the chosen counts. Each sample has 8 to 15 options, and 200 to 1,000 respondents."""
    sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
    surveys = importlib.import_module("surveys")
    conditions = product(surveys.POPULATIONS, ("maxdiff", "best", "pairs"))
    for index, (population, design) in enumerate(conditions):
        counts: Counter[int] = Counter()
        for sample in range(SAMPLE_COUNT):
            rng = np.random.default_rng([index, sample])
            size = round(200 * 5 ** (sample / (SAMPLE_COUNT - 1)))
            problem = surveys.simulate_survey(rng, population, design, size, rng.integers(8, 16))
            counts[choose_orders(problem, threads=1).count] += 1
        print(f"{population}, {design}: samples by count {sorted(counts.items())}", flush=True)


def measure_dropped_answers() -> None:
    """Print the count of each real file, as each answer is kept with a decreasing probability."""
    rng = np.random.default_rng(0)
    for source in REAL_SOURCES:
        data = load(source, unranked="last") if source.endswith(".soi") else load(source)
        preferences = OrdersProblem(data).preferences
        if preferences.weights is not None:
            rows = np.repeat(np.arange(len(preferences)), preferences.weights)
            preferences = replace(
                preferences.take(rows[rng.permutation(len(rows))[:1000]]), weights=None
            )
        counts = {}
        for probability in (1, 0.999, 0.99, 0.97, 0.9, 0.6, 0.3):
            is_kept = rng.random(preferences.wins.shape) < probability
            wins, losses = (
                np.where(is_kept, side, 0) for side in (preferences.wins, preferences.losses)
            )
            thinned = replace(preferences, wins=wins, losses=losses, ties=None)
            counts[probability] = choose_orders(OrdersProblem(thinned), threads=1).count
        print(f"{source}: count by probability {counts}", flush=True)


if __name__ == "__main__":
    run_parts(__doc__, {"simulated": measure_simulated_surveys, "dropped": measure_dropped_answers})
