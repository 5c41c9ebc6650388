"""Each variant of a table's file gives the same table, or an error that names the cause."""

import gzip
import io
import re

import numpy as np
import polars as pl
import pytest

from relagg import InputError, load
from relagg.instances.tabular import delimited_text

ROWS = [
    ["name", "colour", "answer", "mass", "legs"],
    ["Ann", "red", "None", "71.3", "4"],
    ["Bob", "red", "yes", "65.2", "4"],
    ["Céline", "blue", "yes", "80.1", "2"],
    ["Dan", "blue", "no", "92.7", "?"],
    ["Eve", "", "None", "55.4", "2"],
    ["Fay", "red", "no", "60.9", "4"],
]
EXPECTED_CODES = [
    [1, 1, 2, 1],
    [1, 2, 1, 1],
    [0, 2, 2, 0],
    [0, 0, 3, -1],
    [-1, 1, 0, 0],
    [1, 0, 0, 1],
]


def make_csv(separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in ROWS)


def make_frame():
    return pl.DataFrame(ROWS[1:], schema=ROWS[0], orient="row")


def write_to_bytes(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


VARIANTS = {
    "clean": make_csv(),
    "semicolons and decimal commas": make_csv(";").replace(".", ","),
    "tabs": make_csv("\t"),
    "windows": make_csv(end="\r\n").encode("cp1252"),
    "old mac": make_csv(end="\r"),
    "byte-order mark": make_csv().encode("utf-8-sig"),
    "utf-16": make_csv("\t").encode("utf-16"),
    "gzip": gzip.compress(make_csv().encode()),
    "title": "Survey, spring\n\n" + make_csv(),
    "padded title": "Survey,,,,\nSaved:,today,,,\n,,,,\n" + make_csv(),
    "sep line": "sep=;\n" + make_csv(";"),
    "blank rows": make_csv(end="\n\n") + ",,,,\n",
    "spaces": make_csv(" , "),
    "quoted": "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
    "trailing separator": make_csv(end=",\n"),
    "empty margin": "".join(f",{line}\n" for line in make_csv().splitlines()),
    "letter case": make_csv().replace("Bob,red,yes", "Bob,RED,Yes."),
    "floats": make_csv().replace(",4\n", ",4.0\n", 1),
    "NA among numbers": make_csv().replace("?", "NA"),
    "spreadsheet error": make_csv().replace("?", "#DIV/0!"),
    "units in cells": re.sub(r"(\d\.\d)", r"\1 kg", make_csv()),
    "units row": make_csv().replace("legs\n", "legs\n,,,kg,-\n"),
    "footnote": make_csv() + "\nSource: a survey\n",
    "total": make_csv() + "Total,,,425.6,16\n",
    "repeated header": make_csv().replace("Dan,", ",".join(ROWS[0]) + "\nDan,"),
    "pandas index": "".join(
        f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(make_csv().splitlines())
    ),
    "R row names": "".join(
        f"{i},{line}\n" if i else f"{line}\n" for i, line in enumerate(make_csv().splitlines())
    ),
    "excel": write_to_bytes(make_frame().write_excel),
    "parquet": write_to_bytes(make_frame().write_parquet),
}


@pytest.fixture
def load_content(tmp_path):
    def write_and_load(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, **options)

    return write_and_load


@pytest.mark.parametrize("use_polars", [False, True], ids=["csv parser", "polars parser"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_load_gives_same_table_for_every_file_variant(
    load_content, variant, use_polars, monkeypatch
):
    if use_polars:
        monkeypatch.setattr(delimited_text, "_POLARS_MIN_CHARACTERS", 0)
    table = load_content(VARIANTS[variant])
    assert table.codes.tolist() == EXPECTED_CODES
    assert list(table.rows) == [row[0] for row in ROWS[1:]]
    assert list(table.columns) == ROWS[0][1:]


@pytest.mark.parametrize("use_polars", [False, True], ids=["csv parser", "polars parser"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "header and no rows"),
        (make_csv().replace("Bob,red,", "Bob,"), "Line 3 has 4 cells"),
        (make_csv().replace("Bob,red,", "Bob,red,dark,"), "Line 3 has 6 cells"),
        (make_csv().replace("Bob,red", "Bob,NA"), "'colour' has 'NA' among words.*--missing NA"),
        (make_csv().replace("65.2", "about 65"), "'mass', row 2: 'about 65' is not a number"),
        (make_csv().replace("65.2,4", '65.2,"4'), "quote on line 3 is never closed"),
        (make_csv().encode("utf-16-le"), "UTF-16"),
        (b"\x1f\x8b\x08 broken", "Cannot read"),
        (b"PK\x03\x04 broken", "workbook"),
        (",a,b\na,0,1\nb,1,0\nc,2,2\n", "'c' is not both a row and a column"),
    ],
)
def test_load_names_cause_of_invalid_table(load_content, content, message, use_polars, monkeypatch):
    if use_polars:
        monkeypatch.setattr(delimited_text, "_POLARS_MIN_CHARACTERS", 0)
    with pytest.raises(InputError, match=f"(?s)table.csv: .*{message}"):
        load_content(content)


def test_load_resolves_na_in_text_column_by_option_or_context(load_content):
    countries = "country,size\nDE,1\nNA,2\nDE,1\nFR,2\n"
    assert load_content(countries, missing="NA").codes[:, 0].tolist() == [0, -1, 0, 1]
    assert load_content(countries, missing="?").codes[:, 0].tolist() == [0, 2, 0, 1]
    assert load_content('"x","y"\n"a",1\nNA,2\n"a",1\n').codes[:, 0].tolist() == [0, -1, 0]
    assert load_content("x,y\nred,NA\nNA,2\nred,1\n").codes.tolist() == [[0, -1], [-1, 1], [0, 0]]


def test_load_distinguishes_zero_padded_codes(load_content):
    assert load_content("code,y\n007,a\n7,a\n7.0,b\n").codes[:, 0].tolist() == [0, 1, 1]


def test_load_keeps_first_row_without_header(load_content):
    table = load_content("red,small\nred,large\nblue,small\n")
    assert len(table) == 3 and "no header" in table.notes[1]


def test_load_distinguishes_header_from_title_and_comment(load_content):
    rows = "red,1\nred,2\nblue,1\n"
    assert load_content("Survey, spring\n\ncolour,m\n" + rows).columns == ["colour", "m"]
    assert load_content("colour,m\n\n" + rows).columns == ["colour", "m"]
    assert load_content("# saved today\n# of legs,m\n" + rows).columns == ["# of legs", "m"]


def test_load_prefers_explicit_roles_to_inference(load_content):
    table = load_content(
        make_csv().replace("?", "1"),
        id="name",
        ignore="colour",
        truth="answer",
        weights="legs",
        categorical="mass",
    )
    assert (table.columns, len(table.categories[0])) == (["mass"], 6)
    assert table.truth.tolist() == [1, 2, 2, 0, 1, 0]
    assert table.weights.tolist() == [4, 4, 2, 1, 2, 4]
    assert "name" in load_content(make_csv(), id="none").columns
    with pytest.raises(InputError, match="Did you mean 'colour'"):
        load_content(make_csv(), ignore="color")


def test_load_bins_incomes_but_not_dense_integer_codes(load_content):
    rng = np.random.default_rng(0)
    rows = zip(rng.integers(300, size=900), rng.integers(20_000, 90_000, 900), strict=True)
    table = load_content("code,income\n" + "".join(f"{a},{b}\n" for a, b in rows))
    assert len(table.categories[0]) > 270 and len(table.categories[1]) == 4


@pytest.mark.parametrize("content", [",a,b,c\na,,2,-1\nb,2,,-3\nc,-1,-3,\n", "3\n2 -1\n-3\n"])
def test_load_reads_labelled_and_cplib_weight_matrices(load_content, content):
    assert load_content(content, problem="condorcet").values.tolist() == [
        [0, 2, -1],
        [2, 0, -3],
        [-1, -3, 0],
    ]


def test_load_rejects_declared_size_above_limit(load_content):
    with pytest.raises(InputError, match="limit"):
        load_content("900000000\n1 2 3\n", format="cplib")


def test_felines_weights_equal_cplib_wildcats(data):
    codes = load("felines").codes
    weights = 2 * (codes[:, None] == codes).sum(axis=2) - 14
    assert (weights * (1 - np.eye(30, dtype=int)) == load("wildcats").values).all()
