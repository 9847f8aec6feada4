"""Runs collected tests as the harness asks: to watch them, whole under a plan, or as a host.

A host sets a test up once, and forks for each plan when the test's body is about to start. The forks run
the body and no teardown. The host then skips the body, tears down, and goes on to the next test, so
fixtures of wide scope are made once.
"""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Generator, Iterator
from typing import Any, NoReturn

import pytest

from ....core import clock
from ....core.faults import CommitInLog
from ....core.plan import CallAgain, Focus, FollowStores, Inject, LengthenLists, OpenAgain, Overlap, Plan
from ....core.point import Phase
from ....core.recording import Recording, Test
from ....system.drivers.duckdb import DuckDBDriver
from ....system.drivers.links import Links
from ....system.drivers.observer import unseen_drivers
from ....system.process import native
from ....system.process.spawner import Spawner
from ....system.process.wire import Channel
from ..messages import HEAD_START, WATCHED, HeadStart, Host, RunTest, Settings, Watch, pack, unpack
from . import chance, django, head_start
from .calling_again import CallingAgain
from .commit_in_log import LeavingACommit
from .databases import Databases
from .disturbance import Disturbance
from .file_use import FileUse
from .focus import Focusing
from .following_stores import FollowingStores
from .forks import Forks
from .inputs import InputLog
from .lengthening import Lengthening
from .lock_waits import LockWaits
from .log_capture import LogCapture
from .migrations import Migrations
from .opening_again import OpeningAgain
from .overlapping import Overlapping
from .performer import Performer, Tools
from .recorder import Recorder
from .rival_line import rivals_behind
from .shared_tracing import share_tracing
from .snapshots import Snapshots
from .watcher import Watcher


class Repeater:
    """A pytest plugin."""

    def __init__(
        self,
        settings: Settings,
        links: Links,
        duckdb: DuckDBDriver,
        databases: Databases,
        log_capture: LogCapture,
        inputs: InputLog | None,
    ) -> None:
        self._inputs = inputs
        self._migrations, self._is_control = Migrations(inputs), False
        self._loaded: head_start.Loaded | None = None
        """By the host, when it forked."""
        self.items: list[pytest.Item] = []
        self._settings, self._links, self._duckdb = settings, links, duckdb
        self._databases, self._log_capture, self._file_use = databases, log_capture, FileUse(databases)
        self._lock_waits = LockWaits(databases.stacks)
        self._listener: Watcher | Recorder | None = None
        self._first_traced: Phase | None = None
        self._is_host = self._is_tearing_down = self._is_stopped = False
        self._has_passed, self._failure = True, ""
        self._replying = native.allocate_lock()

    def serve(self, channel: Channel, session: pytest.Session) -> None:
        """Returns when the harness hangs up or sends SIGTERM, with every fixture torn down."""
        self._channel, self._session, self._forks = channel, session, Forks(self._links)
        self._by_id = {item.nodeid: item for item in self.items}
        os.register_at_fork(after_in_child=channel.socket.close)
        signal.signal(signal.SIGTERM, self._stop)
        with contextlib.suppress(KeyboardInterrupt, ConnectionError):
            while not self._is_stopped and (request := channel.receive()):
                self._number, _, (packed,) = request
                match unpack(packed):
                    case Watch(tests):
                        self._watch(tests)
                    case Host(test, given):
                        head_start.load(given)
                        self._migrations.given = given.migrated
                        self._host(test)
                    case RunTest(test, plan, migrated):
                        self._migrations.given = migrated
                        self._run_whole(test, plan)
        self._is_tearing_down = True
        session._setupstate.teardown_exact(None)

    def _stop(self, *_: object) -> None:
        was_stopped, self._is_stopped = self._is_stopped, True
        if not (self._is_tearing_down or was_stopped):
            raise KeyboardInterrupt

    def _watch(self, tests: list[Test]) -> None:
        self._databases.gives_stand_ins = False
        if not isinstance(self._listener, Watcher):
            self._listener = self._links.listener = Watcher(
                self._links, self._databases, self._file_use, self._lock_waits
            )
        for test in tests:
            recording, began = self._listener.begin(), clock.monotonic()
            self._run(test)
            self._listener.end()
            recording.test_passed, recording.seconds = self._has_passed, clock.monotonic() - began
            refusals = self._databases.confinement.take_refusals(self._failure)
            recording.has_no_failure = not self._failure
            recording.refusals = refusals if self._failure else []
            recording.has_fixed_port, self._file_use.has_fixed_port = self._file_use.has_fixed_port, False
            recording.unseen_drivers = unseen_drivers()
            if self._inputs and test is tests[-1]:
                recording.inputs = self._inputs.take()
            self._channel.note(WATCHED, pack(recording))
        self._channel.send("reply", self._number, None)

    def _run_whole(self, test: Test, plan: Plan) -> None:
        django.unwrap_transactions()
        self._record(plan)
        self._run(test, is_last=True)
        self._reply_with_the_run()

    def _host(self, test: Test) -> None:
        """Reply when the test is set up, with whether this process forks."""
        django.unwrap_transactions()
        self._is_host = True
        if factory := getattr(self._session.config, "_tmp_path_factory", None):
            factory._retention_policy = "failed"  # Or each snapshot would hold every earlier test's files.
        self._run(test)
        if self._is_host:
            self._channel.send("reply", self._number, False)

    def _run(self, test: Test, is_last: bool = False) -> None:
        item = self._by_id.get(test.id) or next(iter(self.items[test.position :]), None)
        self._has_passed, self._failure = item is not None, ""
        if isinstance(self._listener, Watcher):
            self._listener.arrangements.item = item
        if item:
            with contextlib.suppress(Exception):  # It is for another test's fixture to fail.
                self._session._setupstate.teardown_exact(item)
            # With its parent as the next test, only its own fixtures are torn down.
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None if is_last else item.parent)
        self._is_tearing_down = False
        if self._is_stopped:
            raise KeyboardInterrupt

    def _record(self, plan: Plan) -> None:
        links, databases, duckdb = self._links, self._databases, self._duckdb
        recording, rivals = Recording(), rivals_behind(self._channel)
        disturbance = Disturbance(rivals, self._settings, links, duckdb, self._reply_with_the_run)
        snapshots = Snapshots(recording, rivals, links, databases, duckdb)
        chance.seed(0)
        if not self._settings.permissions.writable:
            django.keep_rows()
        tools = Tools(plan, recording, links, databases, self._file_use, disturbance, snapshots)
        self._listener = links.listener = Recorder(tools, _performer(tools), self._log_capture)
        self._first_traced, self._is_control = plan.phase, not plan.actions
        share_tracing(self._listener.tracer, databases.stacks.roles)
        threading.settrace(self._listener.tracer.on_call)

    def _reply_with_the_run(self) -> None:
        """Once: when the test has ended, or from another thread when it has been given up."""
        if isinstance(self._listener, Recorder) and self._replying.acquire(blocking=False):
            run: Recording = self._listener.finish()
            run.test_passed = self._has_passed
            if self._is_control:
                learnt = self._loaded.since() if self._loaded else HeadStart()
                learnt.migrated = self._migrations.made
                self._channel.note(HEAD_START, pack(learnt))
            run.inputs = self._inputs.take() if self._inputs else run.inputs
            run.refusals = self._databases.confinement.take_refusals(
                self._failure or self._log_capture.errors()
            )
            self._channel.send("reply", self._number, pack(run))

    def _enter(self, phase: Phase) -> None:
        self._is_tearing_down = phase == "teardown"
        if self._listener:
            self._listener.phase = phase
        if isinstance(self._listener, Recorder) and (phase != "setup" or self._first_traced == "setup"):
            self._listener.tracer.start()  # Again in each phase, as a fixture may replace the trace function.

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        self._enter("setup")
        with self._telling_the_end():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, object, object]:
        is_shared = fixturedef.scope != "function"
        with self._inputs.lasting() if self._inputs and is_shared else contextlib.nullcontext():
            return (yield)

    @contextlib.contextmanager
    def _telling_the_end(self, item: pytest.Item | None = None) -> Iterator[None]:
        error = None
        try:
            yield
        except Exception as raised:
            error = raised
            raise
        finally:
            sys.settrace(None) if self._first_traced else None
            if isinstance(self._listener, Recorder) and not self._is_stopped:
                error = error or _error_of_unittest(item)
                self._listener.phase_ended(f"{type(error).__name__}: {error}" if error else "")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self) -> Generator[None, None, None]:
        self._enter("teardown")
        return (yield)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        is_fork = self._is_host and self._fork_on_request(item)
        self._enter("call")
        if not is_fork:
            with self._telling_the_end(item):
                return (yield)
        error: BaseException | None = None
        try:
            with self._telling_the_end(item):
                yield
        except BaseException as raised:
            error = raised
        self._end_fork(error or _error_of_unittest(item))

    def _fork_on_request(self, item: Any) -> bool:
        """Return True in each fork, with its plan in place, and False in the host when that is to go on."""
        self._is_host = False
        django.warm_up()
        can_fork = self._forks.can_use_the_engines() and self._forks.share_only_files()
        self._channel.send("reply", self._number, can_fork)
        if can_fork:
            self._databases.stacks.roles.note_modules()
            self._loaded = head_start.Loaded()
            if self._inputs:
                self._inputs.gather()
            gc.freeze()
            self._forks.note_files()
            spawner, outputs = Spawner(self._channel, self._forks.rewind_files), (os.dup(1), os.dup(2))
            try:
                birth = spawner.serve()
            except KeyboardInterrupt:
                spawner.end_children()
                raise
            for number, output in enumerate(outputs, 1):  # A fork's output goes to pytest's capture again.
                os.dup2(output, number)
                os.close(output)
            if birth:
                self._channel = birth.channel
                os.register_at_fork(after_in_child=birth.channel.socket.close)
                self._number, _, (packed,) = birth.channel.receive()
                self._record(unpack(packed).plan)
                return True
            spawner.end_children()
            gc.unfreeze()
        item.runtest = lambda: None
        return False

    def _end_fork(self, error: BaseException | None) -> NoReturn:
        try:
            sys.settrace(None)
            if error:
                self._has_passed = False
                self._failure = f"{self._log_capture.errors()}\n{traceback.format_exception_only(error)[-1]}"
            self._reply_with_the_run()
        except Exception:
            sys.__excepthook__(*sys.exc_info())
        finally:
            os._exit(0)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_passed &= report.passed and not hasattr(report, "wasxfail")
        if report.failed:
            self._failure = self._failure or f"{report.capstderr}\n{report.longreprtext}"


def _performer(tools: Tools) -> Performer:
    for action in tools.plan.actions:
        match action:
            case Overlap():
                return Overlapping(action, tools)
            case Focus():
                return Focusing(action, tools)
            case CallAgain():
                return CallingAgain(action, tools)
            case OpenAgain():
                return OpeningAgain(action, tools)
            case LengthenLists():
                return Lengthening(action, tools)
            case FollowStores():
                return FollowingStores(action, tools)
            case Inject(point, CommitInLog() as fault):
                return LeavingACommit(point, fault, tools)
    return Performer(tools)


def _error_of_unittest(item: pytest.Item | None) -> Any:
    """pytest keeps it on the item, and does not raise it."""
    return next((each.value for each in getattr(item, "_excinfo", None) or ()), None)
