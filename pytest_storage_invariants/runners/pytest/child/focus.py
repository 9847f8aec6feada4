"""Runs one call with its own random numbers, and captures and restores its databases as the plan says."""

from __future__ import annotations

import random
import sys
from typing import Any

from ....core.compare import PRINTED
from ....core.plan import Capture, Focus, Restore
from ....core.point import Moment
from ....core.snapshot import Snapshot
from ....core.statement import Statement
from ....system.drivers.links import Link
from ....system.process import native
from . import chance
from .performer import Performer, Tools
from .results import result_of


class _Copying:
    """Stands in for a stream, and keeps the text that is written to it."""

    def __init__(self, stream: Any) -> None:
        self._stream, self.texts = stream, list[str]()

    def write(self, text: str) -> Any:
        written = self._stream.write(text)
        self.texts.append(str(text))
        return written

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class Focusing(Performer):
    def __init__(self, focus: Focus, tools: Tools) -> None:
        super().__init__(tools)
        self._focus = focus
        self._restores = {restore.at: dict(restore.state) for restore in tools.plan.every(Restore)}
        self._captures = {capture.at for capture in tools.plan.every(Capture)}
        self._links: dict[int, Link] = {}
        """A connection to each of the call's databases that it has used so far."""
        self._due: dict[int, Snapshot] = self._restores.get("start", {})
        """What to restore to each database when the call first uses it."""
        if focus.is_late:
            native.sleep(1)
        chance.seed(0)  # So that every run comes to the call with the same ids.
        chance.seed_the_system(0)

    def call_began(self, name: str) -> None:
        if name == self._focus.call:
            chance.seed(self._focus.seed)
            chance.seed_the_system(self._focus.seed)
            self._states, self._of_duckdb = chance.states(), random.Random(self._focus.seed)
            sys.stdout = self._output = _Copying(sys.stdout)

    def before(self, link: Link, statement: Statement) -> None:
        if statement.call != self._focus.call:
            return
        if link.engine == "duckdb" and statement.point.kind != "other" and link.connection():
            self._snapshots.on_duckdb(link, f"SELECT setseed({self._of_duckdb.random()})")
            self._recording.draws_random |= "random(" in statement.text.lower()
        number = statement.database
        if number in self._focus.databases and number not in self._links:
            if not self._links:
                self._disturbance.watch(self._recording.calls[statement.call], 0.5 + 3 * self._focus.seconds)
            self._links[number] = link
            if link.is_always_in_transaction():
                # An earlier read would keep the restore out, or hide it from this connection.
                link.renew_transaction()
            self._exchange("start", {number: link}, self._due)
        if statement.point in self._restores:
            self._due = self._restores[statement.point]
            self._exchange(statement.point, self._links, self._due)
        elif statement.point in self._captures:
            self._exchange(statement.point, self._links, {})

    def call_ended(self, name: str) -> bool:
        if name == self._focus.call:
            self._exchange("end", self._links, {})
            self._recording.draws_random |= self._states != chance.states()
            if call := self._recording.calls.get(name):
                printed = "".join(self._output.texts)
                call.result = {**call.result, PRINTED: result_of(printed)[""]}
        return name == self._focus.call

    def _exchange(self, moment: Moment, links: dict[int, Link], new: dict[int, Snapshot]) -> None:
        """Capture these databases, and then restore those that have new contents."""
        taken = {
            number: snapshot for number, link in links.items() if (snapshot := self._snapshots.take(link))
        }
        if links and len(taken) == len(links):
            self._recording.states[moment] = (*self._recording.states.get(moment, ()), *taken.items())
            for number in links.keys() & new.keys():
                self._snapshots.put_back(new[number], links[number])
