"""Drop the rows of a table that are not data. Each function appends its messages to `notes`."""

import re

import numpy as np

from relagg.core.errors import InputError
from relagg.core.text import format_count
from relagg.instances.tabular.cell_text import (
    AMBIGUOUS_NA_KEYS,
    MISSING_KEYS,
    make_key,
    normalize_text,
)
from relagg.instances.tabular.columns import Column

# Two dashes are not a rule, because they are a level of the scale from `--` to `++`.
_HORIZONTAL_RULE = re.compile(r"""(?m)^(?=.*(?:---|===|--\|))[-=+|:,;"\t ]+$""")
_FOOTNOTE = re.compile(r"(?i)(source|notes?)\b|[*©]")
_SUMMARY_LABEL = re.compile(r"(?i)(grand )?totals?:?|sum|mean|average")
_MAX_FOOTER_ROWS = 5


def remove_horizontal_rules(text: str, notes: list[str]) -> str:
    """Replace every line of dashes by a blank line, if one of the first 10 lines is such a line."""
    if not _HORIZONTAL_RULE.search("\n".join(text[:1_000_000].split("\n", 10)[:10])):
        return text
    text, rule_count = _HORIZONTAL_RULE.subn("", text)
    notes.append(f"Skipped {format_count(rule_count, 'rule')} of dashes.")
    return text


def drop_non_data_rows(columns: list[Column], has_header: bool, notes: list[str]) -> list[Column]:
    """Drop empty unnamed columns, blank rows, repeated headers, a row of units, and footers."""
    columns = [c for c in columns if (has_header and c.name) or any(map(str.strip, c.values))]
    if not columns:
        raise InputError("The file is empty.")
    # These count, for each row, its nonempty cells and its cells that equal their column's name.
    filled_counts = np.zeros(len(columns[0]), np.int32)
    heading_counts = np.zeros(len(columns[0]), np.int32)
    for column in columns:
        texts = list(map(str.strip, column.values))
        filled_counts += np.array(list(map(bool, texts)))[column.codes] if "" in texts else 1
        if has_header and column.name in texts:
            heading_counts += np.array([text == column.name for text in texts])[column.codes]
    is_data = (filled_counts > 0) & (heading_counts < len(columns))
    if repeat_count := int(np.count_nonzero(heading_counts == len(columns))):
        notes.append(f"The header comes again in {format_count(repeat_count, 'row')}, left out.")
    first_row = int(is_data.argmax())
    if has_header and is_data.sum() > 2 and _is_unit_row(columns, first_row):
        is_data[first_row] = False
        notes.append("The row under the header holds units, and is not data.")

    first_column = columns[0]
    for row in np.flatnonzero(is_data)[:0:-1][:_MAX_FOOTER_ROWS].tolist():
        code = first_column.codes[row]
        text = normalize_text(first_column.values[code])
        is_footnote = filled_counts[row] == 1 < len(columns) and _FOOTNOTE.match(text)
        if not (is_footnote or _SUMMARY_LABEL.fullmatch(text)):
            break
        if np.count_nonzero(first_column.codes == code) > 1:
            break
        is_data[row] = False
        notes.append(f"The last row, {text!r}, is not data.")
    if is_data.all():
        return columns
    data_rows = np.flatnonzero(is_data)
    return [column.take(data_rows) for column in columns]


def _is_unit_row(columns: list[Column], row: int) -> bool:
    """Return whether `row` has a unit, in brackets or above a numeric column, and no data cell."""
    has_unit = False
    is_blank_first = not columns[0].values[columns[0].codes[row]].strip()
    for column in columns:
        code = column.codes[row]
        key = make_key(normalize_text(column.values[code]))
        is_unique = np.count_nonzero(column.codes == code) == 1
        if key in ("", "-"):
            # A dash is a unit above numbers, or if its row has no name and it does not recur.
            is_unit = key and (column.numbers is not None or (is_blank_first and is_unique))
            has_unit = has_unit or bool(is_unit)
            continue
        if not re.fullmatch(r"[(\[]\D*[)\]]", key):
            if not is_unique or re.match(r"[-+.]?\d", key):
                return False
            if key in MISSING_KEYS | AMBIGUOUS_NA_KEYS or column.mask_keys({key}).numbers is None:
                return False
        has_unit = True
    return has_unit
