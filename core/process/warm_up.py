"""In a worker process: exclude the costs that only its first runs would pay from their time.

These hooks replace private functions of Python and numba, so a user's own process never gets them.
"""

import abc
import gc
import importlib._bootstrap
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core.dispatcher import Dispatcher

from relagg.core.clock import pause_clock

# Whether objects were frozen since the last full collection. Some of them may be garbage.
_has_uncollected_objects = False


def install_hooks() -> None:
    """Pause the current clock during each import, and each first call of a kernel's signature."""
    bootstrap: Any = importlib._bootstrap
    dispatcher: Any = Dispatcher
    find_and_load = bootstrap._find_and_load
    resolve_type = dispatcher.typeof_pyval
    resolved_types = set()

    def load_module(name: str, *args: object, **kwargs: object) -> object:
        if name in sys.modules:
            return find_and_load(name, *args, **kwargs)
        with _exclude_loading():
            return find_and_load(name, *args, **kwargs)

    def resolve_argument_type(kernel: Dispatcher, value: object) -> object:
        # numba caches its dispatch by class, until an abstract class gets a virtual subclass.
        cache_key = (type(value), abc.get_cache_token())
        if cache_key in resolved_types:
            return resolve_type(kernel, value)
        resolved_types.add(cache_key)
        with pause_clock():
            return resolve_type(kernel, value)

    bootstrap._find_and_load = load_module
    # numba's compiler lock, at which every clock pauses, covers only a part of a first call.
    dispatcher.typeof_pyval = resolve_argument_type
    dispatcher._compile_for_args = _exclude_loading()(dispatcher._compile_for_args)
    gc.freeze()


def collect_garbage() -> None:
    """Between calls: free the garbage that was frozen with loaded code, and freeze the rest."""
    global _has_uncollected_objects
    if _has_uncollected_objects:
        _has_uncollected_objects = False
        with pause_clock():
            gc.unfreeze()
            gc.collect()
            gc.freeze()


@contextmanager
def _exclude_loading() -> Iterator[None]:
    """Pause the clock, and then freeze the new objects, so that no timed collection visits them."""
    global _has_uncollected_objects
    with pause_clock():
        yield
        gc.freeze()
        _has_uncollected_objects = True
