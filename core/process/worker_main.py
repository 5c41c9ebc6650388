"""The entry point of a worker process, which serves the calls of its parent's `Worker`."""

import os
import pickle
import signal
import sys
import threading
import traceback
from contextlib import suppress
from contextvars import Context
from functools import partial
from multiprocessing.connection import Connection

import cloudpickle

from relagg.core.process import process_tree


def _start_watchdog(connection: Connection, liveness_reader: Connection) -> None:
    """Fork a process that kills this session when the parent dies.

    A thread could not do that while a native call holds the GIL.
    """
    if os.fork() == 0:
        connection.close()
        liveness_reader.poll(None)
        process_tree.kill_processes(process_tree.find_process_tree(os.getsid(0)) - {os.getpid()})
        os.killpg(0, signal.SIGKILL)
    liveness_reader.close()


def _serve_requests(connection: Connection, liveness_reader: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A job scheduler sends SIGTERM to every process, but the parent still needs this one's reply.
    signal.signal(signal.SIGTERM, lambda *_: None)
    os.set_inheritable(connection.fileno(), False)
    _start_watchdog(connection, liveness_reader)
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))

    # These import numba. After a fork, the first write to each of its pages would copy that page.
    from relagg.core.clock import Clock
    from relagg.core.process import warm_up

    warm_up.install_hooks()
    send_lock = threading.Lock()

    def send_message(tag: str, value: object) -> None:
        message = pickle.dumps((tag, value))  # It can import a module, which sends a pause.
        with send_lock:
            connection.send_bytes(message)

    def handle_request(request: bytes) -> object:
        Clock(partial(send_message, "pause")).set_current()
        warm_up.collect_garbage()
        function, args = pickle.loads(request)
        return function(partial(send_message, "event"), *args)

    with suppress(EOFError, ConnectionError):
        while True:
            request = connection.recv_bytes()
            try:
                reply = cloudpickle.dumps(("result", Context().run(handle_request, request)))
            except Exception as error:
                reply = cloudpickle.dumps(("error", _make_picklable(error)))
            with send_lock:
                connection.send_bytes(reply)


def _make_picklable(error: Exception) -> Exception:
    """Return a copy of `error` that the parent can unpickle, with the traceback as a note."""
    traceback_text = "".join(traceback.format_exception(error))
    try:
        error = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = RuntimeError(repr(error))
    error.add_note(traceback_text)
    return error


if __name__ == "__main__":
    # The parent's `sys.path` would break a subprocess that runs another Python installation.
    os.environ["PYTHONPATH"] = sys.argv[3]
    _serve_requests(Connection(int(sys.argv[1])), Connection(int(sys.argv[2])))
