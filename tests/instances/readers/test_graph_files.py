"""Graph formats, and the refusal of formats that have no reader."""

import pytest

from relagg import load
from relagg.core.errors import InputError

# Each file has the arcs 1 → 2 of weight 3 and 2 → 3 of weight 1, and the isolated node 4.
GML = """# A comment
Creator "x" graph [ directed 1
 node [ id 7 label "1" ] node [ id 8 label "2" ] node [ id 9 label "3" ] node [ id 4 ]
 edge [ source 7 target 8 value 1 ] edge [ source 7 target 8 value 2 ]
 edge [ source 8 target 9 value 1 ] ]"""
GRAPHML = """<?xml version="1.0"?><graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="edge" attr.name="weight" attr.type="double"><default>3</default></key>
<graph edgedefault="directed"><node id="1"/><node id="2"/><node id="3"/><node id="4"/>
<edge id="e" source="1" target="2"/><edge source="2" target="3"><data key="w">1</data></edge>
</graph></graphml>"""
MATRIX_MARKET = "%%MatrixMarket matrix coordinate real general\n% A comment\n4 4 2\n1 2 3\n2 3 1"
DIRECTED_FILES = [
    GML,
    GRAPHML,
    MATRIX_MARKET,
    '% A comment\n*Vertices 4\n1 "1" 0.1 0.2\n*Arcs\n1 2 3\n2 3\n*Edges\n',
    "*Network n\n*Vertices 4\n*Arcslist\n1 2 2 2\n2 3\n",
    "*Vertices 4\n*Matrix\n0 3 0 0\n0 0 1 0\n0 0 0 0\n0 0 0 0\n",
]
UNDIRECTED_FILES = [
    GML.replace("directed 1", ""),
    MATRIX_MARKET.replace("general", "symmetric").replace("1 2 3\n2 3", "2 1 3\n3 2"),
    "*Vertices 4\n*Arcs\n1 2 1\n2 1 2\n*Edges\n2 3 1\n",
]


@pytest.fixture
def load_text(tmp_path):
    def write_and_load(text, **options):
        (tmp_path / "input").write_text(text)
        return load(tmp_path / "input", **options)

    return write_and_load


@pytest.mark.parametrize("options", [{}, {"format": "edges"}])
@pytest.mark.parametrize("text", DIRECTED_FILES + UNDIRECTED_FILES)
def test_graph_file_gives_weights_and_isolated_nodes(load_text, text, options):
    graph = load_text(text, **options)
    assert graph.rows == ["1", "2", "3", "4"]
    assert graph.values.toarray().tolist() == [[0, 3, 0, 0], [3, 0, 1, 0], [0, 1, 0, 0], [0] * 4]


@pytest.mark.parametrize("text", DIRECTED_FILES)
def test_directed_graph_file_gives_wins(load_text, text):
    preferences = load_text(text, problem="orders")
    assert preferences.wins.tolist() == [[3, 0, 0, 1, 0, 0]]
    assert not preferences.losses.any()


@pytest.mark.parametrize("text", UNDIRECTED_FILES)
def test_undirected_graph_file_is_refused_for_orders(load_text, text):
    with pytest.raises(InputError, match="undirected"):
        load_text(text, problem="orders")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GML[:-3], "cannot be read as GML"),
        (GRAPHML[:-3], "cannot be read as GraphML"),
        (MATRIX_MARKET.replace("4 4 2", "4 5 2"), "square"),
        (MATRIX_MARKET.replace("4 4 2", "4 4 2000000000"), "entries"),
        ("*Vertices 9999999999\n", "limit"),
        ("*Vertices 2\n*Edges\n1 3\n", "'3' is not a vertex"),
        (GML.replace("value", "year"), "attribute 'year'"),
        ('{"title": "x"}\n3:A>B\n', "ABIF"),
        ('// x\nstrict digraph "G" {\na -> b\n}', "DOT"),
        ("c x\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS"),
        ('[Event "x"]\n[White "a"]\n\n1. e4 e5 1-0\n', "PGN"),
        ("# x\n=A:[Ann Lee]\n=B:[Bo]\n3:A>B\n", "ABIF"),
        ("3: A/5 > B/2\n2: B/4 > A/0\n", "ABIF"),
    ],
)
def test_malformed_or_foreign_file_is_refused_by_name(load_text, text, message):
    with pytest.raises(InputError, match=message):
        load_text(text, format="edges")
