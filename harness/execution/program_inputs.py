"""What an external program is given: the values of its placeholders, and the files they name."""

from pathlib import Path

from relagg.core.errors import Unsupported
from relagg.core.problem import Problem
from relagg.harness.placeholders import (
    find_placeholders,
    find_required_placeholders,
    substitute_placeholders,
)
from relagg.harness.tasks import Task
from relagg.instances.writers.instance_file import InstanceFile


def write_program_inputs(
    task: Task, problem: Problem, directory: Path
) -> tuple[list[str], InstanceFile]:
    """Write the files that the command names to `directory`.

    Returns:
        The command's arguments, and the file in whose objective the program states a bound.
    """
    command = task.configuration.command
    used_names = find_placeholders(command)
    instance_file = bound_file = InstanceFile(problem)
    paths = {
        "instance": directory / "instance.txt",
        "korders": directory / "korders.txt",
        "table": directory / "table.csv",
    }
    if "korders" in used_names:
        bound_file = InstanceFile(problem, "k-orders")
        bound_file.write_file(paths["korders"])
    if "instance" in used_names:
        bound_file = instance_file
        instance_file.write_file(paths["instance"])
    if "table" in used_names:
        instance_file.write_table_codes(paths["table"])
    # A program that parses an integer would reject "10.0".
    time_limit = int(task.time_limit) if task.time_limit.is_integer() else task.time_limit
    values: dict[str, object] = {"seed": task.seed, "time_limit": time_limit}
    values |= {**paths, **instance_file.get_parameters()}
    if missing_names := find_required_placeholders(command).difference(values):
        raise Unsupported(f"{{{min(missing_names)}}} does not apply to {problem!r}.")
    return substitute_placeholders(command, values), bound_file
