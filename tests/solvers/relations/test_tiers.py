"""The engines for tier limits, each alone and with no incumbent, against enumeration."""

import csv
import itertools
from functools import cache

import numpy as np
import pytest
from subproblems import NEVER_STOP, RecordingSubproblem, run_to_completion

import relagg
from relagg.solvers.relations import tier_search
from relagg.solvers.relations.tier_search import TierSearch
from relagg.solvers.relations.tier_subsets import TierSubsetDP
from relagg.solvers.subproblem import ListingSubproblem


@cache
def enumerate_weak_orders(n):
    """Return the matrix x and the tier count of every weak order of `n` options."""
    tiers = np.array(
        [t for t in itertools.product(range(n), repeat=n) if len(set(t)) == max(t) + 1]
    )
    matrices = (tiers[:, :, None] <= tiers[:, None, :]) & ~np.eye(n, dtype=bool)
    return matrices, tiers.max(axis=1) + 1


def create_random_problem(seed, n):
    rng = np.random.default_rng(seed)
    magnitude = rng.choice([1, 9, 10**12])
    weights = rng.integers(-magnitude, magnitude + 1, (n, n)) + magnitude * rng.integers(-1, 2)
    names = rng.permutation(n).astype(str).tolist()
    required = [
        pair for pair in itertools.combinations(names, 2) if seed % 2 and rng.random() < 0.2
    ]
    tiers = tuple(sorted(rng.integers(1, n + 1, 2).tolist()))
    return relagg.RelationProblem(weights=weights, tiers=tiers, required=required)


def enumerate_solutions(problem):
    """Return the feasible matrices and their values."""
    matrices, tier_counts = enumerate_weak_orders(problem.size)
    is_feasible = (problem.min_tiers <= tier_counts) & (tier_counts <= problem.max_tiers)
    matrices = matrices[is_feasible & ~(matrices & problem.required.T).any(axis=(1, 2))]
    return matrices, (matrices * problem.gains).sum(axis=(1, 2))


def compute_optimum(engine_class, problem):
    subproblem = RecordingSubproblem(lambda matrix: problem.score(problem.solution(matrix)))
    return run_to_completion(engine_class(problem, subproblem, NEVER_STOP))


@pytest.mark.parametrize("engine_class", [TierSearch, TierSubsetDP])
def test_engine_finds_enumerated_optimum_or_infeasibility(engine_class):
    for seed in range(120):
        problem = create_random_problem(seed, 2 + seed % 5)
        expected = max(enumerate_solutions(problem)[1], default=None)
        assert compute_optimum(engine_class, problem) == expected, seed


@pytest.mark.parametrize("max_total_bonus", [2**59, 3])
def test_tier_search_lists_each_order_above_cutoff_once(monkeypatch, max_total_bonus):
    monkeypatch.setattr(tier_search, "_MAX_TOTAL_BONUS", max_total_bonus)
    for seed in range(40):
        problem = create_random_problem(seed, 5)
        matrices, values = enumerate_solutions(problem)
        cutoff = int(min(np.sort(values)[-8:], default=0))
        listed = []
        TierSearch(problem, ListingSubproblem(cutoff, listed.append), NEVER_STOP).run_slice(1e12)
        expected = matrices[values >= cutoff]
        assert sorted(map(np.ndarray.tobytes, listed)) == sorted(map(np.ndarray.tobytes, expected))


def test_tier_search_matches_subset_dp_beyond_enumeration():
    for seed in range(20):
        problem = create_random_problem(seed, 10)
        assert compute_optimum(TierSearch, problem) == compute_optimum(TierSubsetDP, problem), seed


@pytest.mark.parametrize("engine_class", [TierSearch, TierSubsetDP])
def test_stopped_engine_claims_no_bound(engine_class):
    problem = relagg.RelationProblem(weights=np.arange(64).reshape(8, 8) % 7 - 3, tiers=3)
    subproblem = RecordingSubproblem()
    engine = engine_class(problem, subproblem, np.ones(1, np.uint8))
    for _ in range(100):
        engine.run_slice(1e12)
    assert subproblem.bounds == []


def test_exact_proves_published_bucket_orders_with_tiers(data):
    with (data / "bucket_orders" / "values.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["tiers"]]
    for row in rows[::5]:
        matrix = relagg.load(f"bucket_orders/{row['name']}")
        problem = relagg.RelationProblem(matrix, tiers=row["tiers"], distance="bucket")
        result = relagg.solve(problem, "exact", threads=1)
        assert result.status == "optimal"
        assert result.objective == pytest.approx(float(row["best_known"]), abs=1e-3)
