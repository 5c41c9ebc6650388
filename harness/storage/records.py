"""The record of one run, which is one line of `results.jsonl`.

Field names are the stored keys. These are plain dataclasses, because worker processes import them
and pydantic would slow their start-up. `store` validates them with pydantic when it reads them.
"""

from dataclasses import dataclass, field
from typing import Literal

from relagg.core.result import Status

# pydantic would convert an integer in a `float` field, and integer objectives must stay exact.
type Number = int | float
# The seconds, the objective and the bound at one improvement.
type TraceEntry = tuple[float, Number | None, Number | None]
# Published values by method and metric.
type PaperResults = dict[str, dict[str, Number | str]]
type Outcome = Literal[
    "finished", "timeout", "crash", "memory", "unsupported", "invalid", "unavailable"
]


@dataclass
class CertificateRecord:
    """The result of verifying a run's certificate.

    Attributes:
        bound: The verified bound.
        refused: Whether the checker rejected the certificate.
        note: Why it was rejected, or why none was written.
        file: Its path under the results directory, if it is stored.
        content: Its bytes, in transit from the worker to `file`. They are not part of the line.
    """

    bound: Number | None
    refused: bool
    note: str
    file: str | None = None
    content: bytes = field(default=b"", repr=False)


@dataclass(kw_only=True)
class RunRecord:
    """A task and its result. Objectives and bounds after the time limit are excluded.

    Attributes:
        instance, method: The names when the task ran. The plan has the current ones.
        message: Why the run failed or has no solution.
        claimed: An objective that the method stated, and that its solution did not score.
        size: The problem's `extent`.
        solution: The solution's `essence`, by its key. It is empty if the solution is relaxed, or
            is large and does not beat the best known value.
        statistics: What the method passed to `Run.record_statistic`.
        machine: The hardware and the package versions.
        tolerance: The relative optimality tolerance, if `solve` returned.
        certificate: Present if the suite asked for one and the method can write one.
    """

    key: str
    instance: str
    method: str
    settings: dict[str, object]
    repetition: int
    seed: int
    time_limit: float
    outcome: Outcome
    message: str = ""
    status: Status = "unknown"
    objective: Number | None = None
    bound: Number | None = None
    claimed: Number | None = None
    seconds: float | None = None
    build_seconds: float | None = None
    size: int | None = None
    cpu_seconds: float | None = None
    trace: list[TraceEntry] = field(default_factory=list)
    solution: dict[str, list[object]] = field(default_factory=dict)
    metrics: dict[str, Number | None] = field(default_factory=dict)
    statistics: dict[str, Number] = field(default_factory=dict)
    machine: dict[str, str | int] = field(default_factory=dict)
    tolerance: float | None = None
    certificate: CertificateRecord | None = None

    def to_json_object(self) -> dict[str, object]:
        """Return the stored form, which omits the optional fields that are unset."""
        stored = vars(self).copy()
        if not self.statistics:
            del stored["statistics"]
        if self.tolerance is None:
            del stored["tolerance"]
        if self.certificate is None:
            del stored["certificate"]
        else:
            certificate = stored["certificate"] = vars(self.certificate).copy()
            del certificate["content"]
            if self.certificate.file is None:
                del certificate["file"]
        return stored
