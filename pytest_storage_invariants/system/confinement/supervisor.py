"""Decides the system calls that Landlock cannot: connections, signals, and changes to a file's attributes.

It runs in the harness's own process, which may read the memory of its descendants. It guards against
accidents and is no security boundary: another thread can change an argument after it has been read.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import select
import socket
import struct
import threading

from ...core.refusal import Refusal
from . import calls
from .calls import Request
from .permissions import Permissions
from .refusals import RefusalLog
from .servers import NobodyListens, Servers

_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_CONTINUE = 1
_ERRORS = {"server": errno.ECONNREFUSED, "mode": errno.EACCES, "signal": errno.EPERM}


class Supervisor:
    """Serves each seccomp listener that is sent to `socket`, on a thread, until it is closed."""

    def __init__(self, scratch: str, permissions: Permissions, ancestor: int) -> None:
        """`ancestor` is the process from which every confined process descends."""
        self._inbox, self.socket = socket.socketpair()
        self._permissions, self._ancestor = permissions, ancestor
        self._changeable = tuple(
            f"{path.rstrip('/')}/" for path in (scratch, "/dev/shm", *permissions.writable)
        )
        self._log, self._servers = RefusalLog(scratch), Servers()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """The kernel fails every supervised call from now on, as it does if the harness dies."""
        with self.socket, self._inbox:
            self.socket.shutdown(socket.SHUT_WR)
            self._thread.join()

    def _serve(self) -> None:
        ready, listeners, by_number = select.poll(), set[int](), calls.by_number()
        ready.register(self._inbox, select.POLLIN)
        try:
            while True:
                for descriptor, events in ready.poll():
                    if descriptor == self._inbox.fileno():
                        if not (received := socket.recv_fds(self._inbox, 1, 1)[1]):
                            return
                        os.set_inheritable(received[0], False)
                        listeners.add(received[0])
                        ready.register(received[0], select.POLLIN)
                    elif events & select.POLLIN:
                        with contextlib.suppress(OSError):  # The caller has died, or taken a signal.
                            self._answer(descriptor, by_number)
                    else:
                        ready.unregister(descriptor)
                        listeners.remove(descriptor)
                        os.close(descriptor)
        finally:
            for descriptor in listeners:
                os.close(descriptor)

    def _answer(self, listener: int, by_number: dict[int, calls.Call]) -> None:
        message = bytearray(80)
        fcntl.ioctl(listener, _RECEIVE, message)
        key, thread, _, number, _, _, *values = struct.unpack("QIIiIQ6Q", message)
        try:
            refusal = self._judge(Request(thread, by_number[number], values))
            error = _ERRORS[refusal.kind] if refusal else 0
            if refusal:
                self._log.add(refusal)
        except NobodyListens:
            error = errno.ECONNREFUSED
        except (OSError, ValueError, OverflowError, struct.error):  # What cannot be read is not allowed.
            error = errno.EACCES
        fcntl.ioctl(listener, _SEND, struct.pack("QqiI", key, 0, -error, 0 if error else _CONTINUE))

    def _judge(self, request: Request) -> Refusal | None:
        if request.call.kind == "change":
            path = request.file()
            is_harmless = f"{path}/".startswith(self._changeable) or not os.path.lexists(path)
            return None if is_harmless else Refusal("mode", path)
        if request.call.kind == "signal":
            return foreign_signal(request.integer(0), request.integer(1), self._ancestor)
        self._servers.note(request)
        for address in request.addresses() if request.call.kind == "send" else ():
            if not self._permissions.allow(address) and self._servers.is_foreign(request, address):
                return Refusal("server", str(address))
        return None


def foreign_signal(target: int, number: int, ancestor: int) -> Refusal | None:
    """Return the refusal of a `kill`, unless all that it would reach descend from `ancestor`."""
    import psutil

    if not (number and target):
        return None
    with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
        os.kill(target, 0)
        for pid in [target] if target > 0 else psutil.pids():
            with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
                if target in (pid, -1, -os.getpgid(pid)) and not _descends(pid, ancestor):
                    return Refusal("signal", f"process {pid} ({psutil.Process(pid).name()})")
    return None


def _descends(pid: int, ancestor: int) -> bool:
    import psutil

    while pid > 1 and pid != ancestor:
        pid = psutil.Process(pid).ppid()
    return pid == ancestor
