"""Ambiguity errors for answer columns that only their position or their values select."""

import polars as pl
import pytest

from relagg import InputError, load

HOME, AWAY = ["Fig", "Plum", "Pear", "Fig"], ["Plum", "Pear", "Fig", "Pear"]
COACHES = {"home_coach": ["Ann", "Bo", "Cy", "Ann"], "away_coach": ["Bo", "Cy", "Ann", "Cy"]}


def load_columns(tmp_path, columns, **read_options):
    pl.DataFrame(columns).write_csv(path := tmp_path / "input.csv")
    return load(path, problem="orders", **read_options)


@pytest.mark.parametrize(
    "results", [{"result": list("HAHD")}, {"home_goals": [2, 0, 3, 1], "away_goals": [1, 4, 0, 1]}]
)
def test_two_pairs_of_option_columns_are_both_offered(tmp_path, results):
    columns = COACHES | {"home_team": HOME, "away_team": AWAY} | results
    with pytest.raises(InputError, match=r"(?s)first=home_coach.*first=home_team"):
        load_columns(tmp_path, columns)


def test_pair_with_item_names_is_read_beside_a_later_pair(tmp_path):
    columns = {"home_team": HOME, "away_team": AWAY} | COACHES | {"result": list("HAHD")}
    assert list(load_columns(tmp_path, columns).options) == ["Fig", "Pear", "Plum"]


def test_unused_column_beside_unnamed_orderings_is_reported(tmp_path):
    columns = {"V1": HOME, "V2": AWAY, "V3": ["Pear", "Fig", "Plum", "Plum"]}
    with pytest.raises(InputError, match="leaves 'extra' unused"):
        load_columns(tmp_path, columns | {"extra": ["Kiwi", "Lime"] * 2}, format="rankings")


def test_each_of_several_rank_groups_is_offered(tmp_path):
    columns = {"Mayor 1st choice": HOME, "Mayor 2nd choice": AWAY}
    columns |= {"Clerk 1st choice": AWAY, "Clerk 2nd choice": HOME}
    with pytest.raises(InputError, match=r"(?s)you mean 'Mayor.*you mean 'Clerk"):
        load_columns(tmp_path, columns, unranked="last")
