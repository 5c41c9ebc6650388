"""The tables of a preference study. `studies` maps each group's name to its study."""

from collections.abc import Mapping

import numpy as np

from relagg.analysis.blim import Undefined
from relagg.analysis.preferences.group_differences import GroupDifferences
from relagg.analysis.preferences.study import Study, compute_frequencies
from relagg.core.jit.kernels import Array
from relagg.problems.orders.problem import OrdersProblem
from relagg.reports.p_values import P_VALUE_FORMAT, mark_p_value_floor
from relagg.reports.parts import ReportTable


def build_overview_table(studies: Mapping[str, Study]) -> ReportTable:
    columns = {"group": "", "respondents": "count", "states": "d", "identifiable": ""}
    columns |= {"with an intransitive triple": ".0%", "agreement with required pairs": ".3f"}
    rows = [
        (
            group,
            int(compute_frequencies(study.problem).sum()),
            len(study.structures["k-orders"].signs),
            _format_verdict(study.identifiability.identifiable),
            _compute_intransitive_fraction(study),
            study.monotonicity.p_hat,
        )
        for group, study in studies.items()
    ]
    caption = "Identifiable: whether fits from many random starts agree on the parameters."
    return ReportTable("overview", caption, columns, rows)


def _format_verdict(verdict: bool | Undefined) -> str:
    if isinstance(verdict, Undefined):
        return str(verdict)
    return "yes" if verdict else "no"


def _compute_intransitive_fraction(study: Study) -> float | Undefined:
    """Return the fraction with a cyclic triple, among the respondents with a complete triple."""
    weights = study.problem.weights * (study.complete_triples > 0)
    if not weights.any():
        return Undefined("no respondent decided all three pairs of a triple")
    return float(np.average(study.cyclic_triples > 0, weights=weights))


def build_difference_table(
    groups: Mapping[str, OrdersProblem], differences: GroupDifferences
) -> ReportTable:
    problem = next(iter(groups.values()))
    shares = differences.shares
    ranges = np.fmax.reduce(shares) - np.fmin.reduce(shares)
    rows = [
        [
            *(problem.options[side[pair]] for side in problem.pairs),
            *(None if np.isnan(share) else share for share in shares[:, pair].tolist()),
            float(ranges[pair]),
        ]
        for pair in np.argsort(-ranges, kind="stable")[: np.isfinite(ranges).sum()]
    ]
    columns = {"first": "", "second": ""} | {f"in {group}": ".0%" for group in groups}
    caption = "How often each group chose the first option, with half of the ties."
    return ReportTable("differences", caption, columns | {"widest gap": ".0%"}, rows)


def build_fit_table(studies: Mapping[str, Study], has_groups: bool) -> ReportTable:
    columns = {"group": "", "structure": "", "fitted to": "", "states": "d", "parameters": "d"}
    columns |= dict.fromkeys(["log-likelihood", "AIC", "AICc", "BIC"], ".1f")
    columns |= {"p": P_VALUE_FORMAT, "Pearson χ²": ".4g", "Pearson p": P_VALUE_FORMAT}
    columns["replications"] = "d"
    rows: list[list[object]] = []
    for group, study in studies.items():
        group_cell = group if has_groups else None
        for sample, structures in (("all", study.structures), ("held-out third", study.held_out)):
            if isinstance(structures, Undefined):
                rows.append([group_cell, "", sample, None, None, structures, *[None] * 7])
                continue
            for method, structure in structures.items():
                fit, goodness = structure.fit, structure.goodness
                model_cells = [group_cell, method, sample, len(structure.signs), fit.parameters]
                criterion_cells = [fit.log_likelihood, fit.aic, fit.aicc, fit.bic]
                p = mark_p_value_floor(goodness.p, goodness.replications)
                pearson_p = mark_p_value_floor(goodness.pearson_p, goodness.replications)
                test_cells = [p, fit.pearson, pearson_p, goodness.replications]
                rows.append([*model_cells, *criterion_cells, *test_cells])
    caption = (
        "The basic local independence model on each structure. p is the bootstrap test on the "
        "associations between pairs: a small value speaks against the model. Pearson's test is the "
        "paper's, and has little power. A held-out third was not used to extract its structure."
    )
    return ReportTable("fit", caption, columns, rows)


def build_component_table(studies: Mapping[str, Study], has_groups: bool) -> ReportTable:
    columns = {"group": "", "component": "", "probability of favouring": ".3f"}
    columns |= {"chosen in error, mean": ".3f", "standard deviation": ".3f"}
    rows = []
    for group, study in studies.items():
        if (trade_offs := study.components) is None:
            continue
        group_cell = group if has_groups else None
        for index, name in enumerate(trade_offs.names):
            probability = float(trade_offs.favoring_probabilities[index])
            mean, deviation = _summarize_rates(trade_offs.error_rates[index])
            rows.append((group_cell, name, probability, mean, deviation))
    caption = "Each component's weight, and the errors towards it."
    return ReportTable("components", caption, columns, rows)


def _summarize_rates(rates: Array) -> tuple[float | Undefined, float | None]:
    """Return the mean and the standard deviation of the rates that are not NaN."""
    defined_rates = rates[np.isfinite(rates)]
    if defined_rates.size == 0:
        return Undefined("no state settles a pair against it"), None
    return defined_rates.mean(), defined_rates.std()


def build_state_table(study: Study, name: str) -> ReportTable:
    structure = study.structures["k-orders"]
    columns = {"state": "d", "probability": ".3f"}
    rows = [list(row) for row in enumerate(structure.fit.probabilities.tolist())]
    if (trade_offs := study.components) is not None:
        columns |= {f"for {component}": "d" for component in trade_offs.names}
        for row, weights in zip(rows, trade_offs.weights.tolist(), strict=True):
            row += weights
    columns["order"] = ""
    for row, (_, order) in zip(rows, structure.result.describe_clusters(), strict=True):
        row.append(order)
    return ReportTable(name, "The states from k-orders, best option first.", columns, rows)


def build_error_table(study: Study, name: str) -> ReportTable:
    fit = study.structures["k-orders"].fit
    warnings = np.where(fit.uninformative, "β + η is 1 or more", "").tolist()
    items = zip(study.item_pairs, fit.beta, fit.eta, warnings, strict=True)
    rows = [
        (first, second, _to_rate_cell(beta, first), _to_rate_cell(eta, second), warning)
        for (first, second), beta, eta, warning in items
    ]
    caption = "β: the second is chosen by a state that prefers the first. η: the reverse."
    columns = {"first": "", "second": "", "β": ".3f", "η": ".3f", "warning": ""}
    return ReportTable(name, caption, columns, rows)


def _to_rate_cell(rate: float, preferred_option: str) -> float | Undefined:
    return Undefined(f"no state prefers {preferred_option}") if np.isnan(rate) else float(rate)


def build_respondent_table(study: Study, name: str) -> ReportTable:
    posterior = study.structures["k-orders"].fit.posterior
    monotonicity = study.monotonicity
    values: dict[str, Array] = {
        "likeliest state": posterior.argmax(axis=1),
        "its probability": posterior.max(axis=1),
        "intransitive triples": study.cyclic_triples,
        "of decided triples": study.complete_triples,
    }
    if monotonicity.answers.any():
        values |= {"violations": monotonicity.violations, "of required pairs": monotonicity.answers}
    respondents = study.problem.rows or range(1, study.problem.size + 1)
    rows = list(zip(respondents, *(column.tolist() for column in values.values()), strict=True))
    columns = {"respondent": ""} | dict.fromkeys(values, "d") | {"its probability": ".3f"}
    return ReportTable(name, "Each respondent.", columns, rows)
