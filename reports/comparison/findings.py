"""The conclusions and warnings of a comparison, as sentences."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from relagg.core.text import format_count
from relagg.harness.evaluation.aggregation import group_by
from relagg.harness.evaluation.comparison import SuiteEvaluation
from relagg.harness.evaluation.criteria import GAP_CRITERION
from relagg.harness.evaluation.instances import EvaluatedInstance
from relagg.harness.evaluation.ranking import MethodRanking, MethodSummary
from relagg.harness.evaluation.runs import EvaluatedRun, group_by_instance, has_metric
from relagg.harness.evaluation.significance import SIGNIFICANCE_LEVEL, FriedmanTest, PairwiseTest
from relagg.reports.comparison.best_solutions import NewBestSolution
from relagg.reports.comparison.paper_tables import OBJECTIVE_COLUMNS
from relagg.reports.parts import format_cell

_MAX_LISTED_ITEMS = 6
_MIN_GAP_DIFFERENCE = 1e-6  # A smaller one may be rounding, or a tie-break.


def summarize_problem(
    runs: list[EvaluatedRun], rankings: list[MethodRanking], tests: list[PairwiseTest]
) -> list[str]:
    """Return the findings on all `runs` of one kind of problem, with the conclusion first.

    `tests` are those of the first of `rankings`.
    """
    title = runs[0].instance.problem.title
    return [f"{title}: {finding}" for finding in _generate_findings(runs, rankings, tests)]


def _generate_findings(
    runs: list[EvaluatedRun], rankings: list[MethodRanking], tests: list[PairwiseTest]
) -> Iterator[str]:
    ranking = rankings[0]
    instances = list(group_by_instance(runs))
    unranked_methods = list(
        dict.fromkeys(run.method for run in runs if run.method not in ranking.runs_by_method)
    )
    if unranked_methods and len(ranking.summaries) == 1:
        yield "no two methods share an instance, so none is compared with another."
        return
    scope = ""
    if (shared_count := len(ranking.runs_by_instance)) < len(instances):
        scope = f" on the {format_count(shared_count, 'shared instance')}"
    best = ranking.summaries[0]
    significance = _describe_significance(best.method, tests)
    criterion = ranking.criterion
    if criterion is not GAP_CRITERION:
        scores = "; ".join(
            f"{summary.method} {_format_score(summary, criterion.number_format)}"
            for summary in ranking.summaries[:_MAX_LISTED_ITEMS]
        )
        yield (
            f"{best.method} ranks first by {criterion.average_name} {criterion.label}{scope}: "
            f"{scores}.{significance}"
        )
        yield from _describe_unranked_methods(unranked_methods)
        return
    proven_count = sum(instance.is_proven for instance in instances)
    proofs = (
        f"the optimum is proven on {proven_count:,} of {format_count(len(instances), 'instance')}."
    )
    if not any(run.has_answer for run in ranking.runs):
        yield f"{proofs} No method gave an answer{scope}."
        return
    yield (
        f"{proofs} {best.method} ranks first{scope}: it reaches the best known value in "
        f"{best.solved_fraction:.0%} of its {format_count(best.run_count, 'run')}, and typically "
        f"has its best answer after {best.seconds_to_best:.2g} s.{significance}"
    )
    yield _describe_mean_gaps(ranking, scope)
    broadest = max(rankings, key=lambda candidate: len(candidate.runs_by_instance))
    if broadest is not ranking:
        shared_instances = format_count(len(broadest.runs_by_instance), "instance")
        yield _describe_mean_gaps(broadest, f" on the {shared_instances} that fewer methods share")
    if any(run.record.certificate is not None for run in runs):
        verified_count = sum(instance.is_verified for instance in instances)
        yield f"certificates verify {verified_count:,} of the {proven_count:,} proven optima."
    yield from _describe_unranked_methods(unranked_methods)
    yield from _describe_published_proofs(instances)


def _format_score(summary: MethodSummary, number_format: str) -> str:
    return format_cell(summary.score, number_format) if math.isfinite(summary.score) else "none"


def _describe_significance(method: str, tests: list[PairwiseTest]) -> str:
    """Return a sentence, with a leading space, on the methods that `method` outperforms."""
    method_tests = [test for test in tests if method in (test.first, test.second)]
    if not method_tests:
        return ""
    outperformed = [
        test.second if test.first == method else test.first
        for test in method_tests
        if test.winner == method
    ]
    if not outperformed:
        return " No test shows a significant lead."
    names = ", ".join(outperformed)
    if len(outperformed) > _MAX_LISTED_ITEMS:
        names = f"{len(outperformed)} of the {len(method_tests)} others"
    return f" It is significantly better than {names}."


def _describe_mean_gaps(ranking: MethodRanking, scope: str) -> str:
    summaries = ranking.summaries[:_MAX_LISTED_ITEMS]
    instances = ranking.runs_by_instance.keys()
    is_proven = all(instance.is_proven for instance in instances)
    reference = "the optimum" if is_proven else "the best known value"
    gaps = ", ".join(
        f"{summary.method} {summary.mean_gap:.2%} ({summary.median_gap:.2%})"
        for summary in summaries
    )
    finding = f"the mean (median) primal gaps to {reference}{scope} are: {gaps}."
    if published_gaps := ", ".join(
        f"{summary.method} {summary.published_gap:.2%}"
        for summary in summaries
        if summary.published_gap is not None
    ):
        finding += f" On the library's own objective: {published_gaps}."
    if zero_count := sum(instance.best_objective == 0 for instance in instances):
        finding += (
            f" On {format_count(zero_count, 'instance')} the best is 0, so any other value is 100%."
        )
    if methods := _format_run_counts(run for run in ranking.runs if run.is_relaxed):
        finding += f" Centroids that are not admissible orders count as 100%: {methods}."
    return finding + _describe_sensitive_pairs(ranking)


def _describe_sensitive_pairs(ranking: MethodRanking) -> str:
    """Return a sentence, with a leading space, on neighbors that one instance less would swap."""
    pairs = []
    for first, second in pairwise(ranking.methods[:_MAX_LISTED_ITEMS]):
        leads = ranking.losses[second] - ranking.losses[first]
        if 0 < leads.sum() < leads.max() - _MIN_GAP_DIFFERENCE:
            pairs.append(f"{first} and {second}")
    if not pairs:
        return ""
    return f" Too close to call, since leaving out one instance swaps them: {'; '.join(pairs)}."


def _describe_unranked_methods(methods: list[str]) -> Iterator[str]:
    if methods:
        yield f"these ran on other instances, and are ranked apart: {', '.join(methods)}."


def _describe_published_proofs(instances: list[EvaluatedInstance]) -> Iterator[str]:
    source_counts = Counter(
        instance.published_proof_source for instance in instances if instance.published_proof_source
    )
    if source_counts:
        sources = ", ".join(f"{count:,} by {source}" for source, count in source_counts.items())
        proven_count = sum(bool(instance.proving_methods) for instance in instances)
        yield (
            f"of the proofs, these are published: {sources.removesuffix('.')}. "
            f"The runs prove {format_count(proven_count, 'instance')}."
        )


def describe_friedman_test(ranking: MethodRanking, test: FriedmanTest | None) -> str:
    if test is None:
        return "Friedman's test needs three methods and two instances."
    instance_count = len(next(iter(ranking.losses.values())))
    is_significant = test.p_value < SIGNIFICANCE_LEVEL
    conclusion = "The methods differ" if is_significant else "It shows no difference"
    p_text = "p < 1e-300" if test.p_value < 1e-300 else f"p = {test.p_value:.2g}"
    return (
        f"Friedman's test on the {ranking.criterion.label} of {len(ranking.losses)} methods "
        f"over {instance_count:,} instances: χ² = {test.statistic:.2f}, {p_text}. {conclusion} at "
        f"the {SIGNIFICANCE_LEVEL:.0%} level."
    )


def describe_new_best_solutions(solutions: list[NewBestSolution]) -> list[str]:
    findings = [_describe_new_best(solution) for solution in solutions[:_MAX_LISTED_ITEMS]]
    if (remaining_count := len(solutions) - _MAX_LISTED_ITEMS) > 0:
        findings.append(
            f"There is a new best on {remaining_count:,} more, with solutions in solutions/."
        )
    return findings


def _describe_new_best(solution: NewBestSolution) -> str:
    run, previous_best, path = solution
    instance = run.instance
    new_value = run.objective
    previous_value: float | None = previous_best.value
    if instance.objective_offset is not None:
        new_value = instance.to_library_objective(new_value)
        previous_value = instance.to_library_objective(previous_value)
    finding = (
        f"New best on {instance.name}: {run.method} found {new_value}, which beats the best known "
        f"value {previous_value} from {previous_best.source}"
    )
    if previous_best.proven:
        finding += ", and so refutes its proof"
    if path is None:
        return f"{finding}. Its row has no solution to save."
    return f"{finding}. Its solution is {path}."


def list_warnings(comparison: SuiteEvaluation) -> list[str]:
    runs = comparison.evaluated_runs
    warnings = []
    if methods := _format_run_counts(run for run in runs if run.false_claim):
        warnings.append(f"False claims were made by {methods}.")
    if outcome_counts := Counter(run.record.outcome for run in runs if run.has_failed):
        outcomes = ", ".join(f"{count} {outcome}" for outcome, count in outcome_counts.items())
        failed_runs = format_count(outcome_counts.total(), "run")
        warnings.append(f"{failed_runs} did not finish: {outcomes}.")
    if methods := _format_run_counts(run for run in runs if not run.has_answer):
        warnings.append(f"No answer came from {methods}. The table of failures says why.")
    warnings += _describe_missing_metrics(comparison)
    unavailable_groups = group_by(comparison.unavailable_runs, lambda run: run.record.message)
    for message, group in unavailable_groups.items():
        instances = format_count(len(group_by_instance(group)), "instance")
        warnings.append(f"{instances} could not run. {message}")
    warnings += _describe_certificate_failures(runs)
    if comparison.pending_count:
        pending_runs = format_count(comparison.pending_count, "run")
        warnings.append(f"This report is partial: {pending_runs} still to do.")
    return warnings


def _describe_missing_metrics(comparison: SuiteEvaluation) -> Iterator[str]:
    """Report the names in the suite that no run has a value for. They may be misspelled."""
    plan = comparison.plan
    runs = comparison.evaluated_runs
    if not runs:
        return
    if plan.rank_by is not None and not has_metric(runs, plan.rank_by):
        yield f"No run has a value for {plan.rank_by!r}, so the ranking is by the primal gap."
    for column in dict.fromkeys(column for table in plan.tables for column in table.columns):
        if column not in OBJECTIVE_COLUMNS and not has_metric(runs, column):
            yield f"No run has a value for {column!r}, so the suite's tables omit that column."


def _describe_certificate_failures(runs: list[EvaluatedRun]) -> Iterator[str]:
    certificates = (run.record.certificate for run in runs)
    failures = [certificate for certificate in certificates if certificate and certificate.note]
    for note, group in group_by(failures, lambda certificate: certificate.note).items():
        outcome = "had it refused:" if group[0].refused else "wrote none."
        yield f"Of the runs that were to write a certificate, {len(group):,} {outcome} {note}"


def _format_run_counts(runs: Iterable[EvaluatedRun]) -> str:
    """Return a text such as `tca in 2 runs, kmodes in 1 run`, which is empty without runs."""
    run_counts = Counter(run.method for run in runs)
    return ", ".join(
        f"{method} in {format_count(count, 'run')}" for method, count in run_counts.items()
    )
