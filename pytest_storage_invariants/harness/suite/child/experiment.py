"""Listens to one repeated test, places a fault at one statement, and records how its call ends."""

from __future__ import annotations

import collections
import gc
import itertools
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

from ...child import tracebacks
from ...child.hurry import Hurry
from ...process import native, outside
from ...watch import sql
from ...watch.links import EngineCall, Link, Links, Listener, is_refusal
from .calls import SourceCall, counters
from .changes import Address, Change, Changes
from .finder import kind_of
from .hearing import Hearing
from .rivals import Rival
from .stacks import Stack, Stacks

_LINGER = 0.03
_TICK = 0.005
_PATIENCE = 3.0
"""How long a lasting rival outlasts a call that sleeps between tries of its own."""
_MOST_EVENTS = 12


class Experiment(Listener):
    """`seen` has the fields of `runs.Run`. With the fault `none` this is the control."""

    intercepts = traces = True

    def __init__(
        self,
        address: Address,
        fault: str,
        timeout: float,
        links: Links,
        stacks: Stacks,
        hearing: Hearing,
        rival: Rival,
    ) -> None:
        self.seen: dict[str, Any] = {}
        self.on_hang: Callable[[], None] = lambda: None
        self.on_end: Callable[[], None] = lambda: None
        self._address, self._fault, self._timeout = address, fault, timeout
        self._links, self._stacks, self._hearing, self._rival = links, stacks, hearing, rival
        self._changes = Changes(links)
        self._hurry = Hurry(links, lambda link: link.engine == "sqlite")
        self._counts: collections.Counter[tuple[object, str]] = collections.Counter()
        self._numbers = itertools.count()
        self._stand_ins: dict[str, str] = {}
        self._openers: dict[Link, SourceCall] = {}
        self._events: list[tuple[str, float, str]] = []
        self._call: SourceCall | None = None
        self._link: Link | None = None

    def start(self) -> None:
        """A frame's own trace function is called only while its thread has one too."""
        if "outcome" not in self.seen:
            threading.settrace(_ignore)
            sys.settrace(_ignore)

    def finish(self) -> None:
        """The test has ended. A change may have been stored by a later call, or still wait for its commit."""
        self._rival.release()
        if self._link:
            changes = [*itertools.chain(*self._changes.commits), *self._changes.pending()]
            self.seen["stored_by_the_end"] = self._count_on_table(changes)

    # What the drivers report.

    def file_for_memory(self, name: str) -> str | None:
        """A file lets a rival in. A named database keeps one file, so that its connections still share it."""
        key = name if "cache=shared" in name or "vfs=memdb" in name else f"private {next(self._numbers)}"
        file = os.path.join(os.path.realpath(tempfile.gettempdir()), f"memory-{len(self._stand_ins)}.db")
        return self._stand_ins.setdefault(key.partition("?")[0], file)

    def opened(self, link: Link) -> None:
        if outermost := self._stacks.current().outermost:
            self._openers.setdefault(link, SourceCall.of(self._judged_frame(outermost)))
        if self._is_stand_in(link) and not link.in_transaction():
            link.query("PRAGMA synchronous = OFF")

    def carry(self, work: Callable[..., Any]) -> Callable[..., Any]:
        return self._stacks.carry(work)

    def fails(self, link: Link, statement: str, rows: Callable[[], int]) -> bool:
        self._changes.succeeded(link)
        kind = kind_of(statement, link.engine) or ("begin" if sql.takes_write_lock(statement) else "")
        stack = self._stacks.current() if kind else Stack()
        if stack.outermost is None:
            return False
        self._counts[stack.chain, kind] += 1
        address = (stack.chain, kind, self._counts[stack.chain, kind])
        frame = self._judged_frame(stack.outermost)
        call, transaction = SourceCall.of(frame), self._changes.of(link)
        call.changes_rows |= kind == "rows"
        if kind == "begin" or (kind != "checkpoint" and not transaction.locked_by):
            transaction.locked_by = call, address
        if call is self._call and call.on_end and address[:2] == self._address[:2]:
            self.seen["repeats"] += 1
        if address != self._address:
            return False
        self._arrive(link, statement, frame, call)
        return self._fault == "error"

    def statement(self, link: Link, statement: str) -> None:
        change = None
        if kind_of(statement, link.engine) in ("rows", "schema"):
            table = sql.changed_table(statement, link.engine)
            change = Change(next(self._numbers), self._stacks.current().chain, table)
        self._changes.began(link, statement, change)
        if self._call and self._call.on_end and len(self._events) < _MOST_EVENTS:
            self._events.append((sql.excerpt(statement), time.monotonic(), ""))

    def left(self, call: EngineCall, error: Exception | None) -> None:
        link, text = call.link, f"{type(error).__name__}: {error}" if error else ""
        if error:
            self._changes.failed(link)
        else:
            self._changes.succeeded(link)
        if not (self._call and self._call.on_end):
            return
        if link is self._link and "changed_nothing" not in self.seen:
            self.seen["changed_nothing"] = (
                link.engine == "sqlite"
                and self._address[1] == "rows"
                and _total_changes(link) == self._total_before
            )
        if text and self._events:
            self._events[-1] = (*self._events[-1][:2], text)
        if is_refusal(text) and self._rival.is_holding:
            self.seen.update(
                refusal=self.seen.get("refusal") or text, patience=time.monotonic() - self._arrived
            )

    # The call that is judged.

    def _judged_frame(self, outermost: FrameType) -> FrameType:
        """A thread that the source runs by itself works for whatever call the test is in."""
        if native.on_main_thread() or self._stacks.is_carried:
            return outermost
        return self._stacks.of(sys._current_frames().get(native.MAIN_THREAD)).outermost or outermost

    def _arrive(self, link: Link, statement: str, frame: FrameType, call: SourceCall) -> None:
        self._link, self._call, self._arrived = link, call, time.monotonic()
        self._first_number = next(self._numbers)
        self._first_commit = len(self._changes.commits)
        # At a BEGIN, every change that follows is counted.
        self._table = "" if self._address[1] == "begin" else sql.changed_table(statement, link.engine)
        self._total_before = _total_changes(link)
        self._holders = [frame.f_globals, *_selves(frame, self._stacks)]
        self._counters_before = counters(self._holders)
        self._hearing.forget()
        call.on_end, locked_by = self._ended, self._changes.of(link).locked_by
        self.seen.update(
            statement=sql.excerpt(statement),
            entry_point=self._stacks.source
            and self._stacks.source.site(frame.f_code.co_filename, frame.f_lineno),
            is_on_file=not (link.in_memory or self._is_stand_in(link)),
            lock_taken_at=locked_by[1] if locked_by and locked_by[0] is call else None,
            repeats=1,
            outlives_call=self._openers.get(link) is not call,
        )
        if self._fault == "error":
            self._events.append((sql.excerpt(statement), time.monotonic(), ""))
        elif self._fault != "none":
            self.seen["obstacle"] = self._rival.take(self._fault, link, _file_of_table(link, statement))
        if self._fault in ("lock", "reader", "defeat") and self._rival.is_holding:
            self._hurry.change(1)
        native.start_new_thread(self._supervise, (call,))

    def _supervise(self, call: SourceCall) -> None:
        """Lets the rival go when its time is up, and notices a call that never ends."""
        stopwatch = outside.Stopwatch(lambda: [os.getpid()], ignoring=native.get_native_id())
        while call.on_end and self._rival.is_holding:
            native.sleep(_TICK)
            waited = max(
                (time.monotonic() - each.began for each in list(self._links.inside.values())), default=0
            )
            if self._fault == "brief" and (waited > _TICK or "refusal" in self.seen):
                native.sleep(_LINGER)
                self.seen["waited"] = bool(self._links.inside)
                self._rival.release()
            elif stopwatch.read() > _PATIENCE:
                self.seen["outlasted"] = True
                self._rival.release()
        released_at = stopwatch.read()
        while call.on_end and stopwatch.read() < released_at + self._timeout:
            native.sleep(10 * _TICK)
        if call.on_end:
            self.seen.update(outcome="hung", detail=tracebacks.stacks(())[0], events=self._history())
            self.on_hang()

    def _ended(self, frame: FrameType, outcome: str, detail: str) -> None:
        link, changes = self._link, self._changes
        if link is None:
            return
        is_defeated = self._rival.release()
        after, transaction = counters(self._holders), changes.of(link)
        self._holders = []
        commits = changes.commits[self._first_commit :]
        self.seen.update(
            outcome=outcome,
            detail=detail,
            reports=self._hearing.since(),
            counted={
                name: now - self._counters_before.get(name, 0)
                for name, now in after.items()
                if now != self._counters_before.get(name, 0)
            },
            is_defeated=is_defeated,
            changes_rows=bool(self._call and self._call.changes_rows),
            commits=[[(hash(each.chain), each.table) for each in commit] for commit in commits],
            own_commit=next(
                (index for index, commit in enumerate(commits) if any(self._is_own(each) for each in commit)),
                None,
            ),
            pending=[each.table for each in transaction.pending] if changes.is_alive(link) else [],
            is_aborted=transaction.is_aborted and changes.is_alive(link),
            stored=self._count_on_table([*itertools.chain(*commits), *changes.pending()]),
            events=self._history(),
        )
        self.on_end()
        if frame.f_back and self._fault == "none" and not self.seen["outlives_call"]:
            frame.f_back.f_trace = self._after_the_frame
        else:
            sys.settrace(None)

    def _after_the_frame(self, *_: object) -> None:
        """At the caller's next step the call's variables are gone, and with them a connection of its own."""
        if self._link:
            gc.collect()
            self.seen["outlives_call"] = self._changes.is_alive(self._link)
            sys.settrace(None)

    def _is_own(self, change: Change) -> bool:
        return change.number > self._first_number and change.chain == self._address[0]

    def _count_on_table(self, changes: list[Change]) -> int:
        return sum(each.number > self._first_number and self._table in ("", each.table) for each in changes)

    def _is_stand_in(self, link: Link) -> bool:
        return not link.paths.isdisjoint(self._stand_ins.values())

    def _history(self) -> list[tuple[str, float, str]]:
        events = [*self._events, ("", time.monotonic(), "")]
        return [(statement, at - self._arrived, error) for statement, at, error in events]


def _ignore(*_: object) -> None:
    return None


def _total_changes(link: Link) -> int:
    if link.engine != "sqlite" or not link.connection():
        return 0
    return int(link.query("SELECT total_changes()")[0][0])


def _file_of_table(link: Link, statement: str) -> str:
    """On SQLite: the file of the schema that the statement names, or else the main one."""
    if link.engine != "sqlite":
        return ""
    files = {schema: file for _, schema, file in link.query("PRAGMA database_list")}
    return str(next((file for schema, file in files.items() if f"{schema}." in statement), files["main"]))


def _selves(outermost: FrameType, stacks: Stacks) -> list[Any]:
    """The objects whose methods are running in the source, and their modules' variables."""
    frames, frame = [outermost], sys._getframe()
    while frame.f_back and stacks.source:
        frame = frame.f_back
        frames += [frame] if stacks.source.shown(frame.f_code.co_filename) else []
    return [holder for each in frames for holder in (each.f_globals, each.f_locals.get("self"))]
