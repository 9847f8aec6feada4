"""Confinement by the Linux kernel: Landlock for writes, and a seccomp filter that asks the supervisor."""

from __future__ import annotations

import os
import queue
import socket
import tempfile
import threading
from collections.abc import Callable, Sequence

from ..process import seccomp
from . import calls, landlock


def restrict(allowed: Sequence[str], supervisor: socket.socket) -> None:
    """Confine this thread and its descendants for good. Raises OSError if the kernel refuses."""
    landlock.restrict(allowed)
    listener: queue.SimpleQueue[list[int]] = queue.SimpleQueue()

    def hand_over() -> None:
        for descriptor in listener.get():
            socket.send_fds(supervisor, [b"\0"], [descriptor])
            os.close(descriptor)

    # Once this thread has the filter, its own `sendmsg` would wait for a supervisor that has no listener.
    courier = threading.Thread(target=hand_over)
    courier.start()
    try:
        listener.put([seccomp.install(calls.rules(), seccomp.NEW_LISTENER | seccomp.WAIT_KILLABLE)])
    finally:
        listener.put([])
        courier.join()


def passes_self_test(scratch: str, supervisor: socket.socket) -> bool:
    """Return whether a fork that is confined is refused a server and a file, and can still use its own."""
    if seccomp.unsupported():
        return False
    with tempfile.NamedTemporaryFile(dir=os.path.dirname(scratch)) as outside:
        if pid := os.fork():
            return os.waitpid(pid, 0)[1] == 0
        try:
            os._exit(0 if _holds(scratch, outside.name, supervisor) else 1)
        finally:
            os._exit(1)


def _holds(scratch: str, outside: str, supervisor: socket.socket) -> bool:
    earlier = _server()
    restrict([scratch], supervisor)
    _connect(_server())
    os.chmod(scratch, 0o700)
    return all(
        _is_refused(attempt)
        for attempt in (
            lambda: _connect(earlier),
            lambda: os.chmod(outside, 0o400),
            lambda: os.truncate(outside, 1),
        )
    )


def _server() -> socket.socket:
    """An abstract Unix socket works even where there is no loopback interface."""
    server = socket.socket(socket.AF_UNIX)
    server.bind("")
    server.listen()
    return server


def _connect(server: socket.socket) -> None:
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(server.getsockname())


def _is_refused(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except (PermissionError, ConnectionRefusedError):
        return True
    return False
