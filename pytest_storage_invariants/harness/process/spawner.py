"""Forks and ends processes on request. The keeper and the nursery both do this."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import socket
import sys
from collections.abc import Callable, Mapping

from .wire import Channel

Role = Callable[[Channel], None]

_PARENT_POLL_MS = 200


class Spawner:
    def __init__(self, channel: Channel, roles: Mapping[str, Role]) -> None:
        self._channel = channel
        self._roles = roles

    def serve(self) -> None:
        # End of file is not enough: a process that the parent forked may keep its socket open.
        parent = os.getppid()
        requests = select.poll()
        requests.register(self._channel.socket, select.POLLIN)
        while os.getppid() == parent:
            if requests.poll(_PARENT_POLL_MS):
                request = self._channel.receive()
                if request is None:
                    return
                self._channel.answer(self, request)

    def spawn(self, role: str) -> int:
        """Start a process on the socket and the output pipe that follow the request."""
        _, descriptors, _, _ = socket.recv_fds(self._channel.socket, 1, 2)
        pid = os.fork()
        if pid == 0:
            self._become(self._roles[role], *descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        return pid

    def end(self, pid: int) -> int | None:
        """Kill a process with its group, and give its exit code."""
        for kill in (os.killpg, os.kill):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                kill(pid, signal.SIGKILL)
        try:
            return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        except ChildProcessError:
            return None

    def _become(self, role: Role, connection: int, output: int) -> None:
        try:
            os.setsid()
            self._channel.socket.close()
            os.dup2(output, 1)
            os.dup2(output, 2)
            os.close(output)
            os.set_inheritable(connection, False)
            role(Channel(socket.socket(fileno=connection)))
        except BaseException:
            sys.__excepthook__(*sys.exc_info())
        finally:
            os._exit(1)
