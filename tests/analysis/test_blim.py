import json

import numpy as np
import pytest

from relagg import OrdersProblem, load
from relagg.analysis.blim import Responses, Undefined, fit_blim
from relagg.analysis.preferences.goodness_of_fit import (
    bootstrap_goodness_of_fit,
    check_identifiability,
)
from relagg.problems.orders.solutions import compute_order_signs


def parse_bits(patterns):
    return np.array([[int(bit) for bit in pattern] for pattern in patterns])


def list_values(vector):
    """Return the values of an R vector, which is a JSON object if its elements have names."""
    return list(vector.values()) if isinstance(vector, dict) else vector


@pytest.mark.parametrize("name", ["DoignonFalmagne7", "endm", "matter97"])
def test_fit_blim_matches_pks_reference_fits(data, name):
    reference = json.loads((data / "pks/blim_fits.json").read_text())[name]
    expected = reference["fit"]
    yes = parse_bits(reference["counts"])
    frequencies = np.array(list_values(reference["counts"]), float)
    fit = fit_blim(Responses(yes, 1 - yes, frequencies), parse_bits(reference["states"]) > 0)
    assert fit.log_likelihood == pytest.approx(expected["logLik"], abs=1e-3)
    assert fit.g2 == pytest.approx(expected["G2"], abs=1e-3)
    assert fit.parameters == expected["npar"]
    is_identifiable = name != "DoignonFalmagne7"
    assert check_identifiability(fit).identifiable is is_identifiable
    if is_identifiable:
        assert fit.beta == pytest.approx(list_values(expected["beta"]), abs=1e-3)
        assert fit.eta == pytest.approx(list_values(expected["eta"]), abs=1e-3)
        expected_probabilities = list_values(expected["state_probabilities"])
        assert fit.probabilities == pytest.approx(expected_probabilities, abs=1e-3)


def test_pearson_is_conditional_on_missingness_pattern():
    yes = parse_bits(["11", "00", "11", "10", "00", "00"])
    no = parse_bits(["00", "11", "00", "00", "10", "10"])
    fit = fit_blim(Responses(yes, no, np.ones(6)), parse_bits(["11"]) > 0)
    a, b = 3 / 6, 2 / 3
    assert 1 - fit.beta == pytest.approx([a, b])
    cells = [
        (2, a * b),
        (0, a * (1 - b)),
        (0, (1 - a) * b),
        (1, (1 - a) * (1 - b)),
        (1, a),
        (2, 1 - a),
    ]
    expected = sum((observed - 3 * p) ** 2 / (3 * p) for observed, p in cells)
    assert fit.pearson == pytest.approx(expected)


def test_fit_marks_undefined_statistics():
    yes = parse_bits(["10", "11", "10"])
    fit = fit_blim(Responses(yes, 1 - yes, np.array([1, 0.5, 1])), parse_bits(["10"]) > 0)
    assert np.isnan([fit.eta[0], fit.beta[1]]).all()
    assert fit.parameters == 2
    assert isinstance(fit.aicc, Undefined)
    assert isinstance(bootstrap_goodness_of_fit(fit).p, Undefined)


def test_fit_blim_does_not_underflow_with_thousands_of_items():
    preferences = load("study1:options=90,respondents=30,states=2,error=0.4")
    responses, _ = Responses.of(OrdersProblem(preferences))
    fit = fit_blim(responses, compute_order_signs(preferences.truth) > 0)
    assert np.isfinite(fit.log_likelihood)
    assert fit.posterior.sum(axis=1) == pytest.approx(1)
    assert (fit.posterior.argmax(axis=1) + 1 == preferences.covariates["state"]).all()
