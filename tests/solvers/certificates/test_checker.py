"""The checker accepts valid cuts and merges, and no false claim in any mutated certificate."""

import ast
import gzip
import random
import shutil
import subprocess
import sys
from fractions import Fraction
from itertools import combinations, pairwise
from pathlib import Path

import brute_force
import networkx as nx
import numpy as np
import pytest
from certificate_lines import mutate_lines, verify_lines, write_branching_certificate
from hypothesis import assume, example, given, settings

from relagg import CondorcetProblem, InputError, OrdersProblem, load, solve, verify
from relagg.instances.writers.cplib_lolib import write_library_file
from relagg.solvers.certificates import checker, claims
from relagg.solvers.certificates.reader import load_claim

CUT_RULES = (
    "cycle",
    "square",
    "fewest",
    "most",
    "later",
    "first",
    "room",
    "fill",
    "pack",
    "joined",
    "separated",
)
NEEDS_DISTINCT_NODES = {"cycle", "later", "joined", "separated"}
HEADER = b"relagg-certificate 1\npartition 30\nlimits 1 30 1\nsolution" + b" 0" * 30 + b"\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "proof"


def build_small_problem(seed):
    if seed % 3 == 0:
        return OrdersProblem(counts=np.random.default_rng(seed).integers(9, size=(7, 7)))
    clusters = [None, 2, 4, (1, 3)][seed % 4]
    max_size = 3 if seed >= 12 else None
    return CondorcetProblem(
        None, clusters, matrix=brute_force.draw_weights(7, seed), max_size=max_size
    )


def build_part_checker(problem, nodes, path):
    """Return the checker of a part with all rows, in which row i is in nodes[i]."""
    instance = claims.build_instance_weights(problem.rounded())
    path.write_bytes(b"")
    with path.open("rb") as file:
        reader = checker.CertificateReader(file)
    statement = claims.build_statement(problem)
    return checker.PartChecker(instance, statement, dict(enumerate(nodes)), 0, reader)


def is_documented_cut(rule, nodes):
    """Return whether docs/certificates.md allows a cut on `nodes`."""
    match rule:
        case "cycle":
            return len(nodes) >= 2 and all(a != b for a, b in pairwise([*nodes, nodes[0]]))
        case "square" | "pack":
            return len(set(nodes)) == len(nodes)
        case "joined" | "separated":
            return len(set(nodes)) == len(nodes) >= 2
        case "fewest" | "most":
            return not nodes
        case "later":
            return len(nodes) == 2 and nodes[0] < nodes[1]
    return len(nodes) == 1


def is_documented_merge(problem, nodes):
    """Return whether docs/certificates.md allows row i to be in nodes[i]."""
    rows = range(problem.size)
    merged_pairs = [(i, j) for i, j in combinations(rows, 2) if nodes[i] == nodes[j]]
    has_pairs = len(problem.together) or len(problem.apart)
    if has_pairs or problem.min_clusters > 1 or problem.min_size > 1 or problem.max_size:
        graph = nx.empty_graph(problem.size)
        graph.add_edges_from(problem.together.tolist())
        return all(nx.has_path(graph, i, j) for i, j in merged_pairs)

    def compute_direction(i):
        """Return row i's weights to the other nodes with norm 1, or `None` if all are 0."""
        external_rows = [j for j in rows if nodes[j] != nodes[i]]
        weights = [brute_force.compute_pair_weight(problem, i, j) for j in external_rows]
        norm = sum(map(abs, weights))
        return tuple(Fraction(weight, norm) for weight in weights) if norm else None

    return all(
        brute_force.compute_pair_weight(problem, i, j) >= 0
        and len({compute_direction(i), compute_direction(j)} - {None}) <= 1
        for i, j in merged_pairs
    )


@pytest.mark.parametrize("seed", [*range(12), 14, 16, 19, 20])
def test_verify_accepts_no_mutation_with_a_false_bound(path, seed):
    problem = build_small_problem(seed)
    optimum = brute_force.compute_optimum(problem)
    lines = write_branching_certificate(problem, path)
    assert verify_lines(problem, lines, path).bound == optimum
    # Claim a bound that is too tight by 1. A mutation may pass only by loosening it again.
    for index, (keyword, *numbers) in enumerate(map(str.split, lines.copy())):
        if keyword == "bound":
            lines[index] = f"bound {optimum - problem.sense}"
        elif keyword == "part":
            lines[index] = f"part {int(numbers[0]) + 1}"
    assert not verify_lines(problem, lines, path)
    rng = random.Random(seed)
    for _ in range(300):
        mutant = lines
        for _ in range(rng.choice([1, 1, 2, 5])):
            mutant = mutate_lines(mutant, rng)
        verification = verify_lines(problem, mutant, path)
        assert not verification or problem.sense * (verification.bound - optimum) >= 0


@pytest.mark.parametrize("seed", range(12))
def test_verify_rejects_an_instance_with_a_better_optimum(path, seed):
    """The certificate's solution keeps its score, so only the tree can reveal the change."""
    problem = build_small_problem(seed)
    optimum = brute_force.compute_optimum(problem)
    lines = write_branching_certificate(problem, path)
    solution = load_claim(path).solution
    rejected_count = 0
    for a, b in combinations(range(7), 2):
        if isinstance(problem, OrdersProblem):
            counts = problem.counts.copy()
            counts[(a, b) if solution[a] < solution[b] else (b, a)] = 0
            modified = OrdersProblem(counts=counts)
        else:
            matrix = problem.matrix.copy()
            if solution[a] != solution[b]:
                matrix[[a, b], [b, a]] += 40
            clusters = (problem.min_clusters, problem.max_clusters)
            modified = CondorcetProblem(None, clusters, matrix=matrix)
        if solve(modified).objective != optimum:
            verification = verify_lines(modified, lines, path)
            assert not verification and "scores" not in verification.reason
            rejected_count += 1
    assert rejected_count


def test_verify_names_each_kind_of_tampering(path):
    problem = CondorcetProblem(matrix=brute_force.draw_weights(12, 5))
    optimum = solve(problem).objective
    lines = write_branching_certificate(problem, path)
    keywords = [line.split()[0] for line in lines]

    def get_reason(keyword, *replacement):
        """Return why the certificate fails if its first `keyword` line is replaced."""
        index = keywords.index(keyword)
        mutant = [*lines[:index], *replacement, *lines[index + 1 :]]
        return verify_lines(problem, mutant, path).reason

    first_cut = lines[keywords.index("cycle")]
    first_leaf = lines[keywords.index("leaf")]
    assert "do not prove" in get_reason("leaf", "cycle 999999999 0 1 2", first_leaf)
    assert "negative" in get_reason("cycle", first_cut.replace(" ", " -", 1))
    assert "left open" in verify_lines(problem, lines[:-1], path).reason
    assert get_reason("leaf") and get_reason("branch")
    assert "not a valid inequality" in get_reason("cycle", "square 5 0 1 0 1 2 -1")
    assert "not a valid inequality" in get_reason("cycle", "later 5 2 1")
    assert "two nodes" in get_reason("cycle", "cycle 5 0 1 0")
    assert "node is out of range" in get_reason("cycle", "cycle 5 0 1 -1")
    assert f"proves the bound {optimum}" in get_reason("bound", f"bound {optimum - 1}")
    assert f"scores {optimum}" in get_reason("score", f"score {optimum + 1}")
    merged_rows = " ".join(f"{i} {i // 2}" for i in range(12))
    assert "merged rows" in get_reason("rows", f"rows {merged_rows}")
    assert "overlap" in verify_lines(problem, lines + lines[keywords.index("part") :], path).reason
    assert "another count" in verify_lines(problem.with_clusters(12), lines, path).reason


@pytest.mark.parametrize(
    "constraints",
    [{"clusters": 7}, {"clusters": 2}, {"min_size": 9}, {"max_size": 6}, {"together": [[0, 29]]}],
)
def test_verify_rejects_a_constrained_proof_for_the_unconstrained_problem(path, constraints):
    felines = load("felines")
    solve(CondorcetProblem(felines, **constraints), certificate=path)
    assert not verify(CondorcetProblem(felines), path)


def test_verify_checks_lines_after_a_blank_line(path):
    problem = build_small_problem(1)
    lines = write_branching_certificate(problem, path)
    assert "follows a complete tree" in verify_lines(problem, [*lines, "", "leaf 1"], path).reason
    path.write_text("\r\n\r\n".join([*lines, ""]), "utf-8-sig")
    assert verify(problem, path).optimal


@pytest.mark.parametrize("cap", [[0, 0], [1, -320], [-7, 0], [1, 1], [1, 999]])
@pytest.mark.parametrize("seed", [0, 2])
def test_round_problem_gives_valid_bounds_for_any_cap(seed, cap):
    weights = np.abs(brute_force.draw_weights(5, seed)) / 7
    for problem in (
        CondorcetProblem(None, 2, matrix=-weights),
        OrdersProblem(counts=np.triu(weights) + np.tril(weights[::-1], -1)),
    ):
        rounding = claims.round_problem(problem, cap)
        bound = rounding.unscale_bound(int(brute_force.compute_optimum(rounding.problem)))
        assert problem.sense * (bound - brute_force.compute_optimum(problem)) >= 0


@settings(max_examples=60)
@given(brute_force.condorcet_problems(6), brute_force.seeds)
@example(CondorcetProblem(matrix=np.ones((7, 7)), max_size=2), 0)
@example(CondorcetProblem(matrix=np.ones((7, 7)), max_size=3, together=[[0, 1]]), 1)
@example(CondorcetProblem(None, 2, matrix=np.ones((7, 7)), max_size=4, together=[[0, 1]]), 2)
def test_build_cut_accepts_exactly_the_documented_cuts_and_each_is_valid(path, problem, seed):
    partitions = list(brute_force.score_feasible_partitions(problem))
    assume(partitions)
    groups = problem.constraints.groups
    part = build_part_checker(problem, groups.tolist(), path)
    labels = np.array(partitions)[:, np.unique(groups, return_index=True)[1]]
    node_count = labels.shape[1]
    x = (labels[:, :, None] == labels[:, None]).astype(int)
    x[:, *np.diag_indices(node_count)] = ~np.tril(x, -1).any(axis=2)
    rng = random.Random(seed)
    accepted_rules = set()
    for rule in CUT_RULES:
        for length in [0, 1, 2, 3, 4] * 2:
            arguments = nodes = rng.choices(range(node_count), k=length)
            if rule == "square":
                arguments = [number for node in nodes for number in (node, rng.randint(-3, 4))]
            elif rule == "joined":
                arguments = nodes[:2] + [n for w in nodes[2:] for n in (w, rng.randint(0, 2))]
            if is_documented_cut(rule, nodes):
                terms, rhs = part.build_cut(rule, arguments)
                assert np.all(sum(coefficient * x[:, a, b] for a, b, coefficient in terms) <= rhs)
                accepted_rules.add(rule)
            else:
                with pytest.raises(checker.InvalidCertificateError):
                    part.build_cut(rule, arguments)
    assert accepted_rules >= set(CUT_RULES) - NEEDS_DISTINCT_NODES


@pytest.mark.parametrize("clusters", [None, (1, 2), 4])
@pytest.mark.parametrize("max_size", [3, 4, 6])
def test_propagate_partition_excludes_no_feasible_partition(path, clusters, max_size):
    problem = CondorcetProblem(None, clusters, matrix=np.ones((6, 6)), max_size=max_size)
    partitions = brute_force.score_feasible_partitions(problem)
    part = build_part_checker(problem, range(6), path)
    pairs = list(combinations(range(6), 2))
    rng = random.Random(0)
    for source in brute_force.list_partitions(6):
        fixed_pairs = rng.sample(pairs, rng.choice([3, 8, 15]))
        part.fixed = {(a, b): int(source[a] == source[b]) for a, b in fixed_pairs}
        matches = [
            labels
            for labels in partitions
            if all((labels[a] == labels[b]) == x for (a, b), x in part.fixed.items())
        ]
        get_implied_value = part.propagate_partition()
        if len(fixed_pairs) == len(pairs):
            assert (get_implied_value is not None) == bool(matches)
        for labels in matches:
            assert all(get_implied_value(a, b) in (None, labels[a] == labels[b]) for a, b in pairs)


def test_build_cut_accepts_only_cycles_for_an_order(path):
    part = build_part_checker(build_small_problem(0), range(7), path)
    assert part.build_cut("cycle", [0, 1, 2]) == ([(0, 1, 1), (1, 2, 1), (0, 2, -1)], 1)
    for rule, arguments in (("square", [0, 1, 1, 1]), ("most", []), ("later", [0, 1])):
        with pytest.raises(checker.InvalidCertificateError, match="not a valid inequality"):
            part.build_cut(rule, arguments)


@settings(max_examples=60)
@given(brute_force.condorcet_problems(6), brute_force.seeds)
# With 3 or 4 rows, every merge is tried. These have valid merges of both kinds.
@example(CondorcetProblem(matrix=[[0, 1, 2], [1, 0, 4], [2, 4, 0]]), 0)
@example(CondorcetProblem(matrix=brute_force.draw_weights(4, 0), together=[[0, 1, 2]]), 0)
def test_part_checker_accepts_exactly_the_documented_merges_and_each_keeps_an_optimum(
    path, problem, seed
):
    scores = brute_force.score_feasible_partitions(problem)
    assume(scores)
    merges = brute_force.list_partitions(problem.size)
    merges = random.Random(seed).sample(merges, min(40, len(merges)))
    for nodes in [problem.constraints.groups.tolist(), *merges]:
        if is_documented_merge(problem, nodes):
            part = build_part_checker(problem, nodes, path)
            assert part.node_sizes == np.bincount(nodes).tolist()
            merged_scores = [
                score
                for labels, score in scores.items()
                if len(set(zip(nodes, labels, strict=True))) == len(set(nodes))
            ]
            assert max(merged_scores) == max(scores.values())
        else:
            with pytest.raises(checker.InvalidCertificateError, match="merged rows"):
                build_part_checker(problem, nodes, path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a certificate"),
        (b"\x00\xff" * 10**6, "not a line"),
        (b"relagg-certificate 3\n", "of version 3, not 1 or 2"),
        (b"relagg-certificate 2\ncap 1\n", "expected 'cap'"),
        (HEADER.replace(b"\n", b"\r"), "bare CR"),
        (gzip.compress(HEADER + b"\n" * 10**6), "work limit"),
        (b"relagg-certificate 1\npartition " + b"9" * 50, "not a line"),
        (b"relagg-certificate 1\npartition 3.5\n", "not a line"),
        (HEADER + b"score 1 2\n", "expected 'score'"),
        (gzip.compress(HEADER)[:-12], "not a line"),
        (gzip.compress(HEADER + b"solution 1\n" * 10**7), "work limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_verify_raises_input_error_for_a_malformed_or_huge_file(tmp_path, content, message):
    path = tmp_path / ("proof.gz" if content.startswith(b"\x1f") else "proof")
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"proof.*Cannot read it: .*{message}"):
        verify(CondorcetProblem(load("felines")), path)


def test_verify_limits_tree_depth_work_and_file_size(path):
    problem = CondorcetProblem(load("felines"), 3)
    lines = write_branching_certificate(problem, path)
    header = lines[: [line.split()[0] for line in lines].index("rows") + 1]

    path.write_text("\n".join(header + ["branch 0 1"] * 200_000))
    with pytest.raises(InputError, match="deeper"):
        verify(problem, path)

    gzip_path = path.with_suffix(".gz")
    gzip_path.write_bytes(gzip.compress("\n".join(header + ["fix 1"] * 200_000).encode()))
    with pytest.raises(InputError, match="work limit"):
        verify(problem, gzip_path)

    with gzip_path.open("wb") as file:
        file.truncate(2**34)
    with pytest.raises(InputError, match="8 GiB"):
        verify(problem, gzip_path)


@pytest.mark.parametrize("seed", [0, 1])
def test_checker_copy_runs_without_site_packages(tmp_path, seed):
    problem = build_small_problem(seed)
    shutil.copy(checker.__file__, tmp_path)
    write_library_file(problem, tmp_path / "instance.txt")
    write_library_file(build_small_problem(seed + 12), tmp_path / "other.txt")
    solve(problem, certificate=tmp_path / "proof.gz")

    def run_checker(*file_names):
        command = [sys.executable, "-I", "-S", "checker.py", *file_names]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    expected = f" {brute_force.compute_optimum(problem)} is optimal"
    assert expected in run_checker("instance.txt", "proof.gz").stdout
    assert run_checker("other.txt", "proof.gz").returncode == 1
    assert run_checker("instance.txt", "missing").returncode == 2
    assert run_checker("proof.gz", "proof.gz").returncode == 2


def test_checker_uses_only_the_standard_library_and_integers():
    source = Path(checker.__file__).read_text("utf-8")
    nodes = list(ast.walk(ast.parse(source, feature_version=(3, 11))))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names
    assert not any(isinstance(node, ast.Div) for node in nodes)
    assert not any(isinstance(getattr(node, "value", None), float) for node in nodes)


def test_checker_accepts_the_manuals_example(tmp_path, path):
    page = (Path(__file__).parents[3] / "docs" / "certificates.md").read_text("utf-8")
    path.write_text(page.split("```text\n")[1].partition("```")[0])
    (tmp_path / "instance").write_text("3  2 -5  1")
    assert checker.main(str(tmp_path / "instance"), str(path)) == 0
