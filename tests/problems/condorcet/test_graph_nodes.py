import json

import networkx as nx
import numpy as np
import pytest

from relagg import CondorcetProblem, InputError, Result, solve, verify

NODE_LISTS = [
    [1, 2, 3, 4],
    [3, 2, 1, 0],
    list(np.arange(1, 5)),
    [(0, 0), (0, 1), (1, ("a", 2)), ()],
    ["1", 1, (1,), 2.5],
    ["a", "b", "c", "d"],
]


def build_problem(nodes, **options):
    """Return a path whose optimum is {a}, {b, c, d} only if a and b are apart."""
    graph = nx.Graph()
    graph.add_nodes_from(options.pop("order", nodes))
    graph.add_weighted_edges_from(zip(nodes, nodes[1:], [5, 3, -1], strict=False))
    return CondorcetProblem(graph, apart=[nodes[:2]], together=[nodes[2:]], **options)


@pytest.mark.parametrize("nodes", NODE_LISTS, ids=str)
def test_constraints_and_clusters_use_nodes(nodes, tmp_path):
    problem, expected = build_problem(nodes), [nodes[1:], nodes[:1]]
    result = solve(problem, certificate=tmp_path / "proof")
    assert (result.objective, result.clusters) == (2, expected)
    assert verify(problem, tmp_path / "proof").optimal
    assert str(nodes[0]) in result.describe_clusters()[1][1] and "<table>" in result._repr_html_()

    result.save(tmp_path / "result.json")
    loaded = Result.load(tmp_path / "result.json")
    assert loaded.clusters == expected
    assert json.loads((tmp_path / "result.json").read_text())["version"] == 2
    reordered = build_problem(nodes, order=nodes[::-1])
    for start in (result, result.clusters, loaded):
        assert solve(reordered, "search", start=start).trace[0].objective == 2


def test_save_stores_non_json_nodes_as_names(tmp_path):
    nodes = [frozenset([index]) for index in range(4)]
    result = solve(problem := build_problem(nodes))
    assert result.clusters == [nodes[1:], nodes[:1]]
    result.save(tmp_path / "result.json")
    clusters = Result.load(tmp_path / "result.json").clusters
    assert clusters[1] == ["frozenset({0})"]
    assert solve(problem, "search", start=clusters).trace[0].objective == 2


def test_row_names_do_not_replace_nodes():
    result = solve(build_problem([1, 2, 3, 4], rows="abcd"))
    assert (result.clusters, result.describe_clusters()[1]) == ([[2, 3, 4], [1]], (1, "a"))


def test_constructor_rejects_unknown_node():
    with pytest.raises(InputError, match="The graph has no node 0"):
        CondorcetProblem(nx.path_graph([1, 2, 3, 4]), apart=[[0, 1]])
