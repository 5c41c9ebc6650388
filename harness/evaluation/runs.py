"""A run's gaps and times, measured against its instance's best known value."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from relagg.core.gap import is_gap_closed
from relagg.core.jit.kernels import Array
from relagg.harness.evaluation.aggregation import compute_mean, group_by
from relagg.harness.evaluation.instances import EvaluatedInstance
from relagg.harness.evaluation.traces import find_first_index
from relagg.harness.storage.records import RunRecord

# Where `get_metric` finds a metric that is not in the record's `metrics` or `statistics`.
_GAP_METRICS = ("gap", "primal_gap", "published_primal_gap", "primal_integral")
_DERIVED_METRICS = (*_GAP_METRICS, "seconds_to_best", "seconds_to_target", "seconds_to_proof")
_RECORD_METRICS = ("seconds", "cpu_seconds")


def compute_primal_gap(value: float | None, reference: float | None) -> float:
    """Return Berthold's primal gap, |value − reference| / max(|value|, |reference|).

    It is at most 1, which it is if the signs differ or either argument is `None`.
    """
    if value is None or reference is None:
        return 1.0
    if value == reference:
        return 0.0
    return min(1.0, abs(value - reference) / max(abs(value), abs(reference)))


@dataclass(eq=False)
class EvaluatedRun:
    """A record with its instance.

    Attributes:
        method: The method's current name, from the plan.
        false_claim: The description of a wrong bound or objective that the run stated.
        is_trusted: Whether the method has no false bound on any instance of this kind of problem.
    """

    instance: EvaluatedInstance
    method: str
    record: RunRecord
    false_claim: str = ""
    is_trusted: bool = True

    @property
    def is_relaxed(self) -> bool:
        return self.record.status == "relaxed"

    @property
    def objective(self) -> float | None:
        """The comparable objective. Relaxed centroids solve another problem, and have none."""
        return None if self.is_relaxed else self.record.objective

    @property
    def has_failed(self) -> bool:
        return self.record.outcome != "finished"

    @property
    def has_proof(self) -> bool:
        """Whether the run proved optimality or infeasibility, and its method is trusted."""
        return self.is_trusted and (
            self.record.status == "infeasible"
            or is_gap_closed(self.objective, self.record.bound, self.instance.tolerance)
        )

    @property
    def has_answer(self) -> bool:
        return self.record.objective is not None or self.has_proof

    @cached_property
    def is_solved(self) -> bool:
        """Whether the run has a proof, or reached the best known value."""
        return self.has_proof or is_gap_closed(
            self.objective, self.instance.best_objective, self.instance.tolerance
        )

    @property
    def verified_bound(self) -> float | None:
        return None if self.record.certificate is None else self.record.certificate.bound

    @cached_property
    def gap(self) -> float | None:
        return self._compute_gap(in_library_objective=False)

    @property
    def published_gap(self) -> float | None:
        """The gap in the objective that the instance's library publishes."""
        return self._compute_gap(in_library_objective=True)

    @cached_property
    def primal_gap(self) -> float | None:
        """The bounded gap that means use. It is 1 without an answer, and `None` if relaxed."""
        if self.is_relaxed:
            return None
        if self.is_solved:
            return 0.0
        return compute_primal_gap(self.objective, self.instance.best_objective)

    @property
    def published_primal_gap(self) -> float | None:
        """The primal gap in the objective that the instance's library publishes."""
        instance = self.instance
        if instance.objective_offset is None:
            return None
        if self.is_relaxed or self.is_solved:
            return self.primal_gap
        return compute_primal_gap(
            instance.to_library_objective(self.objective),
            instance.get_best_known(in_library_objective=True),
        )

    @property
    def gap_to_bound(self) -> float | None:
        if self.objective is None or (bound := self.instance.best_bound) is None:
            return None
        return compute_primal_gap(self.objective, bound)

    @cached_property
    def seconds_to_best(self) -> float | None:
        """The time of the run's own best solution, or of its proof of infeasibility."""
        index = find_first_index(self.record.trace, self.record.objective)
        return self.seconds_to_proof if index is None else self.record.trace[index][0]

    @property
    def seconds_to_target(self) -> float | None:
        """When the run reached the instance's reference or, without one, the best known value."""
        instance = self.instance
        if instance.reference is not None and not self.is_relaxed:
            for seconds, objective, _ in self.record.trace:
                if objective is not None and instance.compute_reference_improvement(objective) >= 0:
                    return seconds
        return self.seconds_to_best if self.is_solved else None

    @property
    def seconds_to_proof(self) -> float | None:
        if not self.has_proof:
            return None
        trace = self.record.trace
        for seconds, objective, bound in trace:
            if is_gap_closed(objective, bound, self.instance.tolerance):
                return seconds
        return trace[-1][0] if trace else self.record.seconds

    @cached_property
    def gap_curve(self) -> tuple[Array, Array]:
        """The primal gap as a step function: the breakpoints from 0 s, and the gap from each."""
        steps = [(0.0, 1.0)]
        if not self.is_relaxed:
            steps += [
                (seconds, compute_primal_gap(objective, self.instance.best_objective))
                for seconds, objective, _ in self.record.trace
            ]
        if self.is_solved:
            solved_seconds = self.seconds_to_best or 0
            steps = [(seconds, gap) for seconds, gap in steps if seconds < solved_seconds]
            steps.append((solved_seconds, 0))
        breakpoints, gaps = np.array(steps).T
        return breakpoints, gaps

    @cached_property
    def primal_integral(self) -> float | None:
        """The integral of `gap_curve` up to the instance's longest time limit, in seconds."""
        if self.is_relaxed:
            return None
        breakpoints, gaps = self.gap_curve
        return float(gaps @ np.diff(breakpoints, append=self.instance.max_time_limit))

    def get_metric(self, name: str) -> float | None:
        """Return the metric or, if there is none of that name, the statistic."""
        if name in _DERIVED_METRICS:
            return getattr(self, name)
        if name in _RECORD_METRICS:
            return getattr(self.record, name)
        return self.record.metrics.get(name, self.record.statistics.get(name))

    def _compute_gap(self, in_library_objective: bool) -> float | None:
        """Return the distance from the best known value, over that value's magnitude or 1.

        Without an answer it is 1, or the largest gap on the instance if that is larger.
        """
        instance = self.instance
        if self.is_relaxed or (in_library_objective and instance.objective_offset is None):
            return None
        if self.is_solved:
            return 0.0
        denominator = max(abs(instance.get_best_known(in_library_objective) or 0), 1)
        if self.objective is None or instance.best_objective is None:
            return max(1.0, instance.max_absolute_gap / denominator)
        return abs(self.objective - instance.best_objective) / denominator


def group_by_instance(runs: Iterable[EvaluatedRun]) -> dict[EvaluatedInstance, list[EvaluatedRun]]:
    return group_by(runs, lambda run: run.instance)


def group_by_method(runs: Iterable[EvaluatedRun]) -> dict[str, list[EvaluatedRun]]:
    return group_by(runs, lambda run: run.method)


def has_metric(runs: Iterable[EvaluatedRun], metric: str) -> bool:
    return any(run.get_metric(metric) is not None for run in runs)


def list_statistic_names(runs: Iterable[EvaluatedRun]) -> list[str]:
    return list(dict.fromkeys(name for run in runs for name in run.record.statistics))


def compute_mean_metric(runs: list[EvaluatedRun], metric: str) -> float | None:
    """Return the mean over instances of the mean over repetitions.

    Runs without the metric are skipped, except that one undefined gap makes the mean undefined.
    """
    if metric in _GAP_METRICS and any(run.get_metric(metric) is None for run in runs):
        return None
    groups = group_by_instance(runs).values()
    return compute_mean(compute_mean(run.get_metric(metric) for run in group) for group in groups)
