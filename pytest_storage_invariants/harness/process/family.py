"""The harness's end of its child processes. One thread waits on all of them at once."""

from __future__ import annotations

import collections
import contextlib
import functools
import itertools
import os
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..endings import ChildDied, Ending, Gone, RequestFailed
from .wire import Channel

_OUTPUT_KEPT = 65536
_STOP_POLL = 0.1
_HARNESS_PATIENCE = 60.0
"""The watchdog on the harness's own children, which run none of the application."""

_PACKAGE = __name__.rpartition(".")[0]
_BOOTSTRAP = (
    "import sys; sys.path[:] = [*filter(None, sys.path), sys.argv.pop()];"
    f"from {_PACKAGE}.keeper import main; main()"
)


class Process:
    def __init__(
        self, family: Family, role: str, connection: socket.socket, spawner: Process | None = None
    ) -> None:
        self.role = role
        self.pid = 0
        self.connected = True
        self.notes: collections.defaultdict[str, list[Any]] = collections.defaultdict(list)
        self.replies: dict[int, tuple[str, Any]] = {}
        self.channel = Channel(connection)
        self._family = family
        self._spawner = spawner
        self._numbers = itertools.count()
        self.bytes_printed = 0
        self._output = b""
        self._exit_code: int | None = None

    def printed(self, since: int = 0) -> str:
        """What the process has printed since `bytes_printed` had this value, or the end of that."""
        self._family.drain()
        count = self.bytes_printed - since
        return self._output[-count:].decode(errors="replace").strip() if count else ""

    def send(self, operation: str, *arguments: Any) -> int:
        number = next(self._numbers)
        with contextlib.suppress(OSError):  # reply() reports a dead process.
            self.channel.send(number, operation, arguments)
        return number

    def ask(self, operation: str, *arguments: Any, timeout: float = _HARNESS_PATIENCE) -> Any:
        return self.reply(self.send(operation, *arguments), timeout)

    def reply(self, number: int, timeout: float = _HARNESS_PATIENCE) -> Any:
        if not self.wait(lambda: number in self.replies, timeout):
            raise self._lost(f"did not answer within {timeout:g}s", hung=True)
        if number not in self.replies:
            raise self._lost(_death(self.end()))
        kind, value = self.replies.pop(number)
        if kind == "error":
            raise RequestFailed(value)
        return value

    def wait(self, condition: Callable[[], object], timeout: float) -> bool:
        """Wait for a condition or this process's end. False means that neither came in time."""
        return self._family.wait(lambda: condition() or not self.connected, timeout)

    def take_note(self, topic: str) -> Any:
        return self.notes[topic].pop(0) if self.notes[topic] else None

    def spawn(self, role: str) -> Process:
        """Have this process fork. A subject's fork shares its output, and is killed along with it."""
        ours, theirs = socket.socketpair()
        output, their_output = os.pipe()
        child = Process(self._family, role, ours, None if self.role == "subject" else self)
        self._family.listen(ours, child._receive)
        self._family.listen(open(output, "rb", buffering=0), child._print)  # noqa: SIM115
        try:
            number = self.send("spawn", role)
            with contextlib.suppress(OSError):
                socket.send_fds(self.channel.socket, [b"\0"], [theirs.fileno(), their_output])
            # macOS can discard a socket whose only reference is in flight, so keep ours until the answer.
            answer = self.reply(number)
            child.pid = answer["value"] if self.role == "subject" else answer
        finally:
            theirs.close()
            os.close(their_output)
        return child

    def end(self) -> int | None:
        """Kill the process and its group, if it still lives, and give its exit code."""
        spawner, self._spawner = self._spawner, None
        if spawner:
            self._exit_code = spawner.ask("end", self.pid)
            self._family.drain()
            self.connected = False
        return self._exit_code

    def _lost(self, what: str, *, hung: bool = False) -> Ending:
        if self.role == "subject":
            return Gone(what, hung=hung)
        return ChildDied(f"the harness's {self.role} {what}", self.printed())

    def _receive(self, _source: Any) -> bool:
        message = self.channel.receive()
        if message is None:
            self.connected = False
        elif message[0] == "note":
            self.notes[message[1]].append(message[2])
        else:
            self.replies[message[1]] = (message[0], message[2])
        return message is not None

    def _print(self, pipe: Any) -> bool:
        text = pipe.read(65536)
        self._output = (self._output + text)[-_OUTPUT_KEPT:]
        self.bytes_printed += len(text)
        return bool(text)


class Family:
    """A keeper with its descendants and its scratch folder. Closing it leaves none of them behind."""

    def __init__(self, stop: threading.Event | None = None) -> None:
        self.scratch = Path(tempfile.gettempdir()).resolve() / f"invariants-{os.urandom(5).hex()}"
        self._stop = stop
        self._directories = itertools.count(1)
        self._selector = selectors.DefaultSelector()
        ours, theirs = socket.socketpair()
        home = str(Path(__file__).parents[3])
        # An adapter's `verify` may use assert, so the children never run with assertions off.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONOPTIMIZE"}
        with theirs:
            self._popen = subprocess.Popen(
                [sys.executable, "-u", "-c", _BOOTSTRAP, str(theirs.fileno()), str(self.scratch), home],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C must not reach the process that cleans up.
            )
        self.keeper = Process(self, "keeper", ours)
        self.listen(ours, self.keeper._receive)

    @functools.cached_property
    def rival(self) -> Process:
        """The process that holds SQLite's rival connections, and locks on files."""
        return self.keeper.spawn("rival")

    def new_directory(self) -> Path:
        """An empty folder in the scratch folder, which exists once the keeper has answered a request."""
        directory = self.scratch / f"store-{next(self._directories)}"
        directory.mkdir()
        return directory

    def listen(self, source: Any, read: Callable[[Any], bool]) -> None:
        self._selector.register(source, selectors.EVENT_READ, read)

    def wait(self, condition: Callable[[], object], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while not condition():
            if self._stop and self._stop.is_set():
                raise KeyboardInterrupt
            remaining = deadline - time.monotonic()
            self._read(max(0, min(remaining, _STOP_POLL)))
            if remaining <= 0:
                return bool(condition())
        return True

    def drain(self, most: int = 50) -> None:
        """Take in what has already been sent. The bound is for a process that never stops printing."""
        while most and self._read(0):
            most -= 1

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.keeper.channel.socket.shutdown(socket.SHUT_RDWR)
        for key in list(self._selector.get_map().values()):
            self._forget(key.fileobj)
        self._selector.close()
        self._popen.wait()

    def _read(self, timeout: float) -> bool:
        ready = self._selector.select(timeout)
        for key, _ in ready:
            if not key.data(key.fileobj):
                self._forget(key.fileobj)
        return bool(ready)

    def _forget(self, source: Any) -> None:
        self._selector.unregister(source)
        source.close()


def _death(exit_code: int | None) -> str:
    if exit_code is None:
        return "ended its process"
    if exit_code < 0:
        return f"died of signal {-exit_code} ({signal.strsignal(-exit_code)})"
    return f"ended its process with exit code {exit_code}"
