"""The tables that compare methods: the ranking, the significance tests and the differences."""

import math
from collections.abc import Iterator

from relagg.harness.evaluation.comparison import SuiteEvaluation
from relagg.harness.evaluation.criteria import GAP_CRITERION, TIME_SHIFT_SECONDS, create_criterion
from relagg.harness.evaluation.ranking import MethodRanking
from relagg.harness.evaluation.significance import (
    SIGNIFICANCE_LEVEL,
    PairwiseTest,
    compute_mean_ranks,
    run_pairwise_tests,
)
from relagg.reports.parts import ReportTable


def build_ranking_table(ranking: MethodRanking, name: str) -> ReportTable:
    criterion = ranking.criterion
    columns = {
        "rank": "d",
        "method": "",
        "instances": "d",
        "runs": "d",
        "mean gap": ".2%",
        "median gap": ".2%",
        "worst gap": ".2%",
        "published gap": ".2%",
        "solved": ".0%",
        "proven": ".0%",
        "seconds to best": "time",
        "seconds to proof": "time",
        "primal integral": "time",
        "CPU seconds": "time",
        "no answer": "d",
        "failed": "d",
        "false claims": "d",
        f"ranked by {ranking.requested_criterion.label}": criterion.number_format,
        "mean rank": ".2f",
    }
    has_score_column = criterion is not GAP_CRITERION
    mean_ranks = compute_mean_ranks(ranking.losses) if len(ranking.losses) > 1 else {}
    rows = [
        (
            rank,
            summary.method,
            len(ranking.runs_by_instance),
            summary.run_count,
            summary.mean_gap,
            summary.median_gap,
            summary.max_gap,
            summary.published_gap,
            summary.solved_fraction,
            summary.proven_fraction,
            summary.seconds_to_best,
            summary.seconds_to_proof,
            summary.primal_integral,
            summary.cpu_seconds,
            summary.no_answer_count,
            summary.failure_count,
            summary.false_claim_count,
            summary.score if has_score_column and math.isfinite(summary.score) else None,
            mean_ranks.get(summary.method),
        )
        for rank, summary in enumerate(ranking.summaries, 1)
    ]
    caption = (
        "The methods, best first, on the instances that they share. Gaps are primal gaps. Solved: "
        "it reached the best known value. Seconds to best and to proof: geometric means with a "
        f"shift of {TIME_SHIFT_SECONDS} s, which charge the time limit for no answer, no proof or "
        "a false claim."
    )
    if has_score_column:
        caption += f" They are ranked by the {criterion.average_name} {criterion.label}."
    if any(summary.published_gap is not None for summary in ranking.summaries):
        caption += " Published gap: the mean gap on the library's own objective."
    return ReportTable(name, caption, columns, rows, key_column_count=2)


def build_combined_ranking_table(evaluation: SuiteEvaluation) -> ReportTable:
    """Return the rows of each kind of problem's main ranking, with a column for the kind."""
    columns: dict[str, str] = {}
    rows = []
    for kind in evaluation.runs_by_kind:
        table = build_ranking_table(evaluation.build_rankings(kind)[0], "ranking")
        columns = table.columns | {"problem": ""}
        rows += [(*row, kind) for row in table.rows]
    return ReportTable("ranking", "Each problem's main ranking.", columns, rows)


def build_tests_table(ranking: MethodRanking, tests: list[PairwiseTest], name: str) -> ReportTable:
    columns = {
        "first": "",
        "second": "",
        "instances": "d",
        "wins": "d",
        "ties": "d",
        "losses": "d",
        "p": ".2g",
        "Holm's p": ".2g",
        "better": "",
    }
    rows = [
        (
            test.first,
            test.second,
            test.instance_count,
            test.win_count,
            test.tie_count,
            test.loss_count,
            test.p_value,
            test.adjusted_p_value,
            test.winner or "undecided",
        )
        for test in tests
    ]
    caption = (
        "Two-sided Wilcoxon signed-rank tests on each instance's "
        f"{ranking.criterion.label}, with Holm's correction, at the "
        f"{SIGNIFICANCE_LEVEL:.0%} level. Wins and losses are the first's."
    )
    return ReportTable(name, caption, columns, rows, key_column_count=2)


def build_differences_table(ranking: MethodRanking, name: str) -> ReportTable:
    """Return each pair's mean difference in gap and, where it is defined, in recall."""
    columns = {
        "first": "",
        "second": "",
        "measure": "",
        "instances": "d",
        "first less second": ".3f",
        "from": ".3f",
        "to": ".3f",
    }
    gap_ranking = MethodRanking(ranking.runs)
    rows = list(_generate_difference_rows(gap_ranking, "primal gap, % points", scale=100))
    recall_ranking = MethodRanking(ranking.runs, create_criterion("recall", sense=1))
    if recall_ranking.criterion is not GAP_CRITERION:
        # The loss is the negated recall.
        rows += _generate_difference_rows(recall_ranking, "recall", scale=-1)
    caption = "Mean differences, with 95% t intervals that are not corrected for their number."
    return ReportTable(name, caption, columns, rows, key_column_count=2)


def _generate_difference_rows(
    ranking: MethodRanking, label: str, scale: int
) -> Iterator[list[object]]:
    for test in run_pairwise_tests(ranking.losses):
        difference = scale * test.mean_difference + 0.0  # Adding 0.0 turns -0.0 into 0.0.
        interval: list[float | None] = [None, None]
        if test.margin_of_error is not None:
            margin = abs(scale) * test.margin_of_error
            interval = [difference - margin, difference + margin]
        yield [test.first, test.second, label, test.instance_count, difference, *interval]
