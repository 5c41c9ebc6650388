"""Each file is parsed and solved by enumeration, as an external program would."""

from itertools import combinations_with_replacement, permutations

import brute_force
import numpy as np
import pytest

from relagg import CondorcetProblem, OrdersProblem, load
from relagg.core.errors import Unsupported
from relagg.instances.writers.instance_file import InstanceFile
from relagg.problems.orders.lolib import LolibPreferences

WEIGHT_KINDS = ["integer", "decimal", "irrational"]


def draw_row_weights(rng, kind, count):
    integers = rng.integers(1, 30, count)
    return {"integer": integers, "decimal": integers / 10, "irrational": integers * np.pi}[kind]


def write_and_read_integers(instance_file, tmp_path):
    instance_file.write_file(tmp_path / "instance.txt")
    return np.array([int(token) for token in (tmp_path / "instance.txt").read_text().split()])


def assert_bound_is_tight(instance_file, file_optimum):
    problem = instance_file.problem
    optimum = float(brute_force.compute_optimum(problem))
    slack = problem.sense * (instance_file.convert_bound(int(file_optimum)) - optimum)
    assert 0 <= slack <= problem.tolerance * abs(optimum)


@pytest.mark.parametrize("kind", WEIGHT_KINDS)
@pytest.mark.parametrize("clusters", [None, 2])
def test_cplib_optimum_converts_to_optimum_of_problem(tmp_path, kind, clusters):
    rng = np.random.default_rng(0)
    table = load("felines:6")
    problem = CondorcetProblem(table, clusters, "2/3", weights=draw_row_weights(rng, kind, 6))
    instance_file = InstanceFile(problem)
    weights = write_and_read_integers(instance_file, tmp_path)[1:]
    i, j = np.triu_indices(6, 1)
    partitions = map(np.array, brute_force.list_partitions(6))
    values = [weights @ (p[i] == p[j]) for p in partitions if clusters in (None, len(set(p)))]
    assert_bound_is_tight(instance_file, max(values))


def test_cplib_file_keeps_penalties_that_a_fixed_count_forces(tmp_path):
    matrix = -np.pi * np.array([[0, 100, 200], [100, 0, -1], [200, -1, 0]])
    instance_file = InstanceFile(CondorcetProblem(matrix=matrix, clusters=1))
    assert_bound_is_tight(instance_file, write_and_read_integers(instance_file, tmp_path)[1:].sum())


@pytest.mark.parametrize("kind", WEIGHT_KINDS)
def test_lolib_optimum_converts_to_optimum_of_problem(tmp_path, kind):
    rng = np.random.default_rng(1)
    matrix = draw_row_weights(rng, kind, (5, 5)) * rng.choice([1, 1, -1], (5, 5))
    instance_file = InstanceFile(OrdersProblem(LolibPreferences.from_matrix(matrix)))
    counts = write_and_read_integers(instance_file, tmp_path)[1:].reshape(5, 5)
    values = [np.triu(counts[np.ix_(order, order)]).sum() for order in permutations(range(5))]
    assert_bound_is_tight(instance_file, max(values))


@pytest.mark.parametrize("kind", WEIGHT_KINDS)
@pytest.mark.parametrize(("respondent_count", "order_count"), [(1, 1), (6, 1), (6, 2)])
def test_korders_optimum_converts_to_optimum_of_problem(
    tmp_path, kind, respondent_count, order_count
):
    rng = np.random.default_rng(2)
    preferences = brute_force.draw_preferences(rng, respondent_count, 4, trials=2)
    names = preferences.options
    problem = OrdersProblem(preferences, order_count, [(names[3], names[1], names[0])])
    problem = problem.take(range(respondent_count), draw_row_weights(rng, kind, respondent_count))
    instance_file = InstanceFile(problem, "k-orders")
    numbers = write_and_read_integers(instance_file, tmp_path)
    assert numbers[:4].tolist() == [4, respondent_count, order_count, 3]
    required_pairs = numbers[4:10].reshape(3, 2)
    rows = numbers[10:].reshape(respondent_count, 17)
    counts = rows[:, 1:].reshape(-1, 4, 4)
    costs = [
        np.tril(counts[:, order][:, :, order]).sum(axis=(1, 2))
        for order in permutations(range(4))
        if all(order.index(a) < order.index(b) for a, b in required_pairs)
    ]
    choices = combinations_with_replacement(costs, order_count)
    assert_bound_is_tight(instance_file, min(rows[:, 0] @ np.min(c, axis=0) for c in choices))


def test_convert_bound_allows_for_floating_point_error():
    partition_file = InstanceFile(CondorcetProblem(load("felines")))
    orders_file = InstanceFile(OrdersProblem(load("german_parties2009"), 2))
    assert [partition_file.convert_bound(x) for x in (1303.99999999, 1304.7)] == [1304, 1304]
    assert [orders_file.convert_bound(x) for x in (622.00000001, 621.2)] == [622, 622]


def test_write_file_refuses_too_many_rows(tmp_path):
    problem = CondorcetProblem(load("planted:rows=10001,columns=2"))
    with pytest.raises(Unsupported, match="at most 10,000 rows"):
        InstanceFile(problem).write_file(tmp_path / "instance.txt")
