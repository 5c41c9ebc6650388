"""The default number of threads."""

from relagg.core.clock import pause_clock


def count_available_cores() -> int:
    """Return the number of cores allowed by this process's CPU affinity and container quota."""
    with pause_clock():
        from joblib import cpu_count

    return int(cpu_count())
