"""The bound by blocks of options, against brute force."""

from itertools import combinations, islice

import brute_force
import numpy as np
import pytest
from brute_force import seeds
from hypothesis import given, settings

from relagg import OrdersProblem, Run, load
from relagg.core.jit.kernels import select_int_dtype
from relagg.core.jit.random import create_random_state
from relagg.heuristics.adjustments import sample_admissible_orders
from relagg.solvers.korders import option_blocks
from relagg.solvers.korders.block_covering import Block, allocate_shares, cover_pairs
from relagg.solvers.korders.column_generation import ColumnGeneration
from relagg.solvers.korders.option_blocks import OptionBlocks
from relagg.solvers.korders.pricing import build_pricing_lattice
from relagg.solvers.subproblem import RunSubproblem


def create_engine(problem, seed=0, threads=1):
    """Return the engine on a run whose incumbent is one random order, and is never improved."""
    run = Run(problem, seed, threads=threads)
    run.offer(sample_admissible_orders(problem.required, 1, create_random_state(seed)))
    subproblem = RunSubproblem(run, int(problem.unavoidable_cost), -(2**60), lambda _: None)
    return OptionBlocks(problem, run, subproblem)


def draw_problem(rng):
    option_count, k = [(5, 2), (4, 3)][rng.integers(2)]
    trial_count = rng.choice([1, 3])
    preferences = brute_force.draw_preferences(rng, rng.integers(2, 40), option_count, trial_count)
    return OrdersProblem(preferences, k, brute_force.draw_required_pairs(rng, option_count))


@pytest.mark.parametrize("max_part_patterns", [12, 1000])
@settings(max_examples=15)
@given(seeds)
def test_block_bound_does_not_exceed_optimum(max_part_patterns, seed):
    problem = draw_problem(np.random.default_rng(seed))
    engine = create_engine(problem, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(option_blocks, "_INITIAL_BLOCK_SIZES", {np.inf: 3})
        patch.setattr(option_blocks, "_MAX_PART_PATTERNS", max_part_patterns)
        list(engine.run_steps())
    assert problem.unavoidable_cost + engine.lower_bound <= brute_force.compute_optimum(problem)


def test_block_bound_is_near_optimum_when_one_block_holds_all_options():
    problem = OrdersProblem(load("study1:options=5,respondents=60,states=2,error=0.2"), 2)
    engine = create_engine(problem)
    list(engine.run_steps())
    optimum = brute_force.compute_optimum(problem)
    assert 0.95 * optimum <= engine.lower_bound <= optimum


def test_block_bound_is_positive_and_independent_of_thread_count():
    problem = OrdersProblem(load("study1:options=18,respondents=60,states=2,error=0.2"), 2)
    engines = [create_engine(problem, threads=threads) for threads in (1, 2)]
    works = [list(islice(engine.run_steps(), 3)) for engine in engines]
    assert works[0] == works[1]
    assert engines[0].lower_bound == engines[1].lower_bound > 0


@settings(max_examples=30)
@given(seeds)
def test_column_generation_bound_is_valid_for_duplicate_initial_orders(seed):
    problem = draw_problem(np.random.default_rng(seed))
    engine = create_engine(problem, seed)
    patterns, k = problem.patterns, problem.clusters
    dtype = select_int_dtype(1000, np.int16)
    lattice = build_pricing_lattice(patterns.margins, problem.required, dtype)
    orders = engine.run.incumbent.orders.repeat(k, axis=0)
    generation = ColumnGeneration(patterns, k, lattice, orders, engine.subproblem, engine.stop)
    list(generation.generate_columns())
    assert problem.unavoidable_cost - generation.bound <= brute_force.compute_optimum(problem)


@given(seeds)
def test_shares_of_each_covered_pair_add_up_to_total(seed):
    rng = np.random.default_rng(seed)
    priorities = np.triu(rng.integers(4, size=(12, 12)), 1)
    option_sets = cover_pairs(priorities + priorities.T, 5, 2, 1000)
    blocks = [Block.from_options(options, np.arange(12)[None]) for options in option_sets]
    totals = np.zeros((12, 12), int)
    for block in allocate_shares(blocks, rng.lognormal(0, 3, (len(blocks), 10)), 48):
        assert block.shares.min() >= 0
        for pair, share in zip(combinations(block.options, 2), block.shares, strict=True):
            totals[pair] += share
    assert set(totals[priorities > 0]) == {48}
    assert totals.max() == 48
