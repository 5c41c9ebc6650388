import io
import zipfile

import pytest
import xlsxwriter

import relagg
from relagg.core.errors import InputError
from relagg.instances.tabular.containers import read_sheet


def read_cells(content):
    return {column.name: column.get_cells() for column in read_sheet(content).columns}


def test_arff_follows_weka_on_quotes_tabs_weights_and_case(tmp_path):
    path = tmp_path / "genes.arff"
    path.write_text(
        "@RELATION r\n@ATTRIBUTE\t'the gene'\t{AA,Aa} % two\n@attribute note string\n@DATA\n"
        "AA\t'5% it\\'s, so'\t{3} % it's\n\"Aa\", \"5% it's, so\"\n'AA',x,{0.5}\n"
    )
    table = relagg.load(path)
    assert table.columns == ["the gene", "note"]
    assert table.categories == [["AA", "Aa"], ["5% it's, so", "x"]]
    assert table.weights.tolist() == [3, 1, 0.5]
    assert "Skipped 2 comments." in table.notes


def test_merged_cells_of_a_workbook_are_filled_below_the_header():
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as workbook:
        sheet = workbook.add_worksheet()
        sheet.merge_range("B2:D2", "Pots")
        sheet.write_row("B3", ["soil", "light", "water"])
        sheet.merge_range("B4:B5", "clay")
        sheet.write_row("C4", ["sun", "dry"])
        sheet.merge_range("C5:D5", "none")
        sheet.merge_range("B6:D6", "Source: the garden")
    expected = {"soil": ["clay", "clay"], "light": ["sun", "none"], "water": ["dry", "none"]}
    assert read_cells(stream.getvalue()) == expected


def test_merged_cells_of_an_opendocument_sheet_are_filled():
    def format_cell(text, attributes=""):
        tag = f'table:table-cell office:value-type="string" {attributes}'
        return f"<{tag}><text:p>{text}</text:p></table:table-cell>"

    rows = [
        format_cell("soil") + format_cell("light"),
        format_cell("clay", 'table:number-rows-spanned="2"') + format_cell("sun"),
        "<table:covered-table-cell/>" + format_cell("shade"),
    ]
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {namespaces}><table:table table:name="S">{body}'
            "</table:table></office:document-content>",
        )
    assert read_cells(stream.getvalue()) == {"soil": ["clay", "clay"], "light": ["sun", "shade"]}


@pytest.mark.parametrize("header", ["v0,v1,v2", "V1,V2,V3", "id,v0,v1"])
def test_serial_names_are_a_header(header):
    assert list(read_cells(f"{header}\nv812,v17,v9\nv45,v17,v66".encode())) == header.split(",")


def test_serial_names_that_are_ranked_below_are_data():
    assert read_cells(b"c1,c2,c3\nc2,c1,c3\nc3,c1,c2")["x0"] == ["c1", "c2", "c3"]
    with pytest.raises(InputError, match="header or data"):
        read_cells(b"c1,c2,c3\nc2,c5,c3\nc4,c1,c2")


def test_row_of_dashes_is_units_unless_dashes_are_answers():
    assert read_cells(b"name,a,b\n,-,-\nx,1,2\ny,2,1")["a"] == ["1", "2"]
    assert read_cells(b"name,a,b\n,-,-\nx,p,q\ny,q,p")["a"] == ["p", "q"]
    assert read_cells(b"a,b\n-,-\n+,-\n-,+")["a"] == ["-", "+", "-"]


@pytest.mark.parametrize("line", ["# counted on Monday", "---,---"])
def test_header_of_two_columns_above_a_comment_or_rule_is_not_a_title(line):
    table = "salt,mg\nsugar,kg\nmilk,ml"
    assert list(read_cells(f"food,measure\n{line}\n{table}".encode())) == ["food", "measure"]
    assert list(read_cells(f"Stock, May\n\nfood,measure\n{table}".encode())) == ["food", "measure"]
