import json
import os
import subprocess
import sys

SCRIPT = """
import json
import numpy as np
from scipy.sparse import csr_array
from relagg import CondorcetProblem, OrdersProblem, load, solve

rng = np.random.default_rng(0)
upper = np.triu(rng.integers(-120, 121, (9, 9)), 1)
cases = [
    (CondorcetProblem(load("felines:9"), 3), ["exact", "local-search", "agglomerative", "kmodes"]),
    (CondorcetProblem(matrix=upper + upper.T), ["exact"]),
    (OrdersProblem(counts=rng.integers(0, 120, (8, 8))), ["auto", "tca"]),
    (OrdersProblem(counts=csr_array(upper.clip(0))), ["exact"]),
    (OrdersProblem(load("study1:options=4,respondents=8,error=0.3"), 2), ["exact", "greedy-tca"]),
]
results = [solve(problem, name, threads=1) for problem, names in cases for name in names]
print(json.dumps([(result.objective, result.bound, result.status) for result in results]))
"""


def test_kernels_give_the_same_results_without_jit(capsys):
    exec(SCRIPT, {})
    compiled = json.loads(capsys.readouterr().out)
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", SCRIPT]
    interpreted = subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert json.loads(interpreted) == compiled
