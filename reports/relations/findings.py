"""Findings on a relation, for the terminal and the page. It does not load matplotlib."""

from collections.abc import Iterator

from relagg.core.relation_class import WEAK_ORDER
from relagg.core.text import format_count
from relagg.problems.relations.problem import RelationProblem
from relagg.problems.relations.solutions import Relation
from relagg.reports.orders.findings import describe_required_pairs


def list_group_names(solution: Relation) -> list[list[str]]:
    """Return the option names of each tier or group, in topological order."""
    return [list(map(str, group)) for group in solution.groups]


def describe_structure(solution: Relation) -> str:
    """Return the class of the relation, with its number of tiers or of pairs in each state."""
    relation_class, matrix = solution.relation_class, solution.matrix
    subject = f"A {relation_class.noun} of {len(matrix):,} options"
    if relation_class == WEAK_ORDER:
        return f"{subject} in {format_count(len(solution), 'tier')}."
    ordered_count = int((matrix & ~matrix.T).sum())
    tied_count = int((matrix & matrix.T).sum()) // 2
    unordered_count = len(matrix) * (len(matrix) - 1) // 2 - ordered_count - tied_count
    tied_text = f", {tied_count:,} tied" if relation_class.allows_tie else ""
    ordered_text = format_count(ordered_count, "pair")
    return f"{subject}: {ordered_text} ordered{tied_text} and {unordered_count:,} unordered."


def list_findings(problem: RelationProblem, solution: Relation) -> Iterator[str]:
    """Yield the sentences that follow the verdict."""
    yield describe_structure(solution)
    if problem.sense > 0:
        yield "The objective is the total weight of the pairs in the relation. Higher is better."
    if problem.required.any():
        yield describe_required_pairs(problem.options, problem.required)
    if _has_linear_optimum(problem):
        yield (
            "No answer is a tie, so a linear order is optimal. "
            "For ties, use --tiers or a --tie-cost below 1/2."
        )


def _has_linear_optimum(problem: RelationProblem) -> bool:
    """Return whether ties cannot pay: a tier, in the better of two opposite orders, costs ≤ 1/2."""
    if problem.relation_class != WEAK_ORDER or problem.max_tiers < problem.size:
        return False
    if problem.preferences is None or problem.tie_cost is None or 2 * problem.tie_cost < 1:
        return False
    return problem.preferences.ties is None or not problem.preferences.ties.any()
