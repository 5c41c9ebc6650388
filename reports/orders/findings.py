"""Findings on orders as sentences, for the terminal and the page. It does not load matplotlib."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from relagg.analysis.preferences.bootstrap import TAIL_DENOMINATOR, OrderBootstrap
from relagg.analysis.preferences.membership import Membership
from relagg.analysis.preferences.ranking_statistics import RankingStatistics
from relagg.analysis.preferences.uniqueness import Uniqueness
from relagg.core.jit.kernels import Array
from relagg.core.text import format_count
from relagg.problems.orders.problem import OrdersProblem
from relagg.reports.time_limits import describe_incomplete_bootstrap

if TYPE_CHECKING:
    from relagg.analysis.preferences.model_selection import OrderCountChoice

_MAX_NAMES = 12
_MAX_SETS = 8
# The options of the open segments are named if that takes fewer characters than this.
_MAX_SEGMENT_TEXT_LENGTH = 250
_MAX_IGNORED_TIE_FRACTION = 0.1
# Hennig's (2007) thresholds on the mean Jaccard index.
_STABLE_THRESHOLD = 0.75
_DISSOLVED_THRESHOLD = 0.5


def format_names(names: Sequence[str], max_count: int = _MAX_NAMES, separator: str = ", ") -> str:
    """Return the first `max_count` names, and the number of the remaining ones."""
    text = separator.join(names[:max_count])
    if len(names) > max_count:
        text += f" and {len(names) - max_count:,} more"
    return text


def _format_weight(weight: float) -> str:
    """Format a total weight. Its fractional part is shown only below 100."""
    return f"{weight:,.0f}" if weight >= 100 else f"{weight:.3g}"


def format_share(weight: float, problem: OrdersProblem) -> str:
    """Return `weight` as a part of all respondents. Sampling weights do not count people."""
    total = problem.weights.sum()
    if problem.weight_type == "sampling":
        respondents = format_count(int(np.count_nonzero(problem.weights)), "respondent")
        return f"{weight / total:.1%} of the weight of {respondents}"
    return f"{_format_weight(weight)} of {_format_weight(total)} respondents"


def format_order_heading(
    label: int, size: float, problem: OrdersProblem, bootstrap: OrderBootstrap | None
) -> str:
    heading = f"Order {label}: {format_share(size, problem)}"
    if bootstrap is not None and len(bootstrap.stability) > 1:
        heading += f", stability {bootstrap.stability[label]:.2f}"
    return heading


def list_findings(
    problem: OrdersProblem,
    membership: Membership,
    statistics: RankingStatistics | None,
    uniqueness: Uniqueness | None,
    bootstrap: OrderBootstrap | None,
    states_uniqueness: bool = True,
) -> list[str]:
    """Return the sentences that follow the verdict, in the terminal and on the page.

    `states_uniqueness` is false where a list of the optima says whether there is only one.
    """
    findings = [*_describe_requirements(problem), *_describe_ties(problem, membership)]
    if statistics is not None and uniqueness is not None:
        if states_uniqueness:
            findings.append(_describe_uniqueness(problem, uniqueness))
        findings += _describe_open_ranks(statistics.options, uniqueness)
    if statistics is not None and statistics.is_discordant:
        findings.append(_describe_discordance(problem, statistics))
    if statistics is not None:
        findings += _suggest_weak_order(statistics)
    if bootstrap is not None:
        findings += _describe_bootstrap(bootstrap)
    return findings


def describe_required_pairs(options: Sequence[str], required: Array) -> str:
    """Return the sentence on `required`, a transitively closed Boolean matrix over `options`."""
    values = required.astype(np.float32)
    transitive_reduction = np.argwhere(required & (values @ values == 0))
    pairs = [f"{options[a]} > {options[b]}" for a, b in transitive_reduction]
    return (
        f"Required, whatever the answers say: {format_names(pairs)}. The objective and any proof "
        "hold only among the orders that contain the required pairs."
    )


def _describe_requirements(problem: OrdersProblem) -> Iterator[str]:
    if not len(problem.pair_counts.required_pairs):
        return
    yield describe_required_pairs(problem.options, problem.required)
    if problem.violations:
        yield f"Answers against a required pair, which do not count: {problem.violations:,.15g}."


def _describe_discordance(problem: OrdersProblem, statistics: RankingStatistics) -> str:
    shifts = statistics.strength_ranks - np.arange(1, len(statistics.options) + 1)
    index = int(np.abs(shifts).argmax())
    text = (
        "The ranking and the Bradley–Terry strengths disagree on "
        f"{statistics.discordant_fraction:.0%} of the pairs, so the table shows both ranks. "
        f"{statistics.options[index]} has rank {index + 1:,}, and rank "
        f"{statistics.strength_ranks[index]:,} by strength. The objective counts contradicted "
        "answers alike, while the strengths weigh each by its opponent, and count draws."
    )
    if len(problem.pair_counts.required_pairs):
        text += " The required pairs do not bind the strengths."
    return text


def _suggest_weak_order(statistics: RankingStatistics) -> Iterator[str]:
    tie_weight = statistics.draws.sum() / 2
    answer_weight = tie_weight + statistics.wins.sum()
    if tie_weight > _MAX_IGNORED_TIE_FRACTION * answer_weight:
        yield (
            f"{tie_weight / answer_weight:.0%} of the answers are ties, which this objective "
            "ignores. Try rank --relation weak."
        )


def _format_sets(sets: list[list[str]]) -> str:
    max_names = _MAX_NAMES if len(sets) <= 3 else 4
    return format_names([f"{{{format_names(names, max_names)}}}" for names in sets], _MAX_SETS)


def _format_rank_ranges(order: list[str], uniqueness: Uniqueness) -> list[str]:
    ranks = {name: rank for rank, name in enumerate(order, 1)}
    return [f"{ranks[segment[0]]} to {ranks[segment[-1]]}" for segment in uniqueness.open]


def _describe_uniqueness(problem: OrdersProblem, uniqueness: Uniqueness) -> str:
    if uniqueness.unique is None:
        return "Whether the optimum is unique is not known."
    if not uniqueness.unique:
        return "The optimum is not unique."
    if len(problem.pair_counts.required_pairs):
        return "Given the required pairs, the optimum is unique."
    return "The optimum is unique."


def _describe_open_ranks(order: list[str], uniqueness: Uniqueness) -> Iterator[str]:
    if uniqueness.groups:
        yield (
            f"{len(uniqueness.groups):,} groups were never compared with each other, so the order "
            f"between them is arbitrary: {_format_sets(uniqueness.groups)}."
        )
    if uniqueness.open:
        ranges = format_names(_format_rank_ranges(order, uniqueness))
        if len(segments := _format_sets(uniqueness.open)) < _MAX_SEGMENT_TEXT_LENGTH:
            ranges += f": {segments}"
        caveat = "" if uniqueness.complete else " Other ranks may be open too."
        yield f"The data leave the order open within ranks {ranges}.{caveat}"


def build_uniqueness_columns(order: list[str], uniqueness: Uniqueness) -> dict[str, list[str]]:
    """Return the columns `open_ranks` and `compared_group` of a ranking, unless they are empty."""
    segments = zip(uniqueness.open, _format_rank_ranges(order, uniqueness), strict=True)
    groups = enumerate(uniqueness.groups)
    columns = {
        "open_ranks": {name: rank_range for segment, rank_range in segments for name in segment},
        "compared_group": {name: str(index) for index, group in groups for name in group},
    }
    return {key: [cells.get(name, "") for name in order] for key, cells in columns.items() if cells}


def _describe_ties(problem: OrdersProblem, membership: Membership) -> Iterator[str]:
    if membership.tied_weight:
        tied = format_share(membership.tied_weight, problem)
        yield f"Equally near to several orders: {tied}. The sizes share them."


def _describe_bootstrap(bootstrap: OrderBootstrap) -> Iterator[str]:
    replications = bootstrap.replications
    yield from describe_incomplete_bootstrap(replications, bootstrap.requested_replications)
    if replications == 0:
        return
    samples = f"{format_count(replications, 'resample')} of the {bootstrap.resampled}"
    if bootstrap.intervals is None:
        yield (
            "Stability is the mean overlap of an order's respondents with their best match in "
            f"{samples}. From {_STABLE_THRESHOLD} it counts as stable, and below "
            f"{_DISSOLVED_THRESHOLD} as dissolved."
        )
        return
    yield f"The 95% rank intervals are from {samples}."
    if bootstrap.resampled == "comparisons":
        yield "If one person made several of them, the intervals may be too narrow."
    if replications < TAIL_DENOMINATOR - 1:
        yield f"That is too few for 95%, which takes at least {TAIL_DENOMINATOR - 1}."


def describe_order_count(choice: OrderCountChoice) -> Iterator[str]:
    # At module level, this import would slow the start of `relagg rank`.
    from relagg.analysis.preferences.model_selection import MAX_ORDER_COUNT

    k = choice.count
    if choice.cut_short:
        yield f"The choice of the count was cut short, at {k}. The data may support more or fewer."
        return
    qualifier = ", the most tried" if k == MAX_ORDER_COUNT else ""
    yield f"The data support {format_count(k, 'order')}{qualifier}."
    neighbors = [
        f"{format_count(count, 'order')} +{bits:,.1f}"
        for count, bits in choice.evidence.items()
        if 0 < abs(count - k) <= 2
    ]
    if neighbors:
        yield (
            f"Other counts take more bits to describe the answers: {', '.join(neighbors)}. "
            f"Under 5 is a close call. The model is {choice.model}."
        )
