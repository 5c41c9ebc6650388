"""Rank methods on the instances that they share. Repetitions are averaged first."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from relagg.core.jit.kernels import Array
from relagg.harness.evaluation.criteria import GAP_CRITERION, Criterion, create_criterion
from relagg.harness.evaluation.instances import EvaluatedInstance
from relagg.harness.evaluation.runs import (
    EvaluatedRun,
    compute_mean_metric,
    group_by_instance,
    group_by_method,
    has_metric,
)

# An increase of the loss, so that a run without an answer does not tie with a gap of 100%.
_NO_ANSWER_TIE_BREAK = 1e-9


class MethodSummary(NamedTuple):
    """One method's results in a ranking.

    Attributes:
        mean_gap, median_gap, max_gap, published_gap: Primal gaps.
        seconds_to_best, seconds_to_proof: Shifted geometric means.
        score: The average of the ranking's criterion. It is infinite for a missing median.
        score_loss: `score`, negated if a higher one is better.
        mean_loss: The mean over instances of the loss that the tests use.
    """

    method: str
    run_count: int
    mean_gap: float
    median_gap: float
    max_gap: float
    published_gap: float | None
    solved_fraction: float
    proven_fraction: float
    seconds_to_best: float
    seconds_to_proof: float | None
    primal_integral: float | None
    cpu_seconds: float | None
    no_answer_count: int
    invalid_count: int
    failure_count: int
    false_claim_count: int
    score: float
    score_loss: float
    mean_loss: float

    @property
    def sort_key(self) -> tuple[float, ...]:
        """The ranking criteria in order of priority. Lower is better."""
        return (
            self.false_claim_count > 0,
            self.score_loss,
            self.mean_loss,
            self.mean_gap,
            self.no_answer_count / self.run_count,
            -self.solved_fraction,
            -self.proven_fraction,
            self.seconds_to_proof or 0,
            self.seconds_to_best,
            # An invalid answer must not rank below a crash.
            (self.failure_count - self.invalid_count) / self.run_count,
        )


@dataclass(frozen=True)
class MethodRanking:
    """The ranking of a set of methods, from their runs on the instances that all of them ran on."""

    runs: list[EvaluatedRun]
    requested_criterion: Criterion = GAP_CRITERION

    @cached_property
    def runs_by_method(self) -> dict[str, list[EvaluatedRun]]:
        return group_by_method(self.runs)

    @cached_property
    def runs_by_instance(self) -> dict[EvaluatedInstance, list[EvaluatedRun]]:
        return group_by_instance(self.runs)

    @cached_property
    def summaries(self) -> list[MethodSummary]:
        """The summary of each method, best first."""
        summaries = map(self._summarize_method, self.runs_by_method)
        return sorted(summaries, key=lambda summary: summary.sort_key)

    @property
    def methods(self) -> list[str]:
        return [summary.method for summary in self.summaries]

    @cached_property
    def criterion(self) -> Criterion:
        """`requested_criterion` if any run has its metric, or else the primal gap."""
        requested = self.requested_criterion
        return requested if has_metric(self.runs, requested.metric) else GAP_CRITERION

    @cached_property
    def losses(self) -> dict[str, Array]:
        """Each method's loss on each instance, best method first."""
        return {method: self._compute_losses(method) for method in self.methods}

    @cached_property
    def _scored_instances(self) -> list[EvaluatedInstance]:
        criterion = self.criterion
        return [
            instance
            for instance, runs in self.runs_by_instance.items()
            if not criterion.skips_undefined_instances or has_metric(runs, criterion.metric)
        ]

    def _list_repetitions(self, method: str) -> list[list[EvaluatedRun]]:
        runs_by_instance = group_by_instance(self.runs_by_method[method])
        return [runs_by_instance[instance] for instance in self._scored_instances]

    def _compute_losses(self, method: str) -> Array:
        losses = [
            self.criterion.compute_loss(runs)
            + _NO_ANSWER_TIE_BREAK * fmean(not run.has_answer for run in runs)
            for runs in self._list_repetitions(method)
        ]
        return np.array(losses)

    def _summarize_method(self, method: str) -> MethodSummary:
        runs = self.runs_by_method[method]
        groups = group_by_instance(runs).values()
        proven_fraction = fmean(run.has_proof for run in runs)
        seconds_to_proof = create_criterion("seconds_to_proof", -1).compute_score(groups)
        score = self.criterion.compute_score(self._list_repetitions(method))
        return MethodSummary(
            method=method,
            run_count=len(runs),
            mean_gap=GAP_CRITERION.compute_score(groups),
            median_gap=median(map(GAP_CRITERION.compute_value, groups)),
            max_gap=max(map(GAP_CRITERION.get_value, runs)),
            published_gap=compute_mean_metric(runs, "published_primal_gap"),
            solved_fraction=fmean(run.is_solved for run in runs),
            proven_fraction=proven_fraction,
            seconds_to_best=create_criterion("seconds_to_best", -1).compute_score(groups),
            seconds_to_proof=seconds_to_proof if proven_fraction else None,
            primal_integral=compute_mean_metric(runs, "primal_integral"),
            cpu_seconds=compute_mean_metric(runs, "cpu_seconds"),
            no_answer_count=sum(not run.has_answer for run in runs),
            invalid_count=sum(run.record.outcome == "invalid" for run in runs),
            failure_count=sum(run.has_failed for run in runs),
            false_claim_count=sum(bool(run.false_claim) for run in runs),
            score=score,
            score_loss=-self.criterion.sense * score,
            mean_loss=fmean(self._compute_losses(method)),
        )


def build_rankings(runs: list[EvaluatedRun], criterion: Criterion) -> list[MethodRanking]:
    """Return a ranking for each set of methods that ran on an instance.

    Larger sets come first, and then more frequent ones. A set of one method is omitted if a
    larger set contains it.
    """
    methods_by_instance = {
        instance: frozenset(run.method for run in instance_runs)
        for instance, instance_runs in group_by_instance(runs).items()
    }
    instance_counts = Counter(methods_by_instance.values())
    method_sets = sorted(
        instance_counts, key=lambda methods: (-len(methods), -instance_counts[methods])
    )
    rankings = []
    for methods in method_sets:
        if len(methods) == 1 and any(methods < superset for superset in method_sets):
            continue
        shared_runs = [
            run
            for run in runs
            if run.method in methods and methods <= methods_by_instance[run.instance]
        ]
        rankings.append(MethodRanking(shared_runs, criterion))
    return rankings
