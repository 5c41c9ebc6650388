"""`OrdersProblem` on frames and graphs."""

import networkx as nx
import polars as pl
import pytest

from relagg import InputError, OrdersProblem, load, solve

SCORES = pl.DataFrame({"Plum": [5, 4, 1], "Fig": [3, 5, 2], "Apple": [1, 1, 5]})


def test_frame_is_read_with_keywords_of_load():
    problem = OrdersProblem(SCORES, 2, better="high")
    assert problem.options == ["Plum", "Fig", "Apple"]
    assert problem.counts.tolist() == [[0, 1, 2], [2, 0, 2], [1, 1, 0]]


def test_options_keyword_selects_axis_of_frame():
    frame = SCORES.transpose(include_header=True, header_name="name")
    problem = OrdersProblem(frame, better="high", options="rows")
    assert solve(problem).orders == [["Fig", "Plum", "Apple"]]


def test_digraph_arcs_are_wins():
    graph = nx.MultiDiGraph([(3, 1), (3, 1), (1, 2), (2, 2)])
    graph.add_edge(2, 3, weight=1.5)
    result = solve(OrdersProblem(graph))
    assert (result.orders, result.objective) == ([["2", "3", "1"]], 1)
    assert solve(OrdersProblem(graph, required=[(1, 2)])).orders == [["3", "1", "2"]]


def test_large_digraph_stays_sparse():
    problem = OrdersProblem(nx.cycle_graph(2500, nx.DiGraph))
    assert problem.counts.nnz == 2500
    assert problem.score(problem.solution(range(2500))) == 1


@pytest.mark.parametrize(
    ("data", "keywords", "expected_message"),
    [
        (SCORES, {"beter": "high"}, "Did you mean 'better'"),
        (SCORES, {"cluster": 2}, "Did you mean 'clusters'"),
        (SCORES, {}, "better='high'"),
        (nx.DiGraph([(0, 1)]), {"requires": []}, "Did you mean 'required'"),
        (nx.DiGraph([(0, 1)]), {"better": "high"}, "only be given with an array"),
        (nx.Graph([(0, 1)]), {}, "undirected"),
        (nx.DiGraph([(0, 0)]), {}, "no arc"),
        (nx.DiGraph([(0, 1, {"weight": -1})]), {}, "negative weight"),
        ("votes.csv", {}, "relagg.load"),
        (load("felines"), {}, "not Table"),
    ],
)
def test_invalid_input_is_refused_with_its_cause(data, keywords, expected_message):
    with pytest.raises(InputError, match=expected_message):
        OrdersProblem(data, **keywords)
