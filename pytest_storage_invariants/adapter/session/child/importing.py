"""Imports the adapter in a subject's process. A second import stops on the way, and is forked from there."""

from __future__ import annotations

import contextlib
import faulthandler
import os
import signal
import sys
from typing import Any, Literal

from ....core.reports import ReportCollector
from ....system.observe import tracebacks
from ....system.observe.logs import Logs
from ....system.observe.protocol import Observer
from ....system.process.spawner import Spawner, adopt_orphans
from ....system.process.wire import Channel, later
from . import loading
from .forking import FirstImport, LaterImport, Points
from .monitor import DriverMonitor

Mode = Literal["import", "mark", "compare"]
"""`mark` also gives the points at which the process could be forked. `compare` stops at the last of the
points that it is given, and serves forks from there.
"""


class Import:
    """Answers the harness's first request: `load`, or in a fork `finish`. A fork has its own `channel`."""

    def __init__(self, channel: Channel) -> None:
        self._listen_on(channel)
        channel.answer(self, channel.receive())
        observers: list[Observer] = [self.monitor.drivers, Logs(self.reports.log)]
        for observer in observers:
            observer.start()

    def load(self, mode: Mode, scratch: str, target: tuple[str, str, list[str]], earlier: Points) -> Any:
        self._mode, self._target, self._earlier = mode, target, earlier
        self.monitor, self.reports = DriverMonitor(scratch), ReportCollector()
        return later(self._remember)

    def finish(self, scratch: str) -> Any:
        self.monitor.confine_to(scratch)
        os.environ["TMPDIR"] = os.path.join(scratch, "tmp")
        if tempfile := sys.modules.get("tempfile"):
            tempfile.tempdir = None  # type: ignore[attr-defined]
        return later(self._remember)

    def run(self) -> type | None:
        """The adapter, unless importing it failed."""
        package = self._target[0].rpartition(":")[0].partition(".")[0]
        watching: contextlib.AbstractContextManager[None] = contextlib.nullcontext()
        marked: Points = {}
        if self._mode == "mark":
            first = FirstImport(package, self._has_database)
            watching, marked = first.watching(), first.found
        elif self._mode == "compare":
            watching = LaterImport(package, self._has_database, self._earlier, self._become_seed).watching()
        try:
            with watching:
                adapter = loading.load(*self._target)
        except BaseException as error:
            self._reply(tracebacks.failure(error))
            return None
        self._reply({"points": marked})
        return adapter

    def _has_database(self) -> bool:
        return bool(self.monitor.links.open or self.monitor.files)

    def _become_seed(self, agreed: Points) -> None:
        """Fork a nursery for each family, which forks its subjects. Only those return."""
        self._reply({"points": agreed, "is seed": list(self._earlier)[-1] in agreed})
        channel = _serve_forks(self.channel)
        adopt_orphans()
        self._listen_on(_serve_forks(channel))
        self.channel.answer(self, self.channel.receive())

    def _remember(self, request: int) -> None:
        self._request = request

    def _listen_on(self, channel: Channel) -> None:
        self.channel = channel
        faulthandler.enable(2)
        faulthandler.register(signal.SIGWINCH, 2)
        # A fork that kept the socket open would hide this process's death.
        os.register_at_fork(after_in_child=channel.socket.close)

    def _reply(self, outcome: dict[str, Any]) -> None:
        self.channel.send("reply", self._request, outcome)


def _serve_forks(channel: Channel) -> Channel:
    """Returns only in a fork. No error may unwind into the application's unfinished import."""
    spawner = Spawner(channel)
    with contextlib.suppress(BaseException):
        if birth := spawner.serve():
            return birth.channel
    try:
        spawner.end_descendants()
    finally:
        os._exit(0)
