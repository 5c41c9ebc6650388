"""A Condorcet problem as a dense signed graph whose nodes are groups of rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.core.validation import check_overflow
from relagg.problems.condorcet.problem import CondorcetProblem


class ClusterLimits(NamedTuple):
    """The ranges of the cluster count and of the cluster size, as a kernel argument."""

    min_clusters: int
    max_clusters: int
    min_size: int
    max_size: int


@dataclass(frozen=True, eq=False)
class SignedGraph:
    """A contracted problem. Its partitions are those of the rows that split no group.

    Attributes:
        weights: The weight of each pair of nodes, with a zero diagonal.
        sizes: The number of rows in each node.
        groups: Each row's node, or -1 for an omitted row.
        apart: The pairs of nodes that must not share a cluster.
        offset: The total weight inside the nodes, a constant term of the objective.
        max_size: The maximum number of rows in a cluster. It is unlimited if it holds all rows.
    """

    weights: Array
    sizes: Array
    groups: Array
    apart: Array
    offset: int
    min_clusters: int
    max_clusters: int
    min_size: int
    max_size: int

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def cluster_limits(self) -> ClusterLimits:
        return ClusterLimits(self.min_clusters, self.max_clusters, self.min_size, self.max_size)

    @cached_property
    def has_max_size(self) -> bool:
        """Whether `max_size` excludes any partition."""
        return self.max_size < int(self.sizes.sum())

    def compute_objective(self, labels: Array) -> int:
        """Return the objective of the node labels `labels`, including `offset`."""
        return self.offset + int(self.weights[labels[:, None] == labels].sum()) // 2

    def is_feasible(self, labels: Array) -> bool:
        """Return whether the node labels `labels` satisfy every constraint."""
        sizes = np.bincount(labels, self.sizes)
        sizes = sizes[sizes > 0]
        return bool(
            self.min_clusters <= len(sizes) <= self.max_clusters
            and sizes.min() >= self.min_size
            and sizes.max() <= self.max_size
            and (labels[self.apart[:, 0]] != labels[self.apart[:, 1]]).all()
        )

    def compute_penalized_weights(self) -> Array:
        """Return `weights` with a big-M penalty on each pair in `apart`."""
        if not len(self.apart):
            return self.weights
        penalty = int(np.abs(self.weights).sum()) // 2 + 1
        check_overflow(penalty * (len(self.apart) + 1.0), "weights and pairs kept apart")
        weights = self.weights.copy()
        first, second = self.apart.T
        weights[first, second] = weights[second, first] = -penalty
        return weights

    def permute_nodes(self, order: Array) -> SignedGraph:
        """Return the graph whose node i is this graph's node `order[i]`."""
        new_indices = np.argsort(order)
        return replace(
            self,
            weights=self.weights[np.ix_(order, order)],
            sizes=self.sizes[order],
            groups=np.where(self.groups < 0, -1, new_indices[self.groups]),
            apart=new_indices[self.apart],
        )

    def get_node_labels(self, row_labels: Array) -> Array:
        """Return each node's label, which is the label of one of its rows."""
        is_included = self.groups >= 0
        node_labels = np.zeros(len(self), np.int64)
        node_labels[self.groups[is_included]] = row_labels[is_included]
        return node_labels


def build_graph(
    problem: CondorcetProblem, groups: Array, row_weights: Array | None = None
) -> SignedGraph:
    """Contract each group of rows of an integer problem into a node.

    `groups` has each row's node, or -1 to omit the row. `row_weights` replaces the problem's.
    Under a maximum size, the graph has the minimum count and the minimum size that it implies.
    """
    if row_weights is None:
        row_weights = problem.weights
    weights, offset = problem.pair_weights.contract_groups(groups, row_weights)
    sizes = np.bincount(groups[groups >= 0])
    apart = groups[problem.apart]
    row_count = int(sizes.sum())
    min_clusters, min_size = problem.min_clusters, problem.min_size
    max_clusters = min(problem.max_clusters, len(sizes), row_count // min_size)
    max_size = problem.constraints.max_size
    if max_size < row_count:
        min_clusters = max(min_clusters, -(-row_count // max_size))
        min_size = max(min_size, row_count - (max_clusters - 1) * max_size)
    return SignedGraph(
        weights,
        sizes,
        groups,
        apart[(apart >= 0).all(axis=1)],
        offset,
        min_clusters,
        max_clusters,
        min_size,
        max_size,
    )


def find_mergeable_groups(problem: CondorcetProblem) -> Array:
    """Return groups of rows that some optimal partition does not split, numbered from 0."""
    if problem.constraints.allows_merging:
        return problem.pair_weights.group_equivalent_rows()
    return problem.constraints.groups
