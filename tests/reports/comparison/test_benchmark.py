import gc
import json
import subprocess
import sys
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from results_directories import read_csv_table, read_result_lines

import relagg
from relagg import CondorcetProblem, InputError, OrdersProblem, load, run_suite

# It has no main guard. Its arguments are the results directory, `SHIFT`, and run_suite's keywords.
SCRIPT = """
import functools, json, sys
import numba
import numpy as np
import relagg

SHIFT = int(sys.argv[2])

@numba.njit
def shift_index(index):
    return index // SHIFT

def use_kernel(problem, run):
    return [shift_index(index) % 4 for index in range(problem.size)]

def assign_blocks(problem, run, width):
    return np.arange(problem.size) // width % 4

def create_closure(width):
    def closure(problem, run):
        return assign_blocks(problem, run, width)
    return closure

class Blocks:
    width = 3
    def __call__(self, problem, run):
        self.width += 1
        return assign_blocks(problem, run, self.width)

problem = relagg.CondorcetProblem(relagg.load("felines"), clusters=4)
create_methods = lambda: [
    use_kernel,
    create_closure(5),
    Blocks(),
    functools.partial(assign_blocks, width=6),
    lambda problem, run: assign_blocks(problem, run, 7),
]
expected = [relagg.solve(problem, method).objective for method in create_methods()]
suite = {"methods": create_methods(), "instances": [problem], "repetitions": 2}
runs = relagg.run_suite(suite, sys.argv[1], **json.loads(sys.argv[3])).runs
assert runs["objective"].to_list() == np.repeat(expected, 2).tolist(), runs.rows()
"""


def run_script(directory, shift, **keywords):
    """Run `SCRIPT`, and return the number of records that are then stored."""
    path = directory / "script.py"
    path.write_text(SCRIPT)
    arguments = [directory / "out", str(shift), json.dumps(keywords)]
    subprocess.run([sys.executable, path, *arguments], check=True)
    return len(read_result_lines(directory / "out"))


def assign_cyclically(problem, run, step=1):
    run.record_statistic("step", step)
    return np.arange(problem.size) // step % problem.min_clusters


def raise_error(problem, run):
    raise ValueError("<script>")


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    table = load("felines")
    suite = {
        "title": "<i>Mine</i>",
        "certificates": True,
        "methods": (
            "exact",
            {"solver": assign_cyclically, "grid": {"step": range(1, 3)}},
            raise_error,
        ),
        "instances": [
            CondorcetProblem(table, clusters=4),
            {"source": "felines:12", "clusters": 3, "threshold": Fraction(2, 3), "max_size": [5]},
        ],
    }
    return run_suite(suite, tmp_path_factory.mktemp("results"))


def test_script_reruns_only_the_changed_function(tmp_path):
    assert run_script(tmp_path, 2, jobs=2) == 10
    assert run_script(tmp_path, 1) == 12


def test_script_runs_on_dask_cluster(tmp_path):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=1, silence_logs=50, **options) as cluster:
        assert run_script(tmp_path, 2, scheduler=cluster.scheduler_address) == 10


def test_runs_have_the_objectives_of_solve(comparison):
    problems = [
        CondorcetProblem(load("felines"), clusters=4),
        CondorcetProblem(load("felines:12"), clusters=3, threshold="2/3", max_size=5),
    ]
    methods = ["exact", assign_cyclically, partial(assign_cyclically, step=2)]
    expected = [relagg.solve(item, method).objective for item in problems for method in methods]
    assert comparison.runs["objective"].drop_nulls().to_list() == expected
    assert comparison.runs["step"].to_list() == [None, 1, 2, None] * 2
    assert comparison.ranking["method"].gather([0, -1]).to_list() == ["exact", "raise_error"]


def test_frames_have_the_columns_of_the_report(comparison, tmp_path):
    assert comparison.write_report(str(tmp_path)) == tmp_path / "report.html"
    assert comparison.runs.columns == list(read_csv_table(tmp_path, "runs")[0])
    ranking_columns = list(read_csv_table(tmp_path, "condorcet-ranking")[0])
    assert comparison.ranking.columns == [*ranking_columns, "problem"]
    assert len(list((tmp_path / "certificates").iterdir())) == 2


def test_load_comparison_equals_the_result_of_run_suite(comparison):
    loaded = relagg.load_comparison(str(comparison.directory))
    assert isinstance(loaded, relagg.Comparison)
    assert loaded.runs.equals(comparison.runs)
    assert loaded.ranking.equals(comparison.ranking)


def test_display_shows_failures_and_escapes_text(comparison):
    assert repr(comparison).startswith("<i>Mine</i>: 8 runs on 2 instances")
    assert "ValueError: <script>" in repr(comparison)
    html = comparison._repr_html_()
    assert "ValueError: &lt;script&gt;" in html
    assert "<i>" not in html


def test_temporary_directory_lives_as_long_as_the_comparison():
    problem = OrdersProblem(counts=[[0, 3], [1, 0]])
    result = run_suite({"methods": lambda problem, run: [[0, 1]], "instances": problem})
    assert result.runs.select("instance", "method", "objective").rows() == [
        ("problem-1", "lambda", 1)
    ]
    directory = result.directory
    assert directory.is_dir()
    del result
    gc.collect()
    assert not directory.exists()


def test_run_suite_writes_nothing_for_invalid_suite(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'exact'"):
        run_suite({"methods": "exakt", "instances": "felines"}, tmp_path / "out")
    assert not (tmp_path / "out").exists()
