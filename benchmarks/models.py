"""`build_model` beside the same model written by hand in PuLP and in CP-SAT.

Each hand-written model gets its coefficients as ready lists, and is timed in two styles: with
operators, and with the library's constructor of weighted sums. The faster one is the reference.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations, permutations
from typing import Any

import numpy as np
import pulp
from measure import run_parts
from ortools.sat.python import cp_model

from relagg import CondorcetProblem, OrdersProblem, Problem, build_model, load

_CLUSTER_COUNT = 4
_MIN_TOTAL_SECONDS = 1.0


class Writer:
    """One library's calls, under common names. `build_sum` takes variables and coefficients."""

    def __init__(self, library: str) -> None:
        self.native: Any
        self.build_sum: Callable[[Sequence[Any], Sequence[int]], Any]
        if library == "pulp":
            self.native = pulp.LpProblem("by_hand", pulp.LpMaximize)
            self.add_binary = partial(self.native.add_variable, cat="Binary")
            self.add_constraint = self.native.addConstraint
            self.maximize = self.native.setObjective
            self.build_sum = lambda variables, coefficients: pulp.LpAffineExpression.from_list(
                list(zip(variables, coefficients, strict=True))
            )
        else:
            self.native = cp_model.CpModel()
            self.add_binary = self.native.new_bool_var
            self.add_constraint = self.native.add
            self.maximize = self.native.maximize
            self.build_sum = cp_model.LinearExpr.weighted_sum

    def build_total(self, variables: Sequence[Any]) -> Any:
        return self.build_sum(variables, [1] * len(variables))


def write_pair_model(weights: list[list[int]], writer: Writer, uses_operators: bool) -> None:
    n, add, build_sum = len(weights), writer.add_constraint, writer.build_sum
    y = {(i, j): writer.add_binary(f"y_{i}_{j}") for i, j in permutations(range(n), 2)}
    r = [writer.add_binary(f"r_{j}") for j in range(n)]
    pairs = list(combinations(range(n), 2))
    writer.maximize(build_sum([y[pair] for pair in pairs], [weights[i][j] for i, j in pairs]))
    for i, j in pairs:
        add(y[i, j] - y[j, i] == 0)
        add(r[j] + y[i, j] <= 1)
    for i, j, k in combinations(range(n), 3):
        a, b, c = triangle = y[i, j], y[j, k], y[i, k]
        if uses_operators:
            add(a + b - c <= 1)
            add(a - b + c <= 1)
            add(b + c - a <= 1)
        else:
            add(build_sum(triangle, (1, 1, -1)) <= 1)
            add(build_sum(triangle, (1, -1, 1)) <= 1)
            add(build_sum(triangle, (-1, 1, 1)) <= 1)
    for j in range(n):
        add(writer.build_total([r[j], *(y[i, j] for i in range(j))]) >= 1)
    add(writer.build_total(r) <= _CLUSTER_COUNT)
    add(writer.build_total(r) >= _CLUSTER_COUNT)


def write_assignment_model(weights: list[list[int]], writer: Writer, uses_operators: bool) -> None:
    n, add, build_sum = len(weights), writer.add_constraint, writer.build_sum
    clusters = range(_CLUSTER_COUNT)
    s = [[writer.add_binary(f"s_{i}_{c}") for c in clusters] for i in range(n)]
    u = [writer.add_binary(f"u_{c}") for c in clusters]
    pairs = [(i, j) for i, j in combinations(range(n), 2) if weights[i][j]]
    y = {(i, j): writer.add_binary(f"y_{i}_{j}") for i, j in pairs}
    writer.maximize(build_sum(list(y.values()), [weights[i][j] for i, j in pairs]))
    for i in range(n):
        add(writer.build_total(s[i]) == 1)
        for c in clusters:
            add(s[i][c] <= u[c])
            if c > 0:
                add(s[i][c] <= writer.build_total([s[j][c - 1] for j in range(i)]))
    for c in clusters:
        add(u[c] <= writer.build_total([row[c] for row in s]))
    add(writer.build_total(u) <= _CLUSTER_COUNT)
    add(writer.build_total(u) >= _CLUSTER_COUNT)
    for (i, j), product in y.items():
        for a, b in zip(s[i], s[j], strict=True):
            if weights[i][j] < 0:
                add(
                    (a + b - product if uses_operators else build_sum((a, b, product), (1, 1, -1)))
                    <= 1
                )
            elif uses_operators:
                add(product + a - b <= 1)
                add(product + b - a <= 1)
            else:
                add(build_sum((product, a, b), (1, 1, -1)) <= 1)
                add(build_sum((product, b, a), (1, 1, -1)) <= 1)


def write_ranking_model(counts: list[list[int]], writer: Writer, uses_operators: bool) -> None:
    n, add, build_sum = len(counts), writer.add_constraint, writer.build_sum
    x = {(a, b): writer.add_binary(f"x_{a}_{b}") for a, b in permutations(range(n), 2)}
    writer.maximize(build_sum(list(x.values()), [-counts[b][a] for a, b in x]))
    for a, b in combinations(range(n), 2):
        add(x[a, b] + x[b, a] == 1)
    for a, b, c in combinations(range(n), 3):
        if uses_operators:
            add(x[a, b] + x[b, c] + x[c, a] <= 2)
            add(x[c, b] + x[b, a] + x[a, c] <= 2)
        else:
            add(build_sum((x[a, b], x[b, c], x[c, a]), (1, 1, 1)) <= 2)
            add(build_sum((x[c, b], x[b, a], x[a, c]), (1, 1, 1)) <= 2)


def measure_cpu_seconds(*functions: Callable[[], object]) -> list[float]:
    """Return each function's minimum CPU time, over at least three interleaved rounds."""
    rounds: list[list[float]] = []
    while len(rounds) < 3 or sum(map(sum, rounds)) < _MIN_TOTAL_SECONDS:
        rounds.append([])
        for function in functions:
            start_time = time.process_time()
            function()
            rounds[-1].append(time.process_time() - start_time)
    return [min(durations) for durations in zip(*rounds, strict=True)]


def count_constraints(native: Any) -> int:
    if isinstance(native, pulp.LpProblem):
        return native.numConstraints()
    return len(native.proto.constraints)


def compare_builds(
    problem: Problem, formulation: str, write_model: Callable[[Writer, bool], None]
) -> None:
    def write_by_hand(library: str, uses_operators: bool) -> Any:
        writer = Writer(library)
        write_model(writer, uses_operators)
        return writer.native

    for library in ("pulp", "cpsat"):
        row_count = count_constraints(build_model(problem, formulation, library).native)
        assert row_count == count_constraints(write_by_hand(library, True))
        seconds, *hand_seconds = measure_cpu_seconds(
            partial(build_model, problem, formulation, library),
            partial(write_by_hand, library, uses_operators=True),
            partial(write_by_hand, library, uses_operators=False),
        )
        reference_seconds = min(hand_seconds)
        print(
            f"size {problem.extent}, {row_count:,} constraints, {library}: {1e3 * seconds:.2f} ms, "
            f"by hand {1e3 * reference_seconds:.2f} ms, ratio {seconds / reference_seconds:.2f}",
            flush=True,
        )


def compare_partition_builds(
    formulation: str, write_model: Callable[..., None], sizes: Sequence[int]
) -> None:
    for size in sizes:
        problem = CondorcetProblem(load(f"census:{size}"), clusters=_CLUSTER_COUNT)
        weights = problem.pair_weights.compute_block(np.arange(size)).tolist()
        compare_builds(problem, formulation, partial(write_model, weights))


def compare_ranking_builds() -> None:
    for size in (5, 10, 30, 80):
        counts = np.random.default_rng(size).integers(10, size=(size, size))
        np.fill_diagonal(counts, 0)
        write_model = partial(write_ranking_model, counts.tolist())
        compare_builds(OrdersProblem(counts=counts), "pairs", write_model)


if __name__ == "__main__":
    run_parts(
        __doc__,
        {
            "pairs": partial(compare_partition_builds, "pairs", write_pair_model, (5, 9, 30, 80)),
            "assignment": partial(
                compare_partition_builds, "assignment", write_assignment_model, (5, 9, 30, 150)
            ),
            "ranking": compare_ranking_builds,
        },
    )
