"""The registry of readers, and the selection of the reader for an input.

A reader is selected only if its confidence clearly exceeds that of every other reader. Otherwise
the error lists the plausible layouts, each with the flags that select it.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from relagg.core.errors import InputError, make_ambiguity_error, make_unknown_name_error
from relagg.instances.explanation import check_explanation
from relagg.instances.input_source import InputSource
from relagg.instances.loaded_input import LoadedInput
from relagg.instances.read_options import ProblemName, ReadOptions, ResolvedOptions
from relagg.instances.read_summary import summarize_input
from relagg.instances.readers import (
    cplib_lolib,
    edge_list,
    foreign_formats,
    graph_files,
    matrix,
    pace,
    table,
)
from relagg.instances.readers.preferences import (
    blt,
    comparisons,
    lists,
    long_scores,
    orderings,
    pairs,
    preflib,
    wide_scores,
)
from relagg.instances.readers.protocol import Confidence, Detection, Reader
from relagg.problems.orders.preferences import Preferences


@dataclass(frozen=True)
class ReaderEntry:
    """A reader in the registry.

    Attributes:
        condorcet_formats: The values of `--format` that select it for Condorcet clustering.
        orders_formats: The values of `--format` that select it for preferences.
        is_tabular: Whether it reads a `Sheet`. Any other reader detects its format with certainty.
        max_columns_without_problem: If no problem is specified, a reader of preferences is tried
            on sheets with at most this many columns. It is 0 if the layout can resemble a table.
    """

    reader: Reader
    condorcet_formats: tuple[str, ...] = ()
    orders_formats: tuple[str, ...] = ()
    is_tabular: bool = True
    max_columns_without_problem: float = 0

    def get_formats(self, problem: ProblemName | None = None) -> tuple[str, ...]:
        """Return the reader's formats for `problem`, or for both problems if it is `None`."""
        if problem is None:
            return self.condorcet_formats + self.orders_formats
        return self.condorcet_formats if problem == "condorcet" else self.orders_formats


# The first certain detection ends the search, so the more specific readers come first.
READERS = (
    ReaderEntry(graph_files, ("graph",), ("graph",), is_tabular=False),
    ReaderEntry(preflib, orders_formats=("preflib",), is_tabular=False),
    ReaderEntry(pace, condorcet_formats=("pace",), is_tabular=False),
    ReaderEntry(blt, orders_formats=("blt",), is_tabular=False),
    ReaderEntry(
        cplib_lolib, condorcet_formats=("cplib",), orders_formats=("lolib",), is_tabular=False
    ),
    ReaderEntry(pairs, orders_formats=("pairs", "counts"), max_columns_without_problem=math.inf),
    ReaderEntry(matrix, condorcet_formats=("matrix",), orders_formats=("matrix",)),
    ReaderEntry(comparisons, orders_formats=("comparisons",), max_columns_without_problem=999),
    ReaderEntry(lists, orders_formats=("lists", "rankings"), max_columns_without_problem=999),
    ReaderEntry(long_scores, orders_formats=("long",)),
    ReaderEntry(orderings, orders_formats=("orderings", "rankings")),
    ReaderEntry(wide_scores, orders_formats=("scores", "rankings")),
    ReaderEntry(edge_list, condorcet_formats=("edges",), orders_formats=("edges",)),
    ReaderEntry(table, condorcet_formats=("table",)),
)
# A reader must lead every other reader by this many levels of confidence.
_MIN_CONFIDENCE_LEAD = 2
_NO_LAYOUT_MESSAGE = (
    "It has no comparisons that relagg can find. They may be rankings, scores in numbers, columns "
    "such as 'A>B', or a row per comparison. To name a long file's columns, use --column ROLE=NAME."
)


def list_formats(problem: ProblemName | None = None) -> list[str]:
    """Return the values of `--format` for `problem`, or for both problems if it is `None`."""
    return sorted({name for entry in READERS for name in entry.get_formats(problem)})


def check_format(read_options: ReadOptions) -> None:
    formats = list_formats(read_options.problem)
    if read_options.format is not None and read_options.format not in formats:
        raise make_unknown_name_error("format", read_options.format, formats)


def read_source(source: InputSource) -> LoadedInput:
    """Read `source` with the reader for its layout. The first note summarizes the result."""
    entry = _select_reader(source)
    loaded = entry.reader.read_layout(source)
    if set(source.read_options.reverse) - {"none"} and "reverse" not in loaded.resolved_options:
        raise InputError(f"--reverse applies to ranks or scores, not to {loaded.layout}.")
    if entry.is_tabular:
        check_explanation(source, loaded)
    weight_type = source.read_options.weight_type
    if weight_type is not None and isinstance(loaded.content, Preferences):
        loaded = replace(loaded, content=replace(loaded.content, weight_type=weight_type))
    content = replace(loaded.content, notes=(summarize_input(loaded), *loaded.content.notes))
    resolved_options = ResolvedOptions(format=entry.get_formats()[0]) | loaded.resolved_options
    return replace(loaded, content=content, resolved_options=resolved_options)


def _select_reader(source: InputSource) -> ReaderEntry:
    foreign_formats.reject_foreign_format(source.prefix)
    # The signature of a graph file overrides `--format edges`.
    format_name = "graph" if graph_files.detect_layout(source) else source.read_options.format
    if format_name is not None:
        entries = [entry for entry in READERS if format_name in entry.get_formats()]
        return entries[0] if len(entries) == 1 else _select_by_confidence(source, entries)
    for entry in READERS:
        if not entry.is_tabular and entry.reader.detect_layout(source):
            return entry
    problem = source.read_options.problem
    if problem is None:
        # The input is a table, unless it is certainly preferences.
        problem = "condorcet"
        for entry in READERS:
            if len(source.sheet.columns) <= entry.max_columns_without_problem:
                detection = entry.reader.detect_layout(source)
                if detection and detection.confidence == Confidence.CERTAIN:
                    return entry
    entries = [entry for entry in READERS if entry.is_tabular and entry.get_formats(problem)]
    return _select_by_confidence(source, entries)


def _select_by_confidence(source: InputSource, entries: Iterable[ReaderEntry]) -> ReaderEntry:
    candidates: list[tuple[Detection, ReaderEntry]] = []
    for entry in entries:
        if (detection := entry.reader.detect_layout(source)) is not None:
            if detection.confidence == Confidence.CERTAIN:
                return entry
            candidates.append((detection, entry))
    if not candidates:
        raise InputError(source.sheet.short_row_error or _NO_LAYOUT_MESSAGE)
    candidates.sort(key=lambda candidate: -candidate[0].confidence)
    best_detection, best_entry = candidates[0]
    rivals = [
        detection
        for detection, _ in candidates
        if best_detection.confidence - detection.confidence < _MIN_CONFIDENCE_LEAD
    ]
    offers = [offer for r in rivals for offer in ((r.condition, r.flags), *r.alternatives)]
    if len(rivals) > 1:
        raise make_ambiguity_error("It could be read in several ways.", *offers)
    if best_detection.confidence < (Confidence.HIGH if len(offers) > 1 else Confidence.MEDIUM):
        raise make_ambiguity_error("Its layout is not clear.", *offers)
    return best_entry
