"""Infer the separator of delimited text, and split the text into records."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from relagg.core.errors import InputError

# The zero-based index of the record's first line, and its cells.
type LineRecord = tuple[int, list[str]]

# The separator, the titles and the header are inferred from this many records.
PREVIEW_RECORDS = 200
SEPARATORS = ",;\t|"
# Decoded text never contains NUL, so with this separator each line is a single cell.
_NO_SEPARATOR = "\0"
_LINE_WITH_COUNT = re.compile(
    r"\s*\d[\d.,]*\s*([*×]|x |:(?!\d\d))|.*[^\d\s]\s*([*×]| x|:|\()\s*\d+\)?\s*$"
)


def iterate_records(text: str, separator: str) -> Iterator[LineRecord]:
    """Yield the records of `text` that are not blank."""
    lines = (match[0] for match in re.finditer(r".*\n|.+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line_index = 0
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line_index, cells
            line_index = reader.line_num
    except csv.Error as error:
        raise InputError(f"It cannot be read as a table: {error}. Is a quote left open?") from None


def infer_separator(text: str) -> tuple[str, str]:
    """Return the text and its separator. Space-aligned text is rewritten to have a separator."""
    lines = [match[0] for match in islice(re.finditer(r".*\S.*", text), PREVIEW_RECORDS)]
    preview = "\n".join(lines)
    if all(re.match(r"\d+::", line) for line in lines) and "\t" not in preview:
        return text.replace("::", "\t"), "\t"  # This is the MovieLens format.
    if _are_ballots_with_counts(lines) and not re.search(r"[\t;]", preview):
        return text, _NO_SEPARATOR
    if all(re.fullmatch(r"\s*[\[(].*,.*[\])],?\s*", line) for line in lines):
        return text, _NO_SEPARATOR  # Each line is a bracketed list.
    separator = max(SEPARATORS, key=lambda candidate: _score_separator(text, candidate))
    delimited_count = _score_separator(text, separator)[0]
    body = "\n".join(lines[min(3, len(lines) // 3) :])  # A title may contain any character.
    # A comma between two digits may be a decimal mark, so it does not confirm the separator.
    if delimited_count and re.search(r"[;\t|]|,(?!\d)|(?<!\d),", body):
        return text, separator
    if ">" in body:
        return text, separator if delimited_count > len(lines) / 2 else _NO_SEPARATOR
    for gap_pattern, replacement in ((" {2,}", "\t"), (" +", " ")):
        collapsed_preview = _collapse_gaps(preview, gap_pattern, replacement)
        record_count, width = _score_separator(collapsed_preview, replacement)
        min_record_count = max(2, 0.6 * len(lines), delimited_count)
        if width == 2 and replacement == " ":
            min_record_count = len(lines)  # Two-word names under a one-word header are one column.
        if record_count < min_record_count:
            continue
        may_be_fixed_width = record_count < len(lines) and "  " in preview
        if may_be_fixed_width and (tabbed_text := _split_fixed_width(text, width)):
            return tabbed_text, "\t"
        return _collapse_gaps(text, gap_pattern, replacement), replacement
    return text, separator


def _score_separator(text: str, separator: str) -> tuple[int, int]:
    """Return how many preview records have the most common width above 1, and that width."""
    try:
        records = islice(iterate_records(text, separator), PREVIEW_RECORDS)
        width_counts = Counter(len(cells) for _, cells in records)
    except InputError:
        # With the wrong separator, a line of a wide table is one field that exceeds the limit.
        if max(map(len, text.split("\n"))) > csv.field_size_limit():
            return 0, 0
        raise
    # A character that most lines lack is part of some cells, and is not the separator.
    if 2 * width_counts[1] > width_counts.total() + 4:
        return 0, 0
    scores = ((count, width) for width, count in width_counts.items() if width > 1)
    return max(scores, default=(0, 0))


def _are_ballots_with_counts(lines: list[str]) -> bool:
    """Return whether every line is a ballot with a count, such as `30: A, B, C`.

    The form `30 A, B, C` qualifies only if some first name also occurs at a later rank.
    """
    if all(map(_LINE_WITH_COUNT.match, lines)):
        return True
    ballots = [match for line in lines if (match := re.match(r"\s*\d+ +([^,]+),(.*)", line))]
    later_names = {name.strip() for ballot in ballots for name in ballot[2].split(",")}
    return len(ballots) == len(lines) and any(b[1].strip() in later_names for b in ballots)


def _collapse_gaps(text: str, gap_pattern: str, replacement: str) -> str:
    return re.sub(gap_pattern, replacement, re.sub(r"(?m)^ +| +$", "", text))


def _split_fixed_width(text: str, min_width: int) -> str | None:
    """Insert tabs where every line has a space, or return `None` below `min_width` columns.

    Unlike a split at each line's own spaces, this handles empty cells and cells of several words.
    """
    lines = text.split("\n")
    occupied = {index for line in lines for index, character in enumerate(line) if character != " "}
    starts = sorted(index for index in occupied if index - 1 not in occupied)
    # A gap between the words of a cell has no heading to its right.
    header = next(line for line in lines if line.strip())
    later_spans = zip(starts[1:], [*starts[2:], None], strict=False)
    starts[1:] = [start for start, end in later_spans if header[start:end].strip()]
    if len(starts) < min_width:
        return None
    spans = list(zip(starts, [*starts[1:], None], strict=True))
    return "\n".join("\t".join(line[start:end].strip() for start, end in spans) for line in lines)
