"""The back ends. Each is a function that translates and solves the model of a `BackendJob`.

A back end's library is imported in the worker that runs it, and elsewhere only for a check.
"""

import pkgutil
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib import import_module
from types import ModuleType

from relagg.core.clock import pause_clock
from relagg.core.errors import InputError
from relagg.solvers.mip.job import BackendChoice, BackendJob, BackendOptions

type Backend = Callable[[BackendJob], None]

# The module of each also has `check_options`. The harness finds source files by these paths.
_DEDICATED_BACKENDS = {
    "highs": "relagg.solvers.mip.backends.highs:solve_with_highs",
    "cbc": "relagg.solvers.mip.backends.cbc:solve_with_cbc",
    "cpsat": "relagg.solvers.mip.backends.cpsat:solve_with_cpsat",
}
_GENERIC_BACKEND = "relagg.solvers.mip.backends.pulp_generic:solve_with_class"


def validate_backend(value: object) -> str:
    """Return the name of a back end of `ilp`, which may not be installed."""
    name = str(value).lower()
    if name not in ("highs", "cbc"):
        _import_module("pulp_generic").find_solver_classes(name)
    return name


def check_backend_installed(name: str, options: object = None) -> None:
    """Raise `Unsupported` if the back end `name` is missing. `options` may give CBC's path."""
    if name == "cbc":
        path = options.get("path") if isinstance(options, Mapping) else None
        _import_module(name).check_installed(path)
    elif name not in _DEDICATED_BACKENDS:  # HiGHS and CP-SAT are required dependencies.
        _import_module("pulp_generic").find_installed_class(name)


def check_backend_options(name: str, options: object) -> None:
    """Raise `InputError` unless `options` is `None` or holds parameters of the back end `name`."""
    if options is None:
        return
    if not (isinstance(options, Mapping) and all(isinstance(key, str) for key in options)):
        raise InputError(f"backend_options must map parameter names to values, not {options!r}.")
    if name in _DEDICATED_BACKENDS:
        _import_module(name).check_options(options)
    else:
        _import_module("pulp_generic").check_options(name, options)


def select_backend(name: str, options: BackendOptions | None) -> BackendChoice:
    """Return the back end `name` with `options`, which are validated."""
    check_backend_options(name, options)
    return BackendChoice(name, dict(options or {}))


@cache
def load_backend(name: str) -> Backend:
    if name in _DEDICATED_BACKENDS:
        return pkgutil.resolve_name(_DEDICATED_BACKENDS[name])
    solver_class = _import_module("pulp_generic").find_installed_class(name)
    return partial(pkgutil.resolve_name(_GENERIC_BACKEND), solver_class)


def _import_module(name: str) -> ModuleType:
    with pause_clock():
        return import_module(f"{__name__}.{name}")
