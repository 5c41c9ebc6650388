"""Certificates of weak orders, partial orders and preorders, against enumeration."""

import random
from functools import cache
from itertools import permutations, product

import numpy as np
import pytest
from certificate_lines import mutate_lines, verify_lines, write_branching_certificate

from relagg import InputError, OrdersProblem, RelationProblem, load, rebuild_problem, solve, verify
from relagg.solvers.certificates import checker

KINDS = ("weak", "partial", "preorder")
ORDERED_PAIRS = list(permutations(range(4), 2))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "proof"


@cache
def list_relations(kind, size):
    """Return every relation of `kind` as a 0/1 matrix with a unit diagonal."""
    if size == 0:
        return np.ones((1, 0, 0), np.int8)
    smaller = list_relations(kind, size - 1)
    borders = np.array(list(product([0, 1], repeat=2 * size - 2)), np.int8)
    x = np.ones((len(smaller), len(borders), size, size), np.int8)
    x[:, :, :-1, :-1] = smaller[:, None]
    x[:, :, -1, :-1], x[:, :, :-1, -1] = np.split(borders, 2, axis=1)
    x = x.reshape(-1, size, size)
    x = x[((x @ x > 0) == x).all(axis=(1, 2))]
    arc_counts = (x + x.mT)[:, *np.triu_indices(size, 1)]
    excluded_count = {"weak": 0, "partial": 2, "preorder": None}[kind]
    return x[(arc_counts != excluded_count).all(axis=1)]


def draw_weights(size, seed):
    weights = np.random.default_rng(seed).integers(-9, 10, (size, size))
    np.fill_diagonal(weights, 0)
    return weights


def compute_optimum(kind, weights, required=()):
    x = list_relations(kind, len(weights))
    for a, b in required:
        x = x[x[:, a, b] > x[:, b, a]]
    return (x * weights).sum(axis=(1, 2)).max()


def build_statement(kind, before=()):
    return checker.ProblemStatement(kind, 4, [], [1, 4, 1], 4, [], [], list(before))


def build_part_checker(kind, path):
    path.write_bytes(b"")
    with path.open("rb") as file:
        reader = checker.CertificateReader(file)
    instance = checker.InstanceWeights(kind, [{}] * 4, [0, 1, 2, 3], [1] * 4)
    return checker.PartChecker(instance, build_statement(kind), {a: a for a in range(4)}, 0, reader)


@pytest.mark.parametrize(("kind", "count"), [("weak", 75), ("partial", 219), ("preorder", 355)])
def test_is_feasible_accepts_exactly_the_relations_of_the_class(kind, count):
    statement = build_statement(kind, [(2, 0)])
    expected = {
        tuple(x[a, b] for a, b in ORDERED_PAIRS)
        for x in list_relations(kind, 4)
        if x[2, 0] > x[0, 2]
    }
    assert len(list_relations(kind, 4)) == count
    for values in product([0, 1], repeat=12):
        solution = [a for pair, x in zip(ORDERED_PAIRS, values, strict=True) if x for a in pair]
        assert checker.is_feasible(solution, statement) == (values in expected)
    for arc in ([1, 1], [4, 0], [2, -1]):
        assert not checker.is_feasible([2, 0, *arc], statement)


@pytest.mark.parametrize("kind", KINDS)
def test_propagate_relation_fixes_exactly_the_implied_variables(path, kind):
    part = build_part_checker(kind, path)
    rng = random.Random(0)
    for _ in range(300):
        part.fixed = {
            pair: rng.randrange(2) for pair in rng.sample(ORDERED_PAIRS, rng.randrange(9))
        }
        x = list_relations(kind, 4)
        for (a, b), value in part.fixed.items():
            x = x[x[:, a, b] == value]
        get_implied_value = part.propagate_relation()
        assert (get_implied_value is None) == (len(x) == 0)
        if get_implied_value is not None:
            lower, upper = x.min(axis=0), x.max(axis=0)
            for pair in ORDERED_PAIRS:
                expected = lower[pair] if lower[pair] == upper[pair] else None
                assert get_implied_value(*pair) == expected


@pytest.mark.parametrize(
    ("kind", "pair_rules"),
    [("weak", {"complete"}), ("partial", {"asymmetric"}), ("preorder", set())],
)
def test_build_cut_accepts_only_valid_cuts_for_a_relation(path, kind, pair_rules):
    part = build_part_checker(kind, path)
    x = list_relations(kind, 4).astype(int)
    rules = ("cycle", "walk", "complete", "asymmetric", "square", "pack", "first", "most", "later")
    arguments = [nodes for length in range(5) for nodes in product(range(4), repeat=length)]
    arguments += [(0, 1, 2, 3, 1, 2, 3), (0, 1, 2, 0, 1, 2), (0, 1, 2, 0, 1), (0, 1, 4), (0, -1)]
    accepted_rules = set()
    for rule, nodes in product(rules, arguments):
        try:
            terms, rhs = part.build_cut(rule, list(nodes))
        except checker.InvalidCertificateError:
            continue
        accepted_rules.add(rule)
        assert all(a != b for a, b, _ in terms)
        assert sum(coefficient * x[:, a, b] for a, b, coefficient in terms).max() <= rhs
    assert accepted_rules == {"cycle", "walk", *pair_rules}


@pytest.mark.parametrize("required", [[], [(3, 1), (1, 0)]])
@pytest.mark.parametrize("kind", KINDS)
def test_verify_accepts_no_mutation_with_a_false_bound(path, kind, required):
    weights = draw_weights(5, 1)
    problem = RelationProblem(weights=weights, relation=kind, required=required)
    optimum = compute_optimum(kind, weights, required)
    lines = write_branching_certificate(problem, path)
    assert verify(problem, path).bound == optimum
    for index, (keyword, *numbers) in enumerate(map(str.split, lines.copy())):
        if keyword == "bound":
            lines[index] = f"bound {optimum - 1}"
        elif keyword == "part":
            lines[index] = f"part {int(numbers[0]) + 1}"
    assert "do not prove" in verify_lines(problem, lines, path).reason
    rng = random.Random(0)
    for _ in range(100):
        mutant = lines
        for _ in range(rng.choice([1, 1, 2, 5])):
            mutant = mutate_lines(mutant, rng)
        verification = verify_lines(problem, mutant, path)
        assert not verification or verification.bound >= optimum >= verification.objective


@pytest.mark.parametrize("kind", ["weak", "partial"])
def test_verify_rejects_a_proof_that_is_relabeled_as_a_preorder(path, kind):
    weights = draw_weights(5, 1)
    weights[4] = weights[:, 4] = [-9, -9, -9, -9, 0]  # A weak order cannot avoid these arcs.
    assert compute_optimum("preorder", weights) > compute_optimum(kind, weights)
    lines = write_branching_certificate(RelationProblem(weights=weights, relation=kind), path)
    preorder = RelationProblem(weights=weights, relation="preorder")
    assert f"for a {kind} order, not a preorder" in verify(preorder, path).reason
    assert "by line" in verify_lines(preorder, [lines[0], "preorder 5", *lines[2:]], path).reason


@pytest.mark.parametrize("scale", [6, 0.25, 1 / 7])
@pytest.mark.parametrize("kind", KINDS)
def test_verify_confirms_the_optimum_of_scaled_weights(path, kind, scale):
    weights = draw_weights(5, 2) * scale
    problem = RelationProblem(weights=weights, relation=kind)
    solve(problem, certificate=path)
    verification = verify(problem, path)
    assert verification.optimal
    assert verification.objective == pytest.approx(compute_optimum(kind, weights))


@pytest.mark.parametrize(
    "parameters",
    [
        {"relation": "weak", "tie_cost": 0.25},
        {"relation": "weak", "distance": "bucket"},
        {"relation": "partial", "required": ["Linke>SPD>FDP"]},
        {"relation": "preorder"},
    ],
)
def test_rebuild_problem_restores_the_class_and_the_objective(path, parameters):
    parties = load("german_parties2009")
    original = RelationProblem(parties, **parameters)
    result = solve(original, certificate=path)
    problem = rebuild_problem(parties, path)
    assert problem.relation_class == original.relation_class
    assert (problem.gains == original.gains).all() and (problem.required == original.required).all()
    verification = verify(problem, path)
    assert verification.optimal and verification.objective == result.objective
    assert "not one order" in verify(OrdersProblem(parties), path).reason


@pytest.mark.parametrize("tiers", [2, (2, 5), (1, 3)])
def test_solve_refuses_a_certificate_with_a_tier_count(path, tiers):
    with pytest.raises(InputError, match="free number of tiers"):
        solve(RelationProblem(weights=draw_weights(5, 0), tiers=tiers), certificate=path)
    assert not path.exists()


@pytest.mark.parametrize("kind", KINDS)
def test_checker_main_verifies_a_relation_against_a_matrix_file(tmp_path, path, capsys, kind):
    weights = draw_weights(5, 3)
    solve(RelationProblem(weights=weights, relation=kind, required=[(4, 0)]), certificate=path)
    instance_path = tmp_path / "instance.txt"
    np.savetxt(instance_path, weights, "%d", header="5", comments="")
    assert checker.main(str(instance_path), str(path)) == 0
    assert (
        f"weight {compute_optimum(kind, weights, [(4, 0)])} is optimal" in capsys.readouterr().out
    )
    np.savetxt(instance_path, weights + 1, "%d", header="5", comments="")
    assert checker.main(str(instance_path), str(path)) == 1
