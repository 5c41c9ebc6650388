"""In a sheet with a row per comparison, find the columns of the options and of the result."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations, product

from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array
from relagg.instances.input_source import InputSource
from relagg.instances.read_options import ScoreDirection
from relagg.instances.readers.name_index import NameIndex, has_duplicate_names
from relagg.instances.readers.preferences.answer_columns import (
    find_candidate_columns,
    group_by_shared_values,
)
from relagg.instances.readers.preferences.comparison_outcomes import (
    SIDE_WORD,
    UNANSWERED,
    UNRECOGNIZED,
    decode_outcomes,
    find_distinguishing_words,
    split_name_words,
)
from relagg.instances.readers.preferences.score_values import parse_score_values
from relagg.instances.readers.protocol import Confidence, format_role_flags
from relagg.instances.readers.sampling import sample_columns
from relagg.instances.tabular import header_keywords as keywords
from relagg.instances.tabular.columns import Column
from relagg.instances.tabular.header_keywords import ITEM, WINNER, NamePattern, normalize_name

# Both scores in one cell, such as `2-1`.
SCORELINE = re.compile(r"(\d+) ?[-:–] ?(\d+)")
# A column is an outcome column only if more than this fraction of its answers is recognized.
_MIN_RECOGNIZED_FRACTION = 0.7
# Columns hold options only if less than this fraction of their rows repeats an option.
_MAX_DUPLICATE_FRACTION = 0.1


@dataclass(frozen=True)
class ComparisonSchema:
    """An assignment of columns to roles. Without outcomes and scores, the first option won.

    Attributes:
        option_columns: The columns of the options that a row compares.
        best_column: The outcome column that selects the winner.
        worst_column: The outcome column that selects the loser.
        score_columns: A column of scores per option, or one column of scorelines.
        better: The direction of the scores, if their names imply it.
        win_columns: For each of two options, the column that counts its wins.
        offers: If the roles are ambiguous, the condition and the flags of each assignment.
        observation: What is ambiguous, if there are `offers`.
    """

    option_columns: list[Column]
    best_column: Column | None = None
    worst_column: Column | None = None
    score_columns: Sequence[Column] = ()
    better: ScoreDirection | None = None
    win_columns: Sequence[Column] = ()
    confidence: Confidence = Confidence.CERTAIN
    offers: Sequence[tuple[str, str]] = ()
    observation: str = "The header leaves open which side won."

    @property
    def columns(self) -> list[Column]:
        outcome_columns = filter(None, [self.best_column, self.worst_column])
        return [*self.option_columns, *outcome_columns, *self.score_columns, *self.win_columns]


def infer_schema(source: InputSource) -> ComparisonSchema | None:
    """Return the most reliable schema that fits the sheet, if any."""
    matcher = _SchemaMatcher(source)
    schema = matcher.match_numbers() or matcher.match_named_outcome()
    schema = schema or matcher.match_winner_and_loser() or matcher.match_unnamed_result()
    return schema and matcher.offer_rival_pairs(schema)


class _SchemaMatcher:
    """The candidate columns for each role, from `--column` or from their names and cells."""

    def __init__(self, source: InputSource) -> None:
        self._source = source
        self._explicit_winner = source.find_role_column("winner")
        self._explicit_options = self._find_role_columns("first", "second")
        self._explicit_scores = self._find_role_columns("first_score", "second_score")
        self._explicit_wins = self._find_role_columns("first_wins", "second_wins")
        self._explicit_outcomes = self._find_role_columns("outcome", "winner")
        explicit_losers = self._find_role_columns("loser")
        assigned = self._explicit_options + self._explicit_scores + self._explicit_wins
        assigned += self._explicit_outcomes + explicit_losers
        columns = find_candidate_columns(source)
        tie_columns = _select_by_name(columns, keywords.TIE, keywords.TIE_COUNT)
        unassigned = [column for column in columns if column not in assigned + tie_columns]
        if explicit_losers and assigned == [self._explicit_winner, *explicit_losers]:
            unassigned = []  # A winner and a loser are a complete schema.
        self._samples = sample_columns(unassigned + assigned)

        named_outcomes = _select_by_name(unassigned, WINNER, keywords.OUTCOME)
        self._best_candidates = self._explicit_outcomes[:1] or named_outcomes
        self._worst_candidates = explicit_losers or _select_by_name(unassigned, keywords.LOSER)
        outcome_candidates = self._best_candidates + self._worst_candidates
        self._other_columns = [column for column in unassigned if column not in outcome_candidates]
        self._overlapping_groups = group_by_shared_values(
            {column: self._samples[column] for column in self._other_columns}
        )
        if len(self._explicit_options) == 2:
            groups = [self._explicit_options]
        else:
            groups = [part for g in self._overlapping_groups for part in self._split_numeric(g)]
            groups += _group_by_name_stem([c for c in self._other_columns if c.numbers is None])
        self._option_groups = [group for group in groups if self._has_distinct_options(group)]
        pairs = [group for group in self._option_groups if len(group) == 2]
        self._named_pair = next(filter(self._holds_option_names, pairs), None)
        self._option_pair = self._named_pair or next(iter(pairs), None)

    def match_numbers(self) -> ComparisonSchema | None:
        """Match assigned scores or win counts, or a record such as `player,opponent,won,lost`."""
        if (pair := self._option_pair) and len(self._explicit_wins) == 2:
            return ComparisonSchema(pair, win_columns=self._explicit_wins)
        if pair and len(self._explicit_scores) == 2:
            return ComparisonSchema(pair, score_columns=self._explicit_scores)
        if self._explicit_wins:
            raise InputError("Win counts need the roles first, second, first_wins and second_wins.")
        wins = _select_by_name(list(self._samples), keywords.WIN_COUNT)[:1]
        record = wins + _select_by_name(list(self._samples), keywords.LOSS_COUNT)[:1]
        if self._named_pair and len(record) == 2 and not self._explicit_outcomes:
            is_numeric = all(_holds_scores(self._samples[column]) for column in record)
            return ComparisonSchema(self._named_pair, win_columns=record) if is_numeric else None
        return None

    def match_named_outcome(self) -> ComparisonSchema | None:
        """Match option columns and a column such as `winner` or `worst` that selects one."""
        for group in self._option_groups:
            # Numeric columns may be scores, unless their names are like `item_a` or the outcome
            # repeats one of their cells.
            is_item_pair = len(group) == 2 and all(_remove_side_word(c) in ITEM for c in group)
            names_only = not (is_item_pair or self._holds_option_names(group))
            best = self._find_outcomes(self._best_candidates, group, names_only)
            worst = self._find_outcomes(self._worst_candidates, group, names_only)
            outcome_pairs = combinations(best.values(), 2)
            if any(((a != b) & (a >= 0) & (b >= 0)).any() for a, b in outcome_pairs):
                return ComparisonSchema(group, offers=_offer_outcomes(best, "outcome"))
            if best or worst:
                return ComparisonSchema(group, next(iter(best), None), next(iter(worst), None))
        return None

    def match_winner_and_loser(self) -> ComparisonSchema | None:
        """Match a winner column and a loser column, or roles that the user assigned."""
        explicit_winner = self._explicit_winner
        winners = [c for c in self._best_candidates if c.name in WINNER or c is explicit_winner]
        if winners and self._worst_candidates:
            return ComparisonSchema([winners[0], self._worst_candidates[0]])
        if len(self._explicit_options) == 2 and self._explicit_outcomes:
            # The outcomes may not be recognized. The reader then reports the invalid cell.
            return ComparisonSchema(self._explicit_options, self._explicit_outcomes[0])
        return None

    def match_unnamed_result(self) -> ComparisonSchema | None:
        """Match scores, or else any column that may hold the outcomes."""
        schema = self._match_scores()
        if schema and schema.confidence == Confidence.CERTAIN:
            return schema
        return self._match_repeated_option() or self._match_option_pair(schema)

    def offer_rival_pairs(self, schema: ComparisonSchema) -> ComparisonSchema:
        """Return `schema`, with offers if only their position selects its option columns."""
        pair = schema.option_columns
        pairs = [g for g in self._overlapping_groups if len(g) == 2 and g in self._option_groups]
        pairs = list(filter(self._holds_option_names, pairs))
        if len(pairs) < 2 or pair not in pairs or schema.offers:
            return schema
        if outcome_column := schema.best_column or schema.worst_column:
            pairs = [g for g in pairs if self._find_outcomes([outcome_column], g)]
        stem = _remove_side_word(pair[0]).strip()
        if len(pairs) < 2 or not stem or stem in ITEM:
            return schema
        offers = [
            (f"{a.name!r} and {b.name!r} are compared", format_role_flags(first=a, second=b))
            for a, b in pairs
        ]
        return replace(schema, offers=offers, observation="Several column pairs may hold options.")

    def _match_repeated_option(self) -> ComparisonSchema | None:
        """Match a column that repeats one of the row's options, under an uninformative name."""
        for group in self._overlapping_groups:
            for column in reversed(group):
                options = [other for other in group if other is not column]
                is_candidate = len(options) > 1 and self._samples[column].numbers is None
                if (
                    is_candidate
                    and self._has_distinct_options(options)
                    and self._find_outcomes([column], options, names_only=True)
                ):
                    offers = _offer_outcomes([column], "outcome", "loser")
                    return ComparisonSchema(options, confidence=Confidence.LOW, offers=offers)
        return None

    def _match_scores(self) -> ComparisonSchema | None:
        """Match two options and their scores or win counts."""
        if (pair := self._named_pair) is None:
            return None
        columns = self._explicit_outcomes or self._other_columns + self._best_candidates
        candidates = [c for c in columns if c not in pair and _holds_scores(self._samples[c])]
        if scorelines := [c for c in candidates if _holds_scorelines(self._samples[c])]:
            offers = _offer_outcomes(scorelines, "outcome") if len(scorelines) > 1 else []
            schema = ComparisonSchema(pair, score_columns=scorelines, offers=offers)
            return replace(schema, confidence=Confidence.HIGH)
        return _select_score_columns(pair, candidates, self._source.read_options.better)

    def _match_option_pair(self, score_schema: ComparisonSchema | None) -> ComparisonSchema | None:
        """Match two option columns, where no column's name indicates the result."""
        if score_schema and score_schema.confidence == Confidence.HIGH:
            return score_schema
        pair = self._option_pair
        if pair is None or not (self._named_pair or self._may_be_ids(pair)):
            return None
        columns = [
            c for c in self._other_columns if c not in pair and c.name not in keywords.RESPONDENT
        ]
        outcomes = self._find_outcomes(columns, pair, names_only=self._named_pair is None)
        offers = _offer_outcomes(outcomes, "outcome", "loser")
        offers += score_schema.offers if score_schema else []
        caveat = "".join(f", whatever {c.name!r} says" for c in self._best_candidates[:1])
        for winner, loser in permutations(pair):
            condition = f"in each row {winner.name!r} beat {loser.name!r}{caveat}"
            offers.append((condition, format_role_flags(winner=winner, loser=loser)))
        # Ranks under names such as `Product A` have no more distinct values than there are columns.
        value_count = len({key for column in pair for key in self._samples[column].keys})
        has_ids = value_count > len(self._samples) and _have_item_names(pair)
        confidence = Confidence.MEDIUM if has_ids and not self._named_pair else Confidence.LOW
        return ComparisonSchema(pair, confidence=confidence, offers=offers)

    def _find_role_columns(self, *roles: str) -> list[Column]:
        return [c for role in roles if (c := self._source.find_role_column(role)) is not None]

    def _holds_option_names(self, group: list[Column]) -> bool:
        if group is self._explicit_options:
            return True
        return any(parse_score_values(self._samples[column]) is None for column in group)

    def _may_be_ids(self, pair: list[Column]) -> bool:
        """Return whether two numeric columns may identify options, and are not part of a grid."""
        if self._source.read_options.better:
            return False
        numeric_count = sum(self._samples[c].numbers is not None for c in self._other_columns)
        is_integral = all(key.isdecimal() for column in pair for key in self._samples[column].keys)
        return is_integral and (numeric_count <= 3 or _have_item_names(pair))

    def _split_numeric(self, group: list[Column]) -> list[list[Column]]:
        """Return the candidate options in `group`, whose numbers may overlap by coincidence."""
        if len(group) == 2 or self._holds_option_names(group):
            return [group]
        if not self._source.sheet.has_header:
            return [group, group[:2]]
        keys = _select_by_name(group, keywords.RESPONDENT, keywords.CRITERION, NamePattern("id"))
        options = [column for column in group if column not in keys]
        return _group_by_name_stem(group) or [options if len(options) > 1 else group]

    def _has_distinct_options(self, group: list[Column]) -> bool:
        indices = NameIndex(self._source).encode_columns(self._samples[c] for c in group)
        return bool(has_duplicate_names(indices).mean() < _MAX_DUPLICATE_FRACTION)

    def _find_outcomes(
        self, columns: list[Column], group: list[Column], names_only: bool = False
    ) -> dict[Column, Array]:
        """Return the sampled outcomes of the `columns` that mostly select an option in `group`."""
        options = [self._samples[column] for column in group]
        outcomes_by_column = {}
        for column in columns:
            sample = self._samples[column]
            if _holds_scorelines(sample) and set(sample.sample_values) - {"1-0", "0-1"}:
                continue
            outcomes = decode_outcomes(self._source, options, sample, names_only, is_probe=True)
            is_recognized = outcomes[outcomes != UNANSWERED] != UNRECOGNIZED
            if (outcomes >= 0).any() and is_recognized.mean() > _MIN_RECOGNIZED_FRACTION:
                outcomes_by_column[column] = outcomes
        return outcomes_by_column


def _select_by_name(columns: list[Column], *patterns: NamePattern) -> list[Column]:
    """Return the columns whose names match, with `winner_name` before `winner_id`."""
    matches = [column for pattern in patterns for column in columns if column.name in pattern]
    return sorted(matches, key=lambda column: normalize_name(column.name).endswith(" id"))


def _group_by_name_stem(columns: list[Column]) -> list[list[Column]]:
    """Return groups such as `model_a` and `model_b`, which need not have a value in common."""
    groups: dict[str, list[Column]] = {}
    for column in columns:
        if SIDE_WORD.search(normalize_name(column.name)):
            groups.setdefault(_remove_side_word(column), []).append(column)
    return [group for group in groups.values() if len(group) > 1]


def _have_item_names(columns: list[Column]) -> bool:
    return all(ITEM.matches_any_word(column.name) for column in columns)


def _remove_side_word(column: Column) -> str:
    return SIDE_WORD.sub("", normalize_name(column.name))


def _offer_outcomes(columns: Iterable[Column], *roles: str) -> list[tuple[str, str]]:
    """Return the condition and the flags for each of `columns` in each of `roles`."""
    return [
        (f"{column.name!r} gives the {role}", format_role_flags(**{role: column}))
        for column in columns
        for role in roles
    ]


def _holds_scorelines(column: Column) -> bool:
    """Return whether most values are like `2-1`, and not the results of chess games."""
    match_count = sum(bool(SCORELINE.fullmatch(text)) for text in column.sample_values)
    is_chess = "1/2-1/2" in column.sample_values
    return not is_chess and match_count > _MIN_RECOGNIZED_FRACTION * len(column.sample_values)


def _holds_scores(column: Column) -> bool:
    return parse_score_values(column) is not None or _holds_scorelines(column)


def _select_score_columns(
    options: list[Column], candidates: list[Column], better: ScoreDirection | None
) -> ComparisonSchema | None:
    """Select two columns of scores or of win counts, preferably named like the `options`."""
    if len(candidates) < 2:
        return None
    pair_by_stem = _pair_columns_by_side(options, candidates)
    for stem, pair in pair_by_stem.items():  # `winner_model_a` and `winner_model_b` are one-hot.
        if WINNER.matches_any_word(stem) and all(set(c.keys) <= {"0", "1", ""} for c in pair):
            return ComparisonSchema(options, score_columns=pair, better="high")
    score_pairs = [pair for stem, pair in pair_by_stem.items() if stem in keywords.SCORE]
    win_pairs = [pair for stem, pair in pair_by_stem.items() if stem in keywords.WIN_COUNT]
    if len(score_pairs) == 1:
        return ComparisonSchema(options, score_columns=score_pairs[0])
    if len(win_pairs) == 1 and not (score_pairs or better):
        return ComparisonSchema(options, win_columns=win_pairs[0])
    pairs = score_pairs or list(pair_by_stem.values()) or [candidates[-2:]]
    confidence = Confidence.HIGH if len(pair_by_stem) == 1 else Confidence.LOW
    if better and confidence == Confidence.HIGH:
        return ComparisonSchema(options, score_columns=pairs[0], confidence=confidence)
    offers = []
    for (a, b), role in product(pairs, ["score"] if better else ["score", "wins"]):
        roles = {f"first_{role}": a, f"second_{role}": b}
        flags = format_role_flags(first=options[0], second=options[1], **roles)
        offers.append((f"{a.name!r} and {b.name!r} hold each side's {role}", flags))
    return ComparisonSchema(options, confidence=confidence, offers=offers)


def _pair_columns_by_side(
    option_columns: list[Column], columns: list[Column]
) -> dict[str, list[Column]]:
    """Return pairs such as `home_goals` and `away_goals`, keyed by their common words."""
    first, second = (
        {_remove_words(c, side_words): c for c in columns if side_words & split_name_words(c)}
        for side_words in find_distinguishing_words(option_columns)
    )
    return {stem: [first[stem], second[stem]] for stem in first if stem in second}


def _remove_words(column: Column, words: set[str]) -> str:
    return " ".join(word for word in normalize_name(column.name).split() if word not in words)
