"""The subject's process: the adapter on the main thread, and a control thread that answers the harness."""

from __future__ import annotations

import faulthandler
import os
import resource
import signal
import sys
import threading
from typing import Any

from . import duckdb_rival, forking, loading, tracebacks, watch
from .application import Application
from .hurry import Hurry
from .journal import journal
from .spawner import Spawner
from .tripwire import Tripwire
from .wire import Channel


def main(channel: Channel) -> None:
    """Import the adapter. Then either be a subject, or be the nursery that forks them."""
    _prepare(channel)
    watch.install()
    number, _, arguments = channel.receive()
    before = forking.Baseline()
    try:
        adapter = loading.load(*arguments)
    except BaseException as error:
        channel.send("reply", number, tracebacks.failure(error))
        return
    channel.send("reply", number, {"forkable": before.is_forkable(adapter)})

    def subject(channel: Channel) -> None:
        _prepare(channel)
        Control(adapter, channel).serve()

    if channel.receive()[1] == "nurse":
        Spawner(channel, {"subject": subject}).serve()
    else:
        Control(adapter, channel).serve()


def _prepare(channel: Channel) -> None:
    faulthandler.enable(2)
    faulthandler.register(signal.SIGWINCH, 2)
    # A fork that kept the socket open would hide this process's death.
    os.register_at_fork(after_in_child=channel.socket.close)


class Control(duckdb_rival.DuckDBSiblings):
    """Each public method is a request that the harness can make while the application runs."""

    def __init__(self, adapter: type, channel: Channel) -> None:
        super().__init__()
        self._channel = channel
        self._application = Application(adapter, channel)
        self._hurry = Hurry()
        self._tripwire: Tripwire | None = None
        self._file_size_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
        signal.signal(signal.SIGXFSZ, self._on_disk_fault)

    def serve(self) -> None:
        threading.Thread(target=self._listen, name="control", daemon=True).start()
        self._application.run()

    def _listen(self) -> None:
        try:
            while (request := self._channel.receive()) is not None:
                number, operation, arguments = request
                if operation == "call":
                    self._application.submit(number, *arguments)
                else:
                    self._channel.answer(self, request)
        finally:
            os.killpg(0, signal.SIGKILL)

    def databases(self) -> tuple[list[tuple[str, str | None, str, int, bool]], str | None]:
        """Each database in use as (engine, path, catalog, family, written), and the adapter's choice."""
        found: list[tuple[str, str | None, str, int, bool]] = []
        for name, path, family, has_tables in duckdb_rival.catalogs():
            found.append(("duckdb", path, name, family, has_tables))
        open_files = {path for _, path, *_ in found}
        for path, engine in list(journal.files.items()):
            if path not in open_files and os.path.exists(path):
                found.append((engine, path, "", 0, engine == "duckdb" or path in journal.written))
        if any(link.engine == "sqlite" and link.in_memory and link.has_written for link in self._links()):
            found.append(("sqlite", None, "memory", 0, True))
        choice = getattr(self._application.instance, "database", None)
        return found, os.fsdecode(choice) if isinstance(choice, str | os.PathLike) else None

    def operations(self) -> frozenset[str]:
        """The adapter's methods, with those that __init__ assigned. A __getattr__ could offer anything."""
        instance = self._application.instance
        members = {name: getattr(type(instance), name, None) for name in dir(type(instance))}
        members.update(getattr(instance, "__dict__", {}))
        return frozenset(name for name, member in members.items() if callable(member))

    def forget_writes(self) -> None:
        journal.written.clear()

    def focus(self, engine: str, path: str | None) -> None:
        journal.focus(engine, path)

    def activity(self) -> dict[str, Any]:
        calls = [call for call in list(journal.inside.values()) if journal.in_focus(call.link)]
        return {
            **journal.tally,
            "inside": {call.serial: call.native_thread for call in calls},
            "connections": frozenset(link.serial for link in self._links() if journal.in_focus(link)),
        }

    def hurry(self, holds: int) -> None:
        self._hurry.change(holds)

    def release(self, number: int) -> None:
        assert self._application.hold
        self._application.hold._release(number)

    def arm(self, action: str, nth: int) -> None:
        self._tripwire = Tripwire(self._channel, nth)
        journal.tripwire = getattr(self._tripwire, action)

    def disarm(self) -> None:
        journal.tripwire = None
        if self._tripwire:
            self._tripwire.resumed.set()

    def limit_files(self, size: int | None) -> None:
        """Refuse writes past an offset in any file, or with None allow them again."""
        sys.dont_write_bytecode = True  # A late import would leave a cut-off .pyc in the user's tree.
        soft, hard = self._file_size_limit
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft if size is None else size, hard))

    def stacks(self) -> str:
        return tracebacks.stacks(self._application.coroutines())

    def _links(self) -> list[Any]:
        return list(journal.links.values())

    def _on_disk_fault(self, *_: object) -> None:
        journal.tally["disk_faults"] += 1
