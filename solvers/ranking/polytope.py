"""The linear ordering polytope: x_ab is 1 if option a precedes option b."""

from collections.abc import Iterator

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.relation_class import LINEAR_ORDER
from relagg.solvers.branch_and_cut.inequalities import Cuts
from relagg.solvers.branch_and_cut.relaxation import Relaxation
from relagg.solvers.branch_and_cut.transitivity import PairPolytope


class OrderPolytope(PairPolytope):
    """An order's value is Σ margins[a, b] × x_ab over the pairs a < b."""

    def __init__(self, margins: Array, required: Array, stop: Array) -> None:
        super().__init__(len(margins), LINEAR_ORDER, stop)
        self.required = required
        self.gains = margins[self.pairs.first, self.pairs.second]
        self.objective_gcd = max(1, int(np.gcd.reduce(self.gains)))

    def compute_value(self, order: Array) -> int:
        ranks = order.argsort()
        return int(self.gains @ (ranks[self.pairs.first] < ranks[self.pairs.second]))

    def create_root(self) -> Relaxation:
        root = Relaxation(self.gains // self.objective_gcd)
        root.lower[self.required[self.pairs.first, self.pairs.second]] = 1
        root.upper[self.required[self.pairs.second, self.pairs.first]] = 0
        return root

    def separate_cuts(self, relaxation: Relaxation, expensive: bool) -> Iterator[Cuts]:
        yield self.separate_triangles(relaxation, self.pairs.to_matrix(relaxation.point))

    def round_point(self, point: Array) -> Array:
        return np.argsort(-self.pairs.to_matrix(point).sum(axis=1), kind="stable")
