import pytest

from relagg.reports.formats.csv import render_csv_table
from relagg.reports.p_values import P_VALUE_FORMAT, describe_p_value, mark_p_value_floor
from relagg.reports.parts import ReportTable


@pytest.mark.parametrize(
    ("exceedance_count", "replications", "expected"),
    [
        (0, 19, "p ≤ 0.05, from 19 replications"),
        (0, 29, "p ≤ 0.034, from 29 replications"),
        (0, 1000, "p ≤ 0.001, from 1,000 replications"),
        (1, 1000, "p = 0.002"),
        (1, 9999, "p = 0.0002"),
    ],
)
def test_describe_p_value_gives_a_bound_only_at_the_floor(exceedance_count, replications, expected):
    assert describe_p_value((exceedance_count + 1) / (replications + 1), replications) == expected


def test_p_value_floor_is_a_bound_in_a_cell_and_a_number_in_csv():
    table = ReportTable("fit", "", {"p": P_VALUE_FORMAT}, [[mark_p_value_floor(0.05, 19)]])
    assert table.cells == [["≤ 0.05"]]
    assert render_csv_table(table).decode("utf-8-sig").split() == ["p", "0.05"]
