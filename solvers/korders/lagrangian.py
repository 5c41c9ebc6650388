"""The p-median problem on a pool of orders: its Lagrangian bound, and branch and bound on it.

With a dual u_i for the assignment constraint of each pattern i, the profit of column c (its negated
reduced cost) is Σ_i max(0, u_i − weight_i × distance_ci). No k columns cost less than

    L(u) = Σ_i u_i − (the sum of the k highest profits).

Duals, profits and bounds are integers, so the bound has no rounding error.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array, float_kernel, inner_kernel, is_set, kernel

_SUBGRADIENT_STEPS_PER_NODE = 60
# Every column is priced once in this many steps. The other steps price only the core columns.
_FULL_PRICING_PERIOD = 10
# The minimum weight of the latest step in the moving averages of the direction and of the primal.
_DIRECTION_SMOOTHING = 0.15
_PRIMAL_SMOOTHING = 0.05
# The step scale decays after this many steps without an improvement, until it reaches the minimum.
_MAX_STALLED_STEPS = 8
_STEP_DECAY = 0.7
_MIN_STEP_SCALE = 0.002
# The initial fraction of Polyak's step size.
_POLYAK_FRACTION = 0.3
# The maximum step size, as a multiple of the mean margin of a pair.
_MAX_STEP_SIZE = 0.5


class PMedianInstance(NamedTuple):
    """Select `k` of `columns`, which index the rows of `distances`, at minimum cost.

    Attributes:
        cost_caps: The maximum cost of each pattern, given the columns that are already selected.
        mean_margin: The mean distance that one pair contributes, which scales the step size.
    """

    distances: Array
    weights: Array
    cost_caps: Array
    columns: Array
    k: int
    mean_margin: float


class DualSolution(NamedTuple):
    """A Lagrangian bound, the duals that prove it, and the columns' profits at those duals.

    Attributes:
        primal: How often each column was selected, which estimates its value in the relaxation.
    """

    bound: int
    duals: Array
    profits: Array
    primal: Array
    work: float


def optimize_duals(
    instance: PMedianInstance,
    duals: Array,
    bound_limit: int,
    optimum_estimate: int,
    step_count: int,
    stop: Array,
) -> DualSolution:
    """Raise the bound for up to `step_count` steps, until it exceeds `bound_limit` or stalls."""
    column_count = len(instance.columns)
    instance = instance._replace(k=min(instance.k, column_count))
    duals = np.minimum(duals, instance.cost_caps)
    solution = DualSolution(0, duals, np.zeros(column_count, np.int64), np.zeros(column_count), 0.0)
    bound, priced_count = _run_volume_algorithm(
        instance, solution, bound_limit, optimum_estimate, step_count, stop
    )
    return solution._replace(bound=bound, work=3e4 + priced_count * (10 + duals.nbytes / 24))


def find_kth_profit(profits: Array, k: int) -> int:
    """Return the `k`-th highest of `profits`, or 0 if there are fewer than `k`."""
    return int(np.partition(profits, -k)[-k]) if len(profits) >= k else 0


def branch_on_columns(
    root: PMedianInstance,
    root_duals: Array,
    get_max_cost: Callable[[], int],
    scale: int,
    submit_columns: Callable[[Array], None],
    stop: Array,
) -> Iterator[float]:
    """Search depth first for selections that cost at most `get_max_cost()`, and submit them.

    Costs are multiples of `scale`. Yield the work of each node.
    """
    stack: list[tuple[list[int], PMedianInstance, Array]] = [([], root, root_duals)]
    while stack and not stop[0]:
        selected, node, duals = stack.pop()
        columns, k = node.columns, node.k
        if len(columns) <= k or k == 0:
            if selection := selected + columns[:k].tolist():
                submit_columns(np.array(selection))
            continue
        max_cost = get_max_cost()
        solution = optimize_duals(
            node, duals, max_cost, max_cost + scale, _SUBGRADIENT_STEPS_PER_NODE, stop
        )
        yield solution.work
        if solution.bound > max_cost:
            continue
        order = np.argsort(-(solution.primal + 1e-9 * solution.profits / scale), kind="stable")
        submit_columns(np.array(selected + columns[order[:k]].tolist()))
        # Selecting a column raises the bound by at least its reduced cost.
        reduced_costs = find_kth_profit(solution.profits, k) - solution.profits[order]
        order = order[reduced_costs <= max_cost - solution.bound]
        primal = solution.primal[order]
        branching_scores = primal * (1 - primal) * solution.profits[order]
        index = int(np.argmax(branching_scores))
        column = int(columns[order[index]])
        excluding_child = node._replace(columns=np.delete(columns[order], index))
        cost_caps = np.minimum(node.cost_caps, node.weights * node.distances[column])
        including_child = excluding_child._replace(cost_caps=cost_caps, k=k - 1)
        stack.append((selected, excluding_child, solution.duals))
        stack.append(([*selected, column], including_child, solution.duals))


@inner_kernel
def _compute_profit(duals: Array, weights: Array, distances: Array) -> int:
    """Return Σ_i max(0, u_i − weight_i × distance_i). The casts keep the SIMD lanes narrow."""
    profit = zero = duals.dtype.type(0)
    for i in range(len(duals)):
        term = max(duals.dtype.type(duals[i] - weights[i] * distances[i]), zero)
        profit = duals.dtype.type(profit + term)
    return profit


@kernel
def _select_top(values: Array, candidates: Array, count: int, output: Array) -> None:
    """Write the `count` `candidates` of the highest values to `output`, by insertion sort."""
    size = 0
    for candidate in candidates:
        if size < count or values[candidate] > values[output[count - 1]]:
            size = min(size + 1, count)
            index = size - 1
            while index and values[output[index - 1]] < values[candidate]:
                output[index] = output[index - 1]
                index -= 1
            output[index] = candidate


@float_kernel
def _run_volume_algorithm(
    instance: PMedianInstance,
    solution: DualSolution,
    bound_limit: int,
    optimum_estimate: int,
    step_count: int,
    stop: Array,
) -> tuple[int, int]:
    """Maximize L(u) by Barahona and Anbil's volume algorithm, and store the best u in `solution`.

    The subgradient g_i is 1, less the number of selected columns that serve pattern i below u_i.
    With d a moving average of g, a step is u_i ← u_i + t × weight_i × d_i, where t is a fraction of
    Polyak's (optimum_estimate − L(u)) / Σ weight_i d_i². Return the best bound, and the number of
    columns priced.
    """
    distances, weights, cost_caps, columns, k, mean_margin = instance
    best_duals, best_profits, primal = solution.duals, solution.profits, solution.primal
    pattern_count = len(weights)
    all_columns = np.arange(len(columns))
    core_columns = np.empty(min(len(columns), 4 * k + 60), np.int64)
    selected_columns = np.empty(k, np.int64)
    has_core = len(core_columns) < len(columns)
    duals = best_duals.copy()
    profits = np.zeros(len(columns), np.int64)
    subgradient = np.zeros(pattern_count, np.float32)
    direction = np.zeros(pattern_count, np.float32)
    best_bound = np.iinfo(np.int64).min  # Only steps that price every column prove a bound.
    best_estimate = np.iinfo(np.int64).min  # The best value of any step.
    step_scale = 1.0
    stalled_steps = priced_count = 0
    for step in range(step_count + 1):
        prices_all = step % _FULL_PRICING_PERIOD == 0 or best_estimate > bound_limit or not has_core
        for c in all_columns if prices_all else core_columns:
            profits[c] = _compute_profit(duals, weights, distances[columns[c]])
        priced_count += k + (len(columns) if prices_all else len(core_columns))
        if prices_all and has_core:
            _select_top(profits, all_columns, len(core_columns), core_columns)
        _select_top(profits, core_columns if has_core else all_columns, k, selected_columns)
        bound = 0
        for i in range(pattern_count):
            bound += duals[i]
            subgradient[i] = duals[i] < cost_caps[i]
        direction_weight = max(_DIRECTION_SMOOTHING, 1 / (step + 1))
        primal_weight = max(_PRIMAL_SMOOTHING, 1 / (step + 1))
        for column in range(len(primal)):
            primal[column] *= 1 - primal_weight
        for c in selected_columns:
            bound -= profits[c]
            primal[c] += primal_weight
            row = distances[columns[c]]
            for i in range(pattern_count):
                subgradient[i] -= duals.dtype.type(weights[i] * row[i]) < duals[i]
        if prices_all and bound > best_bound:
            best_bound = bound
            for i in range(pattern_count):
                best_duals[i] = duals[i]
            for column in range(len(profits)):
                best_profits[column] = profits[column]
        stalled_steps = 0 if bound > best_estimate else stalled_steps + 1
        if prices_all and best_estimate > bound_limit:
            best_estimate = best_bound
        else:
            best_estimate = max(best_estimate, bound)
        if stalled_steps == _MAX_STALLED_STEPS:
            step_scale *= _STEP_DECAY
            stalled_steps = 0
        if best_bound > bound_limit or step_scale < _MIN_STEP_SCALE or is_set(stop):
            break
        squared_norm = np.float32(1e-9)
        for i in range(pattern_count):
            direction[i] += np.float32(direction_weight) * (subgradient[i] - direction[i])
            squared_norm += np.float32(weights[i]) * direction[i] * direction[i]
        gap = max(optimum_estimate - bound, 1)
        polyak_step = _POLYAK_FRACTION * step_scale * gap / float(squared_norm)
        step_size = np.float32(min(_MAX_STEP_SIZE * mean_margin, polyak_step))
        for i in range(pattern_count):
            delta = duals.dtype.type(np.rint(step_size * np.float32(weights[i]) * direction[i]))
            duals[i] = min(max(duals[i] + delta, 0), cost_caps[i])
    return best_bound, priced_count
