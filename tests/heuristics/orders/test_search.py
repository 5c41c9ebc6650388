from relagg import OrdersProblem, load, solve
from relagg.heuristics.orders.search import sample_patterns


def test_search_recovers_planted_orders_from_sampled_patterns():
    problem = OrdersProblem(load("study1:respondents=30000,error=0.2"), 10)
    assert sample_patterns(problem, seed=0) is not None
    assert solve(problem, "search").metrics["recall"] == 1
