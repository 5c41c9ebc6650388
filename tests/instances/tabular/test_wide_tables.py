"""Reading of delimited text with very long lines."""

import pytest

from relagg import InputError, load
from relagg.instances.tabular.delimited_text import MAX_COLUMNS


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_load_reads_lines_longer_than_csv_field_limit(tmp_path, separator):
    names = [f"question {index:0200}" for index in range(700)]
    rows = [names, ["yes"] * 700, ["no"] * 700, ["yes"] * 700]
    (path := tmp_path / "wide.csv").write_text("\n".join(map(separator.join, rows)))
    table = load(path)
    assert (list(table.columns), table.codes.shape) == (names, (3, 700))


def test_load_rejects_more_than_max_columns(tmp_path):
    (path := tmp_path / "wide.csv").write_text(("a," * MAX_COLUMNS + "a\n") * 2)
    with pytest.raises(InputError, match="200,001 columns, and the limit is 200,000"):
        load(path)
