"""Evaluate a results directory: each instance's best objective and bound, and false claims."""

from dataclasses import dataclass, field
from pathlib import Path

from relagg.harness.evaluation.aggregation import find_best, group_by
from relagg.harness.evaluation.criteria import GAP_CRITERION, create_criterion
from relagg.harness.evaluation.instances import EvaluatedInstance
from relagg.harness.evaluation.ranking import MethodRanking, build_rankings
from relagg.harness.evaluation.runs import EvaluatedRun, group_by_instance
from relagg.harness.metrics import get_ranking_sense
from relagg.harness.storage import store
from relagg.harness.storage.plan import SuitePlan
from relagg.instances.datasets.best_known import Reference

# How the message of an `invalid` run starts if its own answer refutes its bound. See `Run`.
_SELF_REFUTATION_PREFIXES = ("The method's bound", "The method reported infeasibility")


@dataclass
class SuiteEvaluation:
    """The stored runs of a suite.

    Attributes:
        unavailable_runs: The runs whose data was missing. They are not evaluated.
        pending_count: The number of the suite's tasks that have no record yet.
    """

    plan: SuitePlan
    evaluated_runs: list[EvaluatedRun] = field(default_factory=list)
    unavailable_runs: list[EvaluatedRun] = field(default_factory=list)
    pending_count: int = 0

    @property
    def all_runs(self) -> list[EvaluatedRun]:
        return self.evaluated_runs + self.unavailable_runs

    @property
    def runs_by_kind(self) -> dict[str, list[EvaluatedRun]]:
        """The evaluated runs by kind of problem."""
        return group_by(self.evaluated_runs, lambda run: run.instance.kind)

    def build_rankings(self, kind: str) -> list[MethodRanking]:
        """Return the rankings on one kind of problem, with the main one first."""
        plan = self.plan
        criterion = GAP_CRITERION
        if plan.rank_by is not None:
            sense = get_ranking_sense(plan.rank_by, plan.better, plan.problems[kind].sense)
            criterion = create_criterion(plan.rank_by, sense)
        return build_rankings(self.runs_by_kind[kind], criterion)


def load_comparison(results_directory: Path) -> SuiteEvaluation:
    plan = store.read_plan(results_directory)
    records = store.read_records(results_directory)
    instances = {name: _create_instance(plan, name) for name in plan.instances}
    comparison = SuiteEvaluation(plan)
    for key, instance_name, method in plan.runs:
        if key not in records:
            comparison.pending_count += 1
            continue
        run = EvaluatedRun(instances[instance_name], method, records[key])
        if run.record.outcome == "unavailable":
            comparison.unavailable_runs.append(run)
        else:
            comparison.evaluated_runs.append(run)
    for runs in comparison.runs_by_kind.values():
        _evaluate_runs(runs)
    return comparison


def _create_instance(plan: SuitePlan, name: str) -> EvaluatedInstance:
    description = plan.instances[name]
    problem = plan.problems[description.problem]
    return EvaluatedInstance(
        name=name,
        condition=description.condition,
        kind=description.problem,
        problem=problem.model_copy(update={"sense": description.sense or problem.sense}),
        factors=description.factors,
        reference=None if description.reference is None else Reference(*description.reference),
        reference_precision=description.reference_precision,
        objective_offset=description.total,
        paper_results=description.paper,
    )


def _evaluate_runs(runs: list[EvaluatedRun]) -> None:
    """Set the derived fields of the runs on one kind of problem, and of their instances."""
    runs_by_instance = group_by_instance(runs)
    for instance, instance_runs in runs_by_instance.items():
        _set_best_objective(instance, instance_runs)
    untrusted_methods = set()
    for run in runs:
        run.false_claim = _describe_false_bound(run)
        if run.false_claim:
            untrusted_methods.add(run.method)
        elif (claimed := run.record.claimed) is not None:
            run.false_claim = f"It stated the objective {claimed}, which its answer lacks."
    for run in runs:
        run.is_trusted = run.method not in untrusted_methods
    for instance, instance_runs in runs_by_instance.items():
        _set_best_bound(instance, [run for run in instance_runs if run.is_trusted])


def _set_best_objective(instance: EvaluatedInstance, runs: list[EvaluatedRun]) -> None:
    instance.tolerance = max(run.record.tolerance or 0.0 for run in runs)
    instance.max_time_limit = max(run.record.time_limit for run in runs)
    objectives = [run.objective for run in runs if run.objective is not None]
    best = find_best(objectives, instance.problem.sense)
    # If a run matches the reference within the tolerance, the run's value is used.
    if (reference := instance.reference) is not None and (
        best is None or instance.compute_reference_improvement(best) < 0
    ):
        best = reference.value
    instance.best_objective = best
    if best is not None:
        instance.max_absolute_gap = max((abs(value - best) for value in objectives), default=0)


def _set_best_bound(instance: EvaluatedInstance, trusted_runs: list[EvaluatedRun]) -> None:
    sense = instance.problem.sense
    bounds = [run.record.bound for run in trusted_runs if run.record.bound is not None]
    if instance.published_proof_source and instance.best_objective is not None:
        bounds.append(instance.best_objective)
    instance.best_bound = find_best(bounds, -sense)
    instance.is_infeasible = any(run.record.status == "infeasible" for run in trusted_runs)
    proving_runs = (
        run for run in trusted_runs if run.has_proof or instance.matches_best(run.record.bound)
    )
    instance.proving_methods = tuple(dict.fromkeys(run.method for run in proving_runs))
    verified_bounds = {
        run: run.verified_bound for run in trusted_runs if run.verified_bound is not None
    }
    if verified_bounds:
        tightest_run = min(verified_bounds, key=lambda run: sense * verified_bounds[run])
        instance.certificate = tightest_run.record.certificate


def _describe_false_bound(run: EvaluatedRun) -> str:
    """Return why the run's bound is false, or an empty string if it is not."""
    instance = run.instance
    record = run.record
    if record.outcome == "invalid":
        return record.message if record.message.startswith(_SELF_REFUTATION_PREFIXES) else ""
    if (best := instance.best_objective) is None:
        return ""
    if instance.reference is not None and not instance.has_new_best:
        counterexample = f"{instance.reference.source} gives the value {best}"
        precision = instance.reference_precision if best == instance.reference.value else 0
    else:
        precision = 0
        counterexample = f"a solution has the value {best}"
    if record.status == "infeasible":
        return f"It called the instance infeasible, but {counterexample}."
    if record.bound is not None and instance.problem.sense * (best - record.bound) > precision:
        return f"It claimed the bound {record.bound}, but {counterexample}."
    return ""
