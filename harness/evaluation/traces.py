"""Search and downsample a run's trace."""

import math
from collections.abc import Iterable, Sequence

from relagg.harness.storage.records import TraceEntry

# A longer trace is divided into geometric time intervals, and keeps the last entry of each.
_MAX_FULL_TRACE_LENGTH = 100
_INTERVAL_RATIO = 1.05


def find_first_index(trace: Sequence[TraceEntry], objective: float | None) -> int | None:
    """Return the index of the first entry with `objective`, or `None` if there is no such entry."""
    if objective is None:
        return None
    return next((index for index, (_, value, _) in enumerate(trace) if value == objective), None)


def downsample_trace(trace: Sequence[TraceEntry]) -> list[TraceEntry]:
    """Return a trace to store. It keeps the first solution, the best one and the last entry."""
    entries: Iterable[TraceEntry] = trace
    if len(trace) > _MAX_FULL_TRACE_LENGTH:
        last_index_by_interval = {
            int(math.log(seconds + 1e-9, _INTERVAL_RATIO)): index
            for index, (seconds, _, _) in enumerate(trace)
        }
        first_objective = next((value for _, value, _ in trace if value is not None), None)
        _, best_objective, _ = trace[-1]
        indices = {
            find_first_index(trace, first_objective) or 0,
            find_first_index(trace, best_objective) or 0,
            *last_index_by_interval.values(),
        }
        entries = (trace[index] for index in sorted(indices))
    return [(round(seconds, 6), objective, bound) for seconds, objective, bound in entries]
