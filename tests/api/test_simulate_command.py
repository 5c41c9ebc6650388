import inspect

from relagg import CondorcetProblem, OrdersProblem, load, solve
from relagg.cli.parser import INTEGER_FACTORS, PROBABILITY_FACTORS
from relagg.instances.datasets.simulators import SIMULATORS


def test_simulate_writes_preferences_with_recoverable_states(run_cli, run_json):
    run_cli("simulate lockdown --respondents 200 --states 4 --out s.csv")
    assert len(run_json("orders s.csv --design s_design.csv")["orders"]) == 4


def test_simulate_writes_preferences_that_load_as_the_same_problem(run_cli, run_json):
    run_cli("simulate study2 --respondents 50 --states 3 --error 0.2 --seed 4 --out s.csv")
    expected = solve(OrdersProblem(load("study2:respondents=50,states=3,error=0.2,seed=4"), 3))
    summary = run_json("orders s.csv --design s_design.csv --clusters 3")
    assert summary["objective"] == expected.objective


def test_simulate_writes_a_table_that_loads_as_the_same_problem(run_cli, run_json):
    run_cli("simulate planted --missing 0.2 --out s.csv")
    expected = solve(CondorcetProblem(load("planted:missing=0.2")))
    assert run_json("cluster s.csv")["objective"] == expected.objective


def test_simulate_has_a_flag_for_every_factor():
    signatures = map(inspect.signature, SIMULATORS.values())
    factors = {name for signature in signatures for name in signature.parameters}
    assert {*INTEGER_FACTORS, *PROBABILITY_FACTORS} == factors
