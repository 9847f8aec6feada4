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
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ...core import clock
from ...core.endings import ChildDied, Ending, Gone, RequestFailed
from .cutoff import Cutoff
from .remote import HARNESS_PATIENCE, proxy, start
from .wire import Channel, Topic

if TYPE_CHECKING:
    from .keeper import NewKeeper
    from .spawner import Spawner

_OUTPUT_KEPT = 65536
_STOP_POLL = 0.1
_Value = TypeVar("_Value")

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
        self.listeners: list[Callable[[bytes], None]] = []
        """Each gets the process's output as it arrives."""
        self._output = b""
        self._exit_code: int | None = None

    def printed(self) -> str:
        """The end of what the process has printed."""
        self._family.drain()
        return self._output.decode(errors="replace").strip()

    def send(self, operation: str, *arguments: Any) -> int:
        number = next(self._numbers)
        with contextlib.suppress(OSError):  # reply() reports a dead process.
            self.channel.send(number, operation, arguments)
        return number

    def reply(self, number: int, timeout: float = HARNESS_PATIENCE) -> Any:
        if not self.wait(lambda: number in self.replies, timeout):
            raise self._lost(f"did not answer within {timeout:g}s", hung=True)
        if number not in self.replies:
            raise self._lost(_death(self.end()))
        kind, value = self.replies.pop(number)
        if kind == "error":
            raise RequestFailed(*value)
        return value

    def wait(self, condition: Callable[[], object], timeout: float) -> bool:
        """Wait for a condition or this process's end. False means that neither came in time."""
        return self._family.wait(lambda: condition() or not self.connected, timeout)

    def noted(self, topic: Topic[_Value]) -> list[_Value]:
        """The notes of a topic that have arrived. The caller may take them out of the list."""
        return self.notes[topic.name]

    def spawn(self, role: str, into: Family | None = None, grace: float = 0) -> Process:
        """Have this process fork. A subject's fork shares its output, and is killed along with it.

        A process that is forked `into` another family ends when that family hangs up. One with `grace`
        is sent SIGTERM, and has that many seconds to end before it is killed.
        """
        family = into or self._family
        ours, theirs = socket.socketpair()
        output, their_output = os.pipe()
        child = Process(family, role, ours, None if into or self.role == "subject" else self)
        family.listen(ours, child._receive)
        family.listen(open(output, "rb", buffering=0), child._print)  # noqa: SIM115
        try:
            with self._family.turn:
                request = start(as_spawner(self).spawn, role, grace)
                with contextlib.suppress(OSError):
                    socket.send_fds(self.channel.socket, [b"\0"], [theirs.fileno(), their_output])
                # macOS can discard a socket whose only reference is in flight, so ours outlives the answer.
                answer = request.result()
            child.pid = answer["value"] if self.role == "subject" else answer
        finally:
            theirs.close()
            os.close(their_output)
        return child

    def end(self) -> int | None:
        """Kill the process and its group, if it still lives, and give its exit code."""
        spawner, self._spawner = self._spawner, None
        if spawner:
            self._exit_code = as_spawner(spawner).end(self.pid)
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
        for listener in self.listeners:
            listener(text)
        return bool(text)


class Family:
    """A keeper with its descendants and its scratch folder. Closing it leaves none of them behind.

    One thread uses a family. Any thread may make a new family `within` it.
    """

    def __init__(self, stop: Cutoff | None = None, within: Family | None = None) -> None:
        folder = within.scratch if within else Path(tempfile.gettempdir()).resolve()
        name = str(next(within._directories)) if within else f"invariants-{os.urandom(5).hex()}"
        self.scratch: Path = folder / name
        self.turn = threading.Lock()
        self._stop: Cutoff | None = within._stop if within else stop
        self._directories: Iterator[int] = itertools.count(1)
        self._selector = selectors.DefaultSelector()
        self._popen: subprocess.Popen[bytes] | None = None
        self._nursery: Process | None = None
        self._skips_syncs = False
        self.keeper: Process = self._fork_keeper(within) if within else self._start_keeper()

    def _fork_keeper(self, within: Family) -> Process:
        try:
            keeper = within.keeper.spawn("keeper", into=self)
            new_keeper: NewKeeper = proxy(keeper)
            new_keeper.keep(str(self.scratch))
        except BaseException:
            self._hang_up([])
            raise
        return keeper

    def _start_keeper(self) -> Process:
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
        keeper = Process(self, "keeper", ours)
        keeper.pid = self._popen.pid
        self.listen(ours, keeper._receive)
        return keeper

    def nursery(self, seed: Process) -> Process:
        """This family's fork of a process that has imported the adapter."""
        if not self._nursery:
            self._nursery = seed.spawn("nursery", into=self)
            if self._skips_syncs:
                start(as_spawner(self._nursery).skip_syncs)
        return self._nursery

    def skip_syncs(self) -> None:
        """Processes that start from now on do not wait for the disk, unless the kernel refuses that."""
        self._skips_syncs = True
        start(as_spawner(self.keeper).skip_syncs)

    @functools.cached_property
    def rival(self) -> Process:
        """The process that holds SQLite's rival connections, and locks on files."""
        return self.keeper.spawn("rival")

    def new_directory(self) -> Path:
        """An empty folder in the scratch folder."""
        directory = self.scratch / f"store-{next(self._directories)}"
        directory.mkdir()
        return directory

    def listen(self, source: Any, read: Callable[[Any], bool]) -> None:
        self._selector.register(source, selectors.EVENT_READ, read)

    def wait(self, condition: Callable[[], object], timeout: float) -> bool:
        deadline = clock.monotonic() + timeout
        while not condition():
            if self._stop and self._stop.is_set():
                raise KeyboardInterrupt
            remaining = deadline - clock.monotonic()
            self._read(max(0, min(remaining, _STOP_POLL)))
            if remaining <= 0:
                return bool(condition())
        return True

    def drain(self, most: int = 50) -> None:
        """Take in what has already been sent. The bound is for a process that never stops printing."""
        while most and self._read(0):
            most -= 1

    def close(self) -> None:
        # The nursery's processes end first, so that none writes to the folder while the keeper removes it.
        self._hang_up([each.channel.socket for each in (self._nursery, self.keeper) if each])
        if self._popen:
            self._popen.wait()

    def _hang_up(self, cleaners: list[socket.socket]) -> None:
        """Close every connection, and wait in turn for the processes behind `cleaners` to end."""
        for key in list(self._selector.get_map().values()):
            if key.fileobj not in cleaners:
                self._forget(key.fileobj)
        self._selector.close()
        for connection in cleaners:
            with connection, contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_WR)
                while connection.recv(4096):
                    pass

    def _read(self, timeout: float) -> bool:
        ready = self._selector.select(timeout)
        for key, _ in ready:
            if not key.data(key.fileobj):
                self._forget(key.fileobj)
        return bool(ready)

    def _forget(self, source: Any) -> None:
        self._selector.unregister(source)
        source.close()


def as_spawner(process: Process) -> Spawner:
    spawner: Spawner = proxy(process)
    return spawner


def _death(exit_code: int | None) -> str:
    if exit_code is None:
        return "ended its process"
    if exit_code < 0:
        return f"died of signal {-exit_code} ({signal.strsignal(-exit_code)})"
    return f"ended its process with exit code {exit_code}"
