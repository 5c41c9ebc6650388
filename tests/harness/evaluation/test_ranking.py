import random

import pytest
from results_directories import update_records, write_version_1_results

from relagg.harness.evaluation.comparison import load_comparison
from relagg.harness.evaluation.criteria import create_criterion
from relagg.harness.evaluation.ranking import MethodRanking
from relagg.harness.evaluation.runs import compute_primal_gap
from relagg.harness.evaluation.significance import compute_mean_ranks


@pytest.fixture
def evaluated_runs(tmp_path):
    """Two methods on three instances, with a time limit of 9.99 s."""
    runs = [
        ("a", "exact", 1296, 1296, 0.09),
        ("a", "heuristic", 1160, None, 0.09),
        ("b", "exact", 100, 150, 0.99),
        ("b", "heuristic", 125, None, 0.09),
        ("c", "exact", 0, 0, 9.99),
        ("c", "heuristic", None, None, 0.001),
    ]
    return load_comparison(write_version_1_results(tmp_path, runs)).evaluated_runs


def test_run_gaps_and_primal_integrals_match_definitions(evaluated_runs):
    assert [run.gap for run in evaluated_runs] == [0, 136 / 1296, 0.2, 0, 0, 1]
    assert not evaluated_runs[3].instance.is_proven
    assert evaluated_runs[3].gap_to_bound == 25 / 150
    assert evaluated_runs[2].primal_integral == pytest.approx(0.99 + 0.2 * 9)
    assert evaluated_runs[5].primal_integral == pytest.approx(9.99)


def test_method_summaries_match_definitions(evaluated_runs):
    exact, heuristic = MethodRanking(evaluated_runs).summaries
    assert (exact.solved_fraction, exact.proven_fraction) == (2 / 3, 2 / 3)
    assert (heuristic.solved_fraction, heuristic.failure_count) == (1 / 3, 1)
    assert heuristic.mean_gap == pytest.approx((136 / 1296 + 1) / 3)
    assert exact.seconds_to_best == pytest.approx(0.99)
    assert exact.seconds_to_proof == pytest.approx(10 ** (1 / 3) - 0.01)


def test_ranking_puts_missing_answer_behind_worst_answer(tmp_path):
    runs = [("a", "none", None, None, 0), ("a", "bad", -30, None, 9), ("a", "good", 10, None, 9)]
    ranking = MethodRanking(load_comparison(write_version_1_results(tmp_path, runs)).evaluated_runs)
    assert ranking.methods == ["good", "bad", "none"]
    assert [summary.mean_gap for summary in ranking.summaries] == [0, 1, 1]
    assert [run.gap for run in ranking.runs] == [4, 4, 0]
    assert compute_mean_ranks(ranking.losses) == {"good": 1, "bad": 2, "none": 3}


def load_runs(directory, runs):
    return load_comparison(write_version_1_results(directory, runs)).evaluated_runs


@pytest.mark.parametrize(
    ("value", "reference", "expected"),
    [(0, 0, 0), (90, 100, 0.1), (100, 80, 0.2), (-200, -50, 0.75), (-1, 5, 1), (3, 0, 1)],
)
def test_primal_gap_matches_definition(value, reference, expected):
    assert compute_primal_gap(value, reference) == expected


def test_optimum_near_zero_does_not_decide_ranking(tmp_path):
    runs = [(f"i{index}", "close", 100, None, 1) for index in range(10)]
    runs += [(f"i{index}", "far", 80, None, 1) for index in range(10)]
    runs += [("zero", "close", -1000, None, 1), ("zero", "far", -2, None, 1)]
    close, far = MethodRanking(load_runs(tmp_path, runs)).summaries
    assert (close.method, close.median_gap, far.median_gap) == ("close", 0, 0.2)
    assert close.mean_gap == pytest.approx(0.998 / 11)


@pytest.mark.parametrize("metric", ["primal_gap", "seconds_to_proof", "cut_count", "adjusted_rand"])
def test_scores_do_not_depend_on_worse_method(tmp_path, metric):
    generator = random.Random(0)
    instances = [f"i{index}" for index in range(7)]
    runs = [(instance, "exact", 50, 50, generator.random()) for instance in instances]
    runs += [
        (instance, method, generator.choice([None, -9, 20, 50]), None, generator.random())
        for instance in instances
        for method in "ab"
    ]
    worse_runs = [(instance, "worse", -(10**6), None, 9) for instance in instances]
    scores = []
    for suite_runs in (runs, runs + worse_runs):
        evaluated_runs = load_runs(tmp_path, suite_runs)
        for run in evaluated_runs:
            if run.has_answer:
                run.record.statistics["cut_count"] = 100 - run.objective
                run.record.metrics["adjusted_rand"] = max(-0.4, run.objective / 100)
        criterion = create_criterion(metric, 1 if metric == "adjusted_rand" else -1)
        summaries = MethodRanking(evaluated_runs, criterion).summaries
        scores.append([(item.method, item.score) for item in summaries if item.method != "worse"])
    assert scores[0] == scores[1]


def test_invalid_answer_is_no_false_claim_and_ranks_above_crash(tmp_path):
    methods = ["refuted", "crash", "infeasible"]
    write_version_1_results(tmp_path, [("a", method, None, None, 1) for method in methods])
    refutation = "The method's bound 3 is beaten by its own objective 4."
    update_records(tmp_path, "refuted", outcome="invalid", message=refutation)
    update_records(tmp_path, "infeasible", outcome="invalid", message="It has too many clusters.")
    ranking = MethodRanking(load_comparison(tmp_path).evaluated_runs)
    assert ranking.methods == ["infeasible", "crash", "refuted"]
    assert [summary.false_claim_count for summary in ranking.summaries] == [0, 0, 1]


def test_relaxed_answer_costs_one_instance(tmp_path):
    runs = [(instance, "relaxed once", 100, None, 1) for instance in "abcd"]
    runs += [(instance, "poor", 50, None, 1) for instance in "abcd"]
    write_version_1_results(tmp_path, [*runs, ("a", "best", 100, None, 1)])
    update_records(tmp_path, "relaxed once", instance="a", status="relaxed")
    ranking = MethodRanking(load_comparison(tmp_path).evaluated_runs[:-1])
    assert [(item.method, item.mean_gap) for item in ranking.summaries] == [
        ("relaxed once", 0.25),
        ("poor", 0.5),
    ]


def test_ranking_by_time_to_proof_charges_time_limit(tmp_path):
    runs = [("a", "none", 5, None, 0.001), ("a", "slow", 5, 5, 2), ("a", "fast", 5, 5, 1)]
    ranking = MethodRanking(load_runs(tmp_path, runs), create_criterion("seconds_to_proof", -1))
    assert ranking.methods == ["fast", "slow", "none"]
    assert [summary.score for summary in ranking.summaries] == pytest.approx([1, 2, 9.99])


def test_ranking_by_node_count_ignores_outlier_and_unproven_run(tmp_path):
    node_counts = {"unproven": [0, 0, 0], "steady": [20, 30, 40], "outlier": [10, 20, 10**9]}
    runs = load_runs(
        tmp_path,
        [
            (instance, method, 5, None if method == "unproven" else 5, 1)
            for method in node_counts
            for instance in "abc"
        ],
    )
    for run in runs:
        run.record.statistics["node_count"] = node_counts[run.method][
            "abc".index(run.instance.name)
        ]
    ranking = MethodRanking(runs, create_criterion("node_count", -1))
    assert ranking.methods == ["outlier", "steady", "unproven"]
    assert compute_mean_ranks(ranking.losses)["unproven"] == 3


def test_ranking_by_root_bound_uses_gap_to_best_known_value(tmp_path):
    runs = load_runs(tmp_path, [("a", method, 60, None, 1) for method in ("none", "weak", "tight")])
    runs[1].record.statistics["root_bound"] = 120
    runs[2].record.statistics["root_bound"] = 80
    ranking = MethodRanking(runs, create_criterion("root_bound", -1))
    scores = {summary.method: summary.score for summary in ranking.summaries}
    assert list(scores.items()) == [("tight", 0.25), ("weak", 0.5), ("none", 1)]
