"""Loading back ends, and `ilp` with other PuLP solvers. One that is not installed is skipped."""

import subprocess
import sys

import pytest
from brute_force import compute_optimum, draw_weights

from relagg import CondorcetProblem, InputError, load, solve
from relagg.core.errors import Unsupported
from relagg.solvers.mip.backends import check_backend_installed


@pytest.fixture(params=["glpk", "scip", "gurobi", "cplex"])
def backend(request):
    try:
        solve(CondorcetProblem(load("felines:3")), "ilp", backend=request.param)
    except Unsupported as error:
        if "does not find" not in str(error):
            raise
        pytest.skip(str(error))
    return request.param


@pytest.mark.parametrize("warm_start", [False, True])
def test_generic_backend_proves_the_optimum(backend, warm_start):
    for seed in range(3):
        problem = CondorcetProblem(matrix=draw_weights(7, seed), clusters=2 + seed)
        result = solve(problem, "ilp", backend=backend, warm_start=warm_start)
        assert (result.status, result.objective) == ("optimal", compute_optimum(problem))


def test_generic_backend_proves_infeasibility(backend):
    problem = CondorcetProblem(matrix=draw_weights(4, 0), clusters=2, apart=[(0, 1, 2)])
    assert solve(problem, "ilp", backend=backend, warm_start=False).status == "infeasible"


@pytest.mark.parametrize("backend", ["glpk", "scip"], indirect=True)
def test_generic_backend_proves_nothing_after_a_timeout(backend):
    problem = CondorcetProblem(matrix=draw_weights(30, 0), clusters=6)
    result = solve(problem, "ilp-assignment", backend=backend, warm_start=False, time_limit=2)
    assert result.bound == problem.loose_bound()
    assert result.status != "optimal"


def test_ilp_suggests_the_closest_backend_name():
    with pytest.raises(InputError, match="Did you mean 'gurobi'"):
        solve(CondorcetProblem(load("felines:3")), "ilp", backend="gurobbi")


def test_cbc_backend_names_the_extra_when_cbc_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "cbcbox", None)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=r"relagg\[cbc\]"):
        check_backend_installed("cbc")


@pytest.mark.parametrize("step", [1, -1])
def test_highs_and_cpsat_import_in_either_order(step):
    imports = ["import pulp, highspy", "from ortools.sat.python import cp_model"][::step]
    usage = "highspy.Highs().run(); print(cp_model.CpSolver().solve(cp_model.CpModel()).name)"
    script = "; ".join([*imports, usage])
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("OPTIMAL\n")
