"""Characterize each cluster of a table by categories and means, and describe the partition."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from relagg.analysis.clustering.single_variable import describe_single_variable_split
from relagg.core.jit.kernels import Array
from relagg.instances.tabular.number_parsing import parse_plain_numbers
from relagg.problems.condorcet.problem import CondorcetProblem
from relagg.problems.condorcet.table import Table

_MAX_TRAITS = 4
_MIN_TYPICALITY = 0.1
_MIN_DIFFERENCE = 0.2
# A trait that all rows share is typical of every cluster, so it is penalized by this factor.
_COMMON_TRAIT_PENALTY = 0.25
# A partition with more clusters than this, and no large one, is fragmented.
_MAX_SMALL_CLUSTERS = 12


class CategoryFrequency(NamedTuple):
    """A category's relative frequency among the observed cells of a cluster and its complement."""

    column: str
    category: str
    in_cluster: float
    in_complement: float

    def format_value(self) -> str:
        return f"{self.column} = {self.category} ({self.in_cluster:.0%})"

    def format_contrast(self) -> str:
        frequencies = f"{self.in_cluster:.0%} against {self.in_complement:.0%}"
        return f"{self.column} = {self.category} ({frequencies})"


class OrdinalMean(NamedTuple):
    """An ordinal variable's mean over the observed cells of a cluster and its complement.

    Attributes:
        level_names: The levels if they are words, which count 1, 2, and so on. Else it is empty.
        decimals: The number of decimal places to show.
    """

    column: str
    in_cluster: float
    in_complement: float
    level_names: Sequence[str]
    decimals: int

    def format_value(self) -> str:
        return f"{self.column} = mean {self._format_mean(self.in_cluster)}"

    def format_contrast(self) -> str:
        return f"{self.format_value()} against {self._format_mean(self.in_complement)}"

    def _format_mean(self, mean: float) -> str:
        text = f"{mean:z.{self.decimals}f}"
        if self.level_names:
            text += f" of {len(self.level_names)} (near {self.level_names[round(mean) - 1]})"
        return text


type Trait = CategoryFrequency | OrdinalMean


class _TraitScores(NamedTuple):
    """Candidate traits. The scores are arrays of candidates by clusters.

    Attributes:
        columns: The table's column of each candidate.
        build_trait: A function of a candidate's index and a cluster.
    """

    columns: Array
    typicalities: Array
    differences: Array
    build_trait: Callable[[int, int], Trait]


@dataclass(frozen=True)
class ClusterProfile:
    """The categories and ordinal means that characterize a cluster.

    Attributes:
        size: The number of rows.
        typical: Categories that the majority of the cluster has, and means with little spread.
        distinctive: Categories that are much more frequent in the cluster than in its complement,
            and means that differ much from the complement's.
    """

    size: int
    typical: list[Trait]
    distinctive: list[Trait]

    @property
    def typical_text(self) -> str:
        return ", ".join(trait.format_value() for trait in self.typical)

    @property
    def distinctive_text(self) -> str:
        return ", ".join(trait.format_contrast() for trait in self.distinctive)


def compute_profiles(
    problem: CondorcetProblem, labels: Array, max_clusters: int = 50
) -> list[ClusterProfile]:
    """Return the profiles of the first `max_clusters` clusters. A matrix has no profiles."""
    if (table := problem.table) is None:
        return []
    sizes = np.bincount(labels)[:max_clusters]
    weights = problem.rounded().problem.weights
    # Slots by clusters. The last column pools the clusters after the first `max_clusters`.
    counts = table.count_slots(np.minimum(labels, len(sizes)), weights, len(sizes) + 1)
    groups = [_score_categories(table, counts)]
    groups += [
        _score_ordinal_mean(table, counts, columns)
        for columns in table.variables
        if columns[0] in table.splits and table.splits[columns[0]].ordinal
    ]
    offsets = np.cumsum([0, *(len(group.columns) for group in groups)])
    typicalities = np.vstack([group.typicalities for group in groups])
    differences = np.vstack([group.differences for group in groups])

    def select_traits(cluster: int, scores: Array, min_score: float) -> list[Trait]:
        """Return the traits with the highest `scores`, at most one per column."""
        by_column: dict[int, Trait] = {}
        for candidate in np.argsort(-scores[:, cluster], kind="stable"):
            if scores[candidate, cluster] < min_score or len(by_column) == _MAX_TRAITS:
                break
            group_index = offsets.searchsorted(candidate, "right") - 1
            group, index = groups[group_index], candidate - offsets[group_index]
            by_column.setdefault(group.columns[index], group.build_trait(index, cluster))
        return list(by_column.values())

    return [
        ClusterProfile(
            size,
            typical=select_traits(cluster, typicalities, _MIN_TYPICALITY),
            distinctive=select_traits(cluster, differences, _MIN_DIFFERENCE),
        )
        for cluster, size in enumerate(sizes.tolist())
    ]


def _score_categories(table: Table, counts: Array) -> _TraitScores:
    """Score each slot. Missing cells and the indicators of ordinal variables score at most 0."""
    complement_counts = counts.sum(axis=1, keepdims=True) - counts
    slot_columns = np.repeat(np.arange(len(table.columns)), np.diff(table.offsets))
    complement_totals = table.count_observed(complement_counts)[slot_columns]
    in_cluster = counts / np.maximum(table.count_observed(counts), 1)[slot_columns]
    in_complement = complement_counts / np.maximum(complement_totals, 1)
    in_cluster[table.offsets[:-1]] = 0  # Each column's first slot counts its missing cells.
    ordinal_columns = [j for j, split in table.splits.items() if split.ordinal]
    in_cluster[np.isin(slot_columns, ordinal_columns)] = 0
    differences = np.where(complement_totals > 0, in_cluster - in_complement, 0)
    typicalities = np.where(in_cluster > 0.5, in_cluster - _COMMON_TRAIT_PENALTY * in_complement, 0)

    def build_trait(slot: int, cluster: int) -> CategoryFrequency:
        j = slot_columns[slot]
        return CategoryFrequency(
            table.columns[j],
            table.categories[j][slot - table.offsets[j] - 1],
            float(in_cluster[slot, cluster]),
            float(in_complement[slot, cluster]),
        )

    return _TraitScores(slot_columns, typicalities, differences, build_trait)


def _score_ordinal_mean(table: Table, counts: Array, columns: list[int]) -> _TraitScores:
    """Score the ordinal variable whose indicators are `columns`, on the scale of a category."""
    levels = table.splits[columns[0]].levels
    values = np.array(parse_plain_numbers(levels) or [], np.float64)
    is_numeric = len(values) == len(levels) and np.isfinite(values).all()
    if not is_numeric:
        values = np.arange(1.0, len(levels) + 1)
    observed = table.count_observed(counts)[columns[0]]
    # An indicator's last slot counts the rows that reach its level.
    reaching = np.vstack([observed, counts[table.offsets[columns] + 2], np.zeros_like(observed)])
    level_counts = -np.diff(reaching, axis=0)
    pooled_counts = level_counts.sum(axis=1, keepdims=True)
    means, deviations = _compute_moments(values, level_counts)
    complement_means, _ = _compute_moments(values, pooled_counts - level_counts)
    _, (pooled_deviation,) = _compute_moments(values, pooled_counts)
    # For two equally frequent levels, this is the difference between their frequencies.
    differences = np.abs(means - complement_means) / (2 * pooled_deviation or np.inf)
    differences[(observed == 0) | (observed == observed.sum())] = 0
    value_range = np.ptp(values) or 1.0
    concentrations = 1 - 2 * deviations / value_range
    typicalities = concentrations - _COMMON_TRAIT_PENALTY * (1 - np.minimum(differences, 1))
    typicalities[observed == 0] = 0
    decimals = max(1, 2 - math.floor(math.log10(value_range * 2.5)))

    def build_trait(_index: int, cluster: int) -> OrdinalMean:
        return OrdinalMean(
            table.columns[columns[0]],
            float(means[cluster]),
            float(complement_means[cluster]),
            () if is_numeric else levels,
            decimals,
        )

    return _TraitScores(np.array(columns[:1]), typicalities[None], differences[None], build_trait)


def _compute_moments(values: Array, counts: Array) -> tuple[Array, Array]:
    """Return the mean and standard deviation of `values` under each column of `counts`."""
    frequencies = counts / np.maximum(counts.sum(axis=0), 1)
    means = values @ frequencies
    return means, np.sqrt(((values[:, None] - means) ** 2 * frequencies).sum(axis=0))


def describe_partition(problem: CondorcetProblem, labels: Array) -> list[str]:
    """Return the remarks on a partition, for the terminal and the page."""
    if problem.choice is not None:
        note: str | None = problem.choice.note
    else:
        note = describe_degenerate_partition(problem, labels)
    return [remark for remark in (note, describe_single_variable_split(problem, labels)) if remark]


def describe_degenerate_partition(problem: CondorcetProblem, labels: Array) -> str | None:
    """Return an explanation if a table's partition is one giant cluster, or is fragmented."""
    if problem.table is None or problem.max_clusters == 1 or problem.size < 20:
        return None
    sizes = np.bincount(labels, problem.weights)
    total_weight = problem.weights.sum()
    advice = "For a few segments: --clusters auto"
    second_largest_size = np.sort(sizes)[:-1].max(initial=0)
    max_outlier_size = max(2 * total_weight / problem.size, total_weight / 20)
    if sizes.max() >= 0.8 * total_weight and second_largest_size <= max_outlier_size:
        if len(sizes) == 1:
            outliers = ""
        elif np.bincount(labels)[1:].max() == 1:
            outliers = " and single rows"
        else:
            outliers = " and a few stray rows"
        return (
            f"This is one giant cluster{outliers}: most pairs of rows agree on "
            f"more than the threshold {problem.threshold}. {advice}"
        )
    has_many_clusters = len(sizes) > max(_MAX_SMALL_CLUSTERS, problem.min_clusters)
    is_at_max_size = np.bincount(labels).max() == problem.max_size
    if has_many_clusters and not is_at_max_size and sizes.max() < 0.2 * total_weight:
        return (
            f"These are {len(sizes):,} small clusters: few pairs of rows agree on more than the "
            f"threshold {problem.threshold}. {advice}"
        )
    return None
