"""Reading of binary file formats, and rejection of unsupported ones."""

import bz2
import pickle
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from relagg import InputError, load

FRAME = pd.DataFrame({"party": [1, 2, 9, 1], "town": ["a", "b", "a", "a"]})
LABELS = {"party": {1: "Left", 2: "Right", 9: "Refused"}}


def test_load_applies_spss_labels_and_declared_missing_values(tmp_path):
    path = tmp_path / "survey.sav"
    pyreadstat.write_sav(FRAME, path, variable_value_labels=LABELS, missing_ranges={"party": [9]})
    table = load(path)
    assert table.categories[0] == ["Left", "Right"]
    assert table.codes[:, 0].tolist() == [0, 1, -1, 0]


@pytest.mark.parametrize("version", [10, 14])
def test_load_applies_stata_labels_and_extended_missing_values(tmp_path, version):
    pyreadstat.write_dta(
        FRAME.assign(party=pd.Series([1, 2, "a", 1], dtype=object)),
        path := tmp_path / "survey.dta",
        version=version,
        variable_value_labels={"party": {1: "Left", 2: "Right", "a": "Refused"}},
        missing_user_values={"party": ["a"]},
    )
    table = load(path)
    assert table.categories[0] == ["Left", "Right"]
    assert table.codes[:, 0].tolist() == [0, 1, -1, 0]


def test_load_ranks_labelled_ratings_by_their_numbers(tmp_path):
    scale = {1: "Poor", 2: "Fair", 3: "Good"}
    pyreadstat.write_sav(
        pd.DataFrame({"q1": [1, 2], "q2": [3, 3]}),
        path := tmp_path / "ratings.sav",
        column_labels=["Fig", "Plum"],
        variable_value_labels={"q1": scale, "q2": scale},
    )
    assert "Plum > Fig" in load(path, better="high").notes[0]


def test_load_names_spss_extra_if_pyreadstat_is_missing(tmp_path, monkeypatch):
    pyreadstat.write_sav(FRAME, path := tmp_path / "survey.sav")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"SPSS.*relagg\[spss\]"):
        load(path)


def test_load_preserves_precision_of_excel_numbers(tmp_path):
    weights = [1.25e-11, 0.1234567890123, 1.125, 3.0]
    pl.DataFrame({"a": list("xxyy"), "w": weights}).write_excel(path := tmp_path / "book.xlsx")
    assert load(path, weights="w").weights.tolist() == weights


def write_zip_archive(path):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("table.csv", "a,b\n")


@pytest.mark.parametrize(
    ("write_file", "format_name"),
    [
        (lambda path: path.write_bytes(b"%PDF-1.7\n"), "PDF"),
        (lambda path: path.write_bytes(b"RDX3\nX\n\0\0\0\3"), "R data"),
        (lambda path: path.write_bytes(pickle.dumps([1])), "pickle"),
        (lambda path: path.write_bytes(bz2.compress(b"a,b\n")), "bzip2"),
        (lambda path: path.write_text("<!DOCTYPE html><table>"), "HTML"),
        (lambda path: pl.DataFrame({"a": [1]}).write_ipc(path), "Arrow"),
        (lambda path: np.save(path, np.eye(2)), "NumPy"),
        (lambda path: path.write_bytes(b"$FL2 cut short"), "SPSS"),
        (lambda path: path.write_text('{"a": 1}\n{"a": '), "JSON"),
        (lambda path: path.write_text("@relation r\n@attribute a real\n@data\n{0 1}"), "sparse"),
        (write_zip_archive, "ZIP"),
    ],
)
def test_load_names_unsupported_or_corrupt_file_format(tmp_path, write_file, format_name):
    write_file(path := tmp_path / "data.npy")
    with pytest.raises(InputError, match=format_name):
        load(path)
