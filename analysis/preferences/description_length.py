"""Search for the set of orders with the minimum description length (MDL). Lengths are in nats."""

from abc import ABC, abstractmethod
from math import lgamma, log
from typing import NamedTuple

import numpy as np
from scipy.special import entr, xlogy

from relagg.analysis.blim import Fit, Responses, fit_blim
from relagg.analysis.preferences.comparisons import list_comparisons
from relagg.analysis.preferences.ranking_mixtures import (
    RankingMixture,
    find_improvable_orders,
    fit_mixture,
)
from relagg.analysis.preferences.ranking_models import (
    Mallows,
    PlackettLuce,
    RankingModel,
    RespondentRankings,
)
from relagg.analysis.preferences.thurstone import ThurstoneMixture, fit_thurstone_mixture
from relagg.core.jit.kernels import Array
from relagg.core.jit.random import create_random_state
from relagg.core.run import Run
from relagg.heuristics.adjustments import sample_admissible_orders
from relagg.heuristics.orders.centroid_swaps import CentroidSwapSearch
from relagg.heuristics.orders.search import fit_order
from relagg.problems.orders.patterns import ResponsePatterns
from relagg.problems.orders.problem import OrdersProblem
from relagg.problems.orders.solutions import compute_order_signs

# If this fraction of the respondents give exact rankings, the BLIM is not fitted. It could only
# have the shortest description by listing every ranking as a state.
_EXACT_RANKING_CUTOFF = 0.95
# The ranking models are searched if, around the BLIM's states, their ranking mode explains at least
# this fraction of the respondents.
_MIN_RANKING_FRACTION = 0.1
# They are also searched if this fraction of the respondents have no cycle in their answers.
_MAX_TRANSITIVE_FRACTION = 0.8
# Answers with errors or missing pairs are consistent with several rankings, and the ranking models
# count only one. Against the BLIM, their length is reduced by this much per such respondent.
_INEXACT_RANKING_CORRECTION = 1.0
# The pseudocount that shrinks each pair's error rates towards the pooled rate.
_ERROR_RATE_PSEUDOCOUNT = 50
# Every model is misspecified for real data, so a large sample supports overlapping components that
# only correct its shape or fit noise. This multiple of the classification entropy is added.
_ENTROPY_PENALTY = 0.1
_MAX_ALTERNATIONS = 3
# The minimum length of an order. Without it, a problem with few options would get a separate order
# for nearly every respondent.
_MIN_ORDER_LENGTH = log(10_000)
# The ranking models need this fraction of the respondents to answer every pair of their ranking.
# They would have to guess the other pairs, and would then explain their own guesses.
_MIN_COMPLETE_FRACTION = 0.95
# The limit on the comparisons times the squared number of options that their respondent compared.
# Past it, the Thurstone model is too slow to be an alternative for paired comparisons.
_MAX_THURSTONE_WORK = 5e8
# With fewer options than this, a comparison's fixed time and memory dominate.
_MIN_WORK_OPTION_COUNT = 16


class Description[FitT](NamedTuple):
    """A set of orders, the model that was fitted around them, and the description length."""

    length: float
    orders: Array
    fit: FitT


class DescriptionSearch[FitT: Fit | RankingMixture | ThurstoneMixture](ABC):
    """A stepwise search over sets of orders, under one model of the errors around an order.

    Attributes:
        model_name: The name of that model.
        entropy_penalty: The multiple of the classification entropy that is added to the length.
        stall_limit: How many more orders are tried, beyond 1.3 times the incumbent's number.
        best_by_count: The shortest description so far, by the number of orders in use.
    """

    model_name: str
    stall_limit: int
    entropy_penalty = _ENTROPY_PENALTY

    def __init__(self, problem: OrdersProblem, run: Run) -> None:
        self.problem = problem.rounded().problem
        self.run = run
        self.weights = problem.weights.astype(np.float64)
        self.best_by_count: dict[int, Description[FitT]] = {}
        self._random_state = create_random_state(run.seed)
        # Approximately the logarithm of the number of admissible orders.
        log_order_count = lgamma(len(problem.options) + 1) * problem.free.mean()
        self._order_length = max(log_order_count, _MIN_ORDER_LENGTH)

    @abstractmethod
    def _fit_model(self, orders: Array, previous_fit: FitT | None) -> Description[FitT]:
        """Refit `orders`. The length excludes the orders, the proportions and the entropy."""

    @abstractmethod
    def compute_posterior(self, orders: Array) -> Array:
        """Fit the model around fixed `orders`, and return the posterior: respondents by orders."""

    def _compute_swap_margins(self, fit: FitT) -> Array:
        """Return the integer support for each pair's first option, as respondents by pairs."""
        return self.problem.margins

    @property
    def incumbent(self) -> Description[FitT]:
        return min(self.best_by_count.values(), key=lambda description: description.length)

    def run_search(self, initial_orders: Array | None) -> None:
        """Add orders one at a time by forward selection, and then run backward elimination."""
        if initial_orders is None:
            random_order = sample_admissible_orders(self.problem.required, 1, self._random_state)
            current = self._optimize_orders(random_order, 1, None)
        else:
            current = self._evaluate_orders(initial_orders, None)
        max_count = min(self.problem.clusters, len(self.problem.patterns.weights))
        for count in range(len(current.orders) + 1, max_count + 1):
            if self.run.stopped or count > 1.3 * len(self.incumbent.orders) + self.stall_limit:
                break
            current = self._optimize_orders(current.orders, count, current.fit)
        while len(current.orders) > max(1, 0.7 * len(self.incumbent.orders) - 2):
            if self.run.stopped:
                break
            current = self._remove_order(current)

    def _optimize_orders(self, orders: Array, count: int, fit: FitT | None) -> Description[FitT]:
        """Extend `orders` to `count` orders, and improve them by centroid swaps."""
        problem = self.problem
        margins = problem.margins if fit is None else self._compute_swap_margins(fit)
        patterns = ResponsePatterns(margins, problem.weights)
        swap_search = CentroidSwapSearch(patterns, problem.required, count, self.run.stop)
        improved = swap_search.improve_orders(orders, count, 10, self._random_state)
        return self._evaluate_orders(improved.encoding, fit)

    def _remove_order(self, description: Description[FitT]) -> Description[FitT]:
        """Remove the order whose removal decreases the likelihood least."""
        fit = description.fit
        likelihood_ratios = (1 - fit.posterior).clip(1e-12) / (1 - fit.probabilities).clip(1e-12)
        index = (self.weights @ np.log(likelihood_ratios)).argmax()
        return self._evaluate_orders(np.delete(description.orders, index, axis=0), fit)

    def _evaluate_orders(self, orders: Array, previous_fit: FitT | None) -> Description[FitT]:
        """Return the full description for `orders`, and update `best_by_count`."""
        data_length, orders, fit = self._fit_model(np.unique(orders, axis=0), previous_fit)
        k = len(orders)
        proportions_length = (k - 1) / 2 * log(1 + self.weights.sum() / k)
        # The orders are an unordered set, which saves log k!.
        length = data_length + k * self._order_length - lgamma(k + 1) + proportions_length
        length += self.entropy_penalty * self.weights @ entr(fit.posterior).sum(axis=1)
        description = Description(length, orders, fit)
        used_count = len(self.problem.solution(orders))
        if used_count not in self.best_by_count or length < self.best_by_count[used_count].length:
            self.best_by_count[used_count] = description
        return description


class BlimSearch(DescriptionSearch[Fit]):
    """The search under the BLIM. Centroid swaps weight each answer by its log-likelihood ratio."""

    model_name = "independent errors"
    stall_limit = 5

    def __init__(self, problem: OrdersProblem, run: Run) -> None:
        super().__init__(problem, run)
        self._responses, self._items = Responses.of(problem)
        # The length of the error rates and of the answers on required pairs does not depend on the
        # orders. It matters only in the comparison with the ranking models.
        preferences = problem.preferences
        totals = np.array([self.weights @ preferences.wins, self.weights @ preferences.losses])
        item_trials = totals.sum(axis=0)[self._items]
        rates_length = np.log1p(item_trials / (2 * _ERROR_RATE_PSEUDOCOUNT)).sum()
        required_totals = totals[:, ~problem.free]
        required_rates = required_totals / required_totals.sum(axis=0).clip(1e-300)
        self._constant_length = rates_length - xlogy(required_totals, required_rates).sum()

    def _compute_swap_margins(self, fit: Fit) -> Array:
        return np.rint(4 * self._compute_log_ratios(fit)).astype(int)

    def _compute_log_ratios(self, fit: Fit) -> Array:
        """Return the log-likelihood ratio for each pair's first option, as respondents by pairs."""
        beta = fit.estimates.beta.clip(0.002, 0.45)
        eta = fit.estimates.eta.clip(0.002, 0.45)
        yes, no = self._responses.yes, self._responses.no
        log_ratios = np.zeros(self.problem.margins.shape)
        log_ratios[:, self._items] = yes * np.log((1 - beta) / eta) - no * np.log((1 - eta) / beta)
        return log_ratios

    def _fit_model(self, orders: Array, previous_fit: Fit | None) -> Description[Fit]:
        """Alternate between fitting the BLIM and fitting each state to its responsibilities."""
        fit = self._fit_parameters(orders, previous_fit)
        for _ in range(_MAX_ALTERNATIONS - 1):
            pooled_margins = 100 * (fit.posterior.T * self.weights) @ self._compute_log_ratios(fit)
            updated = orders.copy()
            for c in find_improvable_orders(pooled_margins, compute_order_signs(orders)):
                updated[c] = fit_order(self.problem, pooled_margins[c], updated[c], self.run.stop)
            if (updated == orders).all():
                break
            orders = np.unique(updated, axis=0)
            fit = self._fit_parameters(orders, fit)
        return Description(self._constant_length - fit.log_likelihood, orders, fit)

    def compute_posterior(self, orders: Array) -> Array:
        return self._fit_parameters(orders, None, steps=100).posterior

    def _fit_parameters(self, orders: Array, previous_fit: Fit | None, steps: int = 4) -> Fit:
        """Run `steps` EM iterations, from the error rates of `previous_fit` and uniform states."""
        states = compute_order_signs(orders)[:, self._items] > 0
        start = None
        if previous_fit is not None:
            uniform = np.full(len(orders), 1 / len(orders))
            start = previous_fit.estimates._replace(probabilities=uniform)
        return fit_blim(self._responses, states, start, steps=steps, prior=_ERROR_RATE_PSEUDOCOUNT)


class RankingMixtureSearch(DescriptionSearch[RankingMixture]):
    """The search under a mixture of one ranking model."""

    stall_limit = 2

    def __init__(
        self,
        problem: OrdersProblem,
        run: Run,
        rankings: RespondentRankings,
        model_class: type[RankingModel],
    ) -> None:
        super().__init__(problem, run)
        self.model_name = model_class.name
        self._rankings = rankings
        self._model = model_class(rankings)

    def _fit_model(
        self, orders: Array, previous_fit: RankingMixture | None
    ) -> Description[RankingMixture]:
        fit = fit_mixture(self.problem, self._rankings, self._model, orders, self.run)
        return Description(fit.length, fit.orders, fit)

    def compute_posterior(self, orders: Array) -> Array:
        arguments = (self.problem, self._rankings, self._model, orders, self.run)
        return fit_mixture(*arguments, fix_orders=True).posterior

    def estimate_ranking_fraction(self, orders: Array) -> float:
        return self._fit_model(orders, None).fit.ranking_fraction


class ThurstoneSearch(DescriptionSearch[ThurstoneMixture]):
    """The search under a mixture of Thurstone models, whose mean utilities give the orders."""

    model_name = "Thurstone"
    stall_limit = 2
    # Normal utilities are symmetric, so overlapping components also fit a population's skewness.
    entropy_penalty = 2 * _ENTROPY_PENALTY

    def __init__(self, problem: OrdersProblem, run: Run) -> None:
        super().__init__(problem, run)
        self._comparisons = list_comparisons(problem)
        # The length of the means already pays for their order.
        self._order_length = _MIN_ORDER_LENGTH

    def compute_posterior(self, orders: Array) -> Array:
        return self._fit_parameters(orders, None).posterior

    def _fit_model(
        self, orders: Array, previous_fit: ThurstoneMixture | None
    ) -> Description[ThurstoneMixture]:
        fit = self._fit_parameters(orders, previous_fit)
        orders = orders.copy()
        for order, margins in zip(orders, fit.compute_margins(self.problem.pairs), strict=True):
            fit_order(self.problem, 1e4 * margins, order, self.run.stop)
        return Description(fit.length, orders, fit)

    def _fit_parameters(
        self, orders: Array, previous_fit: ThurstoneMixture | None
    ) -> ThurstoneMixture:
        return fit_thurstone_mixture(
            self.problem, self._comparisons, self.weights, orders, previous_fit, self.run.stop
        )


type AnySearch = BlimSearch | RankingMixtureSearch | ThurstoneSearch


def create_search(model_name: str, problem: OrdersProblem, run: Run) -> AnySearch:
    """Return the search whose `model_name` is the given one."""
    if model_name == BlimSearch.model_name:
        return BlimSearch(problem, run)
    if model_name == ThurstoneSearch.model_name:
        return ThurstoneSearch(problem, run)
    model_class = Mallows if model_name == Mallows.name else PlackettLuce
    return RankingMixtureSearch(problem, run, RespondentRankings(problem, run.stop), model_class)


def search_descriptions(
    problem: OrdersProblem, run: Run, initial_orders: Array | None
) -> AnySearch:
    """Search under each plausible error model, and return the search with the minimum length."""
    lengths: dict[AnySearch, float] = {}

    def run_search[SearchT: AnySearch](search: SearchT) -> SearchT:
        search.run_search(initial_orders)
        lengths[search] = search.incumbent.length
        return search

    rankings = RespondentRankings(problem, run.stop)
    inexact_weight = rankings.weights[~rankings.is_exact].sum()
    is_exact = inexact_weight <= (1 - _EXACT_RANKING_CUTOFF) * rankings.weights.sum()
    if problem.preferences.tasks is not None and not is_exact:
        # The other models would count the pairs of one task as separate answers.
        return run_search(ThurstoneSearch(problem, run))
    complete_fraction = np.average(rankings.is_complete, weights=rankings.weights)
    is_complete = is_exact or complete_fraction >= _MIN_COMPLETE_FRACTION
    mallows_search = RankingMixtureSearch(problem, run, rankings, Mallows)
    if not is_exact:
        blim_search = run_search(BlimSearch(problem, run))
        if run.stopped or (
            is_complete and _are_errors_independent(blim_search, mallows_search, rankings)
        ):
            return blim_search
        option_counts = np.maximum((rankings.tiers >= 0).sum(axis=1), _MIN_WORK_OPTION_COUNT)
        if rankings.answer_counts @ option_counts**2.0 <= _MAX_THURSTONE_WORK:
            run_search(ThurstoneSearch(problem, run))
    if is_complete:
        for search in mallows_search, RankingMixtureSearch(problem, run, rankings, PlackettLuce):
            ranking_fraction = run_search(search).incumbent.fit.ranking_fraction
            lengths[search] -= _INEXACT_RANKING_CORRECTION * inexact_weight * ranking_fraction
    return min(lengths, key=lengths.__getitem__)


def _are_errors_independent(
    blim_search: BlimSearch, mallows_search: RankingMixtureSearch, rankings: RespondentRankings
) -> bool:
    """Return whether the BLIM's states leave so little to explain that no other model is tried."""
    _, states, fit = blim_search.incumbent
    weights = rankings.weights
    # States that only list the respondents' rankings also leave no dependent errors.
    transitive_fraction = np.average(rankings.error_counts == 0, weights=weights)
    state_sizes = np.bincount(fit.posterior.argmax(axis=1), weights)
    singleton_fraction = state_sizes[state_sizes <= 1].sum() / weights.sum()
    return bool(
        transitive_fraction < _MAX_TRANSITIVE_FRACTION
        and singleton_fraction < _MIN_RANKING_FRACTION
        and mallows_search.estimate_ranking_fraction(states) < _MIN_RANKING_FRACTION
    )
