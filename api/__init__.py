"""Find the transitive relation nearest to data, and say how far from optimal it can be."""

import lazy_loader

from relagg.core.problem_registry import register_problem
from relagg.problems.condorcet.converter import register_converter
from relagg.problems.orders.converter import register_preference_converter

# The stub beside this file lists the public names, for type checkers and for loading on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_problem("condorcet", "relagg.problems.condorcet.problem:CondorcetProblem")
register_problem("orders", "relagg.problems.orders.problem:OrdersProblem")
register_problem("relations", "relagg.problems.relations.problem:RelationProblem")
register_converter("relagg.problem_builders:CONVERTER")
register_preference_converter("relagg.problem_builders:ORDERS_CONVERTER")
