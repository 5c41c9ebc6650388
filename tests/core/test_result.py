import pickle
import resource
from dataclasses import replace

import numpy as np
import pytest

from relagg import CondorcetProblem, InputError, OrdersProblem, Preferences, Result, load, solve

# A file in format version 1, as released.
VERSION_1 = """{"format": "relagg result", "version": 1, "status": "optimal", "solver": "exact",
"objective": 1, "bound": 1, "seconds": 0.5, "infeasible": false, "build_seconds": 0.0, "seed": 0,
"claimed": null, "interrupted": false, "overran": false, "trace": [[0.1, 1, 1]],
"metrics": {"f": 23}, "partition": {"labels": [0, 0, 1], "rows": ["x1", "x2", "x3"]}}"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "result.json"


@pytest.mark.parametrize("solver", ["search", "kmodes"])
@pytest.mark.parametrize(
    ("problem_class", "source"),
    [(CondorcetProblem, "felines"), (OrdersProblem, "study1:error=0.5")],
)
def test_result_round_trips_through_json_and_pickle(path, problem_class, source, solver):
    result = solve(problem_class(load(source), 3), solver)
    result.save(path)
    for restored in (Result.load(path), pickle.loads(pickle.dumps(result))):
        assert restored.to_dict() == result.to_dict()
        assert restored.trace == result.trace
        assert restored.describe_clusters() == result.describe_clusters()
        assert restored.cluster_count == len(result.clusters)


def test_load_reads_version_1(path):
    path.write_text(VERSION_1)
    result = Result.load(path)
    assert result.status == "optimal"
    assert result.clusters == [["x1", "x2"], ["x3"]]
    assert result.metrics == {"f": 23}


def test_load_rejects_a_newer_version(path):
    path.write_text(VERSION_1.replace('"version": 1', '"version": 99'))
    with pytest.raises(InputError, match="newer relagg"):
        Result.load(path)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"interrupted": True}, "Objective 1, proven optimal."),
        (
            {"bound": 1 + 1e-7, "tolerance": 1e-6},
            "Objective 1, proven optimal to within a millionth.",
        ),
        ({"bound": None, "timed_out": True}, "Objective 1, not proven optimal. Time ran out."),
        (
            {"bound": 3, "sampled_bound": 2},
            "Objective 1, not proven: bound 3, gap 200.00%. "
            "With 99% confidence, by sampling: bound 2, gap 100.00%.",
        ),
        ({"solution": None, "interrupted": True}, "No solution was found. It was interrupted."),
        ({"solution": None, "infeasible": True}, "No solution exists."),
    ],
)
def test_verdict_states_what_is_proven(path, fields, expected):
    path.write_text(VERSION_1)
    assert replace(Result.load(path), **fields).verdict == expected


def test_result_as_warm_start_is_matched_by_row_name():
    table = load("felines")
    start = solve(CondorcetProblem(table, 4))
    reordered = CondorcetProblem(table.take(np.arange(30)[::-1]), 4)
    assert solve(reordered, "kmodes", start=start).objective == 1304
    with pytest.raises(InputError, match=r"warm start does not fit.*4 clusters, not 5"):
        solve(reordered.with_clusters(5), start=start)


def test_repr_html_escapes_row_names():
    table = replace(load("example-e"), rows=["<script>", "b", "c"])
    html = solve(CondorcetProblem(table))._repr_html_()
    assert "&lt;script&gt;, b" in html
    assert "proven optimal" in html


def test_save_preserves_the_existing_file_on_failure(path):
    path.write_text(VERSION_1)
    result = solve(CondorcetProblem(load("felines")))
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, hard_limit))
    try:
        with pytest.raises(OSError, match=r"result\.json"):
            result.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
    assert path.read_text() == VERSION_1
    assert list(path.parent.iterdir()) == [path]


def test_save_follows_a_symlink_and_preserves_the_file_mode(path, tmp_path):
    path.touch(0o600)
    link = tmp_path / "link.json"
    link.symlink_to(path)
    solve(CondorcetProblem(load("felines"))).save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert Result.load(path).objective == 1304


def test_to_frame_lists_rows_a_ranking_or_each_respondents_order():
    problem = CondorcetProblem(matrix=[[0, 1, -1], [1, 0, -1], [-1, -1, 0]], rows=list("abc"))
    assert solve(problem).to_frame().rows() == [(0, "a", 0), (1, "b", 0), (2, "c", 1)]
    answers = Preferences.from_signs([[-1], [1], [-1]], ["A", "B"])
    ranking = solve(OrdersProblem(answers)).to_frame()
    assert ranking.to_dict(as_series=False) == {"rank": [1, 2], "option": ["B", "A"]}
    respondents = solve(OrdersProblem(answers, 2)).to_frame()
    assert respondents["order"].to_list() == ["B > A", "A > B", "B > A"]


def test_to_frame_raises_without_a_solution():
    with pytest.raises(InputError, match="No solution exists"):
        Result("exact", None, None, None, 0.0, infeasible=True).to_frame()
