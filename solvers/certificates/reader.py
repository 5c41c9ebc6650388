"""Open a certificate, and add its path and line number to the checker's errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from relagg.core.errors import InputError
from relagg.solvers.certificates import checker
from relagg.solvers.certificates.checker import CertificateReader, Claim, InvalidCertificateError


@contextmanager
def open_certificate(path: str | Path) -> Iterator[CertificateReader]:
    """Yield a reader at the first line. An unreadable or malformed file raises `InputError`."""
    reader = None
    try:
        with checker.open_binary(str(path)) as file:
            reader = CertificateReader(file)
            yield reader
    except InputError:  # This `ValueError` concerns the problem, not the file.
        raise
    except OSError as error:
        raise InputError(f"{path}: Cannot read it: {error.strerror}.") from None
    except (ValueError, InvalidCertificateError) as error:
        line_number = 1 if reader is None else reader.line_number
        if isinstance(error, InvalidCertificateError):
            raise InvalidCertificateError(f"by line {line_number}, {error}") from None
        raise InputError(f"{path}, line {line_number}: Cannot read it: {error}.") from None


def load_claim(path: str | Path) -> Claim:
    """Return what the certificate at `path` claims, without checking its proof."""
    try:
        with open_certificate(path) as reader:
            return checker.read_claim(reader)
    except InvalidCertificateError as error:
        raise InputError(f"{path}: Cannot read it: {error}.") from None
