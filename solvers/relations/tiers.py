"""Select the engines for a weak order with a number or a range of tiers."""

from relagg.core.run import Run
from relagg.problems.relations.problem import RelationProblem
from relagg.solvers.branch_and_cut.search import BranchAndCut
from relagg.solvers.portfolio import Engine
from relagg.solvers.relations.polytope import RelationPolytope
from relagg.solvers.relations.subproblem import create_heuristic_engine, create_subproblem
from relagg.solvers.relations.tier_search import TierSearch
from relagg.solvers.relations.tier_subsets import MAX_SUBSET_OPTIONS, TierSubsetDP


def select_tier_engines(problem: RelationProblem, run: Run) -> list[Engine]:
    """Return Russian-doll search, and the engines that cover the problems on which it is slow.

    Branch and cut ignores the tier limits, except in its candidates. It supplies the bound of a
    stopped run, and proves the problems whose limits cost little or nothing.
    """
    subproblem = create_subproblem(problem, run)
    polytope = RelationPolytope(problem.gains, problem.required, problem.relation_class, run.stop)
    engines: list[Engine] = [
        TierSearch(problem, subproblem, run.stop),
        BranchAndCut(polytope, subproblem, run.stop, run.map),
        create_heuristic_engine(problem, run, subproblem),
    ]
    if len(problem.gains) <= MAX_SUBSET_OPTIONS:
        engines.append(TierSubsetDP(problem, subproblem, run.stop))
    return engines
