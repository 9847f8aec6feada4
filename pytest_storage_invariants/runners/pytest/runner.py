"""One pytest process that has collected the team's tests, and the runs that the engine has it make."""

from __future__ import annotations

import re
import socket
from collections.abc import Iterator, Sequence

from ...core.endings import ChildDied, RequestFailed
from ...core.errors import BadInput
from ...core.inputs import UNKNOWN
from ...core.plan import Plan
from ...core.recording import Recording, Test
from ...core.refusal import likeliest
from ...system.confinement.refusals import RefusalLog, refused_writes
from ...system.confinement.supervisor import Supervisor
from ...system.process.cutoff import Cutoff
from ...system.process.family import Family, Process, as_spawner
from ...system.process.keeper import remove_folder
from ...system.process.remote import start
from ..protocol import Suite
from ..source import Source
from .messages import (
    CANNOT_COLLECT,
    FOR_THE_RIVALS,
    HEAD_START,
    WATCHED,
    Collected,
    HeadStart,
    Host,
    Request,
    RunTest,
    Settings,
    Watch,
    pack,
    unpack,
)
from .rivals import Rivals
from .saved_folder import SavedFolder

_HANG = 5.0
"""By default, how long a call may idle after its fault has been lifted."""
_SUITE_PATIENCE = 600.0
"""The watchdog on collection, and on one test of the watched run."""
_TEST_PATIENCE = 120.0
_TEARDOWN = 3.0
_MOST_HOSTED = 50
"""The tests that one host sets up. Each leaves files that every later saved folder would have to hold."""


class PytestRunner:
    """A `Runner`. Where it can, it sets a test up once in a host, which forks for each plan."""

    def __init__(self, source: Source, stop: Cutoff) -> None:
        self._source, self._permissions = source, source.permissions()
        self._family = Family(stop)
        self._folder = self._family.scratch / "live"
        self._supervisor = Supervisor(str(self._folder), self._permissions, self._family.keeper.pid)
        self._suite: Process | None = None
        self._collected: SavedFolder | None = None
        """The folder as collection left it, if the suite's process can fork."""
        self._busy: Process | None = None
        """The process that is watching or hosting tests."""
        self._hosted: list[Test] = []
        self._set_up: SavedFolder | None = None
        """The folder as the last hosted test's fixtures left it, while its host forks."""
        self._unhostable: set[str] = set()
        self._head_start = HeadStart()
        self._can_fork = True
        if source.shortcuts:
            self._family.skip_syncs()

    def close(self) -> None:
        self._family.close()
        self._supervisor.close()

    def collect(self, file: str = "") -> Suite:
        if self._suite:
            self._suite.end()
        if self._folder.exists():
            remove_folder(str(self._folder))
        process = self._suite = self._family.keeper.spawn("suite", grace=_TEARDOWN + 1)
        number = _send(process, self._settings(file))
        socket.send_fds(process.channel.socket, [b"\0"], [self._supervisor.socket.fileno()])
        try:
            found: Collected = unpack(process.reply(number, _SUITE_PATIENCE))
        except ChildDied as death:
            raise BadInput(f"pytest ended while it collected the tests: {_last_line(death.detail)}") from None
        if found.problem or not found.suite:
            cause = found.problem or CANNOT_COLLECT.format(_last_line(process.printed()))
            refused = likeliest([*RefusalLog(str(self._folder)).take(), *refused_writes(process.printed())])
            raise BadInput(
                cause + (f" Before that, {refused.way_out(self._source.root)}." if refused else "")
            )
        self._can_fork = found.can_fork
        self._collected = SavedFolder(self._folder) if found.can_fork else None
        return found.suite

    def watch(self, tests: Sequence[Test]) -> Iterator[tuple[Test, Recording]]:
        waiting = list(tests)
        while waiting:
            process = self._busy = self._busy or self._new_process()
            number, notes = _send(process, Watch(waiting)), process.noted(WATCHED)
            while process.wait(lambda: notes or number in process.replies, _SUITE_PATIENCE) and notes:  # noqa: B023
                yield waiting.pop(0), unpack(notes.pop(0))
            if waiting:
                del waiting[0]
                self.rest()

    def run(self, test: Test, plan: Plan) -> Recording:
        for _ in range(0 if plan.whole or plan.phase != "call" else 2):
            if not ((host := self._host_of(test)) and self._set_up):
                break
            try:
                fork = host.spawn("test", grace=_TEARDOWN)
            except (RequestFailed, ChildDied):  # The last run has spoilt the host.
                self.rest()
                continue
            recording = self._run_in(fork, test, plan)
            self._set_up.restore()
            return recording
        self.rest()
        return self._run_in(self._new_process(test.file), test, plan)

    def rest(self) -> None:
        self._leave_test()
        if self._busy:
            self._end(self._busy)
        self._busy, self._hosted = None, []

    def _host_of(self, test: Test) -> Process | None:
        """Return a process in which the test is set up, or None if the test can only be run whole."""
        if self._set_up and self._hosted[-1] == test:
            return self._busy
        if self._source.writable or not self._can_fork or {test.file, test.id} & self._unhostable:
            return None
        if test in self._hosted or len(self._hosted) >= _MOST_HOSTED:
            self.rest()
        self._leave_test()
        host = self._busy = self._busy or self._new_process()
        self._hosted.append(test)
        number = _send(host, Host(test, self._head_start))
        host.wait(lambda: number in host.replies, _TEST_PATIENCE)
        if number in host.replies and host.reply(number):
            self._set_up = SavedFolder(self._folder)
            return host
        # With earlier tests in the host, the cause may be what their fixtures left.
        self._unhostable.add(test.file if len(self._hosted) == 1 else test.id)
        self.rest()
        return None

    def _run_in(self, process: Process, test: Test, plan: Plan) -> Recording:
        may_copy = self._source.shortcuts and not (plan.runs_migrations or self._set_up)
        request = RunTest(test, plan, self._head_start.migrated if may_copy else None)
        number, requests = _send(process, request), process.noted(FOR_THE_RIVALS)
        learnt = process.noted(HEAD_START)
        with Rivals(self._family) as rivals:
            while process.wait(lambda: requests or number in process.replies, _TEST_PATIENCE) and requests:
                method, arguments = unpack(requests.pop(0))
                _send(process, getattr(rivals, method)(*arguments))
        recording = Recording(skip_reason="its process ended or hung", inputs=UNKNOWN)
        if number in process.replies:
            recording = unpack(process.reply(number))
        for more in learnt:
            self._head_start.add(unpack(more))
        self._end(process)
        return recording

    def _leave_test(self) -> None:
        if self._busy and self._set_up:
            start(as_spawner(self._busy).stop_serving)
        self._set_up = None

    def _new_process(self, file: str = "") -> Process:
        """Return a process in which the tests are collected and none has run."""
        if not self._suite:
            self.collect("" if self._can_fork else file)
        assert self._suite
        if not self._collected:
            return self._suite
        self._collected.restore()
        try:
            return self._suite.spawn("test", grace=_TEARDOWN)
        except RequestFailed:  # A test has deleted a file that collection had opened.
            self.collect()
            return self._new_process(file)

    def _end(self, process: Process) -> None:
        process.end()
        if process is self._suite:
            self._suite = None

    def _settings(self, file: str) -> Settings:
        source = self._source
        return Settings(
            source.names,
            str(source.root.absolute()),
            str((source.pytest_folder or source.root).absolute()),
            source.pytest_args,
            str(self._folder),
            self._permissions,
            source.timeout or _HANG,
            source.shortcuts,
            tuple(map(str, source.stands_for)),
            source.cache and not (source.writable or source.reachable or source.stands_for),
            file,
        )


def _send(process: Process, request: Request) -> int:
    """The type of a request says what it is, so its operation has no name."""
    return process.send("", pack(request))


def _last_line(output: str) -> str:
    lines = [line for line in output.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"(?i)(error|warning|exception)\w*:", line)]
    return (errors or lines or ["it printed nothing"])[-1].strip()
