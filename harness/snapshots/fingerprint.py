"""A digest of all that a pickle holds, which is equal in every process.

The pickle's own bytes are not: they hold file names, line numbers, random class identifiers, and
sets in hash order. So this walks the same reductions as the pickler, and omits or sorts those.
"""

import dis
import hashlib
import pickle
import uuid
from collections.abc import Iterable, Mapping
from importlib.util import resolve_name
from types import CodeType, FunctionType, ModuleType, NoneType
from typing import Any, NamedTuple, TypeVar

import cloudpickle
import numpy as np
from numba.core.dispatcher import Dispatcher

from relagg.core.sparse import is_sparse
from relagg.harness.snapshots.caches import copy_without_caches
from relagg.harness.snapshots.pickler import SnapshotPickler, get_dispatcher_state
from relagg.harness.storage.digests import compute_digest

_SCALAR_TYPES = frozenset({NoneType, bool, int, float, complex, str})
_CODE_ATTRIBUTES = (
    "co_code",
    "co_consts",
    "co_names",
    "co_varnames",
    "co_freevars",
    "co_cellvars",
    "co_argcount",
    "co_posonlyargcount",
    "co_kwonlyargcount",
    "co_flags",
    "co_exceptiontable",
)
# Attributes of functions, classes and modules that depend on their location or on the process.
_IGNORED_ATTRIBUTES = frozenset(
    {
        "__annotations_cache__",
        "__cached__",
        "__firstlineno__",
        "__loader__",
        "__slotnames__",
        "__spec__",
        "__warningregistry__",
        "_cloudpickle_submodules",
    }
)
_DYNAMIC_IMPORT_NAMES = frozenset({"__import__", "import_module"})


class Fingerprint(NamedTuple):
    """The identity of a value.

    Attributes:
        digest: Covers the code and the data. It is random if they cannot be determined.
        modules: The names that a worker will import. Their content is not part of `digest`.
    """

    digest: str
    modules: set[str]


def compute_fingerprint(value: object) -> Fingerprint:
    walker = _ReductionWalker()
    try:
        digest = walker.compute_digest(value)
    except RecursionError, ValueError:  # The value is nested too deeply, or has no `repr`.
        walker.is_complete = False
    return Fingerprint(digest if walker.is_complete else uuid.uuid4().hex, walker.modules)


class _ReductionWalker:
    def __init__(self) -> None:
        self.modules: set[str] = set()
        self.is_complete = True
        self._pickler = SnapshotPickler()
        self._hasher = hashlib.sha256()
        # The visit index by `id`. The object is kept, so that its `id` is not reused.
        self._visited: dict[int, tuple[int, object]] = {}

    def compute_digest(self, value: object) -> str:
        """Return the digest of `value`, and leave the state of an enclosing walk unchanged."""
        outer_hasher = self._hasher
        outer_count = len(self._visited)
        self._hasher = hashlib.sha256()
        self._hash_value(value)
        digest = self._hasher.hexdigest()[:24]
        self._hasher = outer_hasher
        while len(self._visited) > outer_count:
            self._visited.popitem()
        return digest

    def _hash_text(self, *parts: object) -> None:
        self._hasher.update(repr(parts).encode())

    def _hash_value(self, value: Any) -> None:
        value_type = type(value)
        if value_type in _SCALAR_TYPES:
            self._hash_text(value)
        elif value_type is bytes:
            self._hash_text("bytes", len(value))
            self._hasher.update(value)
        elif value_type is tuple:
            self._hash_items("tuple", value)
        elif value_type in (set, frozenset):
            self._hash_text(value_type.__name__, sorted(map(self.compute_digest, value)))
        elif value_type is CodeType:
            self._hash_items("code", (getattr(value, name) for name in _CODE_ATTRIBUTES))
        elif id(value) in self._visited:
            self._hash_text("visited", self._visited[id(value)][0])
        else:
            self._visited[id(value)] = (len(self._visited), value)
            self._hash_object(value)

    def _hash_items(self, label: str, items: Iterable[object]) -> None:
        items = list(items)
        self._hash_text(label, len(items))
        if _SCALAR_TYPES.issuperset(map(type, items)):
            self._hash_text(items)
        else:
            for item in items:
                self._hash_value(item)

    def _hash_object(self, value: Any) -> None:
        if type(value) in (list, bytearray):
            self._hash_items(type(value).__name__, value)
        elif type(value) is dict:
            self._hash_items("keys", value)
            self._hash_items("values", value.values())
        elif type(value) is np.ndarray and not value.dtype.hasobject:
            self._hash_text("array", value.dtype, value.shape)
            self._hasher.update(value.ravel().view(np.uint8).data)
        elif is_sparse(value):  # Its attributes include flags that are set on first use.
            self._hash_text(type(value), compute_digest(value))
        elif isinstance(value, Dispatcher):
            self._hash_value(get_dispatcher_state(value) | {"uuid": None})
        elif isinstance(value, TypeVar):
            self._hash_text(value)
        else:
            self._hash_reduction(value, self._reduce_object(copy_without_caches(value)))

    def _reduce_object(self, value: Any) -> Any:
        """Return what `__reduce__` would: a tuple, or a name if `value` is pickled by reference."""
        if (reduction := self._pickler.reducer_override(value)) is not NotImplemented:
            return reduction
        if isinstance(value, type | FunctionType):
            return value.__qualname__
        if (reducer := self._pickler.dispatch_table.get(type(value))) is not None:
            return reducer(value)
        return value.__reduce_ex__(4)  # Protocol 5 would wrap data in `PickleBuffer`s.

    def _hash_reduction(self, value: Any, reduction: Any) -> None:
        if isinstance(reduction, str):
            module = pickle.whichmodule(value, reduction)  # type: ignore[attr-defined]
            self._hash_reference(module, reduction)
            return
        padded_reduction: Any = (*reduction, None, None, None)
        constructor, arguments, state, list_items, dict_items = padded_reduction[:5]
        if isinstance(value, ModuleType):
            if constructor is cloudpickle.cloudpickle.subimport:
                self._hash_reference(value.__name__, "")
            else:
                self._hash_attributes(arguments[1])
        elif isinstance(value, FunctionType):
            self._find_imports(value.__code__, value.__globals__.get("__package__"))
            self._hash_value(value.__code__)
            self._hash_attributes(state[0] | state[1])
        elif isinstance(value, type) and state is not None:
            self._hash_value(arguments[:-2])  # The omitted arguments identify the class object.
            self._hash_attributes(state[0])
        elif isinstance(value, set | frozenset):  # A subclass is reduced to a list in hash order.
            self._hash_value((constructor, frozenset(value), state))
        else:
            items = (list(list_items or ()), list(dict_items or ()))
            self._hash_value((constructor, arguments, state, items))

    def _hash_reference(self, module: str, name: str) -> None:
        self.modules.add(module)
        self._hash_text("reference", module, name)

    def _hash_attributes(self, attributes: Mapping[str, object]) -> None:
        names = sorted(attributes.keys() - _IGNORED_ATTRIBUTES)
        self._hash_value({name: attributes[name] for name in names})

    def _find_imports(self, code: CodeType, package: str | None) -> None:
        """Add to `modules` what `code` and its nested functions import when they run."""
        if not _DYNAMIC_IMPORT_NAMES.isdisjoint(code.co_names):
            self.is_complete = False
        instructions = [
            item for item in dis.get_instructions(code) if item.opname != "EXTENDED_ARG"
        ]
        for index, instruction in enumerate(instructions):
            if instruction.opname == "IMPORT_NAME":
                level, members = (item.argval for item in instructions[index - 2 : index])
                if package or not level:
                    module = resolve_name("." * level + instruction.argval, package)
                    self.modules |= {module, *(f"{module}.{name}" for name in members or ())}
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self._find_imports(constant, package)
