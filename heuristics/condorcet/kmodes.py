"""Huang's k-modes and k-prototypes (1998), the α-Condorcet paper's baselines."""

import numpy as np
from numpy.typing import ArrayLike

from relagg.core.errors import InputError, make_unknown_name_error
from relagg.core.jit.kernels import Array
from relagg.core.run import Run
from relagg.core.validation import validate_integer
from relagg.heuristics.condorcet.prototypes import PrototypeSpace
from relagg.problems.condorcet.problem import CondorcetProblem

INITIALIZATIONS = ("cao", "huang", "random")
DEFAULT_GAMMA = 0.5


def run_kmodes(
    problem: CondorcetProblem, run: Run, init: str | ArrayLike = "cao", n_init: int = 1
) -> Array:
    """Return the labels of minimum k-modes cost over `n_init` starts.

    `init` is one of `INITIALIZATIONS`, or the initial modes as categories. Starts after the first
    use Huang's initialization, unless `init` is "random". A measurement counts as its bin.
    """
    space = PrototypeSpace(problem.get_table(), problem.weights)
    return _run_multistart(space, problem.min_clusters, run, init, n_init)


def run_kprototypes(
    problem: CondorcetProblem,
    run: Run,
    init: str | ArrayLike = "cao",
    n_init: int = 1,
    gamma: float = DEFAULT_GAMMA,
) -> Array:
    """Return the labels of minimum k-prototypes cost, with the starts of `run_kmodes`.

    A mismatched category costs `gamma`, and a standardized measurement its squared distance.
    """
    if not isinstance(gamma, int | float) or not gamma >= 0:
        raise InputError(f"gamma must be a number of at least 0, not {gamma!r}.")
    space = PrototypeSpace(problem.get_table(), problem.weights, gamma)
    return _run_multistart(space, problem.min_clusters, run, init, n_init)


def _run_multistart(
    space: PrototypeSpace, cluster_count: int, run: Run, init: str | ArrayLike, n_init: int
) -> Array:
    initial_prototypes = None
    if isinstance(init, str):
        initialization = init.lower()
    else:
        initial_prototypes = space.encode_prototypes(init, cluster_count)
        initialization = "huang"
    if initialization not in INITIALIZATIONS:
        raise make_unknown_name_error("start", initialization, INITIALIZATIONS)

    def run_start(start_index: int) -> tuple[float, Array] | None:
        if start_index > 0 and run.stopped:
            return None
        if start_index == 0 and initial_prototypes is not None:
            return space.fit_prototypes(*initial_prototypes, run.stop)
        rng = np.random.default_rng([run.seed, start_index])
        if initialization == "random":
            rows = rng.choice(len(space.table), cluster_count, replace=False)
        elif initialization == "cao" and start_index == 0:
            rows = space.select_cao_rows(cluster_count)
        else:
            rows = space.select_huang_rows(cluster_count, rng)
        return space.fit_prototypes(space.table.codes[rows], space.measurements[rows], run.stop)

    results = run.map(run_start, range(validate_integer(n_init, "number of starts")))
    _, labels = min(filter(None, results), key=lambda result: result[0])
    return labels
