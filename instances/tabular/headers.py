"""Distinguish the header from the title rows above it and from the data rows below it."""

import re
from collections import Counter
from enum import Enum, auto

import numpy as np

from relagg.core.errors import make_ambiguity_error
from relagg.instances.tabular.cell_text import NUMERIC_MISSING_KEYS, make_key, normalize_text
from relagg.instances.tabular.header_keywords import find_serial_prefix, is_heading, parse_rank
from relagg.instances.tabular.number_parsing import parse_plain_numbers
from relagg.instances.tabular.separators import SEPARATORS, LineRecord
from relagg.instances.tabular.survey_exports import is_survey_export

_NUMBER = re.compile(r"[-+$€£]?[.,]?\d[\d.,]*(e[-+]?\d+)?%?")
# In a column with this many distinct values, an unseen value is no evidence for a header.
_HIGH_CARDINALITY = 100


class _CellVote(Enum):
    """What a cell of the first row indicates about that row."""

    DATA = auto()
    HEADER = auto()
    UNSEEN = auto()  # The cell is text that does not occur in its column.
    ABSTAIN = auto()


def drop_title_records(records: list[LineRecord], lines: list[str]) -> list[LineRecord]:
    """Return the records from the table's first row on. A title fills few cells of a wide table.

    `lines` are the first lines of the file, before comments and rules of dashes were blanked.
    """
    filled_by_record = [[j for j, cell in enumerate(cells) if cell.strip()] for _, cells in records]
    used_columns = sorted({j for filled_columns in filled_by_record for j in filled_columns})
    for index, filled_columns in enumerate(filled_by_record[:-1]):
        cells = records[index][1]
        next_cells = records[index + 1][1]
        filled_count = len(filled_columns)
        is_sparse = (
            filled_count <= len(used_columns) / 2
            or (filled_count <= 2 and filled_columns[-1] < used_columns[-1])
            or (filled_count == 2 and _precedes_header(records[index:], lines))
        )
        is_r_header = len(next_cells) == len(cells) + 1 > 2 and next_cells[0] == "1"
        is_matrix_header = filled_columns == used_columns[1:]
        is_title = is_sparse and not (
            is_r_header or is_matrix_header or _recurs_below(records, index)
        )
        is_comment = filled_count < len(used_columns) and re.match("sep=|```", cells[0])
        if not (is_title or is_comment) or (filled_count > 2 and is_survey_export(cells)):
            return records[index:]
    return records


def _precedes_header(records: list[LineRecord], lines: list[str]) -> bool:
    """Return whether a blank line and a header follow the first record.

    In a table of two columns, nothing else distinguishes a title with a comma from a header.
    """
    first, second, *later = (line_index for line_index, _ in records[:3])
    has_blank_line = any(not line.strip(f"{SEPARATORS} ") for line in lines[first + 1 : second])
    return has_blank_line and later == [second + 1] and _classify_first_row(records[1:]) is True


def _recurs_below(records: list[LineRecord], index: int) -> bool:
    """Return whether each cell of `records[index]` occurs in a later record, unlike a title."""
    later_keys = {make_key(normalize_text(c)) for _, cells in records[index + 1 :] for c in cells}
    return all(make_key(normalize_text(c)) in later_keys for c in records[index][1] if c.strip())


def detect_header(records: list[LineRecord]) -> bool:
    """Return whether the first record is a header, or raise an error if that is ambiguous."""
    is_header = _classify_first_row(records)
    if is_header is None:
        line_index, cells = records[0]
        excerpt = ", ".join(map(normalize_text, cells[:4]))
        if len(cells) > 4:
            excerpt += ", …"
        raise make_ambiguity_error(
            f"Line {line_index + 1} ({excerpt}) could be a header or data.",
            ("it names the columns", "--header"),
            ("it is data", "--no-header"),
        )
    return is_header


def _classify_first_row(records: list[LineRecord]) -> bool | None:
    """Return whether the first row is a header, by a vote of its cells, or `None` if ambiguous."""
    first_row, *later_rows = (
        [make_key(normalize_text(cell)) for cell in cells] for _, cells in records
    )
    if not later_rows:
        is_single_ranking = len(first_row) == 1 and first_row[0].count(">") > 1
        return not is_single_ranking
    if is_survey_export(records[0][1]):
        return True
    body = [row for row in later_rows if row != first_row]  # Concatenated files repeat the header.
    votes = Counter(
        _classify_cell(key, {row[j] for row in body if j < len(row)} - NUMERIC_MISSING_KEYS)
        for j, key in enumerate(first_row)
        if key not in NUMERIC_MISSING_KEYS
    )
    header_votes = votes[_CellVote.HEADER]
    data_votes = votes[_CellVote.DATA]
    names = [key for key in first_row if key]
    name_set = set(names)
    body_keys = {key for row in body for key in row}

    # Distinct integers, such as years, may name the columns.
    numerals = [name for name in names if _NUMBER.fullmatch(name)]
    if len(numerals) > 1 and all(map(str.isdecimal, numerals)) and len(name_set) == len(names):
        numbers = list(map(float, numerals))
        body_numbers = parse_plain_numbers(body_keys)
        minimum = min(body_numbers, default=np.inf)
        maximum = max(body_numbers, default=-np.inf)
        out_of_range = [not minimum <= number <= maximum for number in numbers]
        are_consecutive = len(numbers) > 2 and set(np.diff(numbers)) == {1}
        if are_consecutive or (all(out_of_range) and data_votes <= len(numbers)):
            return True if any(out_of_range) or not first_row[0] or header_votes else None

    # Serial names in order are a header, unless they are also the options or nodes below.
    serial_names = names[1:] if names and is_heading(names[0]) else names
    if _are_serial_names(serial_names) and not body_keys <= name_set:
        if name_set.isdisjoint(body_keys) or (len(names) > 2 and len(body_keys) > 30):
            return True
        if len(names) > 2 and not header_votes:
            return None

    # If the row is a ranking, its options all recur below, in several columns.
    columns_with_names = {j for row in body for j, key in enumerate(row) if key in name_set}
    if not body or (len(columns_with_names) > 1 and name_set <= body_keys):
        return False
    if header_votes > data_votes / 2 or not data_votes:
        duplicate_count = len(later_rows) - len(body)
        if not duplicate_count or header_votes or find_serial_prefix(names) is not None:
            return True
        return False if duplicate_count > 1 + len(later_rows) / 20 else None
    non_data_votes = header_votes + votes[_CellVote.UNSEEN]
    if data_votes >= non_data_votes and not header_votes:
        return False
    return None if 3 * data_votes >= non_data_votes else True


def _are_serial_names(names: list[str]) -> bool:
    """Return whether `names` share a prefix without digits, and count up from 0 or 1."""
    if not (prefix := find_serial_prefix(names)) or not re.fullmatch(r"\D+", prefix):
        return False
    offsets = {int(name.removeprefix(prefix)) - index for index, name in enumerate(names)}
    return offsets in ({0}, {1})


def _classify_cell(key: str, column_keys: set[str]) -> _CellVote:
    """Compare the `key` of a cell in the first row with the `column_keys` below it."""
    if not column_keys:
        return _CellVote.ABSTAIN
    if key in column_keys:
        return _CellVote.DATA
    if sum(_NUMBER.fullmatch(text) is not None for text in column_keys) > len(column_keys) / 2:
        return _CellVote.DATA if _NUMBER.fullmatch(key) else _CellVote.HEADER
    if is_heading(key) or (parse_rank(key) and not any(map(parse_rank, column_keys))):
        return _CellVote.HEADER
    # Dates and serial names differ from the cells below them only in their digits.
    templates = {re.sub(r"\d+", "0", text) for text in column_keys}
    if re.search(r"\d", key) and re.sub(r"\d+", "0", key) in templates:
        return _CellVote.DATA
    # In a column of rankings, a data cell has the same separator and some of the same options.
    for separator in (">", "[,;|]"):
        list_count = sum(re.search(separator, text) is not None for text in column_keys)
        if list_count > len(column_keys) / 2:
            column_words = {word for text in column_keys for word in re.findall(r"\w+", text)}
            if re.search(separator, key) and not column_words.isdisjoint(re.findall(r"\w+", key)):
                return _CellVote.DATA
            return _CellVote.HEADER
    return _CellVote.UNSEEN if len(column_keys) < _HIGH_CARDINALITY else _CellVote.ABSTAIN
