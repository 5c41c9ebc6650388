"""The hardware and package versions that each record states."""

import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

import psutil

from relagg.core.process.cpu import count_available_cores

_PACKAGES = ("relagg", "numpy", "numba", "ortools", "pulp", "highspy")


@cache
def describe_machine() -> dict[str, str | int]:
    return {
        "processor": _read_processor_name(),
        "cores": count_available_cores(),
        "memory_gib": round(psutil.virtual_memory().total / 2**30),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        **{package: version(package) for package in _PACKAGES},
    }


def _read_processor_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists():
        for line in cpuinfo.read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()
