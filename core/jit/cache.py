"""An on-disk cache of compiled kernels, keyed by a digest of all of their dependencies.

numba's index checks only the file that defines a kernel, so it misses a change to a constant or a
kernel in another file.
"""

import hashlib
import pickle
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, serialize, types
from numba.core.dispatcher import Dispatcher

from relagg.core.atomic_write import write_bytes

# numba's key: the signature, the target processor, and its own digest of the bytecode.
type _CacheKey = tuple[object, object, object]


def enable_cache(dispatcher: Dispatcher) -> None:
    """Cache the kernel `dispatcher` on disk, unless no cache directory is writable."""
    with suppress(RuntimeError):
        cache: Any = caching.FunctionCache(dispatcher.py_func)  # Private attributes are replaced.
        cache._cache_file = _CacheFiles(dispatcher, Path(cache.cache_path))
        cache._guard_against_spurious_io_errors = lambda: suppress(OSError)
        dispatcher._cache = cache  # type: ignore[attr-defined]


class _CacheFiles:
    """One file per signature, named KERNEL.SOURCE_DIGEST.SIGNATURE_DIGEST.nbc.

    There is no index file, so concurrent processes cannot race on one.
    """

    def __init__(self, dispatcher: Dispatcher, directory: Path) -> None:
        self.dispatcher = dispatcher
        self.directory = directory
        function = dispatcher.py_func
        module_name = function.__module__.rpartition(".")[2]
        self.kernel_name = f"{module_name}.{function.__name__}.{sys.implementation.cache_tag}"

    def load(self, key: _CacheKey) -> object:
        try:
            return pickle.loads(self._get_path(key).read_bytes())
        except FileNotFoundError, EOFError, pickle.UnpicklingError:
            return None

    def save(self, key: _CacheKey, data: object) -> None:
        """Store `data`, and delete this kernel's files that have another source digest."""
        path = self._get_path(key)
        current_prefix = path.stem.rpartition(".")[0]
        for cached_path in self.directory.glob(f"{self.kernel_name}.*.nbc"):
            if not cached_path.name.startswith(current_prefix):
                cached_path.unlink(missing_ok=True)
        write_bytes(path, serialize.dumps(data))

    def _get_path(self, key: _CacheKey) -> Path:
        signature, processor, _ = key
        source_digest = _compute_digest([numba.__version__, np.__version__, self.dispatcher])
        signature_digest = _compute_digest([signature, processor])
        return self.directory / f"{self.kernel_name}.{source_digest}.{signature_digest}.nbc"


def _compute_digest(value: object) -> str:
    text = "\0".join(_describe_dependencies(value, set()))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _describe_dependencies(value: object, visited: set[FunctionType]) -> Iterator[str]:
    """Yield all that the compiler reads from `value`: code, the globals that it names, types."""
    children: Iterable[object] = ()
    if isinstance(value, Dispatcher):
        children = [sorted(value.targetoptions.items()), value.py_func]
    elif isinstance(value, FunctionType) and value.__module__ in sys.stdlib_module_names:
        yield value.__name__  # A global that only shares an attribute's name, such as `copy`.
    elif isinstance(value, FunctionType):
        if value not in visited:
            visited.add(value)
            global_values = [value.__globals__.get(name) for name in _list_names(value.__code__)]
            children = [value.__module__, value.__code__, value.__defaults__, global_values]
    elif isinstance(value, CodeType):
        children = [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    elif isinstance(value, types.BaseTuple):
        children = [getattr(value, "instance_class", None), getattr(value, "types", ())]
    elif isinstance(value, type) and hasattr(value, "_fields"):  # A NamedTuple class.
        children = [value.__module__, value.__name__, value._fields]
    elif isinstance(value, ModuleType):
        assert not value.__name__.startswith("relagg"), "Import a kernel's globals by name."
        yield value.__name__
    elif hasattr(value, "__wrapped__"):  # An intrinsic.
        children = [value.__wrapped__]
    elif isinstance(value, list | tuple):
        children = value
    elif isinstance(value, set | frozenset):
        children = sorted(value)
    else:
        yield repr(value)
    for child in children:
        yield from _describe_dependencies(child, visited)


def _list_names(code: CodeType) -> list[str]:
    """Return the global and attribute names in `code` and in its nested functions."""
    nested_code = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for nested in nested_code for name in _list_names(nested))]
