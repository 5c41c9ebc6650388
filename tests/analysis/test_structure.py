from dataclasses import replace
from itertools import permutations

import numpy as np

from relagg import Design, OrdersProblem, Preferences
from relagg.analysis.blim import Parameters, Responses, fit_blim
from relagg.analysis.structure import analyze_trade_offs, structure_graph
from relagg.problems.orders.solutions import compute_order_signs


def test_structure_graph_of_three_options_is_a_hexagon():
    graph = structure_graph(compute_order_signs(np.array(list(permutations(range(3))))))
    assert [degree for _, degree in graph.degree] == [2] * 6


def test_analyze_trade_offs_reports_weights_and_directed_error_rates():
    """In the only trade-off, three quarters favor price, and no error is towards price."""
    design = Design.full({"price": ["low", "high"], "size": ["big", "small"]})
    signs = compute_order_signs(np.array([[0, 1, 2, 3], [0, 2, 1, 3]]))
    problem = OrdersProblem(
        Preferences.from_signs(signs[[0, 0, 0, 1]], list(design.options), design=design)
    )
    responses, items = Responses.of(problem)
    estimates = Parameters(np.array([0.2]), np.array([0.0]), np.array([0.75, 0.25]))
    fit = replace(fit_blim(responses, signs[:, items] > 0, steps=0), estimates=estimates)
    trade_offs = analyze_trade_offs(problem, signs, fit, items)
    assert trade_offs.weights.tolist() == [[1, 0], [0, 1]]
    assert trade_offs.favoring_probabilities.tolist() == [0.75, 0.25]
    assert trade_offs.error_rates.tolist() == [[0.0], [0.2]]
