"""Run an analysis's tasks on a thread pool, within a deadline."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from relagg.core.deadline import Deadline, DeadlineExceeded
from relagg.core.process.cpu import count_available_cores
from relagg.core.validation import validate_integer

_MAX_QUEUED_TASKS = 1000


def map_in_parallel[TaskT, ResultT](
    function: Callable[[TaskT], ResultT],
    tasks: Iterable[TaskT],
    threads: int | None,
    deadline: Deadline,
    on_result: Callable[[], None] = lambda: None,
) -> list[ResultT]:
    """Return `function(task)` for each task before the first that raises `DeadlineExceeded`.

    `on_result` is called after each result. Ctrl-C cancels the tasks that have not started.
    """
    if threads is None:
        thread_count = count_available_cores()
    else:
        thread_count = validate_integer(threads, "number of threads")
    pool = ThreadPoolExecutor(thread_count, initializer=deadline.clock.set_current)
    results = []
    try:
        with suppress(DeadlineExceeded):
            for result in pool.map(function, tasks, buffersize=_MAX_QUEUED_TASKS):
                results.append(result)
                on_result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return results
