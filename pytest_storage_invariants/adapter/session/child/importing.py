"""Imports the adapter in a subject's process. A second import that ends like the first serves forks."""

from __future__ import annotations

import contextlib
import faulthandler
import os
import signal
import sys
from typing import Any

from ....core.reports import ReportCollector
from ....system.observe import tracebacks
from ....system.observe.logs import watch_logs
from ....system.process.spawner import Spawner, adopt_orphans
from ....system.process.wire import Channel, later
from . import loading
from .forking import ImportWatcher, State, generator_states, reseed
from .monitor import DriverMonitor


class Import:
    """Answers the harness's first request: `load`, or in a fork `finish`. A fork has its own `channel`."""

    def __init__(self, channel: Channel) -> None:
        self._listen_on(channel)
        channel.answer(self, channel.receive())

    def load(self, scratch: str, target: tuple[str, str, list[str]], watch: bool, first: State | None) -> Any:
        """With `watch`, reply with the state after the import. If that equals `first`, serve forks."""
        self._target, self._watch, self._first = target, watch, first
        self.monitor, self.reports = DriverMonitor(scratch), ReportCollector()
        watch_logs(self.reports.log)
        return later(self._remember)

    def finish(self, scratch: str) -> Any:
        self.monitor.confine_to(scratch)
        os.environ["TMPDIR"] = os.path.join(scratch, "tmp")
        if tempfile := sys.modules.get("tempfile"):
            tempfile.tempdir = None  # type: ignore[attr-defined]
        return later(self._remember)

    def run(self) -> type | None:
        """The adapter, unless importing it failed."""
        watcher = ImportWatcher(self._target[0].rpartition(":")[0].partition(".")[0]) if self._watch else None
        try:
            with watcher.watching() if watcher else contextlib.nullcontext():
                adapter = loading.load(*self._target)
        except BaseException as error:
            self._reply(tracebacks.failure(error))
            return None
        has_database = self.monitor.links.open or self.monitor.files
        state = watcher.state() if watcher and not has_database else None
        if state and self._first and state[0] == self._first[0]:
            generators = generator_states()
            self._become_seed()
            reseed(generators, self._first[1])
        self._reply({"state": state})
        return adapter

    def _become_seed(self) -> None:
        """Fork a nursery for each family, which forks its subjects. Only the subjects return."""
        self._reply({"is seed": True})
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
    """Returns only in a fork."""
    spawner = Spawner(channel)
    with contextlib.suppress(BaseException):
        if birth := spawner.serve():
            return birth.channel
    try:
        spawner.end_descendants()
    finally:
        os._exit(0)
