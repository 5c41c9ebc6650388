"""Parametric bootstrap tests of a fitted BLIM, and an empirical check of its identifiability."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from relagg.analysis.blim import Fit, Parameters, Responses, Undefined, fit_blim
from relagg.analysis.preferences.sampling import compute_p_value, sample_respondents
from relagg.core.process.blas import with_single_blas_thread
from relagg.core.validation import validate_integer

# With more respondents, the bootstrap uses a random sample of this size.
_MAX_RESPONDENTS = 2000


@dataclass(frozen=True)
class GoodnessOfFit:
    """The p values of two parametric bootstrap tests.

    Attributes:
        p: For the default test, on the pairwise associations between items.
        pearson_p: For the k-orders paper's χ² test. It has low power if most patterns occur once.
        respondents: The sample size of the tests.
        replications: The number of completed replications.
    """

    p: float | Undefined
    pearson_p: float | Undefined
    respondents: int
    replications: int = 0


@dataclass(frozen=True)
class Identifiability:
    """Whether fits from random starts that reach the maximum likelihood have the same parameters.

    Attributes:
        identifiable: The verdict.
        spread: The maximum range of a parameter among those fits.
        starts: The number of those fits.
    """

    identifiable: bool | Undefined
    spread: float
    starts: int


@with_single_blas_thread
def bootstrap_goodness_of_fit(
    fit: Fit,
    replications: int = 1000,
    seed: int = 0,
    on_replication: Callable[[], None] = lambda: None,
    should_stop: Callable[[], bool] = lambda: False,
) -> GoodnessOfFit:
    """Simulate from `fit` with the data's missingness, refit, and compare the test statistics."""
    validate_integer(replications, "number of replications")
    weights = fit.responses.weights
    if (weights != np.rint(weights)).any():
        undefined = Undefined("a bootstrap needs frequency weights, not sampling weights")
        return GoodnessOfFit(undefined, undefined, 0)
    rng = np.random.default_rng(seed)
    rows = sample_respondents(weights, _MAX_RESPONDENTS, rng)
    unit_weights = np.ones(len(rows))
    sample = Responses(fit.responses.yes[rows], fit.responses.no[rows], unit_weights)
    trials = sample.yes.astype(np.int64) + sample.no
    sample_fit = _refit_model(sample, fit)
    observed = np.array([_compute_association_statistic(sample_fit), sample_fit.log_pearson])
    exceedance_counts = np.zeros(2, int)
    completed_count = 0
    while completed_count < replications and not should_stop():
        states = rng.choice(len(fit.states), len(rows), p=sample_fit.probabilities)
        yes_probabilities = sample_fit.yes_probabilities[states]
        if trials.max() > 1:
            yes = rng.binomial(trials, yes_probabilities)
        else:
            yes = (rng.random(trials.shape) < yes_probabilities) * trials
        replicate = _refit_model(Responses(yes, trials - yes, unit_weights), sample_fit)
        simulated = np.array([_compute_association_statistic(replicate), replicate.log_pearson])
        exceedance_counts += simulated >= observed - 1e-9
        completed_count += 1
        on_replication()
    p, pearson_p = (compute_p_value(count, completed_count) for count in exceedance_counts.tolist())
    if not ((trials > 0).sum(axis=1) > 1).any():
        p = Undefined("no respondent answered two pairs")
    return GoodnessOfFit(p, pearson_p, len(rows), completed_count)


def _refit_model(responses: Responses, start: Fit) -> Fit:
    return fit_blim(responses, start.states, start.estimates, tolerance=1e-3, steps=30)


def _compute_association_statistic(fit: Fit) -> float:
    """Return the sum of squared standardized residuals of the cross moments of distinct items."""
    yes, no = np.hsplit(fit.responses.stacked_counts, 2)
    is_observed = (yes + no > 0).astype(np.float64)
    scores = (yes - no) / np.maximum(yes + no, 1)
    state_means = 2 * fit.yes_probabilities - 1
    expected_moments = (state_means.T * fit.probabilities) @ state_means
    joint_counts = is_observed.T @ is_observed
    residuals = scores.T @ scores - joint_counts * expected_moments
    squares = residuals**2 / (joint_counts * (1 - expected_moments**2) + 1)
    return float(squares.sum() - squares.trace())


def check_identifiability(
    fit: Fit, start_count: int = 20, seed: int = 0, should_stop: Callable[[], bool] = lambda: False
) -> Identifiability:
    """Refit from random starts, and compare the parameters of the fits with maximum likelihood."""
    rng = np.random.default_rng(seed)
    state_count, item_count = fit.states.shape
    fits = [fit]
    for _ in range(start_count):
        beta, eta = rng.uniform(0.01, 0.3, (2, item_count))
        start = Parameters(beta, eta, rng.dirichlet(np.full(state_count, 3)))
        fits.append(fit_blim(fit.responses, fit.states, start, steps=3000, should_stop=should_stop))
        if should_stop():
            return Identifiability(Undefined("the time limit cut the check short"), np.nan, 0)
    spread, fit_count = _measure_spread(fits, tolerance=1e-4)
    if fit_count > 1:
        return Identifiability(spread < 0.01, spread, fit_count)
    # EM can converge slowly. Nearly optimal fits can confirm identifiability, but not refute it.
    spread, fit_count = _measure_spread(fits, tolerance=1e-2)
    if fit_count > 1 and spread < 0.05:
        return Identifiability(True, spread, fit_count)
    return Identifiability(Undefined("only one start reached the best fit"), spread, fit_count)


def _measure_spread(fits: list[Fit], tolerance: float) -> tuple[float, int]:
    """Return the maximum range of a parameter among the best fits, and their number.

    The best fits are those within `tolerance` of the maximum log-likelihood.
    """
    cutoff = max(fit.log_likelihood for fit in fits) - tolerance
    estimates = [
        np.concatenate([fit.beta, fit.eta, fit.probabilities])
        for fit in fits
        if fit.log_likelihood > cutoff
    ]
    return float(np.nanmax(np.ptp(estimates, axis=0))), len(estimates)
