"""Relation problems in a suite: options, senses, library values and external programs."""

import gzip
from itertools import product

import numpy as np
import pytest

from relagg import RelationProblem, load
from relagg.harness.config.load import load_suite
from relagg.harness.evaluation.comparison import load_comparison
from relagg.harness.execution.runner import execute_suite
from relagg.instances.writers.instance_file import InstanceFile

# The optimal bucket order is 0 > 1 = 2, which costs 2 × (0.1 + 0.2 + 0.0502) = 0.7004.
PAIR_ORDER_MATRIX = "3\n0.5 0.9 0.8\n0.1 0.5 0.5502\n0.2 0.4498 0.5\n"


@pytest.fixture
def bucket_library(tmp_path, monkeypatch):
    directory = tmp_path / "data" / "bucket_orders"
    directory.mkdir(parents=True)
    (directory / "tiny.txt.gz").write_bytes(gzip.compress(PAIR_ORDER_MATRIX.encode()))
    (directory / "values.csv").write_text(
        "name,n,best_known,proven,tiers\ntiny,3,0.700,true,\ntiny,3,1.500,false,3\n"
    )
    monkeypatch.setenv("RELAGG_DATA", str(directory.parent))


@pytest.mark.usefixtures("bucket_library")
@pytest.mark.parametrize(
    ("options", "expected_values"),
    [
        ({}, [0.7, 1.5]),
        ({"distance": "bucket", "tiers": ["free", 2, 3]}, [0.7, None, 1.5]),
        ({"relation": "weak"}, [None]),
        ({"problem": "orders"}, [None]),
    ],
)
def test_library_value_applies_only_to_its_own_options(options, expected_values):
    entry = {"source": "bucket_orders/*", **options}
    tasks = load_suite({"methods": "enumerate", "instances": [entry]}).tasks
    references = [task.instance.reference for task in tasks]
    assert [reference and reference.value for reference in references] == expected_values


@pytest.mark.usefixtures("bucket_library")
def test_programs_are_ranked_by_each_instances_sense(tmp_path):
    (tmp_path / "arcs.csv").write_text("source,target\na,b\nb,c\nc,b\na,c\n")
    answers = {"tiers": "0 1 1", "matrix": "1 1 1 0 1 1 0 0 1", "cycle": "1 1 0 0 1 1 1 0 1"}
    methods = [{"name": name, "command": ["echo", answer]} for name, answer in answers.items()]
    methods.append({"name": "clusters", "command": ["echo", "{clusters}"]})
    graph = {
        "source": tmp_path / "arcs.csv",
        "name": "graph",
        "read": {"format": "edges"},
        "relation": "preorder",
        "absent_weight": -1,
    }
    buckets = {"source": "bucket_orders/tiny", "name": "buckets", "distance": "bucket"}
    execute_suite(load_suite({"methods": methods, "instances": [graph, buckets]}), tmp_path / "out")
    runs = {
        (run.instance.name, run.method): run
        for run in load_comparison(tmp_path / "out").evaluated_runs
    }
    for name, best, worse in (("graph", 4, 3), ("buckets", 0.7004, 1.4996)):
        assert runs[name, "tiers"].objective == pytest.approx(best)
        assert runs[name, "matrix"].objective == pytest.approx(worse)
        assert runs[name, "tiers"].is_solved and not runs[name, "matrix"].is_solved
        assert runs[name, "cycle"].record.outcome == "invalid"
        assert runs[name, "clusters"].record.outcome == "unsupported"
    assert runs["buckets", "tiers"].instance.published_proof_source


@pytest.mark.parametrize("options", [{"tie_cost": 0.25}, {"distance": "bucket"}])
def test_file_objective_converts_to_the_problems_objective(options, tmp_path):
    problem = RelationProblem(load("study1:states=2,options=3,respondents=10,error=0.3"), **options)
    instance_file = InstanceFile(problem)
    instance_file.write_file(tmp_path / "instance.txt")
    gains = np.loadtxt(tmp_path / "instance.txt", dtype=int, skiprows=1)
    for tiers in map(np.array, product(range(3), repeat=3)):
        file_objective = int(gains[tiers[:, None] <= tiers].sum())
        score = problem.score(problem.solution(instance_file.convert_answer(tiers)))
        assert instance_file.convert_bound(file_objective) == pytest.approx(score)
