"""Pickle the user's code by value, so that a worker runs it as it is in this process."""

import io
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import BuiltinMethodType, MethodType
from typing import Any

import cloudpickle
import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.core.serialize import custom_reduce

from relagg.core.problem_registry import PROBLEM_KINDS
from relagg.harness.storage.digests import is_installed

_LRU_CACHE_WRAPPER = type(lru_cache(len))


class SnapshotPickler(cloudpickle.Pickler):
    """Also handles the objects that cloudpickle would not restore correctly.

    Args:
        digest: Identifies the pickled code in a worker's table of numba dispatchers.
    """

    def __init__(self, digest: str = "") -> None:
        self._buffer = io.BytesIO()
        self._digest = digest
        super().__init__(self._buffer)

    def pickle_value(self, value: object) -> bytes:
        self.dump(value)
        return self._buffer.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.dtype) and value.kind in "biuf" and value.isnative:
            # `ufunc.at` is many times slower with a copy of a built-in dtype.
            return np.dtype, (value.char,)
        if isinstance(value, Dispatcher):
            # A worker reuses the machine code of a known UUID, with the globals that it had then.
            states = get_dispatcher_state(value)
            return custom_reduce(type(value), states | {"uuid": states["uuid"] + self._digest})
        if isinstance(value, _LRU_CACHE_WRAPPER) and not _is_library_module(value.__module__ or ""):
            return _add_lru_cache, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, MethodType | BuiltinMethodType):
            # `from random import shuffle` must stay bound to the module's own generator.
            name = getattr(value, "__name__", "")
            for module in (random, np.random):
                if vars(module).get(name) is value:
                    return getattr, (module, name)
        return super().reducer_override(value)


def get_dispatcher_state(dispatcher: Any) -> dict[str, Any]:
    """Return what numba pickles of a jitted function: its Python function, options and UUID."""
    return dispatcher._reduce_states()


def _is_library_module(name: str) -> bool:
    """Return whether `name` is in relagg, the standard library or an installed package."""
    package = name.partition(".")[0]
    if package == "relagg" or package in sys.builtin_module_names:
        return True
    path = _get_module_path(name)
    return package != "__main__" and path is not None and is_installed(path)


@contextmanager
def register_user_modules() -> Iterator[None]:
    """Within the block, cloudpickle pickles the user's imported modules by value."""
    # Workers import a problem's class, and `isinstance` needs that same class.
    excluded_names = cloudpickle.list_registry_pickle_by_value() | {
        kind.problem_class.__module__ for kind in PROBLEM_KINDS.values()
    }
    modules = [
        module
        for name, module in sys.modules.copy().items()
        if (_get_module_path(name) or "").endswith(".py")
        and not _is_library_module(name)
        and module.__name__ == name
        and name not in excluded_names
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _get_module_path(name: str) -> str | None:
    # `getattr` could make a lazy module import something.
    return getattr(sys.modules.get(name), "__dict__", {}).get("__file__")


def _add_lru_cache(function: Callable[..., object], parameters: dict[str, Any]) -> object:
    return lru_cache(**parameters)(function)
