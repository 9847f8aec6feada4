"""Forks and ends processes on request. Keepers and nurseries do this."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from ...core import clock
from . import native
from .wire import Channel, later

_PARENT_POLL_MS = 200
_PR_SET_CHILD_SUBREAPER = 36


class Birth(NamedTuple):
    """What a new process has been asked to be, and its channel to the harness."""

    role: str
    channel: Channel


class Spawner:
    def __init__(self, channel: Channel, before_fork: Callable[[str], object] = lambda _role: None) -> None:
        self._channel = channel
        self._before_fork = before_fork
        self._children: dict[int, float] = {}
        """The seconds that each has, after SIGTERM, to end by itself."""
        self._birth: Birth | None = None
        """Set only in a fork."""

    def serve(self) -> Birth | None:
        """Answer requests. Each fork returns its Birth, and this process None once the harness has gone."""
        # End of file is not enough: a process that the parent forked may keep its socket open.
        parent = os.getppid()
        requests = select.poll()
        requests.register(self._channel.socket, select.POLLIN)
        self._is_serving = True
        while self._is_serving and os.getppid() == parent:
            if not requests.poll(_PARENT_POLL_MS):
                continue
            if (request := self._channel.receive()) is None:
                break
            self._channel.answer(self, request)
            if self._birth:
                return self._birth
        return None

    def spawn(self, role: str, grace: float) -> Any:
        """Start a process on the socket and the output pipe that follow the request. Reply with its id."""
        return later(lambda number: self._fork(number, role, grace))

    def stop_serving(self) -> None:
        self._is_serving = False

    def end(self, pid: int) -> int | None:
        """Kill a process with its group, and give its exit code."""
        try:
            if (grace := self._children.pop(pid, 0)) and (status := _terminate(pid, grace)) is not None:
                return os.waitstatus_to_exitcode(status)
            _kill(pid)
            return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        except ChildProcessError:
            return None

    def skip_syncs(self) -> None:
        from . import seccomp

        if not seccomp.unsupported():
            seccomp.skip_syncs()

    def end_children(self) -> None:
        for pid in [pid for pid, grace in self._children.items() if not grace]:
            _kill(pid)  # All of them first: a traced process cannot be waited for while its tracer lives.
        for pid in list(self._children):
            self.end(pid)

    def end_descendants(self) -> None:
        self.end_children()
        with contextlib.suppress(ChildProcessError):
            while True:
                if os.waitpid(-1, os.WNOHANG)[0] == 0:
                    _kill_strays()
                    os.wait()

    def _fork(self, number: int, role: str, grace: float) -> None:
        _, (connection, output), _, _ = socket.recv_fds(self._channel.socket, 1, 2)
        try:
            self._before_fork(role)
            pid = os.fork()
        except OSError as error:
            self._channel.send(
                "error", number, (f"no process could be started: {error}", type(error).__name__)
            )
        else:
            if pid == 0:
                self._birth = Birth(role, self._detach(connection, output))
                return
            self._children[pid] = grace
            self._channel.send("reply", number, pid)
        os.close(connection)
        os.close(output)

    def _detach(self, connection: int, output: int) -> Channel:
        os.setsid()
        self._channel.socket.close()
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
        os.set_inheritable(connection, False)
        return Channel(socket.socket(fileno=connection))


def adopt_orphans() -> None:
    """Keep even a daemonized descendant findable. Only Linux offers this."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _terminate(pid: int, grace: float) -> int | None:
    """Give the process's wait status if it ends in time. What it leaves in its group is then killed."""
    os.kill(pid, signal.SIGTERM)
    deadline = clock.monotonic() + grace
    while clock.monotonic() < deadline:
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL)
            return status
        native.sleep(0.001)
    return None


def _kill(pid: int) -> None:
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


def _kill_strays() -> None:
    import psutil

    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            process.kill()
