"""Try the alternatives of an ambiguity error, so that it offers only flags that work."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from relagg.core.errors import (
    Alternative,
    AmbiguityError,
    InputError,
    make_ambiguity_error,
    parse_flags,
)
from relagg.instances.format_detection import check_format, read_source
from relagg.instances.input_source import InputSource
from relagg.instances.loaded_input import Content, LoadedInput
from relagg.instances.tabular.cell_text import make_key
from relagg.instances.tabular.number_parsing import QUANTITY

# It may raise an ambiguity error whose flags are no read options, such as `--threshold`.
type ContentCheck = Callable[[Content], None]

_MAX_TRIAL_COUNT = 64
_MIN_TRIAL_COUNT = 6
_MAX_TRIAL_SIZE = 20_000_000  # The sum of `InputSource.size` over all trials.
_TARGET_OFFER_COUNT = 4
_MIN_ANSWER_SHARE = 0.05
_DIRECTION_FLAG = re.compile("--(better|options|reverse|zero)|winner=")
_NO_ANSWER = re.compile(
    r"\W+|n/?a|null|none|missing|unknown|skip.*|no (answer|result|opinion)|(do not|don.?t) know"
    r"|not .*|dn[fsq]|dsq|ret(ired)?|void|abandoned|cancell?ed|postponed"
)


def read_with_trials(source: InputSource, check: ContentCheck | None = None) -> LoadedInput:
    """Return `read_source(source)`. Its error offers only flags that read and pass `check`."""
    try:
        return read_source(source)
    except AmbiguityError as error:
        search = _TrialSearch(source, check)
        if offers := list(search.expand_error(error, source, (), _TARGET_OFFER_COUNT)):
            raise make_ambiguity_error(" ".join(search.observations), *offers) from None
        raise InputError(" ".join([error.observation, *search.failures[:1]])) from None


class _TrialSearch:
    """A depth-first search through successive ambiguity errors, with a budget of trial reads."""

    def __init__(self, source: InputSource, check: ContentCheck | None) -> None:
        self.check = check
        affordable_count = _MAX_TRIAL_SIZE // max(1, source.size)
        self.remaining_count = min(_MAX_TRIAL_COUNT, max(_MIN_TRIAL_COUNT, affordable_count))
        self.failures: list[str] = []
        self.observations: list[str] = []  # The offers' conditions refer to them.

    def expand_error(
        self, error: AmbiguityError, source: InputSource, path: tuple[Alternative, ...], quota: int
    ) -> Iterator[Alternative]:
        """Yield the complete alternatives that extend `path`, the choices that led to `error`.

        Past `quota`, a follow-up error that is not about a direction yields only its first choice.
        """
        flags = [alternative.flags for alternative in error.alternatives]
        is_direction = any(map(_DIRECTION_FLAG.search, flags))
        is_exhaustive = not path or is_direction or quota >= len(flags)
        # A reader that also offers to keep the value has its own evidence for a missing code.
        is_suspected_code = "--missing '?'" in flags
        for alternative in error.alternatives:
            missing_texts = parse_flags(alternative.flags).get("missing", [])
            if not is_suspected_code and any(_is_answer(source, str(t)) for t in missing_texts):
                context = f"{error.observation} " if path else ""
                self.failures.append(f"{context}It looks like an answer: write it like the others.")
                continue
            offers = list(self._try_path(source, (*path, alternative), quota // len(flags)))
            yield from offers
            needs_context = offers and not (path and is_direction)
            if needs_context and error.observation not in self.observations:
                self.observations.insert(len(self.observations) if path else 0, error.observation)
            if offers and not is_exhaustive:
                return

    def _try_path(
        self, source: InputSource, path: tuple[Alternative, ...], quota: int
    ) -> Iterator[Alternative]:
        """Read `source` with the last flags of `path`. Its read options include the other flags."""
        condition = ", and ".join(step.condition for step in path)
        flags = " ".join(step.flags for step in path)
        if not self.remaining_count:
            yield Alternative(condition, flags, "Not tried, to save time.")
            return
        changes: dict[str, Any] = {}
        for name, values in parse_flags(path[-1].flags).items():
            if isinstance(current := getattr(source.read_options, name), tuple):
                changes[name] = tuple(dict.fromkeys([*current, *values]))
            elif current != values[-1] and any(name in parse_flags(s.flags) for s in path[:-1]):
                return  # It contradicts an earlier choice.
            else:
                changes[name] = values[-1]
        try:
            read_options = replace(source.read_options, **changes)
            if read_options == source.read_options:
                return
            check_format(read_options)
            self.remaining_count -= 1
            source = source.with_options(read_options)
            yield from self._complete_offer(read_source(source).content, condition, flags)
        except AmbiguityError as error:
            yield from self.expand_error(error, source, path, quota)
        except InputError as error:
            self.failures.append(f"Even if {condition}, it cannot be read: {error}")

    def _complete_offer(
        self, content: Content, condition: str, flags: str
    ) -> Iterator[Alternative]:
        """Yield the offer that read `content`, once per alternative if `check` needs more flags."""
        summary = content.notes[0]
        preview = summary[max(0, summary.find("The first")) :]
        try:
            if self.check is not None:
                self.check(content)
        except AmbiguityError as error:
            for step in error.alternatives:
                extended_condition = f"{condition}, and {step.condition}"
                yield Alternative(extended_condition, f"{flags} {step.flags}", preview)
        else:
            yield Alternative(condition, flags, preview)


def _is_answer(source: InputSource, text: str) -> bool:
    """Return whether the cells with `text` look like answers, which `--missing` would discard."""
    key = make_key(text)
    if _NO_ANSWER.fullmatch(key):
        return False
    if re.search(r"\d", key) and not re.fullmatch(r"-?\d+", key):
        return True  # It is a number in another notation, such as `<0.1` or `5+`.
    columns = [column for column in source.columns if key in column.keys]
    for column in columns:
        number_count = sum(bool(QUANTITY.fullmatch(other)) for other in column.keys)
        if number_count > 2 and not QUANTITY.fullmatch(key):
            return False  # It is a word on a numeric scale.
    if len(columns) != 1:
        return bool(columns)  # An option's name occurs in several columns.
    count = np.count_nonzero(columns[0].match_keys({key})[columns[0].codes])
    is_code = not QUANTITY.fullmatch(key) and max(map(len, columns[0].keys)) <= 2
    return bool(is_code or count > max(1, _MIN_ANSWER_SHARE * len(columns[0])))
