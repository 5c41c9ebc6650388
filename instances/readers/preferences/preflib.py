"""Read PrefLib's soc, soi, toc and toi files, in the current format and the one until 2022."""

import re
from dataclasses import replace

import numpy as np

from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array
from relagg.instances.input_source import InputSource
from relagg.instances.loaded_input import LoadedInput
from relagg.instances.readers.preferences.ranks import convert_ballots
from relagg.instances.readers.protocol import CERTAIN_DETECTION, Detection
from relagg.instances.tabular.comments import report_comments
from relagg.problems.orders.preferences import check_size

# The legacy format has the number of options, a line `number,name` for each, and the totals.
_LEGACY_START = re.compile(r"\s*(\d{1,6})[ \t]*\n\s*([01]) ?,[^\n]*\n\s*\d+ ?,")
_LEGACY_TOTALS = re.compile(r"(\d+) ?, ?\d+ ?, ?\d+")
_METADATA_LINE = re.compile(r"(?i)\s*+(#.*+\s*+)*?#\s*(ALTERNATIVE\s+NAME|DATA\s+TYPE)")
_METADATA_FIELD = re.compile(r"#\s*(?:[A-Z][A-Z\d ]*|(?i:alternative\s+name\s+\d+\s*)):")
_UNSUPPORTED_TYPE = re.compile(r"(?i)#\s*DATA\s+TYPE\s*:\s*(wmd|tog|mjg|wmg|pwg|dat|csv)")
_OPTION_NAME = re.compile(r"(?im)^\s*#\s*ALTERNATIVE\s+NAME\s+(\d+)\s*:(.*)$")
_VOTER_COUNT = re.compile(r"(?i)#\s*NUMBER\s+VOTERS\s*:\s*(\d+)")
_ORDER_LINE = re.compile(r"(\d{1,15})\s*:([\d\s,{}]*)(?:[#%].*)?")


def detect_layout(source: InputSource) -> Detection | None:
    if _METADATA_LINE.match(source.prefix):
        return CERTAIN_DETECTION
    if legacy_start := _LEGACY_START.match(source.prefix):
        lines = [line for line in source.text.split("\n") if line.strip()]
        totals_index = int(legacy_start[1]) + 1
        if totals_index < len(lines) and _LEGACY_TOTALS.fullmatch(lines[totals_index].strip()):
            return CERTAIN_DETECTION
    return None


def read_layout(source: InputSource) -> LoadedInput:
    """Read each order as one row, weighted by its number of voters."""
    text = source.text
    if data_type := _UNSUPPORTED_TYPE.search(text):
        raise InputError(
            f"It is PrefLib's {data_type[1]} data. relagg reads soc, soi, toc and toi."
        )
    numbered_lines = enumerate(map(str.strip, text.split("\n")), 1)
    lines = [(line_number, line) for line_number, line in numbered_lines if line]
    if legacy_start := _LEGACY_START.match(text):
        totals_index = int(legacy_start[1]) + 1
        name_lines = (line.partition(",") for _, line in lines[1:totals_index])
        name_by_number = {number.strip(): name for number, _, name in name_lines}
        totals_line = lines[totals_index][1] if totals_index < len(lines) else ""
        declared_voters = _LEGACY_TOTALS.fullmatch(totals_line)
        lines = [(n, line.replace(",", ":", 1)) for n, line in lines[totals_index + 1 :]]
    else:
        name_by_number = dict(_OPTION_NAME.findall(text))
        declared_voters = _VOTER_COUNT.search(text)
        lines = [(n, line) for n, line in lines if not _METADATA_FIELD.match(line)]
    notes: list[str] = []
    report_comments(sum("#" in line or "%" in line for _, line in lines), notes)
    order_lines = [(n, line) for n, line in lines if line[0] not in "#%"]
    if not name_by_number or not order_lines:
        raise InputError("A PrefLib file has lines '# ALTERNATIVE NAME 1: ...', and then orders.")
    ranks, voter_counts = _parse_orders(order_lines, list(name_by_number))
    if declared_voters and declared_voters[1] != str(voter_counts.sum()):
        raise InputError(
            f"It declares {declared_voters[1]} voters, but its lines hold {voter_counts.sum()}."
        )
    preferences = convert_ballots(ranks, name_by_number, source.read_options)
    preferences = replace(
        preferences, weights=voter_counts, weight_type="frequency", notes=tuple(notes)
    )
    return LoadedInput(preferences, layout="PrefLib")


def _parse_orders(lines: list[tuple[int, str]], option_numbers: list[str]) -> tuple[Array, Array]:
    """Return the ranks by line and option, and each line's number of voters."""
    index_by_number = {number: index for index, number in enumerate(option_numbers)}
    check_size(len(lines), len(option_numbers))
    ranks = np.full((len(lines), len(option_numbers)), np.nan)
    voter_counts = np.zeros(len(lines), np.int64)
    for row, (line_number, line) in enumerate(lines):
        if not (match := _ORDER_LINE.fullmatch(line)):
            raise InputError(f"Line {line_number} is not of the form 'count: 1,2,{{3,4}}'.")
        voter_counts[row] = int(match[1])
        for rank, tier in enumerate(re.findall(r"\{[^}]*\}|\d+", match[2])):
            for number in re.findall(r"\d+", tier):
                if number not in index_by_number:
                    raise InputError(f"Line {line_number} ranks the unknown option {number}.")
                if not np.isnan(ranks[row, index_by_number[number]]):
                    raise InputError(f"Line {line_number} ranks option {number} twice.")
                ranks[row, index_by_number[number]] = rank
    return ranks, voter_counts
