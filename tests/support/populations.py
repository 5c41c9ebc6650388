"""Samplers of rankings. Each returns a respondents × options array of ranks, from 0."""

import numpy as np

from relagg import OrdersProblem, Preferences


def sample_mallows(rng, size, option_count, dispersion=0.6):
    """Sample by the repeated insertion model, around a random central order."""
    ranks = np.zeros((size, option_count), int)
    for a in range(1, option_count):
        weights = dispersion ** np.arange(a, -1, -1.0)
        ranks[:, a] = rng.choice(a + 1, size, p=weights / weights.sum())
        ranks[:, :a] += ranks[:, :a] >= ranks[:, [a]]
    return ranks[:, rng.permutation(option_count)]


def sample_uniform(rng, size, option_count):
    return sample_mallows(rng, size, option_count, 1.0)


def sample_plackett_luce(rng, size, option_count, spread=1.0):
    log_strengths = spread * rng.normal(size=option_count)
    return rank_by_utility(log_strengths + rng.gumbel(size=(size, option_count)))


def sample_thurstone(rng, size, option_count):
    return rank_by_utility(rng.normal(size=option_count) + rng.normal(size=(size, option_count)))


def sample_mixture(
    rng, size, option_count, sampler=sample_mallows, shares=(0.45, 0.33, 0.22), **settings
):
    """Stack one independent sample of `sampler` for each of `shares`."""
    return np.vstack(
        [sampler(rng, round(size * share), option_count, **settings) for share in shares]
    )


def rank_by_utility(utilities):
    return np.argsort(np.argsort(-utilities, axis=1), axis=1)


def build_problem(ranks, clusters=1, **preference_options):
    """Return the problem for `ranks`. Equal ranks are ties, and a rank of NaN is not compared."""
    first, second = np.triu_indices(ranks.shape[1], 1)
    signs = np.sign(ranks[:, second] - ranks[:, first])
    return OrdersProblem(Preferences.from_signs(signs, **preference_options), clusters)
