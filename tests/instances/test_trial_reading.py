"""An ambiguity error offers only flags that were tried, and that discard no answers."""

import pickle
import shlex

import pytest

from relagg import InputError, load
from relagg.cli.parser import build_parser
from relagg.core.errors import AmbiguityError, make_ambiguity_error, parse_flags
from relagg.instances import trial_reading
from relagg.instances.input_source import InputSource
from relagg.instances.read_options import ReadOptions
from relagg.instances.tabular.messages import format_flag

SCORES = "Plum,Fig,Pear\n70,50,60\n80,55,40\n65,75,45\n"


def capture_error(text, **options):
    source = InputSource(text.encode(), ReadOptions(problem="orders", **options))
    with pytest.raises(InputError) as error_info:
        trial_reading.read_with_trials(source)
    return error_info.value


def mock_first_error(monkeypatch, *flags):
    """Make the read without flags offer `flags`. Return the list of all reads' options."""
    read_source = trial_reading.read_source
    calls = []

    def read_or_raise(source):
        calls.append(source.read_options)
        if len(calls) == 1:
            raise make_ambiguity_error("It is unclear.", *(("so", text) for text in flags))
        return read_source(source)

    monkeypatch.setattr(trial_reading, "read_source", read_or_raise)
    return calls


def test_error_shows_first_answer_in_both_directions():
    high, low = capture_error(SCORES).alternatives
    assert (high.flags, high.preview) == ("--better high", "The first: Plum > Pear > Fig.")
    assert (low.flags, low.preview) == ("--better low", "The first: Fig > Pear > Plum.")


def test_error_drops_failing_alternative_and_completes_partial_one(monkeypatch):
    mock_first_error(monkeypatch, "--format blt", "--format scores")
    flags = [alternative.flags for alternative in capture_error(SCORES).alternatives]
    assert flags == ["--format scores --better high", "--format scores --better low"]


def test_error_without_working_alternative_names_cause_and_no_flag(monkeypatch):
    mock_first_error(monkeypatch, "--ignore Lime")
    error = capture_error(SCORES)
    assert not isinstance(error, AmbiguityError)
    assert "Lime" in str(error)
    assert "--ignore" not in str(error)


def test_trial_count_is_bounded_for_large_input(monkeypatch):
    monkeypatch.setattr(trial_reading, "_MAX_TRIAL_SIZE", len(SCORES))
    calls = mock_first_error(monkeypatch, *(f"--better high --missing {i}" for i in range(9)))
    previews = [alternative.preview for alternative in capture_error(SCORES).alternatives]
    assert len(calls) == 7
    assert [preview.startswith("Not tried") for preview in previews] == [False] * 6 + [True] * 3


@pytest.mark.parametrize(
    ("outcomes", "is_advised"),
    [
        (["home", "away", "home", "away", "split", "split"], False),
        (["1", "2", "1", "2", "1", "Z"], False),
        (["Plum", "Pear", "Pear", "Plum", "Fig", "Fig"], False),
        (["home", "away", "home", "away", "postponed", "postponed"], True),
        (["home", "away", "home", "away", "home", "rain"], True),
    ],
)
def test_missing_is_advised_only_for_outcome_that_is_no_answer(outcomes, is_advised):
    pairs = ["Plum,Fig", "Fig,Pear", "Pear,Plum", "Fig,Plum", "Pear,Fig", "Plum,Pear"]
    rows = [f"{pair},{outcome}" for pair, outcome in zip(pairs, outcomes, strict=True)]
    roles = {"first": "home", "second": "away", "outcome": "result"}
    message = str(capture_error("\n".join(["home,away,result", *rows]), column=roles))
    assert repr(outcomes[-1]) in message
    assert ("--missing" in message) == is_advised


def test_parse_flags_agrees_with_command_line_parser():
    names = ["it's", "--", "-99", "a=b", "", "no-one"]
    flags = f"--no-header {format_flag('ignore', *names)} --decimal , --keep-case"
    arguments = build_parser().parse_args(["rank", "file", *shlex.split(flags)])
    assert arguments.ignore == names
    expected = {"header": [False], "ignore": names, "decimal": [","], "keep_case": [True]}
    assert parse_flags(flags) == expected


def test_load_error_names_keywords_and_survives_pickling(tmp_path):
    (path := tmp_path / "scores.csv").write_text(SCORES)
    with pytest.raises(AmbiguityError, match="keywords: better='high'") as error_info:
        load(path, problem="orders")
    copy = pickle.loads(pickle.dumps(error_info.value))
    assert (str(copy), copy.alternatives) == (str(error_info.value), error_info.value.alternatives)
