from dataclasses import replace

import numpy as np

from relagg import OrdersProblem, load
from relagg.analysis.blim import Responses, fit_blim
from relagg.analysis.preferences.goodness_of_fit import bootstrap_goodness_of_fit
from relagg.problems.orders.solutions import compute_order_signs


def is_model_rejected(preferences, seed):
    responses, _ = Responses.of(OrdersProblem(preferences))
    fit = fit_blim(responses, compute_order_signs(preferences.truth) > 0, steps=100)
    return bootstrap_goodness_of_fit(fit, 19, seed).p <= 0.05


def test_association_test_has_nominal_size_and_high_power():
    false_positive_count = true_positive_count = 0
    for seed in range(100):
        preferences = load(f"study1:options=8,respondents=400,states=5,error=0.1,seed={seed}")
        wins = preferences.wins.copy()
        wins[:80] = np.random.default_rng(seed).integers(2, size=28)
        contaminated = replace(preferences, wins=wins, losses=1 - wins)
        false_positive_count += is_model_rejected(preferences, seed)
        true_positive_count += is_model_rejected(contaminated, seed)
    assert false_positive_count <= 10
    assert true_positive_count >= 80
