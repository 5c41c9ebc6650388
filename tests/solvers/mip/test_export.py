import re
import shutil
import subprocess

import cbcbox
import highspy
import numpy as np
import pytest

from relagg import CondorcetProblem, InputError, OrdersProblem, Preferences, load, solve
from relagg.solvers.mip.export import export_formulation


def export_to_file(problem, path, formulation="pairs"):
    export_formulation(problem, formulation, path)
    return path


def solve_with_highs(path):
    reader = highspy.Highs()
    reader.silent()
    assert reader.readModel(str(path)) == highspy.HighsStatus.kOk
    reader.run()
    return reader.getObjectiveValue()


def solve_with_cbc(path):
    log = subprocess.check_output([cbcbox.cbc_bin_path(), path, "solve"], text=True)
    return float(re.search(r"Objective value:\s+(\S+)", log)[1])


def solve_with_glpk(path):
    if not shutil.which("glpsol"):
        pytest.skip("glpsol is not installed")
    flag = {".lp": "--lp", ".mps": "--freemps"}[path.suffix]
    report = subprocess.check_output(["glpsol", flag, path, "-o", "/dev/stdout"], text=True)
    return float(re.search(r"Objective:\s+OBJ = (\S+)", report)[1])


def build_problem(name):
    if name == "orders":
        return OrdersProblem(load("study1:options=4,respondents=8,error=0.4"), 2, "s1>s2")
    if name == "constant":  # Repeated trials that disagree add a constant to the objective.
        tallies = np.random.default_rng(0).integers(0, 4, (3, 5, 3))
        problem = OrdersProblem(Preferences.from_tallies(list("abc"), tallies), 2)
        assert problem.unavoidable_cost > 0
        return problem
    weights = np.arange(1, 8) / 7 if name == "fractions" else None
    return CondorcetProblem(load("felines:7"), 3, weights=weights, min_size=2)


@pytest.mark.parametrize("solve_file", [solve_with_highs, solve_with_cbc, solve_with_glpk])
@pytest.mark.parametrize("suffix", [".lp", ".mps"])
@pytest.mark.parametrize("name", ["pairs", "assignment", "fractions", "orders", "constant"])
def test_export_model_preserves_the_optimum(tmp_path, name, suffix, solve_file):
    problem = build_problem(name)
    formulation = "assignment" if name == "assignment" else "pairs"
    path = export_to_file(problem, tmp_path / f"model{suffix}", formulation)
    sign = -1 if suffix == ".mps" and problem.sense > 0 else 1
    assert sign * solve_file(path) == pytest.approx(solve(problem, "enumerate").objective)
    assert formulation == "assignment" or "transitivity_1" in path.read_text()


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
@pytest.mark.parametrize("weight", [10**14 + 1, 2**57 + 1, 1 / 3, 1e-40 / 7])
def test_export_model_writes_every_digit_of_a_weight(tmp_path, weight, suffix):
    matrix = np.array([[0, weight], [weight, 0]])
    for problem in (CondorcetProblem(matrix=matrix), OrdersProblem(counts=np.triu(matrix))):
        text = export_to_file(problem, tmp_path / f"model{suffix}").read_text()
        assert str(weight) in [word.lstrip("-") for word in text.split()]


def test_export_formulation_suggests_the_closest_formulation(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'pairs'"):
        export_formulation(build_problem("pairs"), "pair", tmp_path / "model.lp")


def test_export_formulation_returns_the_counts_of_the_file(tmp_path):
    model = export_formulation(build_problem("pairs"), "pairs", tmp_path / "model.lp")
    reader = highspy.Highs()
    reader.readModel(str(tmp_path / "model.lp"))
    assert model.variable_count == reader.getNumCol() == 7 * 6 + 7
    assert model.constraint_count == reader.getNumRow()
