"""The constraints on a partition: cluster count, cluster size, must-link and cannot-link pairs."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from relagg.core import validation
from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array
from relagg.core.union_find import find_components, label_components
from relagg.problems.condorcet.row_index import RowIndex

type ClusterCount = validation.CountRange


@dataclass(frozen=True, eq=False)
class PartitionConstraints:
    """The conditions that a feasible partition of `row_count` rows satisfies.

    Attributes:
        min_size: The minimum number of rows in a cluster, regardless of their weights.
        max_size: The maximum number of rows in a cluster. It is `row_count` if unlimited.
        together: The must-link pairs of row indices, with the shape (pair count, 2).
        apart: The cannot-link pairs, in the same form.
    """

    row_count: int
    min_clusters: int
    max_clusters: int
    min_size: int
    max_size: int
    together: Array
    apart: Array

    @classmethod
    def from_arguments(
        cls,
        row_index: RowIndex,
        clusters: ClusterCount,
        min_size: int,
        max_size: int | None,
        together: Iterable[Sequence[Hashable]],
        apart: Iterable[Sequence[Hashable]],
    ) -> PartitionConstraints:
        """Validate the arguments of `CondorcetProblem` that have these names."""
        min_clusters, max_clusters = validation.parse_count_range(
            clusters, "clusters", row_index.size, "rows"
        )
        min_size = validation.validate_integer(min_size, "minimum cluster size")
        if max_size is None:
            max_size = row_index.size
        elif (max_size := validation.validate_integer(max_size, "maximum cluster size")) < min_size:
            raise InputError(
                f"The maximum cluster size {max_size} is less than the minimum size {min_size}."
            )
        together_pairs = [
            (group[0], row) for group in row_index.resolve_groups(together) for row in group[1:]
        ]
        apart_pairs = [
            pair for group in row_index.resolve_groups(apart) for pair in combinations(group, 2)
        ]
        return cls(
            row_index.size,
            min_clusters,
            max_clusters,
            min_size,
            min(max_size, row_index.size),
            np.array(together_pairs, np.int64).reshape(-1, 2),
            np.array(apart_pairs, np.int64).reshape(-1, 2),
        )

    def with_clusters(self, clusters: ClusterCount) -> PartitionConstraints:
        """Return a copy with another cluster count or range."""
        min_clusters, max_clusters = validation.parse_count_range(
            clusters, "clusters", self.row_count, "rows"
        )
        return replace(self, min_clusters=min_clusters, max_clusters=max_clusters)

    def take(self, rows: Array) -> PartitionConstraints:
        """Return the constraints among `rows`, with the size limits reduced in proportion.

        Rows that are linked through an omitted row stay linked. The cluster range is clipped to
        the number of remaining groups, and an unlimited `max_clusters` stays unlimited. `max_size`
        is raised to hold the largest remaining group.
        """
        new_indices = np.full(self.row_count, -1)
        new_indices[rows] = np.arange(len(rows))
        _, unique_indices, inverse_indices, group_sizes = np.unique(
            self.groups[rows], return_index=True, return_inverse=True, return_counts=True
        )
        together = np.c_[unique_indices[inverse_indices], np.arange(len(rows))]
        apart = new_indices[self.apart]
        max_clusters = min(self.max_clusters, len(unique_indices))
        return PartitionConstraints(
            row_count=len(rows),
            min_clusters=min(self.min_clusters, max_clusters),
            max_clusters=len(rows) if self.max_clusters == self.row_count else max_clusters,
            min_size=max(1, self.min_size * len(rows) // self.row_count),
            max_size=max(-(-self.max_size * len(rows) // self.row_count), int(group_sizes.max())),
            together=together[together[:, 0] != together[:, 1]],
            apart=apart[(apart >= 0).all(axis=1)],
        )

    @property
    def count_text(self) -> str:
        """The cluster count or range, for messages."""
        if self.min_clusters == self.max_clusters:
            return str(self.min_clusters)
        return f"{self.min_clusters} to {self.max_clusters}"

    @property
    def features(self) -> set[str]:
        """The names in `CondorcetProblem.all_features` that these constraints require."""
        is_required = {
            "count range": self.min_clusters < self.max_clusters,
            "minimum size": self.min_size > 1,
            "maximum size": self.has_max_size,
            "together": len(self.together) > 0,
            "apart": len(self.apart) > 0,
        }
        return {name for name in is_required if is_required[name]}

    @property
    def has_max_size(self) -> bool:
        """Whether `max_size` excludes any partition."""
        return self.max_size < self.row_count

    @property
    def has_side_constraints(self) -> bool:
        """Whether anything other than the cluster count is constrained."""
        has_pairs = len(self.together) > 0 or len(self.apart) > 0
        return self.min_size > 1 or self.has_max_size or has_pairs

    @property
    def allows_merging(self) -> bool:
        """Whether some optimal partition keeps identical rows in one cluster.

        Of two identical rows in different clusters, one can join the other without loss. That may
        empty a cluster, so it needs `min_clusters` to be 1, and no side constraints.
        """
        return self.min_clusters == 1 and not self.has_side_constraints

    @property
    def is_separable(self) -> bool:
        """Whether the components of the positive weights can be solved independently.

        That needs every split of a cluster to be feasible, which `max_size` does not prevent.
        """
        is_count_free = self.min_clusters == 1 and self.max_clusters == self.row_count
        return is_count_free and self.features <= {"count range", "maximum size"}

    @cached_property
    def groups(self) -> Array:
        """Each row's connected component in the `together` pairs, numbered from 0."""
        return label_components(find_components(self.row_count, *self.together.T))

    @cached_property
    def is_constrained(self) -> Array:
        """Whether each row is in a `together` or `apart` pair."""
        is_constrained = np.zeros(self.row_count, bool)
        is_constrained[self.together] = True
        is_constrained[self.apart] = True
        return is_constrained

    @property
    def implied_min_clusters(self) -> int:
        """`min_clusters`, raised to the count that holds all rows under `max_size`."""
        return max(self.min_clusters, -(-self.row_count // self.max_size))

    @property
    def is_trivially_infeasible(self) -> bool:
        """Whether no count suits the size limits, or a `together` group violates a constraint."""
        group_sizes = np.bincount(self.groups)
        max_clusters = min(self.max_clusters, len(group_sizes), self.row_count // self.min_size)
        first, second = self.groups[self.apart.T]
        return bool(
            self.implied_min_clusters > max_clusters
            or group_sizes.max() > self.max_size
            or (first == second).any()
        )

    def find_violation(self, labels: Array) -> str | None:
        """Describe the first constraint that `labels` violates, or return `None`."""
        sizes = np.bincount(labels)
        sizes = sizes[sizes > 0]
        if not self.min_clusters <= len(sizes) <= self.max_clusters:
            return f"it has {len(sizes)} clusters, not {self.count_text}"
        if sizes.min() < self.min_size:
            return f"a cluster has {sizes.min()} rows, fewer than {self.min_size}"
        if sizes.max() > self.max_size:
            return f"a cluster has {sizes.max()} rows, more than {self.max_size}"
        if (labels[self.together[:, 0]] != labels[self.together[:, 1]]).any():
            return "it separates rows that must be together"
        if (labels[self.apart[:, 0]] == labels[self.apart[:, 1]]).any():
            return "it joins rows that must be apart"
        return None
