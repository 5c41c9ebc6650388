"""Reading of preferences with ties, missing answers, frequencies and designs."""

import csv

import numpy as np
import pytest

from relagg import InputError, OrdersProblem, load, solve

PREFLIB_HEADER = "# DATA TYPE: toi\n" + "".join(
    f"# ALTERNATIVE NAME {i}: {n}\n" for i, n in enumerate("ABC", 1)
)
# The three respondents answer A > B > C; C > A = B; and B > A with C not compared.
LAYOUTS = {
    "pairs": "A>B,A>C,B>C\n1,1,1\n0,-1,-1\n-1,,\n",
    "pairs reversed": "id;b > a;C<A;B>C\nx;-1;1;1\ny;0;-1;-1\nz;1;NA;NA\n",
    "pairs by name": "A>B,A>C,B>C\nA,A,B\ntie,C,c\nB,?,?\n",
    "counts": "A>B,B>A,A=B,A>C,C>A,B>C,C>B\n1,0,0,1,0,1,0\n0,0,1,0,1,0,1\n0,1,0,0,0,0,0\n",
    "comparisons": "Respondent,Winner,Loser,tie\nx,A,B,\ny,C,A,\nx,a,C,\n"
    "x,B,C,\ny,C,B,\ny,A,B,yes\nz,B,A,\n",
    "chains": "voter,ranking\nx,A > B > C\ny,C > A = B\nz,B>A\n",
    "chains with no header": "A>B>C\nC>A=B\nB>A\n",
    "orderings": "second,first,third\nB,A,C\nA=B,C,\nA,B,\n",
    "uneven rows with no header": "A,B,C\nC,A=B\nB,A\n",
    "ranks": "judge,A,B,C\nx,1,2,3\ny,2,2,1\nz,2,1,\n",
    "preflib": PREFLIB_HEADER + "1: 1,2,3\n1: 3,{1,2}\n1: 2,1\n",
}


@pytest.fixture
def load_content(tmp_path):
    def write_and_load(content, **options):
        (path := tmp_path / "answers.csv").write_text(content)
        return load(path, problem="orders", **options)

    return write_and_load


def list_won_pairs(preferences):
    """Return, for each respondent, the pairs such as "AB" in which the first option won."""
    names = [name.upper() for name in preferences.options]
    pairs = [(a, b) for i, a in enumerate(names) for b in names[i + 1 :]]
    return [
        {a + b for (a, b), n in zip(pairs, wins, strict=True) if n}
        | {b + a for (a, b), n in zip(pairs, losses, strict=True) if n}
        for wins, losses in zip(preferences.wins, preferences.losses, strict=True)
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_load_gives_same_preferences_for_every_layout(load_content, layout):
    preferences = load_content(LAYOUTS[layout], unranked="uncompared")
    assert list_won_pairs(preferences) == [{"AB", "AC", "BC"}, {"CA", "CB"}, {"BA"}]
    assert preferences.ties.sum(axis=1).tolist() == [0, 1, 0]


@pytest.mark.parametrize("layout", ["chains", "orderings", "ranks", "preflib"])
def test_load_requires_unranked_for_incomplete_rankings(load_content, layout):
    with pytest.raises(InputError, match=r"--unranked last.*--unranked uncompared"):
        load_content(LAYOUTS[layout])
    assert list_won_pairs(load_content(LAYOUTS[layout], unranked="last"))[2] == {"BA", "BC", "AC"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("A>B,B>b\n1,1\n", "compares 'B' with itself"),
        ("winner,loser\nA,B\nB,B\n", "Row 2 compares 'B' with itself"),
        ("A>B,A>C\n1,-1\n1,7\n", "Column 'A>C', row 2: '7' is not"),
        ("A>B,A>C\n" + "1,0\n" * 10, "--zero second"),
        ("ranking\nA>B>A\nB>A\n", "Row 1 ranks 'A' twice"),
        ("A,B,size\n1,2,31\n2,1,45\n", "'size'.*--ignore size"),
        ("respondent,winner\nx,A\nx,B\ny,A\n", "no comparisons"),
        (PREFLIB_HEADER + "2: 1,4\n", "Line 5 ranks the unknown option 4"),
        (PREFLIB_HEADER + "# NUMBER VOTERS: 9\n2: 1,2\n", "declares 9 voters"),
    ],
)
def test_load_names_cause_of_invalid_preferences(load_content, content, message):
    with pytest.raises(InputError, match=message):
        load_content(content)


def test_load_reads_zero_as_second_option_on_request(load_content):
    assert list_won_pairs(load_content("A>B,A>C\n" + "1,0\n" * 10, zero="second"))[0] == {
        "AB",
        "CA",
    }


def test_load_multiplies_trial_counts_by_row_frequencies(load_content):
    problem = OrdersProblem(load_content("A>B,B>A,count\n200,100,3\n0,150,1\n"))
    assert problem.counts.tolist() == [[0, 600], [450, 0]]
    assert solve(problem.with_clusters(2)).objective == 300


def test_design_requires_its_pointwise_order(load_content, tmp_path):
    (design := tmp_path / "design.csv").write_text(
        "option,price,size\nc,low,big\nB,low,small\nA,high,big\n"
    )
    problem = OrdersProblem(load_content(LAYOUTS["pairs"], design=design))
    assert np.argwhere(problem.required).tolist() == [[2, 0], [2, 1]]
    assert problem.violations == 2


def test_load_counts_respondent_once_per_group(load_content):
    preferences = load_content(
        "judge,winner,loser,scenario\nx,A,B,s\nx,B,A,t\ny,A,B,t\n", by="scenario"
    )
    assert preferences.covariates["scenario"].tolist() == ["s", "t", "t"]


def test_load_matches_preflib_index_for_every_file(data):
    rows = list(csv.DictReader((data / "preflib/index.csv").read_text("utf-8").splitlines()))
    assert rows
    for row in rows:
        preferences = load(data / "preflib" / row["file"], unranked="uncompared")
        assert (len(preferences.options), preferences.weights.sum()) == (
            int(row["alternatives"]),
            int(row["voters"]),
        )
