"""Expand a suite into tasks. An invalid suite is rejected here, before any task runs."""

import tomllib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict
from itertools import count
from os import PathLike
from pathlib import Path

from relagg.core.errors import InputError, make_unknown_name_error
from relagg.harness.config.instances import build_instances
from relagg.harness.config.methods import build_configurations
from relagg.harness.config.schema import InstanceConfig, SuiteConfig, validate_suite
from relagg.harness.storage.digests import compute_digest
from relagg.harness.tasks import Instance, RunLimits, SolverConfiguration, Suite, Task
from relagg.instances.tabular.file_content import decode_text, read_bytes

BUILT_IN_SUITE_DIRECTORY = Path(__file__).parents[1] / "suites"
MAX_RUN_COUNT = 1_000_000


def load_suite(source: str | PathLike[str] | Mapping[str, object]) -> Suite:
    """Return the suite in a dictionary or a TOML file, or the built-in suite of that name."""
    if isinstance(source, Mapping):
        return build_suite(source, Path.cwd(), default_title="Comparison")
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"A suite is a path, a name or a dictionary, not a {type(source).__name__}."
        )
    path = Path(source)
    if not path.is_file():
        path = BUILT_IN_SUITE_DIRECTORY / f"{source}.toml"
    if not path.is_file():
        built_in_names = sorted(file.stem for file in BUILT_IN_SUITE_DIRECTORY.iterdir())
        raise make_unknown_name_error("suite file or name", str(source), built_in_names)
    try:
        table = tomllib.loads(decode_text(read_bytes(path)))
        return build_suite(table, path.resolve().parent, default_title=path.stem)
    except (InputError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{source}: {error}") from None


def build_suite(table: Mapping[str, object], directory: Path, default_title: str) -> Suite:
    """Return the suite that `table` describes. Its paths are relative to `directory`."""
    config = validate_suite(table)
    limits = config.override_limits(RunLimits())
    configurations = [
        configuration
        for entry in config.methods
        for configuration in build_configurations(entry, limits, directory)
    ]
    _check_unique_names(configurations)
    tasks = _build_tasks(config, configurations, directory)
    _check_report_names(config, configurations, tasks)
    title = default_title if config.title is None else config.title
    return Suite(title, tasks, config.figures, config.tables, config.rank_by, config.better)


def _check_unique_names(configurations: list[SolverConfiguration]) -> None:
    name_counts = Counter((item.method.problem, item.name) for item in configurations)
    for (_, name), name_count in name_counts.items():
        if name_count > 1:
            raise InputError(f"Two methods are named {name!r}. Give one of them another 'name'.")


def _build_tasks(
    config: SuiteConfig, configurations: list[SolverConfiguration], directory: Path
) -> list[Task]:
    """Return the suite's tasks. One that several entries produce is listed once."""
    tasks: dict[tuple[str, str, int], Task] = {}
    digests_by_name: dict[str, str] = {}
    problem_numbers = count(1)
    for entry in config.instances:
        selected = _select_configurations(entry, configurations)
        for instance in build_instances(entry, directory, problem_numbers):
            instance_digest = compute_digest(instance.data_digest, instance.options)
            if digests_by_name.setdefault(instance.name, instance_digest) != instance_digest:
                raise InputError(
                    f"Two instances are named {instance.name!r}. Give one of them another 'name'."
                )
            kind = instance.problem_class.kind
            applicable = [item for item in selected if item.method.problem == kind]
            if not applicable:
                raise InputError(f"No method of the suite solves {instance.name}.")
            for configuration in applicable:
                for task in _generate_repetitions(
                    instance, instance_digest, configuration, entry.time_limit, config.seed
                ):
                    tasks.setdefault((instance.name, configuration.name, task.repetition), task)
                    if len(tasks) > MAX_RUN_COUNT:
                        raise InputError(f"A suite has at most {MAX_RUN_COUNT:,} runs.")
    return list(tasks.values())


def _select_configurations(
    entry: InstanceConfig, configurations: list[SolverConfiguration]
) -> list[SolverConfiguration]:
    """Return the configurations that `entry.methods` names, or all if it is not set."""
    if entry.methods is None:
        return configurations
    valid_names = dict.fromkeys(
        name for item in configurations for name in (item.name, item.entry_name)
    )
    _check_names("method of this suite", entry.methods, valid_names)
    return [
        item
        for item in configurations
        if item.name in entry.methods or item.entry_name in entry.methods
    ]


def _generate_repetitions(
    instance: Instance,
    instance_digest: str,
    configuration: SolverConfiguration,
    instance_time_limit: float | None,
    suite_seed: int,
) -> Iterator[Task]:
    time_limit = instance_time_limit or configuration.limits.time_limit
    target = instance.target if configuration.limits.stop_at_best_known else None
    key_limits = asdict(configuration.limits) | {
        "time_limit": time_limit,
        "stop_at_best_known": target,
    }
    del key_limits["repetitions"]  # Adding repetitions must not invalidate the stored ones.
    for repetition in range(configuration.limits.repetitions):
        # The seed is independent of the method, so that the methods' runs are paired.
        seed = int(compute_digest(suite_seed, instance_digest, repetition)[:7], 16)
        key = compute_digest(
            instance_digest,
            instance.code_digest,
            configuration.method.source,
            configuration.code_digest,
            configuration.settings,
            key_limits,
            repetition,
            seed,
        )
        yield Task(instance, configuration, repetition, time_limit, seed, key, target)


def _check_report_names(
    config: SuiteConfig, configurations: list[SolverConfiguration], tasks: list[Task]
) -> None:
    """Check the factors and methods that the suite's figures and tables name."""
    factors = sorted({factor for task in tasks for factor in task.instance.factors})
    for figure in config.figures:
        panel_factors = [] if figure.panels is None else [figure.panels]
        _check_names("factor", [figure.x, *panel_factors, *figure.where], factors)
    method_names = dict.fromkeys(item.name for item in configurations)
    for table in config.tables:
        _check_names("row of a table", table.rows, ["instance", "size", "method", *factors])
        _check_names("factor", table.where, factors)
        _check_names("method of this suite", table.methods or [], method_names)


def _check_names(category: str, names: Iterable[str], valid_names: Collection[str]) -> None:
    for name in names:
        if name not in valid_names:
            raise make_unknown_name_error(category, name, valid_names)
