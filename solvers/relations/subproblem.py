"""A relation problem as its engines see it: maximize Σ gains[a, b] × x[a, b]."""

from functools import partial

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.run import Run
from relagg.heuristics.relations.search import create_relation_search
from relagg.problems.relations.problem import RelationProblem
from relagg.solvers.portfolio import Engine, HeuristicEngine
from relagg.solvers.subproblem import RunSubproblem, Subproblem


def create_subproblem(problem: RelationProblem, run: Run) -> RunSubproblem:
    """Return the feasible `problem` as a subproblem, whose candidates are real n × n matrices."""
    search = create_relation_search(problem, run.stop)

    def polish_candidate(matrix: Array) -> tuple[int, Array]:
        relation = search.polish_candidate(matrix)
        return search.compute_value(relation), relation

    min_value = int(np.minimum(problem.gains, 0).sum())
    return RunSubproblem(run, int(problem.offset), min_value, polish_candidate)


def create_heuristic_engine(problem: RelationProblem, run: Run, subproblem: Subproblem) -> Engine:
    """Return the engine that continues `search` from the incumbent of `run`."""
    run_epochs = partial(create_relation_search(problem, run.stop).run_epochs, run)
    return HeuristicEngine(subproblem, run.stop, run_epochs, first_epoch=0)
