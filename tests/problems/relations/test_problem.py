"""`RelationProblem`: its objectives against their definitions, its inputs and its results."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
import relation_oracle
from hypothesis import given, settings

from relagg import InputError, KOrders, OrdersProblem, Preferences, RelationProblem, Result, solve

# Three ballots A > B = C > D.
BALLOTS = Preferences.from_signs([[1, 1, 1, 0, 1, 1]] * 3, list("ABCD"))
TIERS = [["A"], ["B", "C"], ["D"]]


@pytest.mark.parametrize(("relation", "count"), [("weak", 75), ("partial", 219), ("preorder", 355)])
def test_solution_accepts_the_known_number_of_relations(relation, count):
    """The counts are terms of the OEIS sequences A000670, A001035 and A000798."""
    problem = RelationProblem(BALLOTS, relation)
    matrices = relation_oracle.list_relations(4, relation)
    assert len({problem.solution(matrix).matrix.tobytes() for matrix in matrices}) == count


@settings(max_examples=40)
@given(relation_oracle.relation_problems)
def test_score_gains_and_bound_agree_with_the_definition(problem):
    matrices = relation_oracle.list_feasible_relations(problem)
    objectives = relation_oracle.compute_objectives(problem, matrices)
    rounding = problem.rounded()
    scaled = rounding.problem
    assert (problem.tolerance, scaled.gains.dtype) == (0, np.int64)
    scaled_objectives = scaled.offset + scaled.sense * (matrices * scaled.gains).sum(axis=(1, 2))
    assert np.array_equal(scaled_objectives / rounding.scale, objectives)
    assert (problem.sense * (problem.loose_bound() - objectives) >= 0).all()
    step = 1 + len(matrices) // 10
    for matrix, expected in zip(matrices[::step], objectives[::step], strict=True):
        assert problem.score(problem.solution(matrix)) == expected


@pytest.mark.parametrize(
    "keywords",
    [
        {"tie_cost": np.pi / 10},
        {"distance": "bucket"},
        {"relation": "partial", "tie_cost": 0.25},
        {"relation": "preorder"},
        {"relation": "preorder", "absent_weight": -np.pi * 1e12},
    ],
)
def test_inexact_coefficients_are_solved_to_the_tolerance(keywords):
    rng = np.random.default_rng(0)
    counts = rng.random((4, 4)) * (rng.random((4, 4)) < 0.7)
    problem = RelationProblem(Preferences.from_counts(counts), **keywords)
    result = solve(problem, "enumerate")
    optimum = relation_oracle.compute_optimum(problem)
    assert (result.status, result.objective) == ("optimal", pytest.approx(optimum, rel=1e-6))
    assert problem.sense * (result.bound - optimum) >= 0


def test_bucket_distance_keeps_printed_shares_exact():
    shares = Preferences.from_counts([[0, 0.3333333], [0.6666666, 0]])
    problem = RelationProblem(shares, distance="bucket")
    assert (problem.tolerance, solve(problem, "enumerate").objective) == (0, 0.3333333)


def test_absent_weight_keeps_zero_and_negative_arcs_and_isolated_nodes():
    graph = nx.MultiDiGraph([("a", "b", {"weight": 0}), ("b", "a", {"weight": -2})])
    graph.add_weighted_edges_from([("b", "c", 0.1), ("b", "c", 0.2)])
    graph.add_node("d")
    gains = RelationProblem(graph, "preorder", absent_weight=-1).gains
    assert gains.tolist() == [[0, 0, -1, -1], [-2, 0, 0.3, -1], [-1, -1, 0, -1], [-1, -1, -1, 0]]
    for problem_class in (RelationProblem, OrdersProblem):
        with pytest.raises(InputError, match="'b' → 'a' has the negative weight -2"):
            problem_class(graph)


def test_frame_and_estimator_return_the_tiers():
    frame = pl.DataFrame({"A": [9, 7], "B": [5, 4], "C": [5, 4], "D": [1, 2]})
    result = solve(RelationProblem(frame, better="high"), "enumerate")
    assert result.to_dict()["tiers"] == TIERS
    assert result.to_frame().rows() == [(1, "A"), (2, "B"), (2, "C"), (3, "D")]
    estimator = KOrders(1, tiers=3, better="high", solver="enumerate").fit(frame)
    assert (estimator.tiers_, estimator.predict(frame).tolist()) == (TIERS, [0, 0])
    with pytest.raises(InputError, match="needs n_clusters=1"):
        KOrders(2, tiers=3).fit(BALLOTS)
    with pytest.raises(InputError, match="take no tie_cost"):
        KOrders(1, tie_cost=0.25).fit(BALLOTS)


@pytest.mark.parametrize("relation", relation_oracle.RELATIONS)
def test_saved_result_is_a_warm_start_matched_by_name(relation, tmp_path):
    result = solve(RelationProblem(BALLOTS, relation), "enumerate")
    result.save(tmp_path / "result.json")
    loaded = Result.load(tmp_path / "result.json")
    assert loaded.to_dict() == result.to_dict()
    problem = RelationProblem(weights=np.ones((4, 4)), relation=relation, options=list("BDAC"))
    expected = result.solution.matrix[np.ix_([1, 3, 0, 2], [1, 3, 0, 2])]
    for start in (loaded.solution, loaded.tiers or loaded.arcs, loaded.to_dict()):
        assert np.array_equal(problem.solution(start).matrix, expected)


def test_linear_order_is_a_warm_start():
    order = OrdersProblem(BALLOTS).solution([3, 0, 1, 2])
    assert RelationProblem(BALLOTS).solution(order).groups == [["D"], ["A"], ["B"], ["C"]]


@pytest.mark.parametrize("relation", ["partial", "preorder"])
def test_solve_keeps_only_supported_required_and_implied_arcs(relation):
    graph = nx.DiGraph([("A", "B")])
    graph.add_nodes_from("CD")
    problem = RelationProblem(graph, relation, required="B>C")
    result = solve(problem, "enumerate", start=list("ABCD"))
    assert result.arcs == [["A", "B"], ["A", "C"], ["B", "C"]]


def test_empty_relation_is_saved_and_listed(tmp_path):
    problem = RelationProblem(weights=-np.ones((3, 3)), relation="partial")
    solve(problem, "enumerate").save(tmp_path / "result.json")
    loaded = Result.load(tmp_path / "result.json")
    assert (loaded.arcs, loaded.tiers, loaded.to_frame().shape) == ([], None, (0, 2))
    assert list(loaded.to_networkx()) == [0, 1, 2]
    assert not problem.solution(loaded.arcs).matrix.any()


def test_hasse_diagram_is_the_reduction_of_the_condensation():
    problem = RelationProblem(weights=np.ones((5, 5)), relation="preorder")
    for matrix in relation_oracle.list_relations(5, "preorder")[::150]:
        condensation = nx.condensation(nx.DiGraph(matrix))
        groups = {node: sorted(members) for node, members in condensation.nodes(data="members")}
        covers = nx.transitive_reduction(condensation).edges
        graph = problem.solution(matrix).to_networkx()
        assert set(graph.edges) == {(groups[a][0], groups[b][0]) for a, b in covers}
        assert dict(graph.nodes(data="options")) == {group[0]: group for group in groups.values()}


@pytest.mark.parametrize(
    ("keywords", "answer", "message"),
    [
        ({}, [["A", "B"], ["C"]], "each of the 4 options once"),
        ({}, [0, 1, 2, -1], "from 0 to 3, not -1"),
        ({}, np.zeros((4, 4)), "cannot be unordered"),
        ({}, np.full((4, 4), 0.5), "only 0 and 1"),
        ({}, 7, "not int"),
        ({"tiers": 2}, TIERS, "Expected 2 tiers, got 3"),
        ({"required": "B>C"}, TIERS, "'B' is required before 'C'"),
        ({"relation": "partial"}, TIERS, "cannot be tied"),
        ({"relation": "preorder"}, [("A", "B"), ("B", "C")], r"but not \('A', 'C'\)"),
    ],
)
def test_solution_rejects_an_infeasible_answer(keywords, answer, message):
    with pytest.raises(InputError, match=message):
        RelationProblem(BALLOTS, **keywords).solution(answer)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"relation": "linear"}, "OrdersProblem"),
        ({"relation": "partiel"}, "Did you mean 'partial'"),
        ({"relation": "partial", "tiers": 2}, "has no tiers"),
        ({"relation": "partial", "distance": "bucket"}, "does not apply to a partial order"),
        ({"relation": "preorder", "tie_cost": 0.25}, "always 1/2"),
        ({"distance": "bucket", "tie_cost": 0.25}, "does not apply to the bucket distance"),
        ({"tie_cost": float("nan")}, "must be a number"),
        ({"tie_cost": -1}, "must be a number"),
        ({"tiers": 5}, "Cannot make 5 tiers from 4 options"),
        ({"absent_weight": -1}, "the data has ties"),
        ({"required": ["A>B>A"]}, "cycle"),
        ({"tier": 2}, "Did you mean 'tiers'"),
        ({"weights": np.eye(4)}, "either preferences or"),
        ({"preferences": None, "weights": np.broadcast_to(0, (10**5, 10**5))}, "limit"),
    ],
)
def test_constructor_rejects_an_invalid_argument(keywords, message):
    with pytest.raises(InputError, match=message):
        RelationProblem(**{"preferences": BALLOTS} | keywords)
