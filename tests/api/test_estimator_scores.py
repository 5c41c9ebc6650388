"""Column roles as parameters, and `score` under `GridSearchCV`."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV

from relagg import CondorcetClustering, KModes, KOrders, encode


def simulate_table(class_count, row_count=180, seed=0):
    generator = np.random.default_rng(seed)
    modes = generator.integers(3, size=(class_count, 10))[np.arange(row_count) % class_count]
    noise = generator.integers(3, size=modes.shape)
    cells = np.where(generator.random(modes.shape) < 0.3, noise, modes)
    return pd.DataFrame(np.array(list("abc"))[cells]).add_prefix("q")


def simulate_pairs(group_count, respondent_count=240, seed=0):
    """Return each respondent's own ranking of 7 options, as a column of signs per pair."""
    generator = np.random.default_rng(seed)
    means = np.array([generator.permutation(7) for _ in range(group_count)])
    utilities = generator.normal(means[np.arange(respondent_count) % group_count], 1.2)
    pairs = itertools.combinations(range(7), 2)
    return pd.DataFrame(
        {f"o{a}>o{b}": np.sign(utilities[:, a] - utilities[:, b]) for a, b in pairs}
    )


@pytest.mark.parametrize("class_count", [1, 3])
@pytest.mark.parametrize(
    ("estimator", "simulate"),
    [
        (CondorcetClustering(threshold="mean", solver="search", n_jobs=1), simulate_table),
        (KModes(), simulate_table),
        (KOrders(solver="search", n_jobs=1), simulate_pairs),
    ],
)
def test_grid_search_recovers_cluster_count(estimator, simulate, class_count):
    search = GridSearchCV(estimator, {"n_clusters": [1, 3, 9]}, cv=2, refit=False)
    search.fit(simulate(class_count))
    assert search.best_params_ == {"n_clusters": class_count}
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(0, abs=1e-12)


def test_score_equals_mixture_likelihood_ratio():
    training = [["a", "x"], ["a", "x"], ["a", None], ["b", "y"]]
    model = CondorcetClustering(2).fit(training)
    assert model.labels_.tolist() == [0, 0, 0, 1]
    # Two categories give a prior of one row, which is spread as in the whole table.
    first = (3 + 3 / 4) / 4 * (0 + 1 / 3) / 3
    second = (0 + 3 / 4) / 2 * (1 + 1 / 3) / 2
    expected = np.log((3 / 4 * first + 1 / 4 * second) / (3 / 4 * 1 / 3))
    assert model.score([["a", "y"]]) == pytest.approx(expected)
    assert model.score([["unseen", None]]) == pytest.approx(0)


def test_score_depends_on_partition_and_not_on_threshold_or_ordinal_role():
    frame = pd.DataFrame({"p": [1, 1, 2, 4, 5, 5], "q": list("aaabbb"), "r": list("xxxyyy")})
    scores = [
        CondorcetClustering(2, **parameters).fit(frame).score(frame)
        for parameters in ({}, {"threshold": "2/5"}, {"ordinal": "p"})
    ]
    assert scores[0] > 0
    assert scores == pytest.approx([scores[0]] * 3)


def test_korders_score_matches_options_by_name():
    frame = simulate_pairs(2, 60)
    model = KOrders(2, solver="search").fit(frame)
    flipped = (-frame.iloc[:, ::-1]).rename(columns=lambda name: ">".join(name.split(">")[::-1]))
    assert model.score(flipped) == pytest.approx(model.score(frame))
    assert model.score(frame) > 0


def test_role_parameters_match_encode():
    frame = simulate_table(2, 20).assign(
        key=[f"k{i}" for i in range(20)], w=np.arange(20) % 3 + 1, known=["u", "v"] * 10
    )
    roles = {"id": "key", "ignore": ["q0"], "truth": "known", "weights": "w", "missing": ["c"]}
    model = CondorcetClustering(2, solver="search", weight_type="sampling", **roles).fit(frame)
    expected = CondorcetClustering(2, solver="search").fit(encode(frame, **roles))
    assert model.result_.clusters == expected.result_.clusters
    assert model.result_.metrics == expected.result_.metrics
    assert model.result_.problem.weight_type == "sampling"
    assert model.score(frame) == pytest.approx(expected.score(frame, sample_weight=frame["w"]))
    assert model.score(frame) != pytest.approx(expected.score(frame))
