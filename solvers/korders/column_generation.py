"""Several orders as a p-median problem, whose columns are orders that are priced as needed."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from relagg.core.jit.kernels import Array, narrowest
from relagg.core.labels import distinct_rows
from relagg.core.validation import MAX_SUM, refuse_overflow
from relagg.problems.orders.packed import PackedMargins
from relagg.problems.orders.problem import Patterns
from relagg.problems.orders.solutions import order_signs
from relagg.solvers.korders.lagrangian import Dual, Median, ascend, branch, kth_profit
from relagg.solvers.korders.pricing import Lattice, Priced
from relagg.solvers.portfolio import Engine
from relagg.solvers.subproblem import RunGoal

# The memory for the orders that are branched on. With more, the engine gives up.
_POOL_BYTES = 2**28
# Subgradient steps between two pricings.
_STEPS = 400
# A round is slow if it closes less than this share of the gap. After a few, branching takes over.
_SLOW_SHARE, _SLOW_ROUNDS = 0.05, 4
# While a range of costs is ruled out in fewer nodes than this, the next is twice as wide.
_EASY_NODES = 300
# The first range is the gap over this. Large counts would otherwise take a step for each unit.
_FIRST_RANGES = 16


class ColumnGeneration(Engine):
    """Costs are scaled by `unit`, so that prices are integers fine enough for a tight bound."""

    goal: RunGoal

    def __init__(
        self, patterns: Patterns, k: int, lattice: Lattice, start: Array, goal: RunGoal, stop: Array
    ) -> None:
        super().__init__(goal, stop)
        self.patterns, self.k, self.lattice, self.start = patterns, k, lattice, start
        reach = np.abs(patterns.margins).sum(axis=1)
        self.margin = max(1.0, reach.sum() / max(1, np.count_nonzero(patterns.margins)))
        total = max(1, int(reach @ patterns.weights), int(patterns.weights.sum()))
        refuse_overflow(float(total) * k, "counts and weights")
        self.unit = max(1, min(max(64, 2**30 // total), MAX_SUM // (total * k)))
        dtype = narrowest(2 * total * self.unit - 1, np.int32)
        self.weights, self.caps = np.zeros((2, len(lattice.least)), dtype)
        self.weights[: len(reach)] = patterns.weights * self.unit
        self.caps[: len(reach)] = self.weights[: len(reach)] * reach
        # The best prices so far, the bound that they prove, and the least cost not ruled out.
        self.prices = self.weights * lattice.least.astype(dtype)
        self.dual_bound = self.least = int(self.prices.sum())

    @property
    def bound(self) -> float:
        return -self.least // self.unit

    @property
    def cost(self) -> int:
        """What a solution must cost less than."""
        return (1 - self.goal.target) * self.unit

    def steps(self) -> Iterator[float]:
        yield from self._generate()
        yield from self._close()

    def _generate(self) -> Iterator[float]:
        """Alternate ascent on a pool of orders with pricing all of them, until that stalls."""
        k, orders, margins = self.k, self.start, self.patterns.margins
        distances = np.zeros((len(orders), len(self.weights)), self.lattice.least.dtype)
        distances[:, : len(margins)] = PackedMargins.of(margins).distances(order_signs(orders))
        prices = np.minimum(self.weights * distances.min(axis=0), self.caps)
        stalls = 0
        for turn in count():
            if self.bound < self.goal.target or stalls >= _SLOW_ROUNDS:
                return
            # Pricing halfway from the best prices is cheaper than at the pool's, and steadier.
            trial = prices if stalls else self.prices + (prices - self.prices) // 2
            floor = max(0, kth_profit(self._ascend(distances, trial, 0).profits, k) - 1)
            new, before = self._price(trial, floor, 100 + 10 * k), self.dual_bound
            bound = int(trial.sum()) - int(np.sort(new.profits)[-k:].sum())
            # A pricing that was stopped may have missed the most profitable orders.
            if bound > self.dual_bound and not self.stop[0]:
                self.dual_bound, self.least, self.prices = bound, bound, trial
            orders, firsts = np.unique(np.vstack([orders, new.orders]), axis=0, return_index=True)
            distances = np.vstack([distances, new.distances])[firsts]
            dual = self._ascend(distances, self.prices, _STEPS)
            prices = dual.prices
            if turn % 2:
                self.goal.offer(orders[np.argsort(-dual.usage)[: 2 * k]])
            keep = np.argsort(-dual.profits, kind="stable")[: 1000 + 50 * k]
            orders, distances = orders[keep], distances[keep]
            gained = max(dual.bound - self.dual_bound, self.dual_bound - before)
            slow = gained < _SLOW_SHARE * (self.cost - self.dual_bound)
            stalls += slow or (self.dual_bound == before and (stalls or turn > 20))
            yield new.work + dual.work

    def _close(self) -> Iterator[float]:
        """Rule out ever higher costs, by branching on the few orders that could reach them."""
        unit = self.unit
        most = _POOL_BYTES // (self.lattice.least.nbytes + 16 * self.lattice.size)
        self.least = -(-self.least // unit) * unit
        stride = unit * max(1, (self.cost - self.least) // unit // _FIRST_RANGES)
        while self.least < self.cost:
            limit = min(self.least + stride, self.cost) - unit
            # An order whose profit is this low would lift the bound past the limit.
            best = self._price(self.prices, 0, self.k)
            floor = kth_profit(best.profits, self.k) - (limit - self.dual_bound) - 1
            pool = self._price(self.prices, floor, most)
            if pool.floor > floor or self.stop[0]:
                return
            yield best.work + pool.work
            nodes = 0
            for work in self._branch(pool, limit):
                nodes += 1
                yield work
            if self.stop[0]:
                return
            self.least = min(limit + unit, self.cost)
            stride *= 2 if nodes < _EASY_NODES else 1

    def _branch(self, pool: Priced, limit: int) -> Iterator[float]:
        # Orders that no pattern tells apart are one column.
        firsts = distinct_rows(pool.distances)[0]
        orders, distances = pool.orders[firsts], pool.distances[firsts]

        def offer(columns: Array) -> None:
            if int(distances[columns].min(axis=0) @ self.weights.astype(np.int64)) < self.cost:
                self.goal.offer(orders[columns])

        def most() -> int:
            return min(limit, self.cost - self.unit)

        return branch(self._median(distances), self.prices, most, self.unit, offer, self.stop)

    def _median(self, distances: Array) -> Median:
        return Median(
            distances, self.weights, self.caps, np.arange(len(distances)), self.k, self.margin
        )

    def _ascend(self, distances: Array, prices: Array, steps: int) -> Dual:
        enough, aim = self.cost - self.unit // 4, self.cost
        return ascend(self._median(distances), prices, enough, aim, steps, self.stop)

    def _price(self, prices: Array, floor: int, most: int) -> Priced:
        return self.lattice.price(prices, self.weights, floor, most, self.stop)
