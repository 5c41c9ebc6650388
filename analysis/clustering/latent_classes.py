"""A latent class model, fitted by EM. It tells overlapping classes from independent columns.

The likelihood sums over each row's class, so unlike the ICL it does not penalize overlap.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from relagg.core.deadline import Deadline
from relagg.core.jit.kernels import Array
from relagg.problems.condorcet.table import MISSING, Table

# A variable is coarsened to this many categories, so that its parameters do not dominate the BIC.
_MAX_CATEGORIES = 12
_START_COUNT = 5
_ITERATIONS_PER_START = 20
_MAX_ITERATIONS = 200
_LOG_LIKELIHOOD_TOLERANCE = 0.02
_PSEUDOCOUNT = 0.01
# Real variables violate local independence, so a class must add this fraction to the evidence.
_MIN_RELATIVE_GAIN = 0.05
_STALL_LIMIT = 2


@dataclass(frozen=True, eq=False)
class LatentClasses:
    """A fitted model.

    Attributes:
        posteriors: Each row's probability of each class.
        frequencies: The number of observations that each row stands for.
        log_likelihood: The log-likelihood of the rows.
    """

    posteriors: Array
    frequencies: Array
    log_likelihood: float

    @property
    def class_count(self) -> int:
        return int(self.posteriors.shape[1])

    @property
    def modal_labels(self) -> Array:
        """Each row's most probable class."""
        return np.asarray(self.posteriors.argmax(axis=1))

    def compute_error_rate(self, labels: Array) -> float:
        """Return the expected fraction of rows that are not in their cluster's largest class."""
        counts = self._build_contingency_table(labels)
        return float(1 - counts.max(axis=1).sum() / counts.sum())

    def compute_adjusted_rand(self, labels: Array) -> float:
        """Return the large-sample adjusted Rand index of the expected contingency table."""
        joint = self._build_contingency_table(labels) / self.frequencies.sum()
        cluster_pairs, class_pairs = ((joint.sum(axis=axis) ** 2).sum() for axis in (1, 0))
        expected = cluster_pairs * class_pairs
        maximum = (cluster_pairs + class_pairs) / 2
        return float(((joint**2).sum() - expected) / max(maximum - expected, 1e-12))

    def _build_contingency_table(self, labels: Array) -> Array:
        counts = np.zeros((labels.max() + 1, self.class_count))
        np.add.at(counts, labels, self.posteriors * self.frequencies[:, None])
        return counts


class LatentClassFitter:
    """Fits models in which the variables are independent within a class. It skips missing cells."""

    def __init__(self, table: Table, frequencies: Array, deadline: Deadline) -> None:
        self._frequencies = frequencies
        self._deadline = deadline
        codes = np.column_stack([_encode_variable(table, columns) for columns in table.variables])
        self._category_counts = np.maximum(codes.max(axis=0) + 1, 1)
        self._starts = np.cumsum(self._category_counts) - self._category_counts
        rows, variables = np.nonzero(codes != MISSING)
        self._indicators = csr_array(
            (np.ones(len(rows)), (rows, self._starts[variables] + codes[rows, variables])),
            shape=(len(codes), self._category_counts.sum()),
        )

    def fit_partition(self, labels: Array) -> LatentClasses:
        """Return the model to which EM converges from `labels`."""
        return self._run_em(np.equal.outer(labels, np.unique(labels)), _MAX_ITERATIONS)

    def select_model(self, max_class_count: int, seed: int) -> tuple[LatentClasses, float]:
        """Return the model that the BIC selects, and half of its BIC gain over one class."""
        rng = np.random.default_rng(seed)
        best = null_model = self._run_em(np.ones((len(self._frequencies), 1)), 1)
        best_evidence = 0.0
        parameters_per_class = (self._category_counts - 1).sum() + 1
        # The floor is the penalty of the AIC, which the BIC's is below for fewer than 8 rows.
        penalty = parameters_per_class * max(np.log(self._frequencies.sum()) / 2, 1)
        for class_count in range(2, max_class_count + 1):
            if class_count > best.class_count + _STALL_LIMIT:
                break
            model = self._fit_from_random_starts(class_count, rng)
            gain = model.log_likelihood - null_model.log_likelihood
            evidence = float(gain - (class_count - 1) * penalty)
            if evidence > best_evidence * (1 + _MIN_RELATIVE_GAIN):
                best = model
                best_evidence = evidence
        return best, best_evidence

    def _fit_from_random_starts(self, class_count: int, rng: np.random.Generator) -> LatentClasses:
        # Random parameters, unlike random labels, do not depend on the order of the rows.
        shape = (_START_COUNT, self._indicators.shape[1], class_count)
        scale = 1 / np.sqrt(len(self._starts))
        models = (
            self._run_em(_normalize_logits(self._indicators @ logits)[0], _ITERATIONS_PER_START)
            for logits in rng.normal(0, scale, shape)
        )
        best = max(models, key=lambda model: model.log_likelihood)
        return self._run_em(best.posteriors, _MAX_ITERATIONS)

    def _run_em(self, posteriors: Array, max_iterations: int) -> LatentClasses:
        log_likelihood = -np.inf
        transposed_indicators = self._indicators.T
        for _ in range(max_iterations):
            self._deadline.raise_if_expired()
            weighted = posteriors * self._frequencies[:, None]
            counts = transposed_indicators @ weighted + _PSEUDOCOUNT
            totals = np.repeat(np.add.reduceat(counts, self._starts), self._category_counts, axis=0)
            sizes = weighted.sum(axis=0) + _PSEUDOCOUNT
            logits = self._indicators @ np.log(counts / totals) + np.log(sizes / sizes.sum())
            posteriors, row_log_likelihoods = _normalize_logits(logits)
            previous = log_likelihood
            log_likelihood = float(self._frequencies @ row_log_likelihoods)
            if log_likelihood - previous < _LOG_LIKELIHOOD_TOLERANCE:
                break
        return LatentClasses(posteriors, self._frequencies, log_likelihood)


def _normalize_logits(logits: Array) -> tuple[Array, Array]:
    """Return each row's softmax and log-sum-exp, from one exponential."""
    logits = np.asfortranarray(logits)  # Reductions over a few classes are faster in this layout.
    maxima = logits.max(axis=1)
    exponentials = np.exp(logits - maxima[:, None])
    totals = exponentials.sum(axis=1)
    return exponentials / totals[:, None], maxima + np.log(totals)


def _encode_variable(table: Table, columns: list[int]) -> Array:
    """Return one code per row, below `_MAX_CATEGORIES`, for the variable that has `columns`.

    A set of choices is one category: its indicators are dependent if the set's size is limited.
    """
    cells = table.codes[:, columns]
    is_observed = cells[:, 0] != MISSING
    _, inverse, counts = np.unique(
        cells[is_observed], axis=0, return_inverse=True, return_counts=True
    )
    split = table.splits.get(columns[0])
    if len(counts) <= _MAX_CATEGORIES:
        groups = np.arange(len(counts))
    elif split is not None and split.ordinal:  # Lexicographic order is the order of the levels.
        quantiles = (np.cumsum(counts) - counts) * _MAX_CATEGORIES // counts.sum()
        groups = np.unique(quantiles, return_inverse=True)[1]
    else:  # The rarest categories are pooled.
        groups = np.argsort(np.argsort(-counts, kind="stable")).clip(max=_MAX_CATEGORIES - 1)
    codes = np.full(len(table), MISSING)
    codes[is_observed] = groups[inverse]
    return codes
