"""Find any feasible partition, for constraints under which local search finds none."""

import heapq
import threading
from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from relagg.core.clock import pause_clock
from relagg.core.errors import Unsupported
from relagg.core.jit.kernels import Array
from relagg.core.run import Run
from relagg.heuristics.condorcet.labels import UNASSIGNED
from relagg.problems.condorcet.problem import CondorcetProblem

if TYPE_CHECKING:
    from ortools.sat.python.cp_model import CpSolver

_POLL_INTERVAL_SECONDS = 0.05
# Under a maximum size, the limit on constrained groups × clusters in the model.
_MAX_ASSIGNMENTS = 2_000_000


def offer_feasible_partition(problem: CondorcetProblem, run: Run) -> None:
    """Offer a feasible partition of any objective, or prove that there is none."""
    if (labels := find_feasible_labels(problem, run)) is not None:
        run.offer(labels)


def find_feasible_labels(problem: CondorcetProblem, run: Run) -> Array | None:
    """Return feasible labels, or `None` if `run` is stopped or now proven infeasible."""
    if problem.constraints.is_trivially_infeasible:
        run.prove_infeasible()
        return None
    groups = problem.constraints.groups
    group_sizes = np.bincount(groups)
    group_ids = np.union1d(np.flatnonzero(group_sizes > 1), groups[problem.apart])
    constrained_groups = group_ids[np.argsort(-group_sizes[group_ids], kind="stable")].tolist()
    conflicts = np.unique(np.sort(groups[problem.apart], axis=1), axis=0)
    max_clusters = min(problem.max_clusters, problem.size // problem.min_size)
    if problem.max_size is None:
        cluster_count = min(max_clusters, _compute_sufficient_cluster_count(problem, conflicts))
        return _solve_model(problem, constrained_groups, conflicts, cluster_count, run)

    min_clusters = problem.constraints.implied_min_clusters
    max_clusters = min(max_clusters, len(group_sizes))
    for exponent in range((max_clusters - min_clusters).bit_length() + 1):
        cluster_count = min(max_clusters, min_clusters + 2**exponent - 1)
        labels = _pack_greedily(problem, constrained_groups, conflicts, cluster_count)
        if labels is not None:
            return labels
    if len(constrained_groups) * max_clusters > _MAX_ASSIGNMENTS:
        raise Unsupported(
            f"No partition was found that meets the constraints, and {len(constrained_groups):,} "
            f"constrained groups in {max_clusters:,} clusters are too many for a complete search. "
            "Raise the maximum size, or allow more clusters."
        )
    return _solve_model(problem, constrained_groups, conflicts, max_clusters, run)


def _pack_greedily(
    problem: CondorcetProblem, constrained_groups: list[int], conflicts: Array, cluster_count: int
) -> Array | None:
    """Return labels by worst-fit decreasing bin packing, or `None` if that is infeasible.

    The unconstrained rows raise each cluster to the minimum size, and then fill clusters in order.
    """
    constraints = problem.constraints
    group_sizes = np.bincount(constraints.groups)
    neighbours = defaultdict[int, list[int]](list)
    for a, b in conflicts.tolist():
        neighbours[a].append(b)
        neighbours[b].append(a)
    group_labels = np.full(len(group_sizes), UNASSIGNED)
    heap = [(0, c) for c in range(cluster_count)]  # Each entry is a size and its cluster.
    for group in constrained_groups:
        forbidden = set(group_labels[neighbours[group]].tolist())
        skipped = []
        while heap and heap[0][1] in forbidden:
            skipped.append(heapq.heappop(heap))
        if not heap or heap[0][0] + group_sizes[group] > constraints.max_size:
            return None
        size, c = heapq.heappop(heap)
        group_labels[group] = c
        for entry in (*skipped, (size + int(group_sizes[group]), c)):
            heapq.heappush(heap, entry)

    labels = group_labels[constraints.groups]
    packed_sizes = np.bincount(labels[labels != UNASSIGNED], minlength=cluster_count)
    sizes = np.maximum(packed_sizes, constraints.min_size)
    if (remaining_count := problem.size - sizes.sum()) < 0:
        return None
    sizes += np.diff(
        np.minimum(np.cumsum(constraints.max_size - sizes), remaining_count), prepend=0
    )
    labels[labels == UNASSIGNED] = np.repeat(np.arange(cluster_count), sizes - packed_sizes)
    return labels


def _solve_model(
    problem: CondorcetProblem,
    constrained_groups: list[int],
    conflicts: Array,
    cluster_count: int,
    run: Run,
) -> Array | None:
    """Return feasible labels below `cluster_count` by CP-SAT, or prove that there are none.

    Only `constrained_groups` get assignment variables. The unconstrained rows are interchangeable,
    so the model only counts how many of them each cluster takes.
    """
    with pause_clock():
        from ortools.sat.python import cp_model

    groups = problem.constraints.groups
    group_sizes = np.bincount(groups)
    unconstrained_rows = np.flatnonzero(~np.isin(groups, constrained_groups))
    clusters = range(cluster_count)
    model = cp_model.CpModel()
    # Symmetry breaking: the group at a given index may use only the clusters up to that index.
    assignments = {
        group: [model.new_bool_var("") for _ in clusters[: index + 1]]
        for index, group in enumerate(constrained_groups)
    }
    for variables in assignments.values():
        model.add_exactly_one(variables)
    for a, b in conflicts.tolist():
        for a_variable, b_variable in zip(assignments[a], assignments[b], strict=False):
            model.add_at_most_one(a_variable, b_variable)
    is_used = [model.new_bool_var("") for _ in clusters]
    max_count = problem.max_size or problem.min_size
    unconstrained_counts = [model.new_int_var(0, max_count, "") for _ in clusters]
    for c in clusters:
        constrained_count = sum(
            int(group_sizes[group]) * assignments[group][c] for group in constrained_groups[c:]
        )
        cluster_size = constrained_count + unconstrained_counts[c]
        model.add(cluster_size >= problem.min_size).only_enforce_if(is_used[c])
        model.add(cluster_size == 0).only_enforce_if(~is_used[c])
        if problem.max_size is not None:
            model.add(cluster_size <= problem.max_size)
    model.add(sum(is_used) >= problem.min_clusters)
    model.add(sum(unconstrained_counts) <= len(unconstrained_rows))
    if problem.max_size is not None:
        model.add(sum(unconstrained_counts) >= len(unconstrained_rows))

    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.catch_sigint_signal = False
    finished = threading.Event()
    threading.Thread(target=_forward_stop, args=(run.stop, solver, finished), daemon=True).start()
    status = solver.solve(model)
    finished.set()
    if status == cp_model.INFEASIBLE:
        run.prove_infeasible()
    elif status == cp_model.OPTIMAL:
        group_labels = np.zeros(len(group_sizes), np.int64)
        for group, variables in assignments.items():
            group_labels[group] = np.argmax([solver.value(variable) for variable in variables])
        labels = group_labels[groups]
        # The unconstrained rows that no cluster needs go to the first cluster in use.
        labels[unconstrained_rows] = np.argmax([solver.value(variable) for variable in is_used])
        needed_labels = np.repeat(clusters, [solver.value(count) for count in unconstrained_counts])
        labels[unconstrained_rows[: len(needed_labels)]] = needed_labels
        return labels
    return None


def _compute_sufficient_cluster_count(problem: CondorcetProblem, conflicts: Array) -> int:
    """Return a number of clusters within which a feasible problem with no `max_size` is solvable.

    Two clusters can merge unless a conflict separates them, so the chromatic number's bounds apply:
    the maximum degree plus 1, and √(2 × edges) + 1.
    """
    max_degree = int(np.bincount(conflicts.ravel()).max(initial=0))
    chromatic_bound = min(max_degree, int((2 * len(conflicts)) ** 0.5)) + 1
    return max(problem.min_clusters, chromatic_bound)


def _forward_stop(stop: Array, solver: CpSolver, finished: threading.Event) -> None:
    """Interrupt `solver` whenever `stop` is set, until `finished` is."""
    while not finished.wait(_POLL_INTERVAL_SECONDS):
        if stop[0]:
            solver.stop_search()
