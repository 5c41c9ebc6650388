"""Seeded generators of the synthetic instances that the benchmarks use."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from relagg import OrdersProblem, Table, encode, load
from relagg.core.jit.kernels import Array
from relagg.instances.readers.preferences.ranks import convert_ranks
from relagg.problems.condorcet.matrices import build_sparse_matrix

_VOTER_COUNT = 51


def generate_census_table(row_count: int) -> Table:
    """Resample the Census rows, and take a tenth of the cells from other rows."""
    table = load("census:199", problem="condorcet")
    assert isinstance(table, Table)
    rng = np.random.default_rng(0)
    rows = rng.integers(len(table), size=row_count)
    codes = np.empty((row_count, len(table.columns)), table.codes.dtype)
    for j, column in enumerate(table.codes.T):
        donor_rows = rng.integers(len(table), size=row_count)
        codes[:, j] = column[np.where(rng.random(row_count) < 0.1, donor_rows, rows)]
    return replace(table, codes=codes, rows=None)


def generate_survey(
    seed: int, row_count: int = 500, question_count: int = 15, group_count: int = 4
) -> tuple[Table, Array]:
    """Return five-point answers, each a group's mean plus normal noise, and the true labels."""
    rng = np.random.default_rng(seed)
    true_labels = rng.integers(group_count, size=row_count)
    group_means = rng.uniform(1, 5, (group_count, question_count))
    answers = group_means[true_labels] + rng.normal(0, 1, (row_count, question_count))
    return encode(np.rint(answers).clip(1, 5).astype(int)), true_labels


def generate_planted_graph(node_count: int) -> csr_array:
    """Return a signed graph with planted clusters of 40 nodes.

    There are ten edges per node, half of them within its cluster, and 15% of the signs are flipped.
    """
    rng = np.random.default_rng(node_count)
    edge_count = 10 * node_count
    sources = rng.integers(node_count, size=edge_count)
    internal_targets = sources // 40 * 40 + rng.integers(40, size=edge_count)
    is_internal = rng.random(edge_count) < 0.5
    targets = np.where(is_internal, internal_targets, rng.integers(node_count, size=edge_count))
    is_positive = (sources // 40 == targets // 40) != (rng.random(edge_count) < 0.15)
    permutation = rng.permutation(node_count)
    weights = np.where(is_positive, 1, -1)
    return build_sparse_matrix(permutation[sources], permutation[targets], weights, node_count)


def generate_tournament(option_count: int, seed: int) -> OrdersProblem:
    """Return the problem in which 51 fair coin flips decide each pair."""
    rng = np.random.default_rng(seed)
    wins = np.triu(rng.binomial(_VOTER_COUNT, 0.5, (option_count, option_count)), 1)
    return OrdersProblem(counts=wins + np.tril(_VOTER_COUNT - wins.T, -1))


def generate_mallows_problem(option_count: int, dispersion: float, seed: int) -> OrdersProblem:
    """Draw 51 Mallows rankings by repeated insertion. A `dispersion` of 1 is uniform."""
    rng = np.random.default_rng(seed)
    orders = []
    for _ in range(_VOTER_COUNT):
        order: list[int] = []
        for a in range(option_count):
            weights = dispersion ** np.arange(a, -1, -1.0)
            order.insert(rng.choice(a + 1, p=weights / weights.sum()), a)
        orders.append(order)
    ranks = np.argsort(orders)[:, rng.permutation(option_count)]
    return OrdersProblem(convert_ranks(ranks, [str(a) for a in range(option_count)], None))
