"""Makes the call that opened a database again when the test's body has ended, and captures what changes."""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
import threading
import traceback
from types import FrameType
from typing import Any

from ....core import sql
from ....core.effects import Reopening
from ....core.plan import CallAgain, OpenAgain
from ....core.point import Chain, Phase
from ....core.recording import Call
from ....core.snapshot import Snapshot
from ....core.statement import Statement
from ....system.drivers.links import Link
from .lists import arguments_of
from .performer import Performer, Tools
from .replay import Replay

_AFRESH = re.compile(
    r"reset|fresh|create$|overwrite|clear|clean|drop|replace|wipe|truncate|force|rebuild|^new$"
)
_DRIVER = re.compile("sqlite|sqlean|sqlcipher|apsw|duckdb")


def _body_of_context_manager(frame: FrameType) -> FrameType | None:
    """Return the generator's frame, if this call enters a function that contextlib has decorated."""
    if frame.f_code.co_filename != contextlib.__file__:
        return None
    generator = getattr(frame.f_locals.get("self"), "gen", None)
    return getattr(generator, "gi_frame", None) or getattr(generator, "ag_frame", None)


class OpeningAgain(Performer):
    def __init__(self, action: OpenAgain, tools: Tools) -> None:
        super().__init__(tools)
        self._action, self._roles = action, tools.databases.stacks.roles
        self._replay: Replay | None = None
        self._entered = contextlib.ExitStack()
        self._link: Link | None = None
        self._opened: Snapshot | None = None
        self._file, self._is_arranged, self._arguments = "", False, frozenset[str]()

    def entered(self, name: str, frame: FrameType) -> None:
        if name == self._action.call:
            body = _body_of_context_manager(frame)
            self._replay, given = Replay(body or frame), arguments_of(body or frame)
            self._is_arranged = any(value is True and _AFRESH.search(key) for key, value in given.items())
            values = [*self._replay.args, *self._replay.kwargs.values()]
            texts = [sql.quote(value) for value in values if type(value) is str]
            self._arguments = frozenset(
                texts + [str(value) for value in values if type(value) in (int, float)]
            )
            if body:
                self._enter_in_place_of_calling(self._replay)

    def _enter_in_place_of_calling(self, replay: Replay) -> None:
        is_async = inspect.isasyncgenfunction(replay.function)
        decorator: Any = contextlib.asynccontextmanager if is_async else contextlib.contextmanager
        manager = decorator(replay.function)(*replay.args, **replay.kwargs)
        enter: Any = (
            contextlib.AsyncExitStack().enter_async_context if is_async else self._entered.enter_context
        )
        replay.function, replay.args, replay.kwargs = enter, [manager], {}

    def before(self, link: Link, statement: Statement) -> None:
        if (statement.call, statement.database) == (self._action.call, self._action.database):
            self._link, self._file = link, statement.connection.file
        elif statement.point.kind == "schema" and not statement.call:
            self._is_arranged |= statement.connection.file == self._file

    def call_ended(self, name: str) -> bool:
        if name == self._action.call and self._link:
            self._opened = self._snapshots.take(self._link)
        return False

    def phase_ended(self, phase: Phase, error: str) -> None:
        replay, link = self._replay, self._link
        if phase != "call" or error or not (replay and replay.is_possible and link and self._opened):
            return
        raised_at: Chain = ()
        if (left := self._snapshots.take(link)) and not self._is_arranged:
            self._disturbance.watch(self._recording.calls.setdefault(CallAgain.NAME, Call()))
            sys.settrace(threading.gettrace())
            with self._disturbance.hurried():
                raised_at = self._chain_of(replay.call())
            sys.settrace(None)
            with contextlib.suppress(Exception):  # Leaving the block may be what commits.
                self._entered.close()
        if left and (reopened := self._snapshots.take(link)):
            self._recording.reopening = Reopening(
                self._file, self._opened, left, reopened, self._arguments, self._is_arranged, raised_at
            )
        self._disturbance.give_up()

    def _chain_of(self, error: BaseException | None) -> Chain:
        """Return the source's frames in a driver's error, which a library or the source may have wrapped."""
        chain: Chain = ()
        while error:
            lines = [
                (frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)
            ]
            chain = (*(line for line in reversed(lines) if self._roles[line[0]] == "source"), *chain)
            if _DRIVER.search(type(error).__module__.partition(".")[0]):
                return chain
            error = error.__cause__ or error.__context__
        return ()
