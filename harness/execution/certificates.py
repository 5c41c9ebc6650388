"""In a worker: solve with a certificate where the problem allows one, and verify it."""

from collections.abc import Callable
from pathlib import Path

from relagg.core.atomic_write import make_file_stem
from relagg.core.errors import InputError, Unsupported
from relagg.core.problem import Problem
from relagg.core.result import Result
from relagg.harness.storage.records import CertificateRecord
from relagg.harness.tasks import Task
from relagg.solvers.certificates.verify import Verification, verify

# A larger certificate is verified, but not copied to the results directory.
_MAX_STORED_BYTES = 2**28


def solve_with_certificate(solve_task: Callable[..., Result], path: Path) -> tuple[Result, str]:
    """Return the result, and the reason if the problem does not support certificates."""
    try:
        return solve_task(certificate=path), ""
    except Unsupported as error:
        return solve_task(), str(error)


def collect_certificate(
    task: Task, problem: Problem, path: Path, unsupported_reason: str
) -> CertificateRecord:
    """Verify the certificate at `path`, and move its content into the returned record."""
    if not path.exists():
        return CertificateRecord(bound=None, refused=False, note=unsupported_reason)
    try:
        verification = verify(problem, path)
    except InputError as error:
        verification = Verification(reason=str(error))
    certificate = CertificateRecord(
        bound=verification.bound, refused=not verification, note=verification.reason or ""
    )
    if path.stat().st_size <= _MAX_STORED_BYTES:
        stem = make_file_stem(task.instance.name, 60)
        certificate.file = f"certificates/{stem}-{task.key[:8]}.gz"
        certificate.content = path.read_bytes()
    path.unlink()
    return certificate
