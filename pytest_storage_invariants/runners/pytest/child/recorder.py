"""Listens to one run of a test: records its calls and their statements, and injects the plan's faults."""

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
from ....core.effects import Effect
from ....core.faults import FailingDisk, Rival
from ....core.plan import CallAgain, Focus, Inject
from ....core.point import Kind, Phase, Point
from ....core.recording import Call, Recording
from ....core.statement import Statement
from ....system.drivers import sqlite
from ....system.drivers.links import Link, Listener
from ....system.drivers.transaction import BEGINNING, CONTROL
from ....system.process import native
from . import web_frameworks
from .databases import kind_of, stack_of
from .handler_flags import flags_of
from .log_capture import LogCapture
from .performer import Performer, Tools
from .results import answer_of, counters, ids_of, names_the_fault, result_of
from .shared_tracing import is_displaced
from .stacks import Stack
from .traced_call import TracedCall
from .traced_transactions import TracedTransactions
from .tracer import Tracer

_RETURNING = re.compile(r"(?i)\breturning\b")
_QUIET_TICKS = 10


@dataclass
class _OpenCall:
    record: Call
    call: TracedCall
    mark: int
    roots: set[TracedCall] = field(default_factory=set)
    """The calls that run its statements in tasks or on other threads."""
    links: set[Link] = field(default_factory=set)
    holders: list[Any] = field(default_factory=list)
    counters: dict[str, float] = field(default_factory=dict)
    gives_an_object: bool = False


class Recorder(Listener):
    intercepts = traces = True

    def __init__(self, tools: Tools, performer: Performer, log_capture: LogCapture) -> None:
        self._plan, self.recording, self._links = tools.plan, tools.recording, tools.links
        self._databases, self._stacks = tools.databases, tools.databases.stacks
        self._file_use, self._disturbance = tools.file_use, tools.disturbance
        self._performer, self._log_capture = performer, log_capture
        self._faults = {injection.at: injection.fault for injection in tools.plan.every(Inject)}
        self._databases_of_calls: dict[str, dict[str, int]] = {}
        self.phase: Phase = "setup"
        self.tracer = Tracer(
            self._stacks,
            log_capture,
            self._call_began,
            self._disturbance.waits.note_error,
            self._call_ended,
            self._look_at_connections,
        )
        self._transactions = TracedTransactions()
        self._counts: collections.Counter[tuple[object, ...]] = collections.Counter()
        self._open: dict[TracedCall, _OpenCall] = {}
        self._just_ended: list[_OpenCall] = []
        self._opened_at: dict[Link, float] = {}
        self._files_before: dict[str, int] = {}
        self._disturbed: Call | None = None
        log_capture.listen()
        self._file_use.on_use = self._used

    def finish(self) -> Recording:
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
        self._forget_calls_of_libraries()
        self.recording.has_own_lock = self._file_use.has_own_lock
        if (effect := self.recording.effect) and not (
            effect.told or (self._disturbed or Call()).detail or self._has_met_no_error()
        ):
            gc.collect()  # asyncio logs the error of a task that nobody awaited when the task is freed.
            if report := next(
                (each for each in self._log_capture.since(0) if names_the_fault(each.text)), None
            ):
                effect.told = f"the call reported {report.text.partition(chr(10))[0][:80]!r}"
        return self.recording

    def phase_ended(self, error: str) -> None:
        self._performer.phase_ended(self.phase, error)

    # What the drivers report.

    def opened(self, link: Link) -> None:
        self._databases.opened(link)
        self._opened_at.setdefault(link, clock.monotonic())
        self._performer.opened(link)

    def between(self, link: Link, step: str) -> None:
        self._performer.between(link, step)

    def fails(self, link: Link, statement: str, rows: object) -> bool:
        self._transactions.settle(link)
        self._file_use.ran(link, statement)
        self._disturbance.attempt(link, statement)
        transaction, kind = self._transactions.of(link), kind_of(statement, link.engine)
        if kind == "other" and transaction.pending and transaction.is_committed_by(statement, link.engine):
            kind = "commit"
        stack, call = self._locate(link, statement)
        record = self._describe(link, statement, kind, stack, call)
        if kind == "commit" and link.engine == "sqlite" and record.point.nth == 1 and not self._plan.actions:
            tables = sqlite.deferred_tables(link.query)
            record.checks_foreign_keys = any(each.table in tables for each in transaction.pending.values())
        self._transactions.begin(link, record)
        if call is None:
            self._performer.before(link, record)
            self._databases.statement(link, statement)
            return False
        made = self._join(call, stack, link, kind)
        self.recording.statements.append(record)
        if kind in ("rows", "schema"):
            self._databases.changed(link)
        self._performer.before(link, record)
        if (fault := self._faults.get(record.point)) is None:
            return False
        if isinstance(fault, FailingDisk):
            self.disk_error = "full" if fault.full else "failing"
        self._follow(self._disturbance.begin(len(self.recording.statements) - 1), made)
        is_to_fail = self._disturbance.inject(fault, link, statement, kind)
        self._disturbance.watch(made)
        return is_to_fail

    def _follow(self, effect: Effect, made: Call) -> None:
        self.recording.effect, self._disturbed = effect, made
        self.tracer.follow(effect)

    def backs_up(self, origin: Link, target: Link) -> None:
        self._file_use.backs_up(origin, target)

    def _used(self, kind: Kind, link: Link, path: str) -> None:
        stack = self._stacks.current()
        if call := self._call_of(link, stack):
            name = os.path.basename(self._databases.of(link).file)
            record = self._describe(link, f"{kind} of {name}", kind, stack, call)
            self._join(call, stack, link, kind)
            self.recording.statements.append(record)
            self._performer.used(link, record, path)
            if self.recording.effect and record.point in self._faults:
                self.recording.effect.statement = len(self.recording.statements) - 1

    def statement(self, link: Link, statement: str) -> None:
        if sql.verb(statement, link.engine) in CONTROL:
            stack, call = self._locate(link, statement)
            self._transactions.control(link, statement, call.name if call else "", stack.chain, stack.library)

    def returned(self, link: Link, step: str, error: Exception | None) -> None:
        text = f"{type(error).__name__}: {error}" if error else ""
        self._transactions.settle(link, text)
        self._disturbance.meet(link, text)

    def _describe(
        self, link: Link, text: str, kind: Kind, stack: Stack, call: TracedCall | None
    ) -> Statement:
        place = (stack.chain, kind, self.phase)
        self._counts[place] += 1
        changes, connection = kind in ("rows", "schema"), self._databases.of(link)
        numbers = self._databases_of_calls.setdefault(call.name if call else "", {})
        conditions = self._plan.conditions if kind == "rows" else ()
        return Statement(
            Point(*place, self._counts[place]),
            sql.excerpt(text),
            call.name if call else "",
            sql.stable_table(text, link.engine) if changes else "",
            connection,
            stack_of(link, stack.library),
            changed_rows=kind != "rows" or link.engine != "sqlite" or bool(_RETURNING.search(text)),
            reads=sql.tables_read(text) if kind == "other" else (),
            is_on_new_connection=call is not None and self._opened_at.get(link, 0) > call.began,
            at=clock.monotonic(),
            database=numbers.setdefault(connection.file, len(numbers)),
            thread=native.get_ident(),
            is_in_background=bool(call and call.outcome)
            or (stack.call is not call and self._stacks.is_handed_on),
            is_by_test=stack.is_by_test,
            is_handed_on=self._stacks.is_handed_on,
            flags=flags_of(it for it in conditions if it.line in stack.chain) if conditions else (),
        )

    # Calls.

    def _locate(self, link: Link, statement: str) -> tuple[Stack, TracedCall | None]:
        """A library's decorator or middleware may begin and end a transaction around the source's frames.

        Its BEGIN has no chain. Its COMMIT counts as made by the outermost frame that used the transaction.
        """
        stack = self._stacks.current()
        if stack.chain or (verb := sql.verb(statement, link.engine)) not in CONTROL:
            return stack, self._call_of(link, stack)
        call, (user, chain) = self.tracer.call_around(stack), self._transactions.of(link).entered
        if call and call.name == user:
            return stack._replace(chain=chain), call
        return stack, call if verb in BEGINNING else None

    def _forget_calls_of_libraries(self) -> None:
        """Drop each call that began a transaction in which the source then ran nothing."""
        recording, statements = self.recording, self.recording.statements
        kept = {
            statement.call for statement in statements if statement.chain or statement.point in self._faults
        }
        unused = {statement.call for statement in statements} - kept
        if effect := recording.effect:
            effect.statement -= sum(statement.call in unused for statement in statements[: effect.statement])
        recording.statements = [statement for statement in statements if statement.call in kept]
        recording.calls = {name: call for name, call in recording.calls.items() if name not in unused}

    def _call_of(self, link: Link, stack: Stack) -> TracedCall | None:
        """A pool's job keeps its transaction in one call, whichever calls the test makes meanwhile."""
        call = self.tracer.call_from_test(stack) if stack.chain else None
        if stack.chain and is_displaced():
            self.recording.skip_reason = "the test sets a trace function that cannot run beside ours"
            return None
        if call and stack.job:
            return self._transactions.of(link).call_of_job.setdefault(stack.job, call)
        return call

    def _call_began(self, name: str, frame: FrameType) -> None:
        self._performer.entered(name, frame)
        self._files_before[name] = self._file_use.files_written
        self._performer.call_began(name)
        if self._performer.effect and not self.recording.effect:
            self._follow(self._performer.effect, made := self.recording.calls.setdefault(name, Call()))
            self._disturbance.watch(made)

    def _join(self, call: TracedCall, stack: Stack, link: Link, kind: Kind) -> Call:
        if call not in self._open:
            made = self.recording.calls.setdefault(call.name, Call())
            made.ended_at = 0
            self._open[call] = _OpenCall(made, call, self._log_capture.mark())
        joined = self._open[call]
        joined.links.add(link)
        if stack.root and (stack.call is not call or self._stacks.is_handed_on):
            joined.roots.add(self.tracer.call_of(stack.root))
        if kind == "checkpoint" and not joined.holders:
            joined.holders = self._holders()
            joined.counters = counters(joined.holders)
        return joined.record

    def _holders(self) -> list[Any]:
        """The objects whose methods are running in the source, and their modules' variables."""
        found, frame = [], sys._getframe()
        while frame.f_back:
            frame = frame.f_back
            if self._stacks.roles[frame.f_code.co_filename] == "source":
                found += [frame.f_globals, frame.f_locals.get("self")]
        return found

    def _call_ended(self, call: TracedCall, frame: FrameType, value: Any) -> None:
        if call.name == CallAgain.NAME and call not in self._open:  # It has run no statement.
            self._open[call] = _OpenCall(self.recording.calls[call.name], call, self._log_capture.mark())
        if joined := self._open.get(call):
            joined.record.outcome = call.outcome or ""
            joined.record.detail = call.error if call.outcome == "raised" else ""
            joined.record.raises_the_fault = call.outcome == "raised" and call.raises_the_fault
            is_own = bool(call.error_file) and self._stacks.roles[call.error_file] in ("source", "project")
            joined.record.raises_own_error = call.outcome == "raised" and (is_own or call.has_4xx_error)
            is_seeded = bool(self._plan.every(Focus))
            joined.record.result = result_of(value, keeps_long_numbers=is_seeded)
            joined.record.ids = ids_of(value) if is_seeded else frozenset()
            joined.record.answer = answer_of(value)
            joined.gives_an_object = frame.f_code.co_name == "__init__" or hasattr(type(value), "close")
        for each in list(self._open.values()) if self._open else ():
            if each.call.outcome and all(root.outcome for root in list(each.roots)):
                self._close(each)

    def _close(self, ended: _OpenCall) -> None:
        if self._open.pop(ended.call, None) is None:
            return
        made, after = ended.record, counters(ended.holders)
        made.outcome = made.outcome or ended.call.outcome or ""
        made.reports += self._log_capture.since(ended.mark)
        rises = {name: now - ended.counters.get(name, 0) for name, now in after.items()}
        made.counted = {name: rise for name, rise in rises.items() if rise}
        busy = {each.link for each in list(self._links.inside.values())}
        new = {link for link in ended.links if self._opened_at.get(link, 0) > ended.call.began}
        found = ((self._transactions.leftover(link), link in new) for link in ended.links - busy)
        made.leftovers = tuple(left._replace(is_on_new_connection=is_new) for left, is_new in found if left)
        made.lacks_cleanup = web_frameworks.withhold_cleanup()
        made.commits, made.ended_at = self._transactions.commits, clock.monotonic()
        made.writes_files = self._file_use.files_written > self._files_before.get(ended.call.name, 0)
        if made is self._disturbed:
            self._disturbance.waits.stop()
            self._disturbance.lift()
        is_unharmed = made is self._disturbed and not ended.roots and self._has_met_no_error()
        if self._performer.call_ended(ended.call.name) or is_unharmed:
            self._disturbance.give_up()
        if new and not self._plan.actions:
            made.keeps_connection, ended.links = False, new
            self._just_ended += [] if ended.gives_an_object else [ended]

    def _has_met_no_error(self) -> bool:
        """The rest of the test can then show nothing more of a rival."""
        effect = self.recording.effect
        is_rival = all(isinstance(fault, Rival) for fault in self._faults.values())
        return (
            is_rival
            and self._disturbance.may_end_early
            and bool(effect and not (effect.busy_error or effect.is_defeated))
        )

    def _look_at_connections(self) -> None:
        """At the test's next line the call's variables are gone, and with them a connection of its own."""
        while self._just_ended:
            ended = self._just_ended.pop()
            if any(map(self._transactions.is_alive, ended.links)):
                gc.collect()
            ended.record.keeps_connection = any(map(self._transactions.is_alive, ended.links))
