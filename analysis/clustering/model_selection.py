"""Choose a table's threshold and number of clusters.

The integrated complete likelihood (ICL) selects among partitions into well-separated clusters. It
penalizes overlap, so otherwise the BIC selects latent classes, and the partition nearest to them is
chosen. A partition that one variable makes alone is never chosen.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from statistics import mode

from relagg.analysis.clustering.candidates import (
    MAX_CLUSTER_COUNT,
    SAMPLE_SIZE,
    CandidatePartition,
    ParameterEvaluator,
)
from relagg.analysis.clustering.latent_classes import LatentClasses, LatentClassFitter
from relagg.core.deadline import Deadline, DeadlineExceeded
from relagg.core.errors import InputError
from relagg.problems.condorcet.problem import CondorcetProblem

_MAX_LARGE_SAMPLE_ROWS = 5000
_MAX_LARGE_SAMPLE_CELLS = 500_000
# Real variables violate local independence, so more clusters always improve the evidence a little.
# The smallest count is chosen whose loss against the maximum is within both of these fractions:
_MAX_LOSS_OF_TOTAL = 0.05  # of the maximum evidence,
_MAX_LOSS_OF_CLUSTER = 0.3  # and of the maximum evidence per cluster.
# Thresholds whose evidence is within this relative tolerance of the maximum are tied.
_TIE_TOLERANCE = 0.002
# Overlap is the expected fraction of rows that are not in their most probable latent class.
_MIN_REPORTED_OVERLAP = 0.05
_MAX_OVERLAP_FOR_ICL = 0.1
# A partition separates latent classes if its adjusted Rand index with them is at least this
# fraction of the index of their modal labels.
_MIN_RELATIVE_RAND_INDEX = 0.25


@dataclass(frozen=True)
class ClusteringChoice:
    """The parameters that `"auto"` chose.

    Attributes:
        threshold: The threshold.
        clusters: The number of clusters, or `None` if the problem's own limits apply.
        evidence: The log ICL minus that of a single cluster. If latent classes made the choice,
            half of their BIC gain over one class.
        noise: Whether neither a partition nor latent classes fit better than a single cluster.
        cut_short: Whether a time limit ended the selection.
        overlap: Whether the segments overlap.
        error_rate: If they do, the expected fraction of rows in another segment's cluster.
        class_count: The number of latent classes, if they made the choice.
        separated: False if the table has latent classes that no eligible partition separates.
        splitting_variable: The variable that alone makes most partitions of a count at which
            the classes were not separated.
    """

    threshold: Fraction
    clusters: int | None
    evidence: float
    noise: bool
    cut_short: bool = False
    overlap: bool = False
    error_rate: float | None = None
    class_count: int | None = None
    separated: bool = True
    splitting_variable: str | None = None

    @property
    def note(self) -> str:
        """A description of the choice, for the terminal and the page."""
        sentences = [self._describe_parameters()]
        if self.error_rate is not None:
            sentences.append(
                f"The segments overlap: an estimated {self.error_rate:.0%} of the rows are in the "
                "cluster of another segment."
            )
        if self.splitting_variable is not None:
            sentences.append(
                f"Splits that {self.splitting_variable} makes alone were rejected. "
                "Leave it out or lower its --variable-weight, and the other variables count more."
            )
        return " ".join(sentences)

    def _describe_parameters(self) -> str:
        if not self.separated:
            segments = "segments that overlap" if self.overlap else "segments"
            advice = "" if self.clusters == 1 else " Try --clusters auto."
            return (
                f"The table has {self.class_count} {segments}, "
                f"but no partition that was tried separates them.{advice}"
            )
        if self.noise:
            return "The table looks like noise: no partition describes it better than one cluster."
        if self.cut_short and self.evidence <= 0:
            return (
                "The time limit cut the choice short before it found a useful partition, "
                "so auto was replaced by the default."
            )
        parameters = f"the threshold {self.threshold}"
        if self.clusters is not None:
            parameters = f"{self.clusters} clusters at {parameters}"
        if self.cut_short:
            return (
                f"The time limit cut the choice short, at {parameters}. "
                "Another choice may describe the rows better."
            )
        if self.class_count is not None:
            return (
                f"Chosen: {parameters}, to match the table's {self.class_count} segments "
                f"(latent classes, with a BIC {2 * self.evidence:,.0f} below that of one class)."
            )
        return (
            f"Chosen: {parameters}, which describes the rows well "
            f"(log-likelihood {self.evidence:,.0f} above one cluster)."
        )


def choose_parameters(
    problem: CondorcetProblem,
    choose_threshold: bool,
    choose_clusters: bool,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
) -> ClusteringChoice:
    """Choose the threshold, the number of clusters or both. `problem` fixes what is not chosen."""
    if problem.table is None:
        raise InputError("auto needs a table. For a matrix, leave the number of clusters free.")
    with Deadline(time_limit) as deadline:

        def select_parameters(problem: CondorcetProblem) -> ClusteringChoice:
            return _ParameterSelector(
                problem, choose_threshold, choose_clusters, seed, threads, deadline
            ).select_parameters()

        if problem.max_size is None:
            return select_parameters(problem)
        if problem.size <= MAX_CLUSTER_COUNT * problem.max_size:
            choice = select_parameters(problem)
            if choice.separated and not choice.noise:
                return choice
        # Clusters that the maximum size forces have little evidence, whatever the table's
        # structure. So the threshold is chosen without that limit, and the count is not chosen.
        relaxed = problem.with_sizes(problem.min_size, None)
        if problem.min_clusters > MAX_CLUSTER_COUNT:
            relaxed = relaxed.with_clusters(None)
        return replace(select_parameters(relaxed), clusters=None)


class _ParameterSelector:
    """Searches widely on a small sample, and confirms and fits latent classes on a large one."""

    def __init__(
        self,
        problem: CondorcetProblem,
        choose_threshold: bool,
        choose_clusters: bool,
        seed: int,
        threads: int | None,
        deadline: Deadline,
    ) -> None:
        self._problem = problem
        self._choose_threshold = choose_threshold
        self._choose_clusters = choose_clusters
        self._is_single_cluster_feasible = not len(problem.apart) and problem.min_clusters == 1
        self._seed = seed
        self._deadline = deadline
        self._small = ParameterEvaluator(problem, seed, threads, deadline)
        max_rows = _MAX_LARGE_SAMPLE_CELLS // len(problem.get_table().columns)
        sample_size = max(SAMPLE_SIZE, min(_MAX_LARGE_SAMPLE_ROWS, max_rows))
        self._large = ParameterEvaluator(problem, seed, threads, deadline, sample_size)
        self._thresholds = [problem.threshold]
        if choose_threshold:
            self._thresholds = self._small.candidate_thresholds
        # What a timeout returns. An incomplete search is no evidence of noise.
        self._incumbent = ClusteringChoice(problem.threshold, None, 0.0, noise=False)

    def select_parameters(self) -> ClusteringChoice:
        try:
            choice = self._run_selection()
        except DeadlineExceeded:
            choice = self._incumbent
        return replace(choice, cut_short=self._deadline.cut_short)

    def _run_selection(self) -> ClusteringChoice:
        best = self._select_by_icl()
        self._deadline.raise_if_expired()
        has_icl_evidence = self._incumbent.evidence > 0
        large = self._large
        fitter = LatentClassFitter(large.sample.get_table(), large.frequencies, self._deadline)
        if best is not None and has_icl_evidence:
            if len(best.sizes) > MAX_CLUSTER_COUNT:
                return self._incumbent
            classes = fitter.fit_partition(best.labels)
            self._incumbent = _add_overlap(self._incumbent, classes, best)
            if _compute_overlap(classes) <= _MAX_OVERLAP_FOR_ICL:
                return self._incumbent
        classes, evidence = fitter.select_model(MAX_CLUSTER_COUNT, self._seed)
        if classes.class_count == 1:
            return self._incumbent if has_icl_evidence else self._build_null_choice(best)
        choice = self._match_classes(classes, evidence, best)
        return self._incumbent if has_icl_evidence and not choice.separated else choice

    def _select_by_icl(self) -> CandidatePartition | None:
        """Return the best eligible parameters' partition of the large sample, if there are any.

        They become the incumbent if their evidence on the small sample is positive.
        """
        clusters = None if self._choose_clusters else _get_cluster_limits(self._small)
        candidates = self._small.evaluate_thresholds(self._thresholds, clusters)
        if not candidates and not self._deadline.cut_short:
            raise InputError("No partition was found that meets the constraints.")
        candidates = [c for c in candidates if c.splitting_variable is None]
        if self._is_single_cluster_feasible:
            candidates = [c for c in candidates if c.evidence > 0]
        null_incumbent = self._incumbent
        while candidates:
            best = _select_parsimonious(candidates)
            if best.evidence > 0:
                self._incumbent = ClusteringChoice(
                    best.threshold, best.cluster_count, best.evidence, noise=False
                )
            # Near a tie between two splits, more rows can favor the one of a single variable.
            confirmed: CandidatePartition | None = best
            if self._large.sample is not self._small.sample:
                confirmed = self._large.evaluate_parameters(
                    best.threshold, best.cluster_count or _get_cluster_limits(self._large)
                )
            if confirmed is not None and confirmed.splitting_variable is None:
                return confirmed
            self._incumbent = null_incumbent
            candidates.remove(best)
        return None

    def _match_classes(
        self, classes: LatentClasses, evidence: float, fallback: CandidatePartition | None
    ) -> ClusteringChoice:
        """Choose the eligible partition with the highest adjusted Rand index with `classes`."""
        min_index = _MIN_RELATIVE_RAND_INDEX * classes.compute_adjusted_rand(classes.modal_labels)
        splitting_variable = None
        for clusters in self._list_cluster_counts(classes.class_count):
            candidates = self._large.evaluate_thresholds(self._thresholds, clusters)
            indices = {
                candidate: classes.compute_adjusted_rand(candidate.labels)
                for candidate in candidates
                if candidate.splitting_variable is None
            }
            best = max(indices, key=indices.__getitem__, default=None)
            if best is not None and indices[best] >= min_index:
                choice = ClusteringChoice(
                    best.threshold,
                    best.cluster_count,
                    evidence,
                    noise=False,
                    class_count=classes.class_count,
                    splitting_variable=splitting_variable,
                )
                return _add_overlap(choice, classes, best)
            self._deadline.raise_if_expired()
            if candidates and splitting_variable is None:
                splitting_variable = mode(c.splitting_variable for c in candidates)
        return replace(
            self._build_null_choice(fallback),
            noise=False,
            overlap=_compute_overlap(classes) >= _MIN_REPORTED_OVERLAP,
            class_count=classes.class_count,
            separated=False,
            splitting_variable=splitting_variable,
        )

    def _list_cluster_counts(self, class_count: int) -> list[int | tuple[int, int]]:
        """Return the counts to try in order. A dominant variable can split each class in two."""
        if not self._choose_clusters:
            return [_get_cluster_limits(self._large)]
        counts = self._large.cluster_counts
        first = max(min(class_count, counts.stop - 1), counts.start)
        return [count for count in counts if first <= count <= 2 * first]

    def _build_null_choice(self, best: CandidatePartition | None) -> ClusteringChoice:
        """Return the choice for noise: a single cluster, or `best` if that is infeasible."""
        problem = self._problem
        if self._is_single_cluster_feasible and self._choose_clusters:
            return ClusteringChoice(problem.threshold, 1, 0.0, noise=True)
        if best is not None and not self._is_single_cluster_feasible:
            return ClusteringChoice(best.threshold, best.cluster_count, 0.0, noise=True)
        # At the threshold 0 no pair has a negative weight, so only constraints separate rows.
        threshold = Fraction(0) if self._choose_threshold else problem.threshold
        return ClusteringChoice(threshold, None, 0.0, noise=True)


def _get_cluster_limits(evaluator: ParameterEvaluator) -> tuple[int, int]:
    return evaluator.sample.min_clusters, evaluator.sample.max_clusters


def _compute_overlap(classes: LatentClasses) -> float:
    return classes.compute_error_rate(classes.modal_labels)


def _add_overlap(
    choice: ClusteringChoice, classes: LatentClasses, candidate: CandidatePartition
) -> ClusteringChoice:
    """Return `choice` with the error rate of `candidate`, if `classes` overlap."""
    if _compute_overlap(classes) < _MIN_REPORTED_OVERLAP:
        return choice
    error_rate = round(classes.compute_error_rate(candidate.labels), 2)
    return replace(choice, overlap=True, error_rate=error_rate)


def _select_parsimonious(candidates: list[CandidatePartition]) -> CandidatePartition:
    """Select the minimum count with nearly maximal evidence, from a list sorted by threshold."""
    best = max(candidates, key=lambda candidate: candidate.evidence)
    if best.cluster_count is not None and best.evidence > 0:
        max_loss = min(_MAX_LOSS_OF_TOTAL, _MAX_LOSS_OF_CLUSTER / best.cluster_count)
        cutoff = best.evidence * (1 - max_loss)
        min_count = min(c.cluster_count or 0 for c in candidates if c.evidence >= cutoff)
        candidates = [c for c in candidates if c.cluster_count == min_count]
    max_evidence = max(c.evidence for c in candidates)
    cutoff = max_evidence - _TIE_TOLERANCE * abs(max_evidence)
    tied = [c for c in candidates if c.evidence >= cutoff]
    return tied[(len(tied) - 1) // 2]  # The median of the tied thresholds is the most robust.
