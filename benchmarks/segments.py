"""Choosing the threshold and the count, beside k-modes and latent class analysis (StepMix)."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from statistics import fmean

import numpy as np
from generators import generate_survey
from measure import run_parts, time_call
from numpy.random import Generator
from sklearn.metrics import adjusted_rand_score

from relagg import CondorcetProblem, KModes, Table, load, solve
from relagg.analysis.clustering.model_selection import choose_parameters
from relagg.core.jit.kernels import Array

CALIBRATION_SAMPLE_COUNT = 20
TABLE_NAMES = (
    "zoo",
    "soybean_small",
    "house_votes",
    "soybean_large",
    "breast_cancer_wisconsin",
    "mushroom",
)


def fit_latent_classes(codes: Array, class_counts: range) -> Array:
    """Return the labels of minimum BIC. The scan ends once two consecutive counts are no better."""
    from stepmix.stepmix import StepMix

    cells = np.where(codes < 0, np.nan, codes)
    fits = []
    for k in class_counts:
        model = StepMix(k, measurement="categorical_nan", n_init=3, random_state=0, progress_bar=0)
        with warnings.catch_warnings(action="ignore"):
            fits.append((model.fit(cells).bic(cells), k, model.predict(cells)))
        _, best_count, best_labels = min(fits)
        if k >= best_count + 2:
            break
    return best_labels


# Each method takes a table and its true number of classes, and returns labels.
METHODS: dict[str, Callable[[Table, int], Array]] = {
    "count auto": lambda table, _: solve(CondorcetProblem(table, "auto")).labels,
    "threshold auto": lambda table, k: solve(CondorcetProblem(table, k, "auto")).labels,
    "k-modes": lambda table, k: KModes(k, n_init=10).fit(table).labels_,
    "classes by BIC": lambda table, _: fit_latent_classes(table.codes, range(1, 21)),
    "classes": lambda table, k: fit_latent_classes(table.codes, range(k, k + 1)),
}


def compare_methods(datasets: Mapping[str, tuple[Table, Array]]) -> None:
    """Print each method's adjusted Rand index on each table, against its true labels."""
    rand_indices: dict[str, list[float]] = defaultdict(list)
    for name, (table, true_labels) in datasets.items():
        class_count = len(np.unique(true_labels))
        fields = []
        for method, run_method in METHODS.items():
            seconds, labels = time_call(partial(run_method, table, class_count))
            rand_index = adjusted_rand_score(true_labels, labels)
            rand_indices[method].append(rand_index)
            fields.append(f"{method} {rand_index:.2f} ({len(np.unique(labels))}, {seconds:.1f} s)")
        print(f"{name}: {'; '.join(fields)}", flush=True)
    means = (f"{method} {fmean(values):.3f}" for method, values in rand_indices.items())
    print("mean:", "; ".join(means))


def measure_real_tables() -> None:
    tables = {name: load(name) for name in TABLE_NAMES}
    compare_methods({name: (table, table.truth) for name, table in tables.items()})


def measure_planted_surveys() -> None:
    compare_methods({f"survey {seed}": generate_survey(seed) for seed in range(100, 105)})


def count_chosen_clusters(name: str, generate_cells: Callable[[Generator], Array]) -> None:
    """Print how often `"auto"` chooses each count, and how often it reports overlap."""
    outcomes: Counter[str] = Counter()
    for seed in range(CALIBRATION_SAMPLE_COUNT):
        problem = CondorcetProblem(generate_cells(np.random.default_rng(seed)))
        choice = choose_parameters(problem, choose_threshold=True, choose_clusters=True)
        suffix = " overlapping" if choice.overlap else ""
        outcomes[f"{choice.clusters}{suffix}"] += 1
    print(f"{name}: {dict(outcomes)}", flush=True)


def generate_binary_classes(rng: Generator, row_count: int, yes_probabilities: Array) -> Array:
    """Return binary answers from equally likely classes, one per row of `yes_probabilities`."""
    probabilities = yes_probabilities[rng.integers(len(yes_probabilities), size=row_count)]
    return (rng.random(probabilities.shape) < probabilities).astype(int)


def measure_independent_columns() -> None:
    count_chosen_clusters("2,000 x 8, binary", lambda rng: rng.integers(2, size=(2000, 8)))
    count_chosen_clusters("200 x 10, five levels", lambda rng: rng.binomial(4, 0.5, (200, 10)))


def measure_overlapping_classes() -> None:
    yes_probabilities = np.repeat([[0.66], [0.34]], 8, axis=1)
    count_chosen_clusters(
        "2,000 x 8, yes with 66% and 34%",
        lambda rng: generate_binary_classes(rng, 2000, yes_probabilities),
    )


if __name__ == "__main__":
    parts = {
        "real": measure_real_tables,
        "planted": measure_planted_surveys,
        "independent": measure_independent_columns,
        "overlap": measure_overlapping_classes,
    }
    run_parts(__doc__, parts)
