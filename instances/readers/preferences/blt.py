"""Read BLT, the ballot format of election counting programs (Hill, Wichmann and Woodall, 1987).

A file has the numbers of candidates and seats, optionally the negated numbers of the withdrawn
candidates, a line per ballot that ends in 0, a line `0`, the candidates' names, and a title. Its
CSV form has commas between the numbers, and may lack the zeros.
"""

import csv
import re
from dataclasses import replace

import numpy as np

from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array
from relagg.core.text import format_count
from relagg.instances.input_source import InputSource
from relagg.instances.loaded_input import LoadedInput
from relagg.instances.readers.preferences.ranks import convert_ballots
from relagg.instances.readers.protocol import CERTAIN_DETECTION, Detection
from relagg.instances.tabular.comments import strip_comments
from relagg.instances.tabular.header_keywords import find_serial_prefix
from relagg.problems.orders.preferences import check_size

_HEADER = re.compile(r"(?>\s|[#%].*)*+(\d{1,6})[ \t,;]+\d+[ \t,;]*([#%].*)?\n")
_END_OF_BALLOTS = re.compile(r"(?m)^(?:[ \t]*(?P<zero>0)[ \t,;]*([#%].*)?$|(?=\"*[^\W\d]))")
# The groups are the ballot's weight and its candidates, after an optional id in parentheses.
_BALLOT = re.compile(r"(?:\([^)]*\)\s*)?(\d+(?:\.\d+)?)(\s[-=\d\s]*|)")
# This matches the numbers before a comment that follows them without a space.
_COMMENTED_NUMBERS = re.compile(r"(?m)^(?:\(.*?\))?[-=\d \t,;.]++(?=[#%])")
_PREFLIB_NAME_PREFIX = re.compile(r"(?im)^# ?ALTERNATIVE NAME \d+:")
_CAPITALIZED_SURNAME = re.compile(r" \S*[A-Z]{2}\w*$")
# A quote inside a field, as around a nickname, does not end it.
_FIELD_END = re.compile(r'"++[\s,;]*+(?:"+|(?=[^"]*$))')


def detect_layout(source: InputSource) -> Detection | None:
    ends_with_names = _HEADER.match(source.prefix) and re.search(r"[^\W\d]", source.text[-1000:])
    header = ends_with_names and _HEADER.match(source.text)
    if not header or not (end := _END_OF_BALLOTS.search(source.text, header.end())):
        return None
    # Without the line `0`, only a line per candidate and a title distinguish BLT from a table.
    name_count = len(re.findall(r"(?m)^.*?[^\W\d]", source.text[end.end() :]))
    has_all_names = name_count == int(header[1]) + 1 > 2 and end.start() > header.end()
    return CERTAIN_DETECTION if has_all_names or (end["zero"] and name_count) else None


def read_layout(source: InputSource) -> LoadedInput:
    notes: list[str] = []
    text = _COMMENTED_NUMBERS.sub(r"\g<0> ", _PREFLIB_NAME_PREFIX.sub("", source.text))
    text = strip_comments(text, notes)
    header = _HEADER.match(text)
    if not header or not (end := _END_OF_BALLOTS.search(text, header.end())):
        raise InputError("A BLT file starts with two numbers, and its ballots end with a line '0'.")
    candidate_count = int(header[1])
    names = _parse_names(text[end.end() :], candidate_count, notes, is_csv=not end["zero"])
    body = text[header.end() : end.start()].replace(",", " ").replace(";", " ").split("\n")
    first_line_number = header[0].count("\n") + 1
    lines = [(n, line) for n, line in enumerate(map(str.strip, body), first_line_number) if line]
    withdrawn_tokens = []
    if lines and lines[0][1].startswith("-"):
        withdrawn_tokens = lines.pop(0)[1].split()
    if not lines:
        raise InputError("It has no ballots.")
    ranks, weights = _parse_ballots(lines, candidate_count, is_terminated=bool(end["zero"]))

    active = [j for j in range(candidate_count) if f"-{j + 1}" not in withdrawn_tokens]
    name_by_number = {str(j + 1): names[j] for j in active}
    preferences = convert_ballots(ranks[:, active], name_by_number, source.read_options)
    notes += [f"{names[j]!r} has withdrawn." for j in range(candidate_count) if j not in active]
    preferences = replace(preferences, weights=weights, notes=tuple(notes))
    if not (weights % 1).any():
        preferences = replace(preferences, weight_type="frequency")
    return LoadedInput(preferences, layout="BLT ballots")


def _parse_names(trailer: str, candidate_count: int, notes: list[str], is_csv: bool) -> list[str]:
    """Return the candidates' names, a line each, unless there are too few lines for that."""
    lines = [line for text in trailer.split("\n") if (line := text.strip().rstrip(",;"))]
    rows = [next(csv.reader([line])) if is_csv else _split_fields(line) for line in lines]
    fields = [field for row in rows for field in row]
    if len(rows) <= candidate_count <= len(fields) <= candidate_count + 1:
        return fields
    # A last line with fewer fields than each candidate's line is the title.
    if len(rows) > 1 and len(rows[-1]) < min(map(len, rows[:-1])):
        rows.pop()
    if len(rows) < candidate_count:
        raise InputError(f"It declares {candidate_count} candidates, but names {len(rows)}.")
    if (extra_count := len(lines) - candidate_count - 1) > 0:
        notes.append(f"Skipped {format_count(extra_count, 'line')} after the title.")
    # A number or a party may precede the name. Official lists have the surname in capitals.
    columns = [list(column) for column in zip(*rows[:candidate_count], strict=False)]
    if len(columns) > 2 and find_serial_prefix(columns[0]) is not None:
        del columns[0]
    return max(columns, key=lambda names: all(map(_CAPITALIZED_SURNAME.search, names)))


def _split_fields(line: str) -> list[str]:
    fields = _FIELD_END.split(line.lstrip('"')) if line[0] == '"' else [line]
    return [field.replace('""', '"') for field in fields if field] or [""]


def _parse_ballots(
    lines: list[tuple[int, str]], candidate_count: int, is_terminated: bool
) -> tuple[Array, Array]:
    """Return the ranks by ballot and candidate, and each ballot's weight. 0 is a skipped rank."""
    check_size(len(lines), candidate_count)
    ranks = np.full((len(lines), candidate_count), np.nan)
    weights = np.zeros(len(lines))
    for row, (line_number, line) in enumerate(lines):
        ballot = _BALLOT.fullmatch(line)
        if not ballot or (is_terminated and not ballot[2].endswith((" 0", "\t0"))):
            raise InputError(f"Line {line_number} is not a count, candidates' numbers, and a 0.")
        weights[row] = float(ballot[1])
        # For a repeated candidate, the better rank overwrites the worse one.
        for rank, tier in reversed(list(enumerate(ballot[2].split()))):
            for candidate in map(float, tier.replace("=", " ").replace("-", " ").split()):
                if candidate > candidate_count:
                    raise InputError(f"Line {line_number} has unknown candidate {candidate:.0f}.")
                if candidate:
                    ranks[row, int(candidate) - 1] = rank
    return ranks, weights
