from itertools import permutations, product

import numpy as np
import pytest
from populations import build_problem

from relagg import OrdersProblem, Preferences
from relagg.analysis.preferences.ranking_models import Mallows, PlackettLuce, RespondentRankings
from relagg.problems.orders.solutions import compute_order_signs

UNSET_STOP_FLAG = np.zeros(1, np.uint8)


@pytest.mark.parametrize("model_class", [Mallows, PlackettLuce])
@pytest.mark.parametrize("tiers", [(0, 1, 2, 3, 4), (0, 1, 2, 2, 2)])
def test_ranking_model_sums_to_one_over_rankings_with_equal_tier_sizes(model_class, tiers):
    ranks = np.array(sorted(set(permutations(tiers))))
    responsibilities = 100 * np.exp(-ranks @ np.arange(5.0)[::-1] / 4)[None] ** 0.5
    signs = compute_order_signs(np.arange(5)[None])
    model = model_class(RespondentRankings(build_problem(ranks), UNSET_STOP_FLAG))
    log_probabilities, _ = model.update_parameters(signs, responsibilities, initialize=True)
    probabilities = np.exp(log_probabilities)
    assert probabilities.sum() == pytest.approx(1)
    assert probabilities.max() > 2 * probabilities.min()


def test_respondent_rankings_are_exact_only_for_acyclic_answers():
    signs = np.array(list(product([1, -1], repeat=6)))
    rankings = RespondentRankings(OrdersProblem(Preferences.from_signs(signs)), UNSET_STOP_FLAG)
    assert rankings.is_exact.sum() == 24
    assert rankings.error_counts[~rankings.is_exact].min() == 1
