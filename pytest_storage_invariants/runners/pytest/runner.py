"""One pytest process that has collected the team's tests, and the runs that the harness has it make."""

from __future__ import annotations

import re
import socket
from collections.abc import Iterator, Sequence

from ...core.endings import ChildDied, RequestFailed
from ...core.errors import BadInput
from ...core.steps import Plan, Run
from ...system.confinement.refusals import RefusalLog, likeliest, refused_writes
from ...system.confinement.supervisor import Supervisor
from ...system.process.cutoff import Cutoff
from ...system.process.family import Family, Process
from ...system.process.keeper import remove_folder
from ..source import Source
from .messages import CANNOT_COLLECT, Collected, Reach, Settings, Test, pack, unpack
from .rivals import Rivals
from .saved_folder import SavedFolder

_HANG = 5.0
"""By default, how long a call may idle after its fault has been lifted."""
_SUITE_PATIENCE = 600.0
"""The watchdog on collection, and on one test of the watched run."""
_TEST_PATIENCE = 120.0
_TEARDOWN = 3.0
_MOST_HOSTED = 50
"""The tests that one host sets up. Each leaves files that every later snapshot would have to hold."""


class Worker:
    """Use it from one thread, and close it. It runs one test at a time, in its own scratch folder."""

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
        self._can_fork = True
        if source.shortcuts:
            self._family.skip_syncs()

    def close(self) -> None:
        self._family.close()
        self._supervisor.close()

    def collect(self, file: str = "") -> Collected:
        """Raises BadInput if the suite or the source is not usable."""
        if self._suite:
            self._suite.end()
        if self._folder.exists():
            remove_folder(str(self._folder))
        suite = self._suite = self._family.keeper.spawn("suite", grace=_TEARDOWN + 1)
        number = suite.send("start", pack(self._settings(file)))
        socket.send_fds(suite.channel.socket, [b"\0"], [self._supervisor.socket.fileno()])
        try:
            found: Collected = unpack(suite.reply(number, _SUITE_PATIENCE))
        except ChildDied as death:
            raise BadInput(f"pytest ended while it collected the tests: {_last_line(death.detail)}") from None
        if found.problem or not found.files:
            cause = CANNOT_COLLECT.format(_last_line(suite.printed()))
            refused = likeliest([*RefusalLog(str(self._folder)).take(), *refused_writes(suite.printed())])
            before_that = f" Before that, {refused.way_out(self._source.root)}." if refused else ""
            raise BadInput((found.problem or cause) + before_that)
        self._can_fork = found.can_fork
        self._collected = SavedFolder(self._folder) if found.can_fork else None
        return found

    def watch(self, tests: Sequence[Test]) -> Iterator[Reach]:
        """Run each test once, passing over one that ends pytest."""
        waiting = list(tests)
        while waiting:
            process = self._busy = self._busy or self._new_process()
            number, notes = process.send("watch", pack(waiting)), process.notes["reach"]
            while process.wait(lambda: notes or number in process.replies, _SUITE_PATIENCE) and notes:  # noqa: B023
                del waiting[0]
                yield unpack(notes.pop(0))
            if waiting:
                del waiting[0]
                self.rest()

    def rest(self) -> None:
        """End the process that is watching or hosting, with its fixtures."""
        self._leave_test()
        if self._busy:
            self._end(self._busy)
        self._busy, self._hosted = None, []

    def host(self, test: Test) -> bool:
        """Set a test up for `run_hosted`. False if it can only be run whole."""
        if self._source.writable or not self._can_fork or test.file in self._unhostable:
            return False
        if test in self._hosted or len(self._hosted) >= _MOST_HOSTED:
            self.rest()
        self._leave_test()
        host = self._busy = self._busy or self._new_process()
        self._hosted.append(test)
        number = host.send("host", pack(test))
        host.wait(lambda: number in host.replies, _TEST_PATIENCE)
        if number in host.replies and host.reply(number):
            self._set_up = SavedFolder(self._folder)
            return True
        if len(self._hosted) == 1:  # Or the cause may be what an earlier test's fixtures left.
            self._unhostable.add(test.file)
        self.rest()
        return False

    def run_hosted(self, test: Test, plan: Plan) -> Run:
        if self._busy and self._set_up and self._hosted[-1] == test:
            try:
                fork = self._busy.spawn("test", grace=_TEARDOWN)
            except (RequestFailed, ChildDied):
                self.rest()
            else:
                run = self._run(fork, test, plan)
                self._set_up.restore()
                return run
        return self.run_hosted(test, plan) if self.host(test) else self.run_whole(test, plan)

    def run_whole(self, test: Test, plan: Plan) -> Run:
        """With its own fixtures, and their teardown."""
        self.rest()
        return self._run(self._new_process(test.file), test, plan)

    def _run(self, process: Process, test: Test, plan: Plan) -> Run:
        number, requests = process.send("run", pack((test, plan))), process.notes["request"]
        with Rivals(self._family) as rivals:
            while process.wait(lambda: requests or number in process.replies, _TEST_PATIENCE) and requests:
                name, *arguments = requests.pop(0)
                process.send("answer", getattr(rivals, name)(*arguments))
        run = (
            unpack(process.reply(number))
            if number in process.replies
            else Run(obstacle="its process ended or hung")
        )
        self._end(process)
        return run

    def _leave_test(self) -> None:
        if self._busy and self._set_up:
            self._busy.send("stop_serving")
        self._set_up = None

    def _new_process(self, file: str = "") -> Process:
        """One in which the tests are collected and none has run."""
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
            file,
        )


def _last_line(output: str) -> str:
    lines = [line for line in output.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"(?i)(error|warning|exception)\w*:", line)]
    return (errors or lines or ["it printed nothing"])[-1].strip()
