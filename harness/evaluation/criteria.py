"""What methods are ranked and tested on: the primal gap, or a suite's `rank_by`.

Each criterion limits the influence of a single instance, and penalizes a missing value in a way
that does not depend on the other methods' results.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean, median

from relagg.harness.evaluation.aggregation import compute_mean
from relagg.harness.evaluation.runs import EvaluatedRun, compute_primal_gap
from relagg.harness.metrics import METRIC_LABELS

# The shift of the geometric mean of times. Times well below it count as about equal.
TIME_SHIFT_SECONDS = 0.01
TIME_METRICS = tuple(metric for metric in METRIC_LABELS if "seconds" in metric)
# The minimum of each bounded metric, which is the score of a run that lacks it.
_MIN_SCORES = {"quality": 0, "accuracy": 0, "adjusted_rand": -0.5, "recall": 0, "precision": 0}
# The loss of a missing statistic. It exceeds the inverse hyperbolic sine of every finite float.
_MAX_LOSS = 1000.0


@dataclass(frozen=True)
class Criterion:
    """How a method's runs become a score, and a loss on each instance for the tests.

    Attributes:
        metric: The name of the metric or statistic.
        average_name: What `average` computes, such as "median".
        sense: 1 if a higher value is better, and -1 if a lower one is.
        get_value: A run's value, or its penalty if it has none.
        average: It is applied over repetitions, and then over instances.
        rescale: An increasing function, to the scale on which the tests take differences.
        skips_undefined_instances: Whether to omit an instance on which no run has `metric`.
    """

    metric: str
    label: str
    average_name: str
    number_format: str
    sense: int
    get_value: Callable[[EvaluatedRun], float]
    average: Callable[[Iterable[float]], float]
    rescale: Callable[[float], float] = float
    skips_undefined_instances: bool = False

    def compute_value(self, repetitions: list[EvaluatedRun]) -> float:
        return self.average(map(self.get_value, repetitions))

    def compute_score(self, repetitions_by_instance: Iterable[list[EvaluatedRun]]) -> float:
        return self.average(map(self.compute_value, repetitions_by_instance))

    def compute_loss(self, repetitions: list[EvaluatedRun]) -> float:
        return min(_MAX_LOSS, -self.sense * self.rescale(self.compute_value(repetitions)))


def _compute_arithmetic_mean(values: Iterable[float]) -> float:
    return compute_mean(values) or 0.0


def _to_log_seconds(seconds: float) -> float:
    return math.log(seconds + TIME_SHIFT_SECONDS)


def _compute_shifted_geometric_mean(times: Iterable[float]) -> float:
    return max(0.0, math.exp(fmean(map(_to_log_seconds, times))) - TIME_SHIFT_SECONDS)


def _get_penalized_gap(run: EvaluatedRun) -> float:
    return 1.0 if run.primal_gap is None else run.primal_gap


def _compute_root_gap(run: EvaluatedRun) -> float:
    root_bound = _get_comparable_value(run, "root_bound")
    return compute_primal_gap(root_bound, run.instance.best_objective)


def _get_comparable_value(run: EvaluatedRun, metric: str) -> float | None:
    """Return the run's `metric`, or `None` if stopping early or a false claim could explain it."""
    if run.false_claim or (run.has_failed and not run.has_answer):
        return None
    if metric == "node_count" and not run.has_proof:
        return None
    if metric in TIME_METRICS and not run.has_answer:
        return None
    return run.get_metric(metric)


def _penalize_missing_value(
    metric: str, get_penalty: Callable[[EvaluatedRun], float]
) -> Callable[[EvaluatedRun], float]:
    def get_value(run: EvaluatedRun) -> float:
        value = _get_comparable_value(run, metric)
        return get_penalty(run) if value is None else value

    return get_value


def get_metric_label(metric: str) -> str:
    return METRIC_LABELS.get(metric, metric.replace("_", " "))


GAP_CRITERION = Criterion(
    "primal_gap", "primal gap", "mean", ".2%", -1, _get_penalized_gap, _compute_arithmetic_mean
)


def create_criterion(metric: str, sense: int) -> Criterion:
    """Return the criterion for `metric`, of which a higher value is better if `sense` is 1."""
    if metric in ("gap", "primal_gap"):
        return GAP_CRITERION
    if metric == "root_bound":
        return Criterion(
            metric, "root gap", "mean", ".2%", -1, _compute_root_gap, _compute_arithmetic_mean
        )
    label = get_metric_label(metric)
    if metric in TIME_METRICS and sense < 0:
        return Criterion(
            metric,
            label,
            "shifted geometric mean",
            "time",
            sense,
            get_value=_penalize_missing_value(metric, lambda run: run.instance.max_time_limit),
            average=_compute_shifted_geometric_mean,
            rescale=_to_log_seconds,
        )
    if metric in _MIN_SCORES and sense > 0:
        return Criterion(
            metric,
            label,
            "mean",
            ".3f",
            sense,
            get_value=_penalize_missing_value(metric, lambda run: _MIN_SCORES[metric]),
            average=_compute_arithmetic_mean,
            skips_undefined_instances=True,
        )
    return Criterion(
        metric,
        label,
        "median",
        "statistic",
        sense,
        get_value=_penalize_missing_value(metric, lambda run: -sense * math.inf),
        average=median,
        rescale=math.asinh,  # It is logarithmic for large values, and defined for all.
    )
