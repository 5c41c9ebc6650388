"""The findings of a preference study, as sentences."""

from collections.abc import Iterator
from itertools import compress

from relagg.analysis.blim import Undefined
from relagg.analysis.preferences.group_differences import GroupDifferences
from relagg.analysis.preferences.sampling import SIGNIFICANCE_LEVEL
from relagg.analysis.preferences.study import (
    MIN_RESPONDENTS,
    Study,
    compute_frequencies,
    count_answering_respondents,
)
from relagg.core.text import format_count
from relagg.problems.orders.problem import OrdersProblem
from relagg.reports.orders.findings import format_names
from relagg.reports.p_values import describe_p_value

_MAX_NAMED_PAIRS = 5


def describe_small_group(problem: OrdersProblem | None) -> str:
    respondents = format_count(count_answering_respondents(problem), "respondent")
    return (
        f"The group is too small to analyse: {respondents} with answers, where a study needs "
        f"{MIN_RESPONDENTS}."
    )


def describe_study(study: Study) -> Iterator[str]:
    if count_answering_respondents(study.problem) < MIN_RESPONDENTS:
        yield f"{describe_small_group(study.problem)} Do not rely on its estimates and tests."
        return
    structure = study.structures["k-orders"]
    fit = structure.fit
    modal_state = int(fit.probabilities.argmax())
    _, modal_order = structure.result.describe_clusters()[modal_state]
    yield (
        f"{compute_frequencies(study.problem).sum():,} respondents are described by "
        f"{format_count(len(structure.signs), 'order')}. "
        f"The likeliest ({fit.probabilities[modal_state]:.0%}) is {modal_order}."
    )
    if study.cut_short:
        yield f"The time limit cut short: {', '.join(study.cut_short)}."
    if isinstance(p := structure.goodness.p, Undefined):
        yield f"The test of fit is {p}."
    else:
        verdict = "is rejected" if p <= SIGNIFICANCE_LEVEL else "is not rejected"
        best_method = "k-orders" if fit.aic <= study.structures["k-modes"].fit.aic else "k-modes"
        p_text = describe_p_value(p, structure.goodness.replications)
        yield (
            f"The model {verdict} at the {SIGNIFICANCE_LEVEL:.0%} level ({p_text}). By AIC, "
            f"the structure from {best_method} fits at least as well as the other."
        )
    if fit.uninformative.any():
        pairs = [f"{a} : {b}" for a, b in compress(study.item_pairs, fit.uninformative)]
        yield (
            f"The two error rates add up to 1 or more on {format_names(pairs, _MAX_NAMED_PAIRS)}. "
            "Answers there do not follow the states, so do not read their order of these options."
        )
    if study.identifiability.identifiable is False:
        yield (
            "The model is not identifiable: equally good fits differ by up to "
            f"{study.identifiability.spread:.2f} in a parameter. Read its estimates with care."
        )
    if not isinstance(p_hat := study.monotonicity.p_hat, Undefined):
        yield f"An answer agrees with a required pair with the probability {p_hat:.3f}."
    if (trade_offs := study.components) is not None:
        components = zip(trade_offs.names, trade_offs.favoring_probabilities, strict=True)
        clauses = [f"{name} is {probability:.2f}" for name, probability in components]
        yield f"The probability of favouring {' and '.join(clauses)}."


def describe_group_differences(
    differences: GroupDifferences, requested_replications: int
) -> Iterator[str]:
    if isinstance(p := differences.p, Undefined):
        test_outcome = f"The test of whether the groups differ is {p}."
    else:
        verdict = "differ" if p <= SIGNIFICANCE_LEVEL else "are not shown to differ"
        test_outcome = (
            f"The groups {verdict} at the {SIGNIFICANCE_LEVEL:.0%} level "
            f"(permutation test, {describe_p_value(p, differences.replications)})."
        )
    yield (
        f"{test_outcome} The effect size is R² = {differences.effect:.3f}, the share of the "
        "variance in the answers that lies between groups. "
        f"Chance gives {differences.chance_effect:.3f}."
    )
    if differences.replications < requested_replications:
        yield (
            "The time limit cut the permutation test short, at "
            f"{differences.replications:,} of {requested_replications:,} replications."
        )
