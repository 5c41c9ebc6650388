"""An instance, with the best objective and bound that its runs and its reference establish."""

from dataclasses import dataclass

from relagg.core.gap import is_gap_closed
from relagg.harness.storage.plan import ProblemDescription
from relagg.harness.storage.records import CertificateRecord, PaperResults
from relagg.instances.datasets.best_known import Reference

# The relative difference between fractional objectives that floating-point error can explain.
_FLOAT_TOLERANCE = 1e-12


@dataclass(eq=False)
class EvaluatedInstance:
    """The fields up to `paper_results` are from the plan. The rest are derived from the runs.

    Attributes:
        condition, factors, reference, reference_precision, objective_offset: As in `Instance`.
        kind: The kind of problem.
        best_objective: The best known value, from any run or from `reference`.
        best_bound: The tightest bound that is published or from a method with no false bound.
        proving_methods: The methods whose bounds prove `best_objective` optimal.
        certificate: The certificate with the tightest verified bound.
        max_absolute_gap: The largest distance of a run's objective from `best_objective`.
        max_time_limit: The longest time limit of its runs.
    """

    name: str
    condition: str
    kind: str
    problem: ProblemDescription
    factors: dict[str, object]
    reference: Reference | None
    reference_precision: float
    objective_offset: float | None
    paper_results: PaperResults
    best_objective: float | None = None
    best_bound: float | None = None
    proving_methods: tuple[str, ...] = ()
    certificate: CertificateRecord | None = None
    tolerance: float = 0.0
    is_infeasible: bool = False
    max_absolute_gap: float = 0.0
    max_time_limit: float = 0.0

    @property
    def is_proven(self) -> bool:
        return self.is_infeasible or self.matches_best(self.best_bound)

    @property
    def is_verified(self) -> bool:
        """Whether a verified certificate proves `best_objective` optimal."""
        return self.certificate is not None and self.matches_best(self.certificate.bound)

    @property
    def has_new_best(self) -> bool:
        """Whether a run is better than `reference`."""
        if self.reference is None or self.best_objective is None:
            return False
        return self.compute_reference_improvement(self.best_objective) > 0

    @property
    def published_proof_source(self) -> str:
        """The publisher of an optimality proof that no run refutes, or an empty string."""
        if self.reference is not None and self.reference.proven and not self.has_new_best:
            return self.reference.source
        return ""

    def matches_best(self, bound: float | None) -> bool:
        """Return whether `bound` equals `best_objective` within the tolerance."""
        return is_gap_closed(self.best_objective, bound, self.tolerance)

    def compute_reference_improvement(self, objective: float) -> float:
        """Return by how much `objective` is better than `reference`, or 0 within its precision."""
        assert self.reference is not None
        improvement = self.problem.sense * (objective - self.reference.value)
        tolerance = self.tolerance
        if not tolerance and isinstance(objective, float):
            tolerance = _FLOAT_TOLERANCE
        if is_gap_closed(objective, self.reference.value, tolerance):
            return 0
        return improvement if abs(improvement) > self.reference_precision else 0

    def to_library_objective(self, objective: float | None) -> float | None:
        """Convert `objective`, or return `None` if the library has no objective of its own."""
        if objective is None or self.objective_offset is None:
            return None
        return self.objective_offset - objective

    def get_best_known(self, in_library_objective: bool = False) -> float | None:
        if in_library_objective:
            return self.to_library_objective(self.best_objective)
        return self.best_objective
