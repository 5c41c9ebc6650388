import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from relagg import (
    CondorcetClustering,
    CondorcetProblem,
    KModes,
    KOrders,
    OrdersProblem,
    load,
    solve,
)
from relagg.instances.datasets.catalog import BUNDLED_DIRECTORY

FELINES = BUNDLED_DIRECTORY / "felines.csv"
PARTIES = BUNDLED_DIRECTORY / "german_parties2009.csv"
SAMPLE_WEIGHT_CHECK = "check_sample_weight_equivalence_on_dense_data"
EXPECTED_FAILURES = {
    CondorcetClustering: {
        SAMPLE_WEIGHT_CHECK: "A weighted row is never split, and bins ignore weights."
    },
    KModes: {SAMPLE_WEIGHT_CHECK: "Bins and the numbering of clusters ignore weights."},
    KOrders: {
        "check_clustering": "Two columns allow two orders, which cannot match three blobs.",
    },
}


@parametrize_with_checks(
    [CondorcetClustering(solver="search"), KModes(3), KOrders(2, better="low", solver="search")],
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES[type(estimator)],
)
def test_estimator_passes_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("read_csv", [pd.read_csv, pl.read_csv])
def test_fit_on_frame_matches_solve_on_file(read_csv):
    for estimator, solver in ((CondorcetClustering(4), "auto"), (KModes(4), "kmodes")):
        expected = solve(CondorcetProblem(load(FELINES), 4), solver)
        assert (estimator.fit(read_csv(FELINES)).labels_ == expected.labels).all()
        assert estimator.result_.clusters == expected.clusters
    model = KOrders(3).fit(read_csv(PARTIES))
    assert model.orders_ == solve(OrdersProblem(load(PARTIES), 3)).orders
    assert (model.predict(read_csv(PARTIES)) == model.labels_).all()


def test_fit_normalizes_missing_and_mixed_type_cells():
    frame = pd.DataFrame(
        {"a": [1, "1", 1.0, "x", "X ", None], "b": ["u", "u", np.nan, "v", "v", "v"]}
    )
    assert CondorcetClustering().fit(frame).labels_.tolist() == [0, 0, 0, 1, 1, 1]
    assert CondorcetClustering().fit(frame.to_numpy()).labels_.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    "estimator", [CondorcetClustering(3), KModes(3), KModes(3, solver="kprototypes")]
)
def test_predict_reproduces_fitted_labels(estimator):
    frame = pd.read_csv(FELINES).assign(mass=np.linspace(1.5, 200, 30)[::-1])
    pipeline = pickle.loads(
        pickle.dumps(make_pipeline(FunctionTransformer(), clone(estimator)).fit(frame))
    )
    model = pipeline[-1]
    assert (pipeline.predict(frame) == model.labels_).all()
    assert (model.predict(frame[frame.columns[:0:-1]]) == model.labels_).all()
    assert (model.predict(frame.to_numpy()) == model.labels_).all()
    assert (
        model.predict(frame.iloc[0])
        == model.predict(frame.iloc[:1].assign(TYPPEL="new"))
        == model.labels_[0]
    )
    with pytest.raises(ValueError, match="Unknown column 'QUEUE'"):
        model.predict(frame.drop(columns="QUEUE"))


def test_sample_weight_equals_repeated_rows_for_free_count():
    cells = load("felines").codes
    weights = np.arange(30) % 3
    weighted = CondorcetClustering().fit(cells, sample_weight=weights).result_
    repeated = CondorcetClustering().fit(cells.repeat(weights, axis=0)).result_
    assert weighted.metrics["f"] == repeated.metrics["f"]


def test_kmodes_cost_counts_mismatches():
    cells = load("felines").codes
    model = KModes(4, n_init=5).fit(cells)
    assert model.cost_ == (cells != model.cluster_centroids_.astype(int)[model.labels_]).sum()


def test_korders_predict_matches_any_subset_of_pairs_by_name():
    frame = pd.DataFrame({"A>B": [1, 1, -1], "A>C": [1, 1, -1], "B>C": [1, None, -1]})
    model = KOrders(2).fit(frame)
    assert model.orders_ == [["A", "B", "C"], ["C", "B", "A"]]
    assert model.predict(pd.DataFrame({"C>A": [1, -1], "D>A": [1, 1]})).tolist() == [1, 0]
    assert model.predict({"B>A": 1}).tolist() == [1]
    assert KOrders().fit(load("study1:states=3")).result_.metrics["recall"] == 1


@pytest.mark.parametrize("rows", [[(0, 1), (1, 2), (2, 0)], [(1, 2), (2, 3)], [("A", "B")] * 2])
def test_korders_rejects_array_of_winners_and_losers(rows):
    with pytest.raises(ValueError, match="frame"):
        KOrders(1).fit(rows)


def test_korders_reads_array_as_ranks_or_scores():
    for ranks in ([[2, 3, 1], [2, 3, 1]], [[1, 2, 0], [1, 2, 0]]):
        assert KOrders(1).fit(ranks).orders_ == [["2", "0", "1"]]
    assert KOrders(1, better="high").fit([[20, 35, 5]]).orders_ == [["1", "0", "2"]]


@pytest.mark.parametrize("solver", ["kmodes", "kprototypes"])
def test_kmodes_accepts_fitted_centroids_as_init(solver):
    frame = pd.read_csv(FELINES).assign(mass=np.linspace(1.5, 200, 30)[::-1])
    model = KModes(4, init="random", random_state=5, solver=solver).fit(frame)
    refitted = KModes(4, init=model.cluster_centroids_, solver=solver).fit(frame)
    assert (refitted.labels_ == model.labels_).all()
    assert (KModes(4, solver=solver).fit(frame).labels_ != model.labels_).any()


@pytest.mark.parametrize("source", ["felines", "planted"])
def test_solve_accepts_result_clusters_as_start(source):
    problem = CondorcetProblem(load(source), 3)
    result = solve(problem, "kmodes")
    assert solve(problem, "search", start=result.clusters).trace[0].objective == result.objective
    with pytest.raises(ValueError, match="in no cluster"):
        solve(problem, start=result.clusters[1:])


def test_fit_requires_keep_case_for_ambiguous_letter_case():
    frame = pd.DataFrame({"a": ["AA", "aa"] * 3, "b": ["BB", "bb"] * 3})
    with pytest.raises(ValueError, match="keep_case=True"):
        CondorcetClustering().fit(frame)
    model = CondorcetClustering(keep_case=True).fit(frame)
    assert model.labels_.tolist() == model.predict(frame).tolist() == [0, 1] * 3


@pytest.mark.parametrize(
    ("X", "read_options", "expected_order"),
    [
        ([[3, 1, 2], [3, 2, 1], [3, 1, 2]], {"format": "orderings"}, ["3", "1", "2"]),
        ([["b", "a"], ["b", "a"], ["a", "b"]], {"format": "orderings"}, ["b", "a"]),
        ([[2, 1, 70], [2, 1, 30]], {"ignore": "x2", "better": "low"}, ["x1", "x0"]),
        ([[1, 0], [1, 0], [0, 1]], {}, ["1", "0"]),
        (pd.Series(["b > a", "b > a"]), {}, ["b", "a"]),
        (pd.DataFrame([[2, 1], [2, 1]], columns=[101, 205]), {}, ["205", "101"]),
        (pd.DataFrame([[2, 2], [1, 1]], index=["a", "b"]), {"options": "rows"}, ["b", "a"]),
    ],
)
def test_korders_applies_read_options_and_keeps_frame_names(X, read_options, expected_order):
    model = KOrders(1, **read_options).fit(X)
    assert model.orders_ == [expected_order]
    if not isinstance(X, pd.Series):  # `predict` reads a Series as one row.
        assert (model.predict(X) == model.labels_).all()
