"""Apply `--reverse`, and detect the criteria whose direction is the opposite of `--better`."""

from statistics import NormalDist

import numpy as np

from relagg.core.errors import make_ambiguity_error
from relagg.core.jit.kernels import Array
from relagg.instances.read_options import ReadOptions
from relagg.instances.readers.preferences.ranks import are_rankings
from relagg.instances.readers.sampling import SAMPLE_ROW_COUNT
from relagg.instances.tabular.columns import Column, select_columns
from relagg.instances.tabular.header_keywords import RESPONDENT, NamePattern, find_serial_prefix
from relagg.instances.tabular.messages import format_flag, format_names

_LOW_IS_BETTER = NamePattern(
    "r?msl?e|ma[ps]?e|smape|err(ors?)?|(log)?loss(es)?|nll|brier|perplexity|ppl|[wc]er|fid|[ab]ic",
    "latency|(run)?time|duration|seconds|secs?|ms|cost|price|memory|rank|lower",
)
_HIGH_IS_BETTER = NamePattern("acc(uracy)?|precision|recall|auc|auroc|bleu|elo|throughput|higher")
_METRIC = NamePattern("metric|measure|criteri(on|a)|indicator", suffix="s|name")
# Names such as `j1`, `j2`, ... denote respondents, whereas `v1` and `run1` may be options.
_RESPONDENT_PREFIX = NamePattern("[jprsu]|id")
_SIGNIFICANCE_LEVEL = 0.05


def infer_direction(name: str) -> int:
    """Return 1 if a criterion's `name` implies that high is better, -1 for low, and otherwise 0."""
    if arrows := set(name) & set("↑⬆↓⬇"):
        return 1 if arrows & set("↑⬆") else -1
    return _HIGH_IS_BETTER.matches_any_word(name) - _LOW_IS_BETTER.matches_any_word(name)


def are_respondent_names(names: list[str]) -> bool:
    prefix = find_serial_prefix(names) or ""
    return prefix in RESPONDENT or prefix in _RESPONDENT_PREFIX


def holds_criteria(column: Column | None) -> bool:
    """Return whether the cells of `column` name criteria, which may differ in direction."""
    if column is None or column.name in RESPONDENT:
        return False
    return column.name in _METRIC or any(map(infer_direction, column.sample_values))


def orient_criteria(numbers: Array, names: list[str], read_options: ReadOptions) -> Array:
    """Return a matrix of criteria by options, with the rows that `--reverse` names negated."""
    if read_options.reverse in ((), ("none",)):
        if read_options.better and not read_options.reverse and not are_rankings(numbers):
            _check_directions(numbers, names, 1 if read_options.better == "high" else -1)
        return numbers
    criteria = [Column.from_cells(name, ()) for name in names]
    selected = set(select_columns(criteria, read_options.reverse))
    return np.where([[criterion in selected] for criterion in criteria], -numbers, numbers)


def _check_directions(numbers: Array, names: list[str], direction: int) -> None:
    """Raise an error if some criteria, but not all, appear to have the opposite `direction`."""
    if are_respondent_names(names):
        return  # Respondents share one scale, so a negative correlation is a disagreement.
    name_signs = direction * np.array([infer_direction(name) for name in names])
    value_signs = _correlate_criteria(numbers[:, :SAMPLE_ROW_COUNT])
    if not (value_signs < 0).any():
        candidates = [name_signs < 0]
    elif agreement := np.sign(name_signs @ value_signs):
        is_opposite = agreement * value_signs < 0
        candidates = [np.where(name_signs, name_signs < 0, is_opposite), name_signs < 0]
    else:
        candidates = [name_signs < 0, value_signs < 0, value_signs > 0]
    groups = [np.array(names)[mask].tolist() for mask in candidates if 0 < mask.sum() < len(names)]
    if groups:
        clause = f"{'lower' if direction > 0 else 'higher'} is better for"
        raise make_ambiguity_error(
            f"By name or by value, these criteria oppose the others: {format_names(groups[0])}.",
            *{f"{clause} {format_names(g)}": format_flag("reverse", *g) for g in groups}.items(),
            ("all criteria have the same direction", "--reverse none"),
        )


def _correlate_criteria(numbers: Array) -> Array:
    """Return 1 for each criterion that follows the majority, -1 if it opposes it, or else 0.

    The majority is the first principal component of the ranks. A sign needs a significant rank
    correlation with the other criteria, by Fisher's z with Bonferroni's correction. Few
    options cannot reach significance, so a strong mean correlation also suffices.
    """
    ranks = np.zeros(numbers.shape)
    is_present = ~np.isnan(numbers)
    for row, mask in enumerate(is_present):
        cells, ordered = numbers[row, mask], np.sort(numbers[row, mask])
        ranks[row, mask] = sum(ordered.searchsorted(cells, side) for side in ("left", "right"))
        ranks[row, mask] -= len(cells)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1)
    signs = np.sign(ranks @ np.linalg.svd(ranks, full_matrices=False).Vh[0])
    others = (signs @ ranks - signs[:, None] * ranks) * is_present
    correlations = signs * (ranks * others).sum(axis=1) / np.linalg.norm(others, axis=1).clip(1e-9)
    z = np.arctanh(correlations.clip(0, 0.999)) * np.sqrt((is_present.sum(axis=1) - 3).clip(0))
    is_significant = z > NormalDist().inv_cdf(1 - _SIGNIFICANCE_LEVEL / 2 / len(numbers))
    min_mean = {2: np.inf, 3: 0.9}.get(numbers.shape[1], 0.7)
    is_significant |= (correlations > 0.5) & (correlations.mean() > min_mean)
    return np.asarray(signs * is_significant * (1 if signs.sum() >= 0 else -1))
