"""Frequency and sampling weights, from the readers to the commands and estimators."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import relagg
from relagg.core.errors import AmbiguityError, InputError
from relagg.core.row_weights import has_frequency_weights


def sample_survey():
    """Return 40 random rankings, with survey weights in the thousands."""
    rng = np.random.default_rng(0)
    ranks = rng.permuted(np.tile(np.arange(1, 7), (40, 1)), axis=1)
    frame = pl.DataFrame(ranks, list("ABCDEF"), orient="row")
    return frame.with_columns(weight=rng.integers(1000, 5000, 40))


def make_comparisons(weights, name="weight"):
    columns = {"respondent": list("xxyy"), "winner": list("ABCA"), "loser": list("BCBB")}
    return pl.DataFrame(columns | {name: weights})


@pytest.mark.parametrize(
    "command",
    [
        "orders",
        "rank --bootstrap 5",
        "analyze --out study.html",
        "cluster --clusters auto",
        "cluster --bootstrap 5",
        "cluster --report page.html",
    ],
)
def test_command_asks_for_weight_type_before_solving(run_cli, command):
    sample_survey().write_csv("survey.csv")
    name, _, flags = command.partition(" ")
    output = run_cli(f"{name} survey.csv --weights weight {flags}", 2)
    assert "--weight-type frequency" in output.err and "--weight-type sampling" in output.err
    assert "Python" not in output.err and not output.out
    assert "40 weighted respondents" in output.err or name == "cluster"


def test_rank_objective_does_not_depend_on_weight_type(run_json):
    sample_survey().write_csv("survey.csv")
    flag_sets = ("", "--weight-type sampling", "--weight-type frequency")
    summaries = [run_json(f"rank survey.csv --weights weight {flags}") for flags in flag_sets]
    assert len({summary["objective"] for summary in summaries}) == 1


def test_korders_finds_one_order_in_noise_with_sampling_weights():
    survey = sample_survey()
    with pytest.raises(AmbiguityError, match="weight_type="):
        relagg.KOrders().fit(survey.drop("weight"), sample_weight=survey["weight"])
    assert len(relagg.KOrders(weights="weight", weight_type="sampling").fit(survey).orders_) == 1


def test_orders_out_has_each_respondents_probabilities(run_cli):
    rankings = 20 * ["A>B>C>D>E", "E>D>C>B>A"] + 5 * ["B>A>C>D>E", "E>D>C>A>B"]
    Path("rankings.csv").write_text("\n".join(["ranking", *rankings]))
    run_cli("orders rankings.csv --out out.csv")
    frame = pl.read_csv("out.csv")
    probabilities = frame.select(pl.col("^probability_.*$")).to_numpy()
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.argmax(axis=1).tolist() == frame["cluster"].to_list()
    assert frame["cluster"][0] != frame["cluster"][1]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("# ALTERNATIVE NAME 1: A\n# ALTERNATIVE NAME 2: B\n3000: 1,2\n2000: 2,1\n", {}),
        ('2 1\n3000 1 2 0\n2000 2 1 0\n0\n"A"\n"B"\n"Title"\n', {}),
        ("3000: A>B>C\n2000: C>B>A\n", {}),
        ("ranking,voters\nA>B>C,3000\nC>B>A,2000\n", {}),
        ("ranking,Freq\nA>B>C,3000\nC>B>A,2000\n", {"weights": "Freq"}),
    ],
)
def test_voter_counts_are_frequencies(tmp_path, text, options):
    (path := tmp_path / "ballots.txt").write_text(text)
    problem = relagg.OrdersProblem(relagg.load(path, problem="orders", **options))
    assert problem.weights.tolist() == [3000, 2000] and has_frequency_weights(problem)


@pytest.mark.parametrize("problem_class", [relagg.OrdersProblem, relagg.CondorcetProblem])
def test_weight_type_survives_take_and_rounding(problem_class):
    def load_survey(frame, **options):
        return relagg.load(frame, problem=problem_class.kind, weights="weight", **options)

    problem = problem_class(load_survey(sample_survey(), weight_type="sampling"))
    assert not has_frequency_weights(problem.take([0, 1]))
    assert has_frequency_weights(
        problem_class(load_survey(sample_survey()), weight_type="frequency")
    )
    fractional = load_survey(sample_survey().with_columns(pl.col("weight") / 4))
    assert not has_frequency_weights(problem_class(fractional).rounded().problem)
    with pytest.raises(InputError, match="must be an integer"):
        problem_class(fractional, weight_type="frequency")
    with pytest.raises(InputError, match="Did you mean 'sampling'"):
        problem_class(fractional, weight_type="sample")


@pytest.mark.parametrize("weights", [[2000, 2000, 3000, 3000], [0.5, 0.5, 1.5, 1.5]])
def test_constant_weight_in_comparisons_belongs_to_respondent(weights):
    preferences = relagg.load(make_comparisons(weights), weights="weight")
    assert preferences.weights.tolist() == weights[::2] and preferences.wins.max() == 1


def test_count_in_comparisons_repeats_them():
    preferences = relagg.load(make_comparisons([2, 2, 3, 3], "count"))
    assert preferences.weights is None and preferences.wins.max() == 3


def test_varying_sampling_weight_is_rejected():
    with pytest.raises(InputError, match="same in all of their rows"):
        relagg.load(make_comparisons([2, 5, 3, 3]), weights="weight", weight_type="sampling")


def test_pooled_comparisons_keep_their_sample_size():
    comparisons = make_comparisons([2000, 5000, 3000, 1000]).drop("respondent")
    pooled = relagg.OrdersProblem(comparisons, weights="weight")
    with pytest.raises(AmbiguityError):
        has_frequency_weights(pooled)
    sample = relagg.OrdersProblem(comparisons, weights="weight", weight_type="sampling")
    assert sample.size == 4 and sample.counts.tolist() == pooled.counts.tolist()
