"""Listens to one run of a test: records its steps and their statements, and places the plan's faults."""

from __future__ import annotations

import collections
import gc
import os
import re
import sys
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from ....core import clock, sql
from ....core.faults import FailingDisk, Rival
from ....core.steps import Address, Firing, Kind, Phase, Plan, Run, Statement, Step
from ....system.drivers import sqlite
from ....system.drivers.links import EngineCall, Link, Links
from ....system.process import native
from .calls import Call
from .databases import Databases, Delegating, kind_of
from .disturbance import Disturbance
from .file_use import FileUse
from .hearing import Hearing
from .results import counters, names_the_fault, result_of
from .stacks import Stack
from .tracer import Tracer
from .transactions import CONTROL, Transactions

_RETURNING = re.compile(r"(?i)\breturning\b")
_QUIET_TICKS = 10


@dataclass
class _OpenStep:
    step: Step
    call: Call
    mark: int
    roots: set[Call] = field(default_factory=set)
    """The calls that run its statements in tasks or on other threads."""
    links: set[Link] = field(default_factory=set)
    holders: list[Any] = field(default_factory=list)
    counters: dict[str, float] = field(default_factory=dict)
    gives_an_object: bool = False


class Staging:
    """What a plan does beside placing faults at statements. This one does nothing."""

    firing: Firing | None = None
    """Of a fault that it has placed."""

    def step_began(self, name: str) -> None:
        """The test has made a call, which may or may not come to a statement."""

    def before(self, link: Link, statement: Statement, run: Run) -> None:
        """A statement is about to run. One that is not the source's has no step."""

    def opened(self, link: Link, run: Run) -> None:
        """A connection was made."""

    def phase_ended(self, phase: Phase, error: str, run: Run) -> None:
        """The fixtures have been set up, or the test's body has ended."""

    def used(self, statement: Statement, path: str) -> None:
        """The source is about to copy or replace a database's file."""

    def step_ended(self, name: str, run: Run) -> bool:
        """Gives whether the run has shown all that it was for."""
        return False


class Recorder(Delegating):
    intercepts = traces = True

    def __init__(
        self,
        plan: Plan,
        run: Run,
        staging: Staging,
        databases: Databases,
        links: Links,
        hearing: Hearing,
        file_use: FileUse,
        disturbance: Disturbance,
    ) -> None:
        super().__init__(databases)
        self.run = run
        self.phase: Phase = "setup"
        self.tracer = Tracer(
            self._stacks, hearing, self._step_began, self._call_ended, self._look_at_connections
        )
        self._plan, self._staging, self._links, self._hearing = plan, staging, links, hearing
        self._file_use, self._disturbance = file_use, disturbance
        self._transactions = Transactions(links)
        self._counts: collections.Counter[tuple[object, ...]] = collections.Counter()
        self._open: dict[Call, _OpenStep] = {}
        self._just_ended: list[_OpenStep] = []
        self._opened_at: dict[Link, float] = {}
        self._files_before: dict[str, int] = {}
        self._disturbed: Step | None = None
        hearing.listen()
        file_use.on_use = self._used

    def finish(self) -> Run:
        """The test has ended, or has been given up. Work that it did not wait for may still be running."""
        sys.settrace(None)
        quiet = 0
        for _ in range(100 * _QUIET_TICKS if any(each.roots for each in list(self._open.values())) else 0):
            native.sleep(0.005)
            if (quiet := 0 if self._links.inside else quiet + 1) > _QUIET_TICKS:
                break
        for each in list(self._open.values()):
            self._close(each)
        self._transactions.mark_pending()
        self.run.has_own_lock = self._file_use.has_own_lock
        if (firing := self.run.firing) and not (
            firing.told or (self._disturbed or Step()).detail or self._has_met_no_error()
        ):
            gc.collect()  # asyncio logs the error of a task that nobody awaited when the task is freed.
            if report := next((each for each in self._hearing.since(0) if names_the_fault(each.text)), None):
                firing.told = f"the call reported {report.text.partition(chr(10))[0][:80]!r}"
        return self.run

    def phase_ended(self, error: str) -> None:
        self._staging.phase_ended(self.phase, error, self.run)

    # What the drivers report.

    def opened(self, link: Link) -> None:
        super().opened(link)
        self._opened_at.setdefault(link, clock.monotonic())
        self._staging.opened(link, self.run)

    def fails(self, link: Link, statement: str, rows: object) -> bool:
        self._transactions.settle(link)
        transaction, kind = self._transactions.of(link), kind_of(statement, link.engine)
        if kind == "other" and transaction.pending and transaction.is_ended_by(statement, link.engine):
            kind = "commit"
        stack = self._stacks.current()
        call = self._step_of(link, stack)
        record = self._describe(link, statement, kind, stack, call)
        if kind == "commit" and link.engine == "sqlite" and record.address.nth == 1:
            tables = sqlite.deferred_tables(link)
            record.checks_foreign_keys = any(each.table in tables for each in transaction.pending)
        self._transactions.begin(link, record)
        if call is None:
            self._staging.before(link, record, self.run)
            self._databases.statement(link, statement)
            return False
        step = self._join(call, stack, link, kind)
        self.run.statements.append(record)
        if kind in ("rows", "schema"):
            self._databases.changed(link)
        self._staging.before(link, record, self.run)
        if (fault := self._plan.faults.get(record.address)) is None:
            return False
        if isinstance(fault, FailingDisk):
            self.disk_error = "full" if fault.full else "failing"
        self._follow(self._disturbance.begin(len(self.run.statements) - 1), step)
        is_to_fail = self._disturbance.place(fault, link, statement, kind)
        self._disturbance.watch(step)
        return is_to_fail

    def _follow(self, firing: Firing, step: Step) -> None:
        self.run.firing, self._disturbed = firing, step
        self.tracer.follow(firing)

    def _used(self, kind: Kind, link: Link, path: str) -> None:
        stack = self._stacks.current()
        if call := self._step_of(link, stack):
            name = os.path.basename(self._databases.of(link).file)
            record = self._describe(link, f"{kind} of {name}", kind, stack, call)
            self._join(call, stack, link, kind)
            self.run.statements.append(record)
            self._staging.used(record, path)
            if self.run.firing and record.address in self._plan.faults:
                self.run.firing.statement = len(self.run.statements) - 1

    def statement(self, link: Link, statement: str) -> None:
        if sql.verb(statement, link.engine) in CONTROL:
            stack = self._stacks.current()
            call = self._step_of(link, stack)
            self._transactions.control(link, statement, call.name if call else "", stack.chain)

    def left(self, call: EngineCall, error: Exception | None) -> None:
        text = f"{type(error).__name__}: {error}" if error else ""
        self._transactions.settle(call.link, text)
        self._disturbance.meet(text)

    def _describe(self, link: Link, text: str, kind: Kind, stack: Stack, call: Call | None) -> Statement:
        place = (stack.chain, kind, self.phase)
        self._counts[place] += 1
        changes = kind in ("rows", "schema")
        return Statement(
            Address(*place, self._counts[place]),
            sql.excerpt(text),
            call.name if call else "",
            sql.stable_table(text, link.engine) if changes else "",
            self._databases.of(link),
            changed_rows=kind != "rows" or link.engine != "sqlite" or bool(_RETURNING.search(text)),
            reads=sql.tables_read(text) if kind == "other" else (),
            is_on_new_connection=call is not None and self._opened_at.get(link, 0) > call.began,
            at=clock.monotonic(),
            mentions_random="random" in text.lower(),
        )

    # Steps.

    def _step_of(self, link: Link, stack: Stack) -> Call | None:
        """A pool's job keeps its transaction in one step, whichever calls the test makes meanwhile."""
        call = self.tracer.step_of(stack) if stack.chain else None
        if call and stack.job:
            return self._transactions.of(link).step_of_job.setdefault(stack.job, call)
        return call

    def _step_began(self, name: str) -> None:
        self._files_before[name] = self._file_use.files_written
        self._staging.step_began(name)
        if self._staging.firing and not self.run.firing:
            self._follow(self._staging.firing, step := self.run.steps.setdefault(name, Step()))
            self._disturbance.watch(step)

    def _join(self, call: Call, stack: Stack, link: Link, kind: Kind) -> Step:
        if call not in self._open:
            step = self.run.steps.setdefault(call.name, Step())
            step.ended_at = 0
            self._open[call] = _OpenStep(step, call, self._hearing.mark())
        joined = self._open[call]
        joined.links.add(link)
        if stack.root and (stack.step is not call or self._stacks.is_handed_on):
            joined.roots.add(self.tracer.call_of(stack.root))
        if kind == "checkpoint" and not joined.holders:
            joined.holders = self._holders()
            joined.counters = counters(joined.holders)
        return joined.step

    def _holders(self) -> list[Any]:
        """The objects whose methods are running in the source, and their modules' variables."""
        found, frame = [], sys._getframe()
        while frame.f_back:
            frame = frame.f_back
            if self._stacks.roles[frame.f_code.co_filename] == "source":
                found += [frame.f_globals, frame.f_locals.get("self")]
        return found

    def _call_ended(self, call: Call, frame: FrameType, value: Any) -> None:
        if joined := self._open.get(call):
            joined.step.outcome = call.outcome or ""
            joined.step.detail = call.error if call.outcome == "raised" else ""
            joined.step.result = result_of(value)
            joined.gives_an_object = frame.f_code.co_name == "__init__" or hasattr(type(value), "close")
        for each in list(self._open.values()) if self._open else ():
            if each.call.outcome and all(root.outcome for root in list(each.roots)):
                self._close(each)

    def _close(self, ended: _OpenStep) -> None:
        if self._open.pop(ended.call, None) is None:
            return
        step, after = ended.step, counters(ended.holders)
        step.outcome = step.outcome or ended.call.outcome or ""
        step.reports += self._hearing.since(ended.mark)
        rises = {name: now - ended.counters.get(name, 0) for name, now in after.items()}
        step.counted = {name: rise for name, rise in rises.items() if rise}
        busy = {each.link for each in list(self._links.inside.values())}
        new = {link for link in ended.links if self._opened_at.get(link, 0) > ended.call.began}
        found = ((self._transactions.leftover(link), link in new) for link in ended.links - busy)
        step.leftovers = tuple(left._replace(is_on_new_connection=is_new) for left, is_new in found if left)
        step.commits, step.ended_at = self._transactions.commits, clock.monotonic()
        step.writes_files = self._file_use.files_written > self._files_before.get(ended.call.name, 0)
        if step is self._disturbed:
            self._disturbance.lift()
        is_unharmed = step is self._disturbed and not ended.roots and self._has_met_no_error()
        if self._staging.step_ended(ended.call.name, self.run) or is_unharmed:
            self._disturbance.give_up()
        if new and self._plan == Plan(phase=self._plan.phase):
            step.keeps_connection, ended.links = False, new
            self._just_ended += [] if ended.gives_an_object else [ended]

    def _has_met_no_error(self) -> bool:
        """The rest of the test can then show nothing more of a rival."""
        firing = self.run.firing
        is_rival = all(isinstance(fault, Rival) for fault in self._plan.faults.values())
        return (
            is_rival
            and self._disturbance.may_end_early
            and bool(firing and not (firing.refusal or firing.is_defeated))
        )

    def _look_at_connections(self) -> None:
        """At the test's next line the step's variables are gone, and with them a connection of its own."""
        while self._just_ended:
            ended = self._just_ended.pop()
            if any(map(self._transactions.is_alive, ended.links)):
                gc.collect()
            ended.step.keeps_connection = any(map(self._transactions.is_alive, ended.links))
