"""Evaluate other cluster counts and thresholds than a result's, for the cluster report."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from relagg.analysis.clustering.candidates import (
    MAX_CLUSTER_COUNT,
    CandidatePartition,
    ClusterCount,
    ParameterEvaluator,
)
from relagg.analysis.clustering.model_selection import ClusteringChoice, choose_parameters
from relagg.analysis.parallel import map_in_parallel
from relagg.core.deadline import Deadline, TimeBudget
from relagg.problems.condorcet.problem import CondorcetProblem

_REPLICATIONS_PER_POINT = 10


class SweepPoint(NamedTuple):
    candidate: CandidatePartition
    stability: float


@dataclass(frozen=True)
class ParameterSweep:
    """Partitions for a range of parameters, with their stabilities.

    Attributes:
        by_count: Cluster counts at the result's threshold.
        by_threshold: Thresholds under the problem's limits on the count. A matrix has none.
        at_recommended_threshold: Cluster counts at the recommended threshold, if that differs.
        sample_size: The number of rows on which they were evaluated.
        recommendation: What `"auto"` would choose for a table, unless the time limit ended that.
        cut_short: Whether the time limit dropped the recommendation or any point.
    """

    by_count: list[SweepPoint]
    by_threshold: list[SweepPoint]
    at_recommended_threshold: list[SweepPoint]
    sample_size: int
    recommendation: ClusteringChoice | None
    cut_short: bool


def sweep_parameters(
    problem: CondorcetProblem,
    cluster_count: int,
    seed: int,
    threads: int | None,
    time_limit: float | None = None,
) -> ParameterSweep:
    """Evaluate the parameters around a result of `problem` that has `cluster_count` clusters."""
    budget = TimeBudget(time_limit)
    choice = None
    if problem.table is not None:
        with budget.allocate_time(0.5) as seconds:
            choice = choose_parameters(
                problem.with_clusters(None), True, True, seed, threads, seconds
            )
    is_choice_incomplete = choice is not None and choice.cut_short
    recommendation = None if is_choice_incomplete else choice
    counts = _list_cluster_counts(cluster_count, recommendation)
    by_threshold: list[SweepPoint] = []
    at_recommended_threshold: list[SweepPoint] = []
    with Deadline(budget.remaining_seconds) as deadline:
        evaluator = ParameterEvaluator(problem, seed, threads, deadline)
        sample = evaluator.sample
        by_count = _evaluate_points(evaluator, [(problem.threshold, k) for k in counts])
        if problem.table is not None:
            thresholds = sorted({problem.threshold, *evaluator.candidate_thresholds})
            cluster_limits = (sample.min_clusters, sample.max_clusters)
            by_threshold = _evaluate_points(evaluator, [(t, cluster_limits) for t in thresholds])
        if recommendation is not None and recommendation.threshold != problem.threshold:
            at_recommended_threshold = _evaluate_points(
                evaluator, [(recommendation.threshold, k) for k in counts]
            )
    cut_short = is_choice_incomplete or deadline.cut_short
    return ParameterSweep(
        by_count, by_threshold, at_recommended_threshold, sample.size, recommendation, cut_short
    )


def _list_cluster_counts(cluster_count: int, recommendation: ClusteringChoice | None) -> list[int]:
    counts = set(range(1, 9))
    if recommendation is not None and recommendation.clusters is not None:
        counts |= {recommendation.clusters, recommendation.clusters + 1}
    if cluster_count <= MAX_CLUSTER_COUNT:
        counts |= {cluster_count - 1, cluster_count, cluster_count + 1} - {0}
    return sorted(counts)


def _evaluate_points(
    evaluator: ParameterEvaluator, grid: list[tuple[Fraction, ClusterCount]]
) -> list[SweepPoint]:
    """Return a point for each feasible pair of a threshold and a count that finishes in time."""

    def evaluate_point(parameters: tuple[Fraction, ClusterCount]) -> SweepPoint | None:
        if (candidate := evaluator.evaluate_parameters(*parameters)) is None:
            return None
        stability = evaluator.compute_stability(candidate, _REPLICATIONS_PER_POINT)
        return SweepPoint(candidate, stability)

    points = map_in_parallel(evaluate_point, grid, evaluator.threads, evaluator.deadline)
    return [point for point in points if point is not None]
