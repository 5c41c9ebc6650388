"""The content of `plan.json`: which records make up the suite that ran last, and their names.

Names are here and not in the task keys, so that renaming reruns nothing. Field names are the
stored keys.
"""

from pydantic import BaseModel

from relagg.core.problem import Problem
from relagg.harness.config.schema import FigureConfig, TableConfig
from relagg.harness.metrics import Direction
from relagg.harness.storage.records import Number, PaperResults
from relagg.harness.tasks import Instance, Suite, Task


class ProblemDescription(BaseModel):
    """What a report needs of a kind of problem, whose class it may be unable to import.

    Attributes:
        sense: 1 for maximization, -1 for minimization, or 0 if it depends on the instance.
        extent: What the problem's size counts, such as "rows".
    """

    sense: int
    title: str
    extent: str


class InstanceDescription(BaseModel):
    """The stored part of an `Instance`.

    Attributes:
        reference: The fields of a `Reference`.
        total: The instance's `objective_offset`.
        problem: The kind of problem.
        sense: The instance's own sense. It is `None` in the plans of earlier releases.
    """

    condition: str
    factors: dict[str, object]
    reference: tuple[Number, bool, str] | None
    total: Number | None
    paper: PaperResults
    problem: str
    sense: int | None = None
    reference_precision: float = 0


class MethodDescription(BaseModel):
    """The stored part of a `SolverConfiguration`.

    Attributes:
        time_limit: In seconds. An instance can override it, and each record has its own.
        command: An external program's arguments. It is empty for a Python method.
        solver: The name of a built-in method or a function. It is empty for a program.
    """

    time_limit: float
    threads: int
    command: list[str]
    stop_at_best_known: bool
    solver: str = ""


class SuitePlan(BaseModel):
    """A suite without its data and code.

    Attributes:
        version: The format version of the file.
        better: The direction of `rank_by`, if the suite sets it. See `get_ranking_sense`.
        methods: By kind of problem, and then by name. It is empty in the plans of earlier releases.
        runs: The key, the instance name and the method name of each task.
    """

    version: int
    title: str
    figures: list[FigureConfig]
    tables: list[TableConfig] = []
    rank_by: str | None
    better: Direction | None = None
    problems: dict[str, ProblemDescription]
    instances: dict[str, InstanceDescription]
    methods: dict[str, dict[str, MethodDescription]] = {}
    runs: list[tuple[str, str, str]]


def build_plan(suite: Suite, version: int) -> SuitePlan:
    instances: dict[str, Instance] = {}
    for task in suite.tasks:
        instances.setdefault(task.instance.name, task.instance)
    problem_classes = dict.fromkeys(instance.problem_class for instance in instances.values())
    return SuitePlan(
        version=version,
        title=suite.title,
        figures=suite.figures,
        tables=suite.tables,
        rank_by=suite.rank_by,
        better=suite.better,
        problems={problem.kind: describe_problem(problem) for problem in problem_classes},
        instances={name: _describe_instance(instance) for name, instance in instances.items()},
        methods=_describe_methods(suite.tasks),
        runs=[(task.key, task.instance.name, task.configuration.name) for task in suite.tasks],
    )


def describe_problem(problem_class: type[Problem]) -> ProblemDescription:
    return ProblemDescription(
        sense=getattr(problem_class, "sense", 0),
        title=problem_class.words.get("title", problem_class.kind),
        extent=problem_class.words.get("extent", "size"),
    )


def _describe_methods(tasks: list[Task]) -> dict[str, dict[str, MethodDescription]]:
    descriptions: dict[str, dict[str, MethodDescription]] = {}
    for configuration in dict.fromkeys(task.configuration for task in tasks):
        descriptions_by_name = descriptions.setdefault(configuration.method.problem, {})
        descriptions_by_name[configuration.name] = MethodDescription(
            time_limit=configuration.limits.time_limit,
            threads=configuration.limits.threads,
            command=list(configuration.command),
            stop_at_best_known=configuration.limits.stop_at_best_known,
            solver="" if configuration.command else configuration.method.name,
        )
    return descriptions


def _describe_instance(instance: Instance) -> InstanceDescription:
    return InstanceDescription(
        condition=instance.condition,
        factors=instance.factors,
        reference=instance.reference,
        total=instance.objective_offset,
        paper=instance.paper_results,
        problem=instance.problem_class.kind,
        sense=instance.sense,
        reference_precision=instance.reference_precision,
    )
