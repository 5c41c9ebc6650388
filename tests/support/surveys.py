"""Simulated surveys in which each respondent answers only some tasks."""

import numpy as np
from populations import sample_mallows, sample_mixture, sample_uniform

from relagg import OrdersProblem, Preferences
from relagg.problems.orders.tasks import Tasks


def sample_utilities(rng, size, option_count, spread=1.5, heterogeneity=1.0):
    """Return normal utilities around evenly spaced means of standard deviation `spread`."""
    means = spread * np.sqrt(3) * rng.permutation(np.linspace(-1, 1, option_count))
    return means + heterogeneity * rng.normal(size=(size, option_count))


def sample_separated_groups(rng, size, option_count, heterogeneity):
    """Return the utilities of three groups whose mean utilities have no positive correlation."""
    while True:
        utilities = sample_mixture(
            rng, size, option_count, sample_utilities, spread=2.0, heterogeneity=0.0
        )
        if np.corrcoef(np.unique(utilities, axis=0))[np.triu_indices(3, 1)].max() <= 0:
            return utilities + heterogeneity * rng.normal(size=utilities.shape)


# Each population has its true count, its sampler of utilities, and the scale of the Gumbel noise
# in a task. Without noise, a respondent answers from one fixed ranking.
POPULATIONS = {
    "random answers": (1, lambda rng, *shape: np.zeros(shape), 1),
    "uniform rankings": (1, sample_uniform, 0),
    "identical utilities": (1, lambda *args: sample_utilities(*args, heterogeneity=0.0), 1),
    "normal utilities": (1, sample_utilities, 1),
    "Mallows rankings": (1, sample_mallows, 0),
    "Plackett-Luce rankings": (
        1,
        lambda rng, *shape: sample_utilities(rng, *shape, 1.0, 0.0) + rng.gumbel(size=shape),
        0,
    ),
    "three groups of utilities": (3, lambda *args: sample_separated_groups(*args, 0.5), 1),
    "three groups of rankings": (3, lambda *args: sample_separated_groups(*args, 1.0), 0),
}


def simulate_survey(rng, population, design, size, option_count):
    """Return a problem with 8 tasks of 4 ("maxdiff", "best"), or a third of the "pairs"."""
    _, sampler, noise = POPULATIONS[population]
    utilities = sampler(rng, size, option_count)
    size = len(utilities)
    pairs = np.transpose(np.triu_indices(option_count, 1))
    if design == "pairs":
        shown = pairs[rng.random((size, len(pairs))).argsort()[:, : len(pairs) // 3]]
        tiers = [0, 1]
    else:
        shown = rng.random((size, 8, option_count)).argsort()[..., :4]
        tiers = {"maxdiff": [0, 1, 1, 2], "best": [0, 1, 1, 1]}[design]
    respondents = np.repeat(np.arange(size), shown.shape[1])
    shown = shown.reshape(len(respondents), -1)
    perceived = utilities[respondents[:, None], shown] + noise * rng.gumbel(size=shown.shape)
    scores = np.array(tiers)[(-perceived).argsort().argsort()]
    counts = np.zeros((size, option_count, option_count), np.int64)
    rows, better, worse = np.nonzero(scores[:, :, None] < scores[:, None, :])
    np.add.at(counts, (respondents[rows], shown[rows, better], shown[rows, worse]), 1)
    first, second = pairs.T
    tasks = None if design == "pairs" else Tasks.from_scores(respondents, shown, scores)
    names = [f"option {a:02}" for a in range(option_count)]
    wins, losses = counts[:, first, second].copy(), counts[:, second, first].copy()
    return OrdersProblem(Preferences(names, wins, losses, tasks=tasks))
