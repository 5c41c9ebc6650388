import os
import subprocess
import sys
import time

import numpy as np
import pytest

from relagg.core.clock import Clock
from relagg.core.process.worker import Worker, WorkerDied


def test_worker_delivers_events_before_it_is_killed():
    def emit_and_hang(emit):
        emit("incumbent")
        time.sleep(100)

    events = []
    worker = Worker()
    with pytest.raises(WorkerDied) as error:
        worker.call_function(
            emit_and_hang, on_event=events.append, is_timed_out=lambda: bool(events)
        )
    assert (events, error.value.reason, worker.is_alive) == (["incumbent"], "timeout", False)


def test_worker_is_not_used_or_killed_by_a_forked_child():
    script = """
import multiprocessing, psutil, relagg
problem = relagg.CondorcetProblem(relagg.load("example-d"), 2)
relagg.solve(problem, "cpsat")
(worker,) = psutil.Process().children()
child = multiprocessing.get_context("fork").Process(target=relagg.solve, args=(problem, "cpsat"))
child.start()
child.join()
relagg.solve(problem, "cpsat")
print(child.exitcode, psutil.Process().children() == [worker])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0 True\n"


def test_loading_in_worker_pauses_clock_of_caller(tmp_path):
    (tmp_path / "late_module.py").write_text("import builtins\nbuiltins.emit('importing')\n")

    def load_code(emit):
        import builtins

        import numba

        builtins.emit = emit
        sys.path.append(str(tmp_path))
        emit("before")
        import late_module  # noqa: F401

        kernel = numba.njit(lambda value: value + 1)
        emit("first call")
        kernel(1)
        emit("second call")
        kernel(1)
        emit("after")

    log = []
    worker = Worker()
    with Clock(log.append).as_current():
        worker.call_function(load_code, on_event=log.append)
    worker.kill_processes()
    assert log[log.index("before") :][:4] == ["before", True, "importing", False]
    assert log[log.index("first call") + 1] is True
    assert log[-3:] == [False, "second call", "after"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has proportional set sizes")
def test_memory_limit_counts_shared_pages_once():
    def fork_children(emit, writes):
        array = np.ones(100 * 2**20, np.uint8)
        for _ in range(5):
            if os.fork() == 0:
                time.sleep(0.3)
                if writes:
                    array += 1
                time.sleep(100)
        time.sleep(100 if writes else 0.5)
        return "finished"

    memory_limit = 450 * 2**20
    worker = Worker()
    assert worker.call_function(fork_children, False, memory_limit=memory_limit) == "finished"
    worker.kill_processes()
    with pytest.raises(WorkerDied) as error:
        Worker().call_function(fork_children, True, memory_limit=memory_limit)
    assert error.value.reason == "memory"
