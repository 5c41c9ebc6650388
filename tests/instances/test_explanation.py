"""A reading is accepted only if it accounts for the columns, and its names are plausible."""

import itertools

import numpy as np
import pytest

from relagg import InputError, load

RESULTS = [
    f"{dataset},{method},{seed},0.{index * 37 % 89 + 10}"
    for index, (dataset, method, seed) in enumerate(
        itertools.product(["iris", "wine", "zoo"], ["fig", "plum", "pear"], [1, 2])
    )
]
TWO_SCORES = ["iris,fig,0.9,0.5", "iris,plum,0.8,0.7", "zoo,fig,0.6,0.1", "zoo,plum,0.4,0.3"]


def load_lines(directory, lines, **options):
    path = directory / "input.csv"
    path.write_text("\n".join(lines) + "\n")
    return load(path, **{"problem": "orders", **options})


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["dataset,method,seed,rmse", *RESULTS], "--column task=seed"),
        (["dataset,method,seed,accuracy", *RESULTS], "--column task=seed"),
        (["corpus,network,k,size", *RESULTS], "--column task=k"),
        (["dataset,method,accuracy,f1", *TWO_SCORES], "leaves 'f1' unused"),
        (["dataset,method,rmse,mae", *TWO_SCORES, "zoo,plum,0.2,0.2"], "'plum' another score"),
        (["school,rank1,rank2", "a,7,12", "b,3,9", "c,15,4"], "'school' may name the options"),
        (["race,driver,position", "r1,a,1", "r1,b,DNF", "r2,a,DNS", "r2,b,DNF"], "'DNF'"),
        (["winner,loser", "[fig,plum", "plum,pear"], r"'\[fig'"),
    ],
)
def test_load_names_what_a_reading_leaves_unexplained(tmp_path, lines, expected):
    with pytest.raises(InputError, match=expected):
        load_lines(tmp_path, lines, better="low" if "rank1" not in lines[0] else None)


def test_load_accepts_covariates_of_respondents_and_items(tmp_path):
    lines = ["judge,item,score,height,price,timestamp,comment"]
    lines += ["a,fig,3,170,2.5,91,ok", "a,plum,4,170,3.5,17,fine"]
    lines += ["b,fig,5,181,2.5,55,sweet", "b,plum,1,181,3.5,32,ok"]
    preferences = load_lines(tmp_path, lines, better="high")
    assert preferences.wins.tolist() == [[0], [1]]
    assert list(preferences.covariates) == ["height"]


def test_load_accepts_rankings_of_options_named_like_a_repeat_index(tmp_path):
    lines = ["team,Run,Swim,Bike", "x,1,2,3", "x,2,1,3", "y,3,1,2"]
    assert list(load_lines(tmp_path, lines).options) == ["Run", "Swim", "Bike"]


@pytest.mark.parametrize(
    "name", ["(0;5]", "Fig (dried)", "#1 Fig", "C#", "1) Fig", "<5", "<b>x</b>"]
)
def test_load_accepts_names_with_punctuation(tmp_path, name):
    assert name in load_lines(tmp_path, ["winner,loser", f"plum,{name}", "plum,pear"]).options


@pytest.mark.parametrize("unranked", ["last", "uncompared"])
@pytest.mark.parametrize("seed", range(3))
def test_load_compares_only_rows_of_one_task(tmp_path, seed, unranked):
    generator = np.random.default_rng(seed)
    pairs = list(itertools.combinations("abcde", 2))
    expected = np.zeros((3, 3, len(pairs)), int)
    lines = []
    for judge, screen, session in itertools.product(range(3), range(3), range(2)):
        items = generator.choice(list("abcde"), generator.integers(1, 6), replace=False)
        scores = {item: int(generator.integers(4)) for item in items}  # 0 denotes an empty cell.
        lines += [f"{judge},{screen},{session},{item},{s or ''}" for item, s in scores.items()]
        if unranked == "uncompared":
            scores = {item: score for item, score in scores.items() if score}
        for index, (first, second) in enumerate(pairs):
            if first in scores and second in scores:
                expected[np.sign(scores[first] - scores[second]), judge, index] += 1
    preferences = load_lines(
        tmp_path,
        ["judge,screen,session,item,score", *generator.permutation(lines)],
        better="high",
        unranked=unranked,
        column=["task=screen", "task=session"],
    )
    order = np.argsort(preferences.rows)
    actual = np.array([preferences.ties, preferences.wins, preferences.losses])[:, order]
    assert (actual == expected).all()


def test_load_reverses_criterion_of_long_leaderboard(tmp_path):
    lines = ["model,metric,value", "a,acc,0.9", "b,acc,0.8", "a,rmse,1.5", "b,rmse,2.5"]
    assert load_lines(tmp_path, lines, better="high", reverse="rmse").wins.tolist() == [[1], [1]]


def test_load_rejects_reverse_for_layout_without_scores(tmp_path):
    with pytest.raises(InputError, match="--reverse applies to ranks or scores"):
        load_lines(tmp_path, ["winner,loser", "a,b", "b,c"], reverse="winner")
