"""Select the engines for a weak order, a partial order or a preorder."""

from collections.abc import Callable

import numpy as np

from relagg.core.errors import InputError, Unsupported
from relagg.core.jit.kernels import Array
from relagg.core.run import Run
from relagg.heuristics.relations.search import create_relation_search, search_relations
from relagg.problems.relations.problem import RelationProblem
from relagg.solvers.branch_and_cut.proof_log import create_proof_log
from relagg.solvers.branch_and_cut.search import BranchAndCut
from relagg.solvers.portfolio import Engine
from relagg.solvers.prover import Prover
from relagg.solvers.relations.polytope import RelationPolytope
from relagg.solvers.relations.subproblem import create_heuristic_engine, create_subproblem
from relagg.solvers.relations.tier_search import TierSearch
from relagg.solvers.relations.tiers import select_tier_engines
from relagg.solvers.subproblem import ListingSubproblem, compute_worst_optimal_score

MAX_LISTED_OPTIONS = 500


def select_engines(problem: RelationProblem, run: Run) -> list[Engine]:
    """Presolve `problem`, and return the engines that should continue on it."""
    run.prove(problem.loose_bound())
    if run.solution is None:
        _run_descent(problem, run)
    if run.solved or run.stopped:
        return []
    if problem.has_tier_limit:
        return select_tier_engines(problem, run)
    subproblem = create_subproblem(problem, run)
    polytope = RelationPolytope(
        problem.gains, problem.required, problem.relation_class, run.stop, run.proof is not None
    )
    proof_log = create_proof_log(run, np.arange(len(problem.gains)))
    return [
        BranchAndCut(polytope, subproblem, run.stop, run.map, proof_log),
        create_heuristic_engine(problem, run, subproblem),
    ]


def _run_descent(problem: RelationProblem, run: Run) -> None:
    """Offer one local optimum, or prove that `problem` is infeasible."""
    create_relation_search(problem, run.stop).run_epochs(run, range(0))


def _run_heuristic(problem: RelationProblem, run: Run, until_limit: bool) -> None:
    """Run `search`. Before the engines, a problem with no tier limit gets only a descent.

    On rankings, its relaxation is nearly always integral, and is solved before `search` would end.
    """
    if until_limit or problem.has_tier_limit:
        search_relations(problem, run, until_limit)
    else:
        _run_descent(problem, run)


def _check_listing(problem: RelationProblem) -> None:
    if (option_count := len(problem.options)) > MAX_LISTED_OPTIONS:
        raise Unsupported(
            f"Optima are listed for at most {MAX_LISTED_OPTIONS} options, not {option_count:,}."
        )


def _create_listing_engine(run: Run, on_optimum: Callable[[Array], None]) -> Engine:
    rounding = run.problem.rounded(run.objective)
    problem = rounding.problem
    assert isinstance(problem, RelationProblem)
    cutoff = problem.sense * (compute_worst_optimal_score(run, rounding) - int(problem.offset))

    def submit_candidate(matrix: Array) -> None:
        relation = matrix > 0.5
        if problem.gains.sum(where=relation) < cutoff:
            return
        try:
            problem.solution(relation)
        except InputError:  # A rounded fractional point may be infeasible.
            return
        on_optimum(relation)

    subproblem = ListingSubproblem(cutoff, submit_candidate)
    if problem.has_tier_limit:
        return TierSearch(problem, subproblem, run.stop)
    polytope = RelationPolytope(problem.gains, problem.required, problem.relation_class, run.stop)
    return BranchAndCut(polytope, subproblem, run.stop)


PROVER = Prover(_run_heuristic, select_engines, _check_listing, _create_listing_engine)
