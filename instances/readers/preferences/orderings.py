"""Read orderings, in which cell j of a row, or of a column, holds the option with rank j."""

import re
from dataclasses import replace

import numpy as np

from relagg.core.errors import InputError, make_ambiguity_error
from relagg.core.jit.kernels import Array
from relagg.instances.input_source import InputSource
from relagg.instances.loaded_input import LoadedInput
from relagg.instances.readers.name_index import NameIndex, has_duplicate_names
from relagg.instances.readers.preferences.answer_columns import (
    find_candidate_columns,
    find_rank_columns,
    group_by_shared_values,
    split_grid_name,
)
from relagg.instances.readers.preferences.assembly import assemble_input, assemble_respondent_rows
from relagg.instances.readers.preferences.ballot_marks import (
    check_no_vote_marks,
    is_option_name,
    select_ranking,
)
from relagg.instances.readers.preferences.ranks import convert_ranks
from relagg.instances.readers.preferences.score_values import holds_rank_words
from relagg.instances.readers.protocol import Confidence, Detection
from relagg.instances.readers.sampling import sample_columns
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.header_keywords import (
    COUNT,
    ITEM,
    RANK,
    RESPONDENT,
    find_serial_prefix,
    parse_rank,
)
from relagg.instances.tabular.id_columns import is_id_name, is_row_counter
from relagg.problems.orders.preferences import check_size

_ROW_SUGGESTION = ("each row lists options from best to worst", "--format orderings")
_COLUMN_SUGGESTION = (
    "each column lists options from best to worst",
    "--format orderings --options rows",
)


def detect_layout(source: InputSource) -> Detection | None:
    if _find_rank_groups(source):
        return Detection(Confidence.HIGH, *_ROW_SUGGESTION)
    columns = _find_option_columns(source, as_text=True)
    if not columns or source.read_options.better:
        return None
    # Under `Rate these [Fig]`, the options are in the header and not in the cells.
    if all(split_grid_name(column)[0] for column in columns):
        return None
    rows_repeat, columns_repeat = _detect_repeated_options(source, columns)
    if rows_repeat or source.read_options.options == "rows":
        return None if columns_repeat else Detection(Confidence.MEDIUM, *_COLUMN_SUGGESTION)
    prefix = find_serial_prefix([column.name for column in columns])
    has_neutral_names = prefix is not None and prefix not in ITEM and prefix not in RESPONDENT
    # Two columns may be a winner and a loser in either order, and a Latin square can be transposed.
    is_unambiguous = len(columns) > 2 and (columns_repeat or not source.sheet.has_header)
    confidence = Confidence.HIGH if has_neutral_names and is_unambiguous else Confidence.LOW
    return Detection(confidence, *_ROW_SUGGESTION, () if columns_repeat else (_COLUMN_SUGGESTION,))


def read_layout(source: InputSource) -> LoadedInput:
    read_options = source.read_options
    if groups := _find_rank_groups(source):
        columns = select_ranking(groups)
    else:
        columns = _find_option_columns(source, as_text=True)
        columns = columns or _find_option_columns(source, as_text=False)
    if not columns:
        raise InputError("No two columns list the same options.")
    rows_repeat, columns_repeat = _detect_repeated_options(source, columns)
    if read_options.options is None:
        is_transposed = rows_repeat and not columns_repeat
    else:
        is_transposed = read_options.options == "rows"
    _check_not_ranks(source, columns, fits_ranks=rows_repeat or not columns_repeat)
    options = NameIndex(source)
    orderings = _encode_cells(options, columns)
    if is_transposed:
        orderings = orderings[:, _sort_rows_by_rank(source, columns)].transpose(1, 0, 2)
    check_size(orderings.shape[1], len(options.names))
    ranks, is_repeated = _invert_orderings(options.sort_names(orderings), len(options.names))

    # A placeholder for an unused rank is repeated in many of the orderings that contain it.
    is_placeholder = is_repeated.sum(axis=0) > np.maximum(1, (~np.isnan(ranks)).sum(axis=0) / 3)
    placeholders = [options.names[option] for option in np.flatnonzero(is_placeholder)]
    check_no_vote_marks(source, options.names, placeholders)
    notes = []
    if repeat_count := int(is_repeated.any(axis=1).sum()):
        notes.append(
            f"Lists that mark an option twice, where the first mark counts: {repeat_count:,}."
        )
    preferences = convert_ranks(ranks, options.names, read_options.unranked)
    if not is_transposed:
        loaded = assemble_respondent_rows(
            source, preferences, columns, "a column per place", notes, options="columns"
        )
        return replace(loaded, is_guess=not groups)
    if source.sheet.has_header:
        preferences = replace(preferences, rows=[column.name for column in columns])
    layout = "a list in each column"
    others = [column for column in source.columns if column not in columns]
    loaded = assemble_input(
        source, preferences, layout, other_columns=others, notes=notes, options="rows"
    )
    # A rank column or a row counter orders the rows, and holds no answers.
    unused_columns = [c for c in others if not (c.name in RANK or is_row_counter(c))]
    return replace(loaded, unused_columns=unused_columns, is_guess=True)


def _check_not_ranks(source: InputSource, columns: list[Column], fits_ranks: bool) -> None:
    """Raise an error if the cells may be the ranks of options that another column names."""
    if source.read_options.format == "orderings" or any(c.numbers is None for c in columns):
        return
    labels = [
        column
        for column in find_candidate_columns(source)
        if len(column.values) == len(column) > 1 and column.name not in RESPONDENT
        if column.numbers is None or column.name in ITEM
    ]
    if labels and (fits_ranks or any(label.name in ITEM for label in labels)):
        raise make_ambiguity_error(
            f"Column {labels[0].name!r} may name the options.",
            ("each number is the rank of its row", "--options rows"),
            ("the numbers are options", "--format orderings"),
        )


def _find_rank_groups(source: InputSource) -> list[list[Column]]:
    return [] if source.read_options.options == "rows" else find_rank_columns(source)


def _find_option_columns(source: InputSource, as_text: bool) -> list[Column]:
    """Return the largest group of text columns, or of numeric columns, with the same options."""
    candidates = [
        column
        for column in find_candidate_columns(source)
        if column.name not in COUNT
        and column.name not in RANK
        and not (is_id_name(column.name) and len(column.values) == len(column))
    ]
    samples = {
        column: sample
        for column, sample in sample_columns(candidates).items()
        if sample.sample_values
        and (sample.numbers is None) == as_text
        # The cells of a grid question are ranks, and not options.
        and not holds_rank_words(sample)
    }
    columns = list(samples)
    # If all respondents agree, the columns share no option, and only serial names link them.
    has_serial_names = find_serial_prefix([column.name for column in columns]) is not None
    if has_serial_names and (source.sheet.has_header or as_text):
        return columns
    groups = group_by_shared_values(samples)
    largest_group = groups[0] if groups else []
    # With an explicit format, all columns count, unless a group has under half of them.
    is_minority_group = 0 < 2 * len(largest_group) < len(columns)
    if source.read_options.format == "orderings" and not is_minority_group:
        return columns if len(columns) > 1 or source.read_options.options == "rows" else []
    return largest_group


def _detect_repeated_options(source: InputSource, columns: list[Column]) -> tuple[bool, bool]:
    """Return whether most rows repeat an option, and whether any column does."""
    indices = NameIndex(source).encode_columns(sample_columns(columns).values())
    rows_repeat = has_duplicate_names(indices).mean() > 0.5
    return bool(rows_repeat), bool(has_duplicate_names(indices.T).any())


def _encode_cells(options: NameIndex, columns: list[Column]) -> Array:
    """Return the options by column, row and position among the cell's ties, padded with -1."""

    def encode_tie(text: str) -> list[int]:
        names = map(str.strip, re.split("[=~]", text))
        return [options.add_name(name) for name in names if is_option_name(name)]

    tie_groups_by_column = [list(map(encode_tie, column.texts)) for column in columns]
    max_tie_size = max(1, *(len(tie) for tie_groups in tie_groups_by_column for tie in tie_groups))
    encoded_columns = []
    for column, tie_groups in zip(columns, tie_groups_by_column, strict=True):
        padded_groups = [tie + [-1] * (max_tie_size - len(tie)) for tie in tie_groups]
        encoded_columns.append(np.array(padded_groups, np.int32)[column.codes])
    return np.array(encoded_columns)


def _invert_orderings(orderings: Array, option_count: int) -> tuple[Array, Array]:
    """Return, by respondent and option, the best rank (or NaN) and whether the option repeats.

    `orderings` holds options by rank, respondent and position among ties.
    """
    respondents = np.arange(orderings.shape[1])
    # The extra column receives the padding, -1.
    ranks = np.full((len(respondents), option_count + 1), np.nan, np.float32)
    is_repeated = np.zeros(ranks.shape, bool)
    for rank in reversed(range(len(orderings))):  # A better rank overwrites a worse one.
        for option_indices in orderings[rank].T:
            cells = respondents, option_indices
            is_repeated[cells] |= ~np.isnan(ranks[cells])
            ranks[cells] = rank
    return ranks[:, :-1], is_repeated[:, :-1]


def _sort_rows_by_rank(source: InputSource, ordering_columns: list[Column]) -> Array:
    """Return the row indices from best to worst: by a rank column, or else in the file's order."""
    for column in source.columns:
        if column not in ordering_columns and column.name in RANK and not is_row_counter(column):
            ranks = [parse_rank(text) or parse_rank(f"#{text}") or 0 for text in column.texts]
            return np.argsort(np.array(ranks)[column.codes], kind="stable")
    return np.arange(len(source.sheet))
