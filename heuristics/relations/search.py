"""The method `search` for weak orders, partial orders and preorders."""

from collections.abc import Iterator

from relagg.core.jit.kernels import Array
from relagg.core.relation_class import RelationClass
from relagg.core.run import Run
from relagg.heuristics.population import UNLIMITED_EPOCHS, evolve_population
from relagg.heuristics.relations.preorder_search import PreorderOperators
from relagg.heuristics.relations.weak_order_search import WeakOrderOperators
from relagg.problems.relations.problem import RelationProblem


class RelationSearch:
    """A memetic algorithm that maximizes Σ gains[a, b] x[a, b] over the relations x of one class.

    Args:
        relation_class: Weak orders, partial orders or preorders.
        gains: An integer matrix with a zero diagonal.
        required: The transitively closed Boolean matrix of the pairs that x must order strictly.
        stop: The flag that interrupts local search. Its result is feasible even then.
        tier_range: For a weak order, the minimum and the maximum number of tiers.

    Attributes:
        is_feasible: Whether a solution exists. Only `run_epochs` may be called if none does.
    """

    def __init__(
        self,
        relation_class: RelationClass,
        gains: Array,
        required: Array,
        stop: Array,
        tier_range: tuple[int, int] | None = None,
    ) -> None:
        self.gains = gains
        self.operators: PreorderOperators | WeakOrderOperators
        if relation_class.allows_incomparable:
            self.operators = PreorderOperators(gains, required, relation_class.allows_tie, stop)
            self.is_feasible = True
        else:
            tier_range = tier_range or (1, len(gains))
            self.operators = WeakOrderOperators(gains, required, tier_range, stop)
            self.is_feasible = self.operators.is_feasible

    def polish_candidate(self, matrix: Array) -> Array:
        """Return a locally optimal x near the real `matrix`, and no worse if that is feasible."""
        return self.operators.decode_matrix(self.operators.polish_matrix(matrix).encoding)

    def compute_value(self, relation: Array) -> int:
        """Return the total gain of the Boolean matrix `relation`."""
        return int(self.gains.sum(where=relation))

    def generate_incumbents(
        self, run: Run, epochs: range, start: Array | None = None
    ) -> Iterator[Array]:
        """Yield Boolean matrices, each better than the previous ones.

        The first is the polished `start`, which defaults to the pairs with a positive gain.
        """
        operators = self.operators
        incumbent = operators.polish_matrix(self.gains > 0 if start is None else start)
        yield operators.decode_matrix(incumbent.encoding)
        for individual in evolve_population(run, operators, epochs, incumbent):
            yield operators.decode_matrix(individual.encoding)

    def run_epochs(self, run: Run, epochs: range) -> None:
        """Search from the incumbent of `run`, if it has one, and offer each improvement."""
        if not self.is_feasible:
            run.prove_infeasible()
            return
        start = None if run.solution is None else run.solution.matrix
        run.offer_until_solved(self.generate_incumbents(run, epochs, start))


def create_relation_search(problem: RelationProblem, stop: Array) -> RelationSearch:
    """Return the search for `problem`, whose gains must be integers."""
    tier_range = (problem.min_tiers, problem.max_tiers)
    return RelationSearch(problem.relation_class, problem.gains, problem.required, stop, tier_range)


def search_relations(problem: RelationProblem, run: Run, until_limit: bool = True) -> None:
    """Search until the time limit if one is set and `until_limit`, else for the default epochs."""
    option_count = len(problem.options)
    if until_limit and run.time_limit is not None:
        epochs = UNLIMITED_EPOCHS
    elif option_count <= 10:
        epochs = range(2)
    elif option_count <= 300:
        epochs = range(4)
    else:
        epochs = range(2)  # A sweep takes time quadratic in the options.
    create_relation_search(problem, run.stop).run_epochs(run, epochs)
