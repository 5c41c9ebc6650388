"""The input validation and solver options that all estimators share."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, TypedDict

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, check_array, check_random_state

from relagg.core.errors import InputError
from relagg.core.jit.kernels import Array
from relagg.core.process.cpu import count_available_cores
from relagg.core.result import Result
from relagg.instances.tabular.cell_text import normalize_text
from relagg.instances.tabular.columns import Column
from relagg.problems.condorcet.table import Table
from relagg.problems.orders.preferences import Preferences

# An array-like, a pandas or polars frame, a single row, a `Table` or `Preferences`.
type EstimatorInput = Any
type RandomState = int | np.random.RandomState | None


class SolveOptions(TypedDict):
    """The keywords of `solve` that follow from an estimator's common parameters."""

    seed: int
    time_limit: float | None
    threads: int | None


class ClusteringEstimator(ClusterMixin, BaseEstimator):
    """The base class of the estimators."""

    random_state: RandomState
    time_limit: float | None
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _validate_input(self, X: EstimatorInput) -> EstimatorInput:
        """Return a frame, `Table` or `Preferences` unchanged, and anything else as a 2-D array."""
        if isinstance(X, Table | Preferences) or hasattr(X, "columns"):
            return X
        if isinstance(X, list | tuple):
            X = np.array(X, dtype=object)
        return check_array(X, dtype=None, ensure_all_finite=False)

    def _record_features(self, X: EstimatorInput) -> None:
        """Set `n_features_in_`, and `feature_names_in_` if all column names are strings."""
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(X, Preferences):
            self.n_features_in_ = X.wins.shape[1]
        elif hasattr(X, "columns"):
            self.n_features_in_ = len(X.columns)
            if all(isinstance(name, str) for name in X.columns):
                self.feature_names_in_ = np.array(X.columns, dtype=object)
        else:
            self.n_features_in_ = X.shape[1]

    def _check_feature_count(self, feature_count: int) -> None:
        if feature_count != self.n_features_in_:
            raise InputError(
                f"X has {feature_count} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )

    def _build_solve_options(self) -> SolveOptions:
        # random_state=None is the seed 0, as on the command line.
        seed = self.random_state or 0
        if not isinstance(seed, int | Integral):
            seed = check_random_state(seed).randint(2**31)
        threads = self.n_jobs
        if isinstance(threads, Integral) and threads < 0:
            threads = max(1, count_available_cores() + 1 + threads)
        return SolveOptions(seed=int(seed), time_limit=self.time_limit, threads=threads)

    def _store_result(self, result: Result) -> Array:
        """Set `result_` and return its labels. Raise `InputError` if it has no solution."""
        if result.labels is None:
            raise InputError(result.verdict)
        self.result_ = result
        return result.labels


def convert_single_row(X: EstimatorInput) -> list[Column] | None:
    """Return the columns of a mapping or a pandas Series, or `None` for any other input."""
    if isinstance(X, Mapping) or (hasattr(X, "iloc") and not hasattr(X, "columns")):
        return [Column.from_cells(normalize_text(name), [cell]) for name, cell in X.items()]
    return None
