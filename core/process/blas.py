"""Limit BLAS to one thread, because its threads only contend on small matrices."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, wraps
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController


@cache
def _get_controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # The controller detects only libraries that are loaded.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def limit_blas_threads() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, until the returned context manager exits."""
    return _get_controller().limit(limits=1, user_api="blas")


def with_single_blas_thread[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    @wraps(function)
    def call_function(*args: P.args, **kwargs: P.kwargs) -> R:
        with limit_blas_threads():
            return function(*args, **kwargs)

    return call_function
