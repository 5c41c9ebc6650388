"""The objectives and optima of relation problems from their definitions, and random tiny problems.

Only a problem's inputs are read: never its `gains`, its `relation_class` or its scoring.
"""

from fractions import Fraction
from functools import cache
from itertools import combinations, permutations, product

import numpy as np
from hypothesis import strategies as st

from relagg import Preferences, RelationProblem

RELATIONS = ("weak", "partial", "preorder")
_HALF = Fraction(1, 2)


@cache
def list_relations(size, relation):
    """Return the Boolean matrix of every relation of the class, for a `size` of up to 5."""
    pairs = list(permutations(range(size), 2))
    codes = np.arange(2 ** len(pairs))
    x = {pair: (codes >> bit & 1).astype(bool) for bit, pair in enumerate(pairs)}
    is_valid = np.ones(len(codes), bool)
    for a, b, c in permutations(range(size), 3):
        is_valid &= ~(x[a, b] & x[b, c]) | x[a, c]
    for a, b in pairs:
        if relation == "weak":
            is_valid &= x[a, b] | x[b, a]
        if relation == "partial":
            is_valid &= ~(x[a, b] & x[b, a])
    matrices = np.zeros((is_valid.sum(), size, size), bool)
    for a, b in pairs:
        matrices[:, a, b] = x[a, b][is_valid]
    return matrices


def list_feasible_relations(problem):
    matrices = list_relations(problem.size, problem.relation)
    is_strict = matrices & ~matrices.swapaxes(1, 2)
    matrices = matrices[is_strict[:, problem.required].all(axis=1)]
    if problem.relation != "weak":
        return matrices
    tier_counts = np.array([len(set(counts)) for counts in matrices.sum(axis=2).tolist()])
    return matrices[(problem.min_tiers <= tier_counts) & (tier_counts <= problem.max_tiers)]


def compute_pair_value(problem, a, b, forward, backward):
    """Return the exact value of the pair a < b if x[a, b] = `forward` and x[b, a] = `backward`."""
    preferences = problem.preferences
    column = list(combinations(range(problem.size), 2)).index((a, b))
    weights = [1] * len(preferences) if preferences.weights is None else preferences.weights
    wins, losses, ties = (
        sum(
            Fraction(str(weight)) * Fraction(str(counts[row, column]))
            for row, weight in enumerate(weights)
            if counts is not None
        )
        for counts in (preferences.wins, preferences.losses, preferences.ties)
    )
    if problem.absent_weight is not None:
        absent_weight = Fraction(str(problem.absent_weight))
        return forward * (wins or absent_weight) + backward * (losses or absent_weight)
    if problem.distance == "bucket":
        share = (wins + ties * _HALF) / (wins + losses + ties) if wins + losses + ties else _HALF
        return 2 * abs(Fraction(1 + forward - backward, 2) - share)
    if problem.relation == "preorder":
        answers = {(1, 0): wins, (0, 1): losses, (1, 1): ties}
        return _HALF * sum(
            count * ((i != forward) + (j != backward)) for (i, j), count in answers.items()
        )
    if forward == backward:
        return problem.tie_cost * (wins + losses)
    return (losses if forward else wins) + problem.tie_cost * ties


def compute_objectives(problem, matrices):
    """Return the exact objective of each of `matrices`, rounded once to a float."""
    pairs = list(combinations(range(problem.size), 2))
    values = np.array(
        [
            [compute_pair_value(problem, *pair, *state) for state in product((0, 1), repeat=2)]
            for pair in pairs
        ]
    )
    denominator = np.lcm.reduce([value.denominator for value in values.flat], dtype=object)
    numerators = np.array([[int(value * denominator) for value in row] for row in values], object)
    first, second = np.array(pairs).T
    states = 2 * matrices[:, first, second] + matrices[:, second, first]
    return (numerators[np.arange(len(pairs)), states].sum(axis=1) / denominator).astype(float)


def compute_optimum(problem):
    """Return the optimal objective, or `None` if `problem` is infeasible."""
    objectives = compute_objectives(problem, list_feasible_relations(problem)).tolist()
    return (min if problem.absent_weight is None else max)(objectives, default=None)


def draw_problem(seed):
    """Return a problem of any class and objective, with tiers and required pairs at random."""
    rng = np.random.default_rng(seed)
    size = rng.choice([2, 3, 4, 4, 5, 5, 5, 5])
    options = list("ABCDE"[:size])
    relation = str(rng.choice([*RELATIONS, "weak"]))
    keywords = {}
    objective = rng.choice(["kemeny", "kemeny", "bucket", "weights"])
    if objective == "weights":
        counts = rng.integers(1, 4, (size, size)) * (rng.random((size, size)) < 0.6)
        counts[0, 1] = 1
        preferences = Preferences.from_counts(counts, options)
        keywords["absent_weight"] = rng.choice([-1, -3, -2.5])
    else:
        signs = rng.choice([1, 1, -1, -1, 0, np.nan], (3, size * (size - 1) // 2))
        signs[0, 0] = 1
        weights = rng.integers(1, 4, 3) / rng.choice([1, 1, 10])
        preferences = Preferences.from_signs(signs, options, weights=weights)
        if objective == "bucket" and relation == "weak":
            keywords["distance"] = "bucket"
        elif relation != "preorder":
            keywords["tie_cost"] = rng.choice([0.5, 0.25, 0.25, 1 / 3, 0, 1])
    if relation == "weak" and rng.random() < 0.5:
        keywords["tiers"] = sorted(rng.integers(1, size + 1, 2))
    if rng.random() < 0.4:
        order = rng.permutation(options)
        keywords["required"] = [order[np.sort(rng.choice(size, 2, False))] for _ in range(2)]
    return RelationProblem(preferences, relation, **keywords)


relation_problems = st.integers(0, 2**32).map(draw_problem)
