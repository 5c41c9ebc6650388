"""Reading of BLT files in the forms that election programs and spreadsheets write."""

import pytest

from relagg import InputError, load

BALLOTS = "3 1\n4 2 1 3 0\n1 3 0\n0\n"
NAMES = ["Ann FIG", "Bo PLUM", "Cy PEAR"]
QUOTED_NAMES = '"Ann FIG"\n"Bo PLUM"\n"Cy PEAR"\n"Ward"\n'
FORMS = {
    "quoted": BALLOTS + QUOTED_NAMES,
    "quoted title only": BALLOTS + 'Ann FIG\nBo PLUM\nCy PEAR\n"Ward, East"\n',
    "one line": BALLOTS + '"Ann FIG" "Bo PLUM" "Cy PEAR" "Ward"',
    "party last": BALLOTS + '"Ann FIG" "Red"\n"Bo PLUM" ""\n"Cy PEAR" "Red"\n"Ward"\n',
    "party first": BALLOTS + '"Red" "Ann FIG"\n"SNP" "Bo PLUM"\n"Blue" "Cy PEAR"\n"Ward"\n',
    "no title": BALLOTS + '"Ann FIG" "Red"\n"Bo PLUM" "Blue"\n"Cy PEAR" "Red"\n',
    "PrefLib names": BALLOTS
    + "".join(f"# ALTERNATIVE NAME {j}: {name}\n" for j, name in enumerate(NAMES, 1)),
    "comments": '# a\n3 1 # b\n% c\n4 2 1 3 0 # d\n1 3 0#e\n0 # f\n# "g"\n' + QUOTED_NAMES,
    "skipped ranks": "3 1\n4 2 0 1 - 3 0\n1 0 3 0 0\n0\n" + QUOTED_NAMES,
    "trailing commas": (BALLOTS + QUOTED_NAMES).replace("\n", ",\n"),
    "CSV": "3,1,\n4,2,1,3,\n1,3,\n"
    + "".join(f'"Candidate {j}","{name}","Red",\n' for j, name in enumerate(NAMES, 1))
    + '""Ward, East"",',
    "unquoted CSV": "3,1,,\n4,2,1,3\n1,3,,\n"
    + "".join(f"Candidate {j},{name},Red,\n" for j, name in enumerate(NAMES, 1))
    + "Ward,,,\n",
}


@pytest.fixture
def load_blt(tmp_path):
    def write_and_load(text):
        (path := tmp_path / "election.blt").write_text(text)
        return load(path, problem="orders", unranked="last")

    return write_and_load


@pytest.mark.parametrize("form", FORMS)
def test_every_form_has_the_same_candidates_and_ballots(load_blt, form):
    preferences = load_blt(FORMS[form])
    assert list(preferences.options) == NAMES
    assert preferences.weights.tolist() == [4, 1]
    assert (preferences.wins - preferences.losses).tolist() == [[-1, 1, 1], [0, -1, -1]]


def test_quotes_and_comment_markers_inside_a_name_are_kept(load_blt):
    preferences = load_blt(BALLOTS + '"Ann ""Jo"" Fig"\nBo "Al" Plum\n"List #3"\n"Ward" # note\n')
    assert list(preferences.options) == ['Ann "Jo" Fig', 'Bo "Al" Plum', "List #3"]
    assert "Skipped 1 comment." in preferences.notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BALLOTS + '"Fig" "Red"\n"Plum" "Blue"\n"Ward"\n', "3 candidates, but names 2"),
        ("3 1\n4 2 1\n0\n" + QUOTED_NAMES, "Line 2 is not a count"),
        ("3 1\n4 2 7 0\n0\n" + QUOTED_NAMES, "unknown candidate 7"),
    ],
)
def test_malformed_file_is_refused(load_blt, text, message):
    with pytest.raises(InputError, match=message):
        load_blt(text)


def test_comment_after_a_preflib_order_is_skipped_and_counted(load_blt):
    preferences = load_blt("# ALTERNATIVE NAME 1: A\n# ALTERNATIVE NAME 2: B\n3: 2,1 # 1 late\n")
    assert preferences.losses.tolist() == [[1]]
    assert "Skipped 1 comment." in preferences.notes


def test_preflib_comment_lines_are_counted_without_the_metadata(load_blt):
    text = "# ALTERNATIVE NAME 1: A\n# ALTERNATIVE NAME 2: B\n# recount\n3: 2,1\n% late\n"
    assert "Skipped 2 comments." in load_blt(text).notes


def test_every_skipped_blt_line_and_comment_is_counted(load_blt):
    notes = load_blt(FORMS["comments"] + '"Source"\n').notes
    assert {"Skipped 7 comments.", "Skipped 1 line after the title."} <= set(notes)
