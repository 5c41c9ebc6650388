"""The search for weak orders, partial orders and preorders, against enumeration."""

from functools import cache
from itertools import product

import numpy as np
import pytest

from relagg import RelationProblem, solve
from relagg.core.relation_class import RELATION_CLASSES
from relagg.core.run import Run
from relagg.heuristics.relations.search import RelationSearch, search_relations
from relagg.heuristics.relations.weak_order_moves import split_order

CLASS_NAMES = ["weak", "partial", "preorder"]
CASES = [(name, None) for name in CLASS_NAMES] + [
    ("weak", tier_range) for tier_range in [(2, 2), (3, 3), (2, 3), (3, 4), (4, 4)]
]


def are_feasible(matrices, name, required, tier_range=None):
    """Check a stack of matrices against the definitions."""
    identity = np.eye(len(required), dtype=bool)
    x = matrices | identity
    converse = x.transpose(0, 2, 1)
    violations = ((x @ x) & ~x) | (required & ~(x & ~converse))
    if name == "weak":
        violations |= ~(x | converse)
    if name == "partial":
        violations |= x & converse & ~identity
    is_feasible = ~violations.any(axis=(1, 2))
    if tier_range is not None:
        tier_counts = (~np.tril(x & converse, -1).any(axis=2)).sum(axis=1)
        is_feasible &= (tier_range[0] <= tier_counts) & (tier_counts <= tier_range[1])
    return is_feasible


@cache
def enumerate_matrices():
    matrices = np.zeros((2**12, 4, 4), bool)
    matrices[:, ~np.eye(4, dtype=bool)] = list(product([False, True], repeat=12))
    return matrices


def create_instance(rng, size, required_probability):
    gains = rng.integers(-5, 6, (size, size))
    np.fill_diagonal(gains, 0)
    levels = rng.integers(3, size=size)
    required = (levels[:, None] < levels) & (rng.random((size, size)) < required_probability)
    return gains, required | required @ required


def create_search(name, gains, required, tier_range=None, is_stopped=False):
    stop = np.full(1, is_stopped, np.uint8)
    return RelationSearch(RELATION_CLASSES[name], gains, required, stop, tier_range)


@pytest.mark.parametrize(("name", "tier_range"), CASES)
def test_generate_incumbents_reaches_enumerated_optimum(name, tier_range):
    rng = np.random.default_rng(0)
    for required_probability in (0, 0, 0.3, 0.3, 1, 1):
        gains, required = create_instance(rng, 4, required_probability)
        matrices = enumerate_matrices()
        solutions = matrices[are_feasible(matrices, name, required, tier_range)]
        search = create_search(name, gains, required, tier_range)
        assert search.is_feasible == (len(solutions) > 0)
        if search.is_feasible:
            run = Run(RelationProblem(weights=gains))
            incumbents = np.array(list(search.generate_incumbents(run, range(1))))
            assert are_feasible(incumbents, name, required, tier_range).all()
            assert search.compute_value(incumbents[-1]) == (solutions * gains).sum((1, 2)).max()


@pytest.mark.parametrize("is_stopped", [False, True])
@pytest.mark.parametrize(("name", "tier_range"), [*CASES[:3], ("weak", (3, 3)), ("weak", (9, 70))])
def test_polish_repairs_any_matrix_and_never_worsens_a_solution(name, tier_range, is_stopped):
    rng = np.random.default_rng(1)
    for required_probability in (0, 0.01, 0.2):
        gains, required = create_instance(rng, 70, required_probability)  # Two words per bitset.
        search = create_search(name, gains, required, tier_range, is_stopped)
        solution = search.polish_candidate(rng.normal(0.5, 1, gains.shape))
        other_search = create_search(name, gains + gains.T // 2, required, tier_range, is_stopped)
        polished = other_search.polish_candidate(solution)
        assert are_feasible(np.array([solution, polished]), name, required, tier_range).all()
        assert other_search.compute_value(polished) >= other_search.compute_value(solution)


@pytest.mark.parametrize("name", CLASS_NAMES)
def test_polish_leaves_no_improving_flip_of_one_pair(name):
    rng = np.random.default_rng(2)
    flips = np.eye(64, dtype=bool).reshape(64, 8, 8)
    for _ in range(20):
        gains, required = create_instance(rng, 8, 0.1)
        search = create_search(name, gains, required)
        solution = search.polish_candidate(rng.random(gains.shape))
        neighbours = (solution ^ flips)[are_feasible(solution ^ flips, name, required)]
        assert (neighbours * gains).sum((1, 2)).max() == search.compute_value(solution)


@pytest.mark.parametrize("tier_range", [(1, 7), (1, 1), (3, 3), (2, 4), (5, 7)])
def test_split_order_finds_best_of_all_splits(tier_range):
    rng = np.random.default_rng(3)
    gains, required = create_instance(rng, 7, 0)
    order, tiers = rng.permutation(7), np.empty(7, np.int64)
    splits = [np.cumsum((0, *cuts))[np.argsort(order)] for cuts in product([0, 1], repeat=6)]
    splits = [split for split in splits if tier_range[0] <= split.max() + 1 <= tier_range[1]]
    expected = max(gains[split[:, None] <= split].sum() for split in splits)
    assert split_order(gains, required, order, *tier_range, tiers)
    assert gains[tiers[:, None] <= tiers].sum() == expected


@pytest.mark.parametrize("name", CLASS_NAMES)
def test_search_recovers_planted_relation_under_noise(name):
    rng = np.random.default_rng(4)
    points = rng.integers(4, size=(16, 1 if name == "weak" else 2))
    planted = (points[:, None] <= points).all(axis=2)
    if name == "partial":
        planted &= ~planted.T
    gains = np.where(planted ^ (rng.random(planted.shape) < 0.1), 1, -1)
    np.fill_diagonal(gains, 0)
    result = solve(RelationProblem(weights=gains, relation=name), "search", threads=1)
    assert result.objective >= gains[planted].sum()


@pytest.mark.parametrize("name", CLASS_NAMES)
def test_search_relations_is_independent_of_thread_count(name):
    gains, _ = create_instance(np.random.default_rng(5), 10, 0)
    problem = RelationProblem(weights=gains, relation=name)
    runs = [Run(problem, seed=1, threads=threads) for threads in (1, 3)]
    for run in runs:
        search_relations(problem, run)
    np.testing.assert_array_equal(runs[0].incumbent.matrix, runs[1].incumbent.matrix)
