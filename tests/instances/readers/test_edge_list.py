"""The roles of an edge list's columns."""

import pytest

from relagg import load
from relagg.core.errors import AmbiguityError, InputError


@pytest.fixture
def load_edges(tmp_path):
    def write_and_load(text, **options):
        (tmp_path / "edges.csv").write_text(text.replace(" ", "\n"))
        return load(tmp_path / "edges.csv", format="edges", **options)

    return write_and_load


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight,kind a,b,3,ally b,c,2,foe c,d,1,ally",
        "source,target,weight,kind a,b,3,ally b,c,-2,foe c,d,1,ally",
        "Pair,Pair,Measure from,to,weight a,b,3 b,c,-2 c,d,1",
        "name_l,name_r,city_l,city_r,score a,b,x,x,3 b,c,x,y,-2 c,d,y,y,1",
    ],
)
def test_edge_list_finds_endpoints_and_signed_weights(load_edges, text):
    graph = load_edges(text)
    assert graph.rows == list("abcd")
    assert graph.values.diagonal(1).tolist() == [3, -2, 1]


@pytest.mark.parametrize(
    "text",
    [
        "row,id_1,id_2,score 1,1,3,2 2,3,4,-1 3,4,5,1",
        "id_1,city_1,id_2,city_2,score a,x,b,x,2 b,x,c,y,-1 c,y,d,y,1",
    ],
)
def test_edge_list_asks_if_other_columns_fit_endpoints_better(load_edges, text):
    with pytest.raises(AmbiguityError, match="--column source=id_1 --column target=id_2"):
        load_edges(text)


def test_edge_list_names_unused_column_of_unknown_words(load_edges):
    with pytest.raises(AmbiguityError, match="'tie'"):
        load_edges("source,target,tie a,b,warm b,c,cold c,d,warm a,d,cold")


def test_edge_list_rejects_signs_as_endpoint(load_edges):
    with pytest.raises(InputError, match="besides their signs"):
        load_edges("target,relation a,friend b,enemy b,enemy c,friend", header=True)


def test_edge_list_asks_if_nonnegative_column_is_not_named_as_weight(load_edges):
    text = "source,target,year a,b,1990 b,c,2001 c,d,1990"
    with pytest.raises(AmbiguityError, match=r"--column weight=year.*--ignore year"):
        load_edges(text)
    assert load_edges(text, ignore="year").values.diagonal(1).tolist() == [1, 1, 1]
    assert load_edges(text, weights="year").values.diagonal(1).tolist() == [1990, 2001, 1990]
