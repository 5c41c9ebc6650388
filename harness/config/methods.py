"""Expand a method entry: a built-in method, a user's function or an external program."""

import ast
import math
import numbers
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from relagg.core.errors import InputError, make_unknown_name_error
from relagg.core.method import Method, MethodFunction
from relagg.core.problem_registry import PROBLEM_KINDS
from relagg.harness.config.grids import expand_grid, format_point_name
from relagg.harness.config.programs import (
    build_command,
    find_command_files,
    find_declared_files,
    hash_files,
    read_files_under,
)
from relagg.harness.config.schema import MethodConfig
from relagg.harness.execution.external_program import run_program
from relagg.harness.snapshots.functions import FunctionSnapshot, capture_function
from relagg.harness.storage import digests
from relagg.harness.tasks import (
    RunLimits,
    SolverConfiguration,
    add_warm_start_suffix,
    is_mip_method,
)
from relagg.solvers import registry
from relagg.solvers.mip.backends import (
    check_backend_installed,
    check_backend_options,
    validate_backend,
)
from relagg.solvers.solve import solve

_MAX_GRID_POINTS = 1000


def build_configurations(
    entry: MethodConfig, default_limits: RunLimits, directory: Path
) -> Iterator[SolverConfiguration]:
    """Yield a configuration for each point of `entry.grid` and each problem that it solves."""
    limits = entry.override_limits(default_limits)
    declared_files = find_declared_files(entry.files, directory)
    _check_grid(entry)
    for point in expand_grid(entry.grid):
        settings = entry.settings | point
        if entry.command is not None:
            command = build_command(entry.command, settings, directory)
            files = declared_files | find_command_files(command, directory)
            configurations = _configure_program(command, entry.problem, settings, limits, directory)
        else:
            files = declared_files
            configurations = _configure_function(entry, settings, limits, directory)
        for configuration in configurations:
            configuration = _assign_names(configuration, entry, point)
            if is_mip_method(configuration.method):
                configuration = _configure_mip_method(configuration)
            yield _attach_files(configuration, files)


def _check_grid(entry: MethodConfig) -> None:
    for key in entry.grid:
        if key in entry.settings:
            raise InputError(f"{key!r} is both in 'settings' and in 'grid'.")
    point_count = math.prod(map(len, entry.grid.values()))
    if not 0 < point_count <= _MAX_GRID_POINTS:
        raise InputError(
            f"A grid needs a value for each setting, and at most {_MAX_GRID_POINTS:,} points. "
            f"This one has {point_count:,} points."
        )


def _assign_names(
    configuration: SolverConfiguration, entry: MethodConfig, point: dict[str, object]
) -> SolverConfiguration:
    entry_name = entry.name
    if entry_name is None:
        entry_name = format_point_name(configuration.name, entry.settings)
    return replace(configuration, name=format_point_name(entry_name, point), entry_name=entry_name)


def _configure_mip_method(configuration: SolverConfiguration) -> SolverConfiguration:
    """Check the back end and its options, and default to a cold start.

    With a warm start, a model could rank first on a solution that `search` found.
    """
    if str(configuration.method.source).endswith(".solve_with_cpsat"):
        backend = "cpsat"
    else:
        backend = validate_backend(configuration.settings.get("backend", "highs"))
    check_backend_installed(backend, configuration.settings.get("backend_options"))
    check_backend_options(backend, configuration.settings.get("backend_options"))
    settings = {"warm_start": False, **configuration.settings}
    name = configuration.name
    if settings["warm_start"]:
        name = add_warm_start_suffix(name)
    return replace(configuration, name=name, settings=settings)


def _attach_files(
    configuration: SolverConfiguration, files: dict[str, Path]
) -> SolverConfiguration:
    """Make the task keys depend on `files`, and include those that remote workers need."""
    code_digest = digests.compute_digest(
        configuration.code_digest, configuration.command, hash_files(files)
    )
    contents = configuration.files | read_files_under(configuration.directory, files.values())
    return replace(configuration, code_digest=code_digest, files=contents)


def _configure_program(
    command: list[str],
    kinds: list[str],
    settings: dict[str, object],
    limits: RunLimits,
    directory: Path,
) -> Iterator[SolverConfiguration]:
    name = _derive_program_name(command, directory)
    for kind in kinds:
        method = Method(kind, name, f"{run_program.__module__}:{run_program.__name__}")
        yield SolverConfiguration(
            name=name,
            entry_name=name,
            method=method,
            settings=settings,
            limits=limits,
            code_digest=digests.compute_code_digest(_find_method_sources(method, directory)),
            directory=directory,
            files={},
            command=tuple(command),
        )


def _derive_program_name(command: list[str], directory: Path) -> str:
    """Return the stem of the script if an interpreter runs one, or else of the executable."""
    executable, *arguments = command
    may_be_interpreter = "/" not in executable or Path(executable).name.startswith("python")
    if may_be_interpreter and arguments and os.path.isfile(directory / arguments[0]):
        return Path(arguments[0]).stem
    return Path(executable).stem


def _configure_function(
    entry: MethodConfig, settings: dict[str, object], limits: RunLimits, directory: Path
) -> Iterator[SolverConfiguration]:
    solver = entry.solver
    assert solver is not None
    if not isinstance(solver, str):
        methods = [Method(kind, _derive_function_name(solver), solver) for kind in entry.problem]
    elif ":" in solver:
        module, _, function_name = solver.rpartition(":")
        if module.endswith(".py"):
            directory = (directory / module).parent
            module = Path(module).stem
        elif digests.find_module_file(module, directory) is None:
            directory = Path.cwd()
        _check_function_exists(module, function_name, directory)
        methods = [
            Method(kind, function_name, f"{module}:{function_name}") for kind in entry.problem
        ]
    else:
        methods = _find_registered_methods(solver, entry.problem)
    snapshots: dict[int, FunctionSnapshot] = {}  # One function may serve several kinds of problem.
    for method in _filter_by_settings(methods, settings):
        function = method.source
        if isinstance(function, str):
            snapshot = FunctionSnapshot(b"", "", {})
        else:
            if id(function) not in snapshots:
                snapshots[id(function)] = capture_function(function, method.name, directory)
            snapshot = snapshots[id(function)]
            method = replace(method, source="")  # Only a worker may unpickle the function.
        sources = snapshot.source_files | _find_method_sources(method, directory)
        yield SolverConfiguration(
            name=method.name,
            entry_name=method.name,
            method=method,
            settings=settings,
            limits=limits,
            code_digest=snapshot.digest + digests.compute_code_digest(sources),
            directory=directory,
            files=_read_user_modules(sources),
            pickled_function=snapshot.pickled_function,
        )


def _derive_function_name(function: MethodFunction) -> str:
    """Return the name of the function or of its class, with a partial's scalar keywords."""
    if isinstance(function, partial):
        scalar_keywords = {
            key: value
            for key, value in function.keywords.items()
            if isinstance(value, str | numbers.Number)
        }
        return format_point_name(_derive_function_name(function.func), scalar_keywords)
    return getattr(function, "__name__", type(function).__name__).strip("<>")


def _find_registered_methods(name: str, kinds: list[str]) -> list[Method]:
    candidates = [method for method in registry.list_methods() if method.problem in kinds]
    matches = [method for method in candidates if method.name == name]
    if not matches:
        raise make_unknown_name_error(
            "solver", name, dict.fromkeys(method.name for method in candidates)
        )
    return matches


def _filter_by_settings(methods: list[Method], settings: dict[str, object]) -> list[Method]:
    """Return the methods that accept `settings`. Those of one name can differ by problem."""
    accepting_methods = []
    errors = []
    for method in methods:
        try:
            if callable(method.source) or method.source.startswith("relagg."):
                # The check caches the imported function on a copy, so that it is not pickled.
                replace(method).check_settings(settings)
            accepting_methods.append(method)
        except InputError as error:
            errors.append(error)
    if not accepting_methods:
        raise errors[0]
    return accepting_methods


def _find_method_sources(method: Method, directory: Path) -> dict[str, Path]:
    """Return the source files of `method`, and of `solve` and the problem, which score it."""
    modules = (
        str(method.source).partition(":")[0],
        solve.__module__,
        PROBLEM_KINDS[method.problem].problem_class.__module__,
    )
    sources: dict[str, Path] = {}
    for module in filter(None, modules):
        sources |= digests.find_source_files(module, directory)
    return sources


def _read_user_modules(sources: dict[str, Path]) -> dict[str, bytes]:
    """Return the source of each module outside relagg, by its path under the import root."""
    contents = {}
    for module, path in sources.items():
        if not module.startswith("relagg."):
            suffix = "/__init__.py" if path.name == "__init__.py" else ".py"
            contents[module.replace(".", "/") + suffix] = path.read_bytes()
    return contents


def _check_function_exists(module: str, function_name: str, directory: Path) -> None:
    """Check the module's syntax tree, because only a worker may execute the user's code."""
    if (path := digests.find_module_file(module, directory)) is None:
        raise InputError(f"There is no module {module!r} beside the suite or on Python's path.")
    try:
        tree = ast.parse(path.read_bytes(), path.name)
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}.") from None
    identifiers = [
        getattr(node, "asname", None) or getattr(node, "name", None) or getattr(node, "id", "")
        for node in ast.walk(tree)
    ]
    if function_name.partition(".")[0] not in identifiers and "*" not in identifiers:
        function_names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
        raise make_unknown_name_error(f"function of {module}", function_name, function_names)
