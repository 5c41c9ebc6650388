"""The model of a relation, against the enumeration of all Boolean matrices."""

from itertools import product

import highspy
import numpy as np
import pytest

from relagg import RelationProblem, build_model, load, solve
from relagg.solvers.mip.export import export_formulation
from relagg.solvers.mip.relations_model import build_relation_model


def list_feasible_values(model):
    candidates = map(np.array, product((0, 1), repeat=model.variable_count))
    return [values for values in candidates if model.is_feasible(values)]


# The counts on three labelled elements are those of OEIS A000670, A001035, A000798 and A019538.
@pytest.mark.parametrize(
    ("options", "expected_count"),
    [
        ({"relation": "weak"}, 13),
        ({"relation": "partial"}, 19),
        ({"relation": "preorder"}, 29),
        ({"tiers": 1}, 1),
        ({"tiers": 2}, 6),
        ({"tiers": (2, 3)}, 12),
        ({"required": [(0, 1)]}, 5),
    ],
)
def test_model_has_one_point_per_relation_with_its_objective(options, expected_count):
    problem = RelationProblem(weights=np.random.default_rng(0).integers(-9, 9, (3, 3)), **options)
    model = build_relation_model(problem)
    feasible_values = list_feasible_values(model)
    assert len(feasible_values) == expected_count
    for values in feasible_values:
        solution = problem.solution(model.decode_values(values))
        assert model.convert_cost(model.compute_cost(values)) == problem.score(solution)
        assert (model.encode_solution(solution) == values).all()


@pytest.mark.parametrize("options", [{"tiers": 2}, {"relation": "partial", "tie_cost": 0.25}])
def test_exported_model_has_the_problems_optimum(options, tmp_path):
    problem = RelationProblem(load("study1:options=4,respondents=9,error=0.3"), **options)
    export_formulation(problem, "pairs", tmp_path / "model.lp")
    reader = highspy.Highs()
    reader.silent()
    reader.readModel(str(tmp_path / "model.lp"))
    reader.run()
    assert reader.getObjectiveValue() == pytest.approx(solve(problem, "enumerate").objective)


@pytest.mark.parametrize("library", ["pulp", "cpsat"])
def test_added_constraint_equals_required_pair(library):
    preferences = load("study1:options=4,respondents=9,error=0.3")
    problem = RelationProblem(preferences, tie_cost=0.25)
    free = solve(problem, "enumerate")
    a, b = np.argwhere(free.solution.matrix)[0].tolist()
    model = build_model(problem, library=library)
    constraint = model.variables["x"][a, b] == 0
    if library == "pulp":
        model.native += constraint
    else:
        model.native.add(constraint)
    result = model.solve(warm_start=False)
    required = [(problem.options[b], problem.options[a])]
    expected = solve(RelationProblem(preferences, tie_cost=0.25, required=required), "enumerate")
    assert (result.status, result.objective) == ("optimal", expected.objective)
    assert result.objective > free.objective
