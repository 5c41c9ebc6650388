"""The columns of a ranking, for the terminal and the page. It does not load matplotlib."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from relagg.analysis.preferences.ranking_statistics import RankingStatistics
from relagg.reports.parts import ReportTable


class TableColumn(NamedTuple):
    """A column's values, and their format as in `ReportTable.columns`."""

    values: Sequence[object]
    number_format: str = ""


def build_statistics_columns(statistics: RankingStatistics) -> dict[str, TableColumn]:
    """Return the outcomes and the strengths, with their ranks if those differ much."""
    columns = {
        "wins": TableColumn(statistics.wins.tolist(), "count"),
        "draws": TableColumn(statistics.draws.tolist(), "count"),
        "losses": TableColumn(statistics.losses.tolist(), "count"),
        "strength": TableColumn(statistics.strengths.tolist(), "z.2f"),
    }
    if statistics.is_discordant:
        columns["rank by strength"] = TableColumn(statistics.strength_ranks.tolist(), "d")
    return columns


def build_ranking_table(columns: Mapping[str, TableColumn], caption: str = "") -> ReportTable:
    """Return a table of `columns`, whose values are best first, after a column of ranks."""
    values = zip(*(column.values for column in columns.values()), strict=True)
    rows = [(rank, *cells) for rank, cells in enumerate(values, 1)]
    formats = {heading: column.number_format for heading, column in columns.items()}
    return ReportTable("ranking", caption, {"rank": "d"} | formats, rows)
