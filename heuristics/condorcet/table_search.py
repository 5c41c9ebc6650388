"""Multistart local search on a table that is too large for a matrix of pair weights.

Each start clusters a sample as a dense graph, extends the partition to every row, and descends.
"""

from dataclasses import replace

import numpy as np

from relagg.core.errors import Unsupported
from relagg.core.jit.kernels import Array
from relagg.core.labels import relabel_by_size
from relagg.core.run import Run
from relagg.heuristics.condorcet.graph_search import search_graph
from relagg.heuristics.condorcet.labels import UNASSIGNED, assign_singleton_labels
from relagg.heuristics.condorcet.rebalancing import rebalance_clusters
from relagg.heuristics.condorcet.table_moves import allows_singletons, run_row_descent
from relagg.problems.condorcet.graph import SignedGraph, build_graph
from relagg.problems.condorcet.partition import Partition
from relagg.problems.condorcet.problem import CondorcetProblem

MAX_SAMPLE_NODES = 5000
# Above this many rows, sorting a table to merge its identical rows costs too much.
MAX_DEDUPLICATED_ROWS = 300_000
# Reoptimization releases this many rows of lowest contribution, and as many from small clusters.
_RELEASED_ROW_COUNT = 200
_SMALL_CLUSTER_SIZE = 10
# A partition with this many clusters or more is not reoptimized.
_REOPTIMIZATION_CLUSTER_LIMIT = 500
# Under a maximum size alone, a start is rebalanced only if rows × clusters is at most this.
_MAX_REBALANCED_GAINS = 5e7


def search_table(problem: CondorcetProblem, run: Run[Partition], epochs: range) -> None:
    """Offer the results of 2^e batches of starts for each e in `epochs`."""
    unique_indices = inverse_indices = np.arange(problem.size)
    reduced_problem = problem
    if problem.constraints.allows_merging and problem.size <= MAX_DEDUPLICATED_ROWS:
        unique_indices, inverse_indices, weights = problem.merge_identical_rows()
        reduced_problem = problem.take(unique_indices, weights)
    search = _SampledSearch(reduced_problem, run)
    if run.solution is not None and len(run.solution) <= search.capacity:
        run.offer(search.improve_labels(run.solution.labels[unique_indices], 0)[inverse_indices])
    # A larger table gets fewer starts, and each has a larger sample.
    batch_size = int(np.clip(2e7 // reduced_problem.get_table().codes.size, 2, 8))
    for epoch in epochs:
        for batch in range(2**epoch - 1, 2 ** (epoch + 1) - 1):
            results = run.map(search.run_start, range(batch * batch_size, (batch + 1) * batch_size))
            candidates = (labels[inverse_indices] for labels in results if labels is not None)
            run.offer_until_solved(
                labels for labels in candidates if not problem.constraints.find_violation(labels)
            )
            if run.stopped or run.solved:
                return
        _cluster_singletons(problem, run)


def run_local_search(problem: CondorcetProblem, run: Run[Partition]) -> None:
    """Run the method `local-search`: seed the clusters with random rows, and descend once."""
    labels = np.full(problem.size, UNASSIGNED)
    rng = np.random.default_rng(run.seed)
    seed_rows = rng.choice(problem.size, problem.min_clusters, replace=False)
    labels[seed_rows] = np.arange(len(seed_rows))
    is_fixed = np.zeros(problem.size, bool)
    run_row_descent(problem, labels, is_fixed, _compute_capacity(problem), run.stop)
    run.offer(assign_singleton_labels(labels))
    _cluster_singletons(problem, run)


class _SampledSearch:
    """The starts of `search_table`. They share no mutable state, so they can run on threads."""

    def __init__(self, problem: CondorcetProblem, run: Run[Partition]) -> None:
        self.problem = problem
        self.run = run
        self.groups = problem.constraints.groups
        # Constrained rows are in every sample, and move only as nodes of a graph.
        self.is_constrained = problem.constraints.is_constrained
        self.capacity = _compute_capacity(problem)
        self.sample_size = max(int(np.clip(problem.size**0.5, 300, 800)), 2 * problem.min_clusters)
        constrained_group_count = len(np.unique(self.groups[self.is_constrained]))
        if self.sample_size + constrained_group_count > MAX_SAMPLE_NODES:
            raise Unsupported(
                f"On a large table, search takes at most {MAX_SAMPLE_NODES // 2:,} clusters and "
                f"about {MAX_SAMPLE_NODES - 1000:,} rows or groups of rows under constraints, not "
                f"{problem.min_clusters:,} clusters and {constrained_group_count:,} groups."
            )

    def run_start(self, start_index: int) -> Array | None:
        """Return one start's labels, or `None` if it was skipped or found no feasible sample."""
        if start_index > 0 and self.run.stopped:
            return None
        graph = self._build_sample_graph(np.random.default_rng([self.run.seed, start_index]))
        node_labels = self._search_graph(graph, start_index, None)
        if node_labels is None:
            return None
        labels = np.where(graph.groups >= 0, node_labels[graph.groups], UNASSIGNED)
        is_affordable = len(labels) * (node_labels.max() + 1) <= _MAX_REBALANCED_GAINS
        if self.problem.min_size > 1 or (graph.has_max_size and is_affordable):
            labels = rebalance_clusters(self.problem, labels, self.is_constrained, self.run)
        return self.improve_labels(labels, start_index)

    def improve_labels(self, labels: Array, start_index: int) -> Array:
        """Descend from `labels`, and reoptimize a contracted graph of the result.

        In that graph each weakly attached row is a node, and so is the rest of each cluster. Thus
        those rows can form new clusters, and entire clusters can merge.
        """
        problem, stop = self.problem, self.run.stop
        contributions = run_row_descent(problem, labels, self.is_constrained, self.capacity, stop)
        label_counts = np.bincount(labels + 1)  # Entry 0 counts the unassigned rows.
        if self.run.stopped or label_counts[0] or len(label_counts) > _REOPTIMIZATION_CLUSTER_LIMIT:
            return assign_singleton_labels(labels)
        is_released = self.is_constrained.copy()
        is_released[_find_smallest(contributions, _RELEASED_ROW_COUNT)] = True
        small_cluster_rows = np.flatnonzero(label_counts[labels + 1] <= _SMALL_CLUSTER_SIZE)
        is_released[small_cluster_rows[:_RELEASED_ROW_COUNT]] = True
        nodes = self._assign_nodes(is_released)
        core_ranks = np.cumsum(np.bincount(labels[~is_released], minlength=len(label_counts)) > 0)
        graph = build_graph(problem, np.where(is_released, nodes, nodes.max() + core_ranks[labels]))
        start_labels = graph.get_node_labels(labels)
        node_labels = self._search_graph(graph, start_index, start_labels)
        if node_labels is not None and (
            graph.compute_objective(node_labels) > graph.compute_objective(start_labels)
        ):
            labels = node_labels[graph.groups]
            capacity = max(self.capacity, int(labels.max()) + 1)
            run_row_descent(problem, labels, self.is_constrained, capacity, stop)
        return assign_singleton_labels(labels)

    def _build_sample_graph(self, rng: np.random.Generator) -> SignedGraph:
        """Return the graph of the constrained rows and a weighted sample of the other rows."""
        problem, weights, is_constrained = self.problem, self.problem.weights, self.is_constrained
        free_rows = np.flatnonzero(~is_constrained)
        # Efraimidis and Spirakis' weighted sampling without replacement.
        keys = rng.exponential(size=len(free_rows)) / (weights[free_rows] + 1e-9)
        is_sampled = is_constrained.copy()
        is_sampled[free_rows[_find_smallest(keys, self.sample_size)]] = True
        # Since rows are drawn by weight, each counts once, unless it is expected more than once.
        expected_draws = np.rint(weights * (self.sample_size / weights.sum())).astype(np.int64)
        sample_weights = np.maximum(expected_draws, 1)
        # A drawn row represents this many rows, and a constrained row only itself.
        expansion_factor = max(1.0, len(free_rows) / self.sample_size)
        if is_constrained.any():
            represented_weights = np.where(
                is_constrained, weights / weights.mean(), sample_weights * expansion_factor
            )
            sample_weights = np.ceil(represented_weights).astype(np.int64)
        nodes = self._assign_nodes(is_sampled)
        graph = build_graph(problem, nodes, sample_weights)
        row_sizes = np.where(is_constrained, 1 / expansion_factor, 1)
        sizes = np.ceil(np.bincount(nodes[is_sampled], row_sizes[is_sampled])).astype(np.int64)
        scaled_max_size = -(-problem.constraints.max_size * int(sizes.sum()) // problem.size)
        return replace(
            graph,
            sizes=sizes,
            max_size=max(scaled_max_size, int(sizes.max())),
            min_clusters=problem.constraints.implied_min_clusters,
            min_size=max(1, int(problem.min_size / expansion_factor)),
            max_clusters=min(len(graph), self.capacity, problem.size // problem.min_size),
        )

    def _search_graph(
        self, graph: SignedGraph, start_index: int, start_labels: Array | None
    ) -> Array | None:
        """Return the best feasible node labels of one epoch on `graph`, if there are any."""
        task_run = self.run.create_task_run(start_index)
        incumbents = list(search_graph(graph, task_run, range(1), start_labels))
        return incumbents[-1] if incumbents else None

    def _assign_nodes(self, is_included: Array) -> Array:
        """Return each included row's node, one per group of rows, and -1 for the other rows."""
        nodes = np.full(self.problem.size, -1)
        nodes[is_included] = np.unique(self.groups[is_included], return_inverse=True)[1]
        return nodes


def _cluster_singletons(problem: CondorcetProblem, run: Run[Partition]) -> None:
    """Cluster the incumbent's unconstrained singletons, one capacity's worth of clusters at a time.

    Those rows may be singletons only because the descent had no capacity left to open a cluster.
    """
    if run.solution is None or not allows_singletons(problem):
        return
    labels = run.solution.labels.copy()
    is_singleton = np.bincount(labels)[labels] == 1
    rows = np.flatnonzero(is_singleton & ~problem.constraints.is_constrained)
    while len(rows) > 1 and not (run.stopped or run.solved):
        subproblem = problem.take(rows).with_clusters(None).with_sizes(1, problem.max_size)
        new_labels = np.full(len(rows), UNASSIGNED)
        is_fixed = np.zeros(len(rows), bool)
        run_row_descent(subproblem, new_labels, is_fixed, _compute_capacity(subproblem), run.stop)
        is_assigned = new_labels != UNASSIGNED
        labels[rows[is_assigned]] = labels.max() + 1 + new_labels[is_assigned]
        if not is_assigned.any() or problem.constraints.find_violation(relabel_by_size(labels)):
            return
        run.offer(labels)
        rows = rows[~is_assigned]


def _compute_capacity(problem: CondorcetProblem) -> int:
    """Return the maximum number of open clusters, which keeps time and memory linear in rows."""
    table = problem.get_table()
    resource_limit = min(4e9 // table.codes.size, 2**23 // table.offsets[-1], 4096)
    return min(problem.max_clusters, max(problem.min_clusters, 32, int(resource_limit)))


def _find_smallest(values: Array, count: int) -> Array:
    """Return the indices of the `count` smallest values, or of all if there are fewer."""
    return np.argpartition(values, count)[:count] if count < len(values) else np.argsort(values)
