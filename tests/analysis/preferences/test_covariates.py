from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from relagg import InputError, OrdersProblem, Preferences, compare_groups, group_by_covariate, load


@pytest.fixture
def problem():
    signs = [[1, 1, 1], [1, -1, -1], [-1, -1, 1], [1, 1, -1]]
    return OrdersProblem(Preferences.from_signs(signs, ["A", "B", "C"]), 2, required=["A>B"])


def test_group_by_covariate_splits_by_a_loaded_column():
    preferences = load("study1:respondents=40,states=2,options=5")
    groups = group_by_covariate(OrdersProblem(preferences), "STATE")
    assert list(groups) == ["state = 1", "state = 2"]
    for state, group in enumerate(groups.values(), 1):
        indices = np.flatnonzero(preferences.covariates["state"] == state)
        assert (group.preferences.wins == preferences.wins[indices]).all()
        assert list(group.rows) == [str(index + 1) for index in indices]
    assert compare_groups(list(groups.values()), 19).effect > 0.5


@pytest.mark.parametrize("frame_class", [pl.DataFrame, pd.DataFrame])
def test_group_by_covariate_reads_a_frame_and_keeps_the_constraints(problem, frame_class):
    groups = group_by_covariate(problem, "sex", frame_class({"sex": ["m", None, "f", "m"]}))
    assert {name: list(group.rows) for name, group in groups.items()} == {
        "sex = (missing)": ["2"],
        "sex = f": ["3"],
        "sex = m": ["1", "4"],
    }
    for group in groups.values():
        assert group.clusters == 2 and (group.required == problem.required).all()


def test_group_by_covariate_reads_a_file_and_keeps_respondent_names(problem, tmp_path):
    path = tmp_path / "covariates.csv"
    path.write_text("age,sex\n30,m\n40,f\n50,f\n60,m\n")
    named = OrdersProblem(replace(problem.preferences, rows=["w", "x", "y", "z"]))
    assert list(group_by_covariate(named, "sex", path)["sex = f"].rows) == ["x", "y"]


def test_group_by_covariate_prefers_the_loaded_column():
    problem = OrdersProblem(load("study1:respondents=20,states=2"))
    groups = group_by_covariate(problem, "state", pl.DataFrame({"state": ["other"] * 20}))
    assert list(groups) == ["state = 1", "state = 2"]


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        (None, "no column 'sex'"),
        (pl.DataFrame({"sexe": list("mfmf")}), "Did you mean 'sexe'"),
        (pl.DataFrame({"sex": list("mf")}), "covariates: It has 2 rows for 4 respondents"),
        ("missing.csv", "missing.csv: "),
    ],
)
def test_group_by_covariate_rejects_invalid_covariates(problem, covariates, message):
    with pytest.raises(InputError, match=message):
        group_by_covariate(problem, "sex", covariates)


def test_group_by_covariate_rejects_too_many_groups():
    with pytest.raises(InputError, match="at most 12 groups, and state has 13"):
        group_by_covariate(OrdersProblem(load("study1:states=13")), "state")
