"""Find the columns that may hold answers, and group them by question or by shared values."""

import re
from collections.abc import Sequence
from itertools import combinations, compress

import numpy as np

from relagg.core.union_find import find_components
from relagg.instances.input_source import InputSource
from relagg.instances.tabular.cell_text import MISSING_KEYS
from relagg.instances.tabular.columns import Column, select_columns
from relagg.instances.tabular.header_keywords import (
    COVARIATE,
    DURATION,
    NamePattern,
    parse_rank,
    split_rank,
)
from relagg.instances.tabular.id_columns import is_id_name
from relagg.instances.tabular.survey_exports import find_metadata_columns

REPEAT_INDEX = NamePattern(
    "(random )?seed|fold|split|run|rep(eat|etition|licate|lication)?|iter(ation)?|trial|round",
    "task|screen|(choice )?set|heat|flight",
    suffix="id|no|nr|number|index",
)
_TIMESTAMP = NamePattern("(unix )?time ?stamp|date")
# Grouping compares all pairs of columns, so it considers only this many.
_MAX_GROUPED_COLUMNS = 300
_BRACKETED_ITEM = re.compile(r"(?P<question>.*)\[(?P<item>.+)\]")
_DASHED_ITEM = re.compile(r"(?P<question>.+?) - (?P<item>.+)")


def find_candidate_columns(source: InputSource) -> list[Column]:
    """Return the columns other than the id, weights, group, task, survey metadata and times."""
    columns = source.columns
    excluded = {
        source.find_id_column(),
        source.find_weight_column(),
        source.find_group_column(),
        *select_columns(columns, source.read_options.get_role_names("task")),
        *find_metadata_columns(columns),
    }
    return [column for column in columns if column not in excluded and not column.is_temporal]


def select_possible_answers(source: InputSource, columns: Sequence[Column]) -> list[Column]:
    """Return the candidate `columns` that vary, and are not named as covariates, times or ids."""
    return [
        column
        for column in find_candidate_columns(source)
        if column in columns
        and len(column.values) > 1
        and not any(column.name in pattern for pattern in (COVARIATE, DURATION, _TIMESTAMP))
        and (column.name in REPEAT_INDEX or not is_id_name(column.name))
    ]


def group_by_shared_values(samples: dict[Column, Column]) -> list[list[Column]]:
    """Return the groups of two or more columns with overlapping values, largest first.

    `samples` maps each column to its sampled rows. Two columns are linked if they share a quarter
    of the smaller value set, and the groups are the connected components.
    """
    columns = list(samples)[:_MAX_GROUPED_COLUMNS]
    key_sets = [set(samples[column].category_keys) - MISSING_KEYS for column in columns]
    links = [
        (i, j)
        for (i, first), (j, second) in combinations(enumerate(key_sets), 2)
        if 0 < len(first & second) >= min(len(first), len(second)) / 4
    ]
    labels = find_components(len(columns), *np.array(links, np.int64).reshape(-1, 2).T)
    groups = [list(compress(columns, labels == label)) for label in np.unique(labels)]
    return sorted((group for group in groups if len(group) > 1), key=len, reverse=True)


def find_rank_columns(source: InputSource) -> list[list[Column]]:
    """Return, for each question or contest, the columns that are named for ranks, best first."""
    ranks_by_question: dict[str, dict[Column, int]] = {}
    for column in find_candidate_columns(source):
        question_text, item = split_grid_name(column)
        if question_text is None:
            question_text, rank = split_rank(item)
        elif item.isdecimal() and column.sample_values and column.numbers is None:
            rank = parse_rank(f"#{item}")  # LimeSurvey writes rank 2 of Q1 as `Q1[2]`.
        else:
            rank = parse_rank(item)
        if rank is not None:
            ranks_by_question.setdefault(question_text, {})[column] = rank
    groups = list(ranks_by_question.values())
    all_ranks = {column: rank for group in groups for column, rank in group.items()}
    # If no rank occurs twice, there is one question with varied wording: `3rd choice (optional)`.
    if len(set(all_ranks.values())) == len(all_ranks):
        groups = [all_ranks]
    return [sorted(group, key=group.__getitem__) for group in groups if len(group) > 1]


def split_grid_name(column: Column) -> tuple[str | None, str]:
    """Split a name such as `Rank these [Fig]` into the grid question and the item.

    For a column that is not in a grid, return `None` and the column's name.
    """
    match = _BRACKETED_ITEM.fullmatch(column.title or column.name)
    if match is None:
        match = _DASHED_ITEM.fullmatch(column.title)
    return (match["question"].strip(), match["item"].strip()) if match else (None, column.name)
