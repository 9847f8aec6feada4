"""One pytest process that has collected the team's tests, and the runs that the harness has it make."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import BadInput
from ..endings import ChildDied, RequestFailed
from ..engines.database import Database
from ..engines.sqlite import SQLite, is_wal
from ..process.family import Family, Process
from ..progress import Progress
from ..wording import first_line
from .runs import Address, FaultName, Reach, Run, Spot

_HANG = 5.0
"""By default, how long a call may idle after its fault has been lifted."""
_SUITE_PATIENCE = 600.0
"""The watchdog on collection, and on one test of the watched run."""
_TEST_PATIENCE = 120.0
_AFTER_THE_CALL = 10.0


@dataclass(frozen=True)
class Source:
    names: tuple[str, ...]
    """Paths relative to `root`, or importable names. With none, it is the project's own code."""
    root: Path
    pytest_args: tuple[str, ...] = ()
    pytest_folder: Path | None = None
    """Where pytest is started, by default `root`."""
    timeout: float | None = None


class Worker:
    """Use it from one thread, and close it."""

    def __init__(self, source: Source, stop: threading.Event) -> None:
        self._source = source
        self._family = Family(stop)
        self._nursery: Process | None = None
        self._collected: Process | None = None
        """A process that cannot fork, and has not run anything yet."""
        self.tests: dict[str, str] = {}
        """The file of each test."""
        self._is_defeated: Callable[[], bool] = lambda: False
        """Whether the rival that is being held has kept a checkpoint from completing."""

    def close(self) -> None:
        self._family.close()

    def collect(self) -> None:
        """Raises BadInput if the suite or the source is not usable."""
        process = self._family.keeper.spawn("suite")
        try:
            reply = process.reply(process.send("start", self._settings(None)), _SUITE_PATIENCE)
        except ChildDied as death:
            raise BadInput(f"pytest ended while it collected the tests: {_last_line(death.detail)}") from None
        if reply.get("problem") == "no source":
            raise BadInput(
                f"the source {reply['name']!r} matches nothing. "
                "Give a path with Python files, or an importable name."
            )
        if problem := reply.get("errors") or (reply.get("problem") and [_last_line(process.printed())]):
            raise BadInput(
                f"pytest cannot collect the tests: {first_line(problem[0])}. Run pytest alone to see more."
            )
        self.tests = dict(reply["tests"])
        self._nursery, self._collected = (process, None) if reply["forkable"] else (None, process)

    def watch(self, progress: Progress) -> tuple[list[Reach], bool]:
        """Run every test once, passing over one that ends pytest. Also gives whether any had a database."""
        reaches: list[Reach] = []
        first, has_database = 0, False
        while first < len(self.tests):
            if not (self._nursery or self._collected):
                self.collect()
            process, self._collected = self._collected or self._fork(), None
            number = process.send("watch", first)
            while process.wait(lambda: process.notes["test"] or number in process.replies, _SUITE_PATIENCE):  # noqa: B023
                if (note := process.take_note("test")) is None:
                    break
                reaches.append(Reach(**{**note, "spots": [Spot(*spot) for spot in note["spots"]]}))
                first += 1
                progress(f"Watching the tests: {first}/{len(self.tests)}")
            has_database |= number in process.replies and process.reply(number)
            process.end()
            first += 1
        return reaches, has_database

    def run(self, test: str, address: Address, fault: FaultName) -> Run:
        task = (test, self.tests.get(test, ""), address, fault)
        if self._nursery:
            process = self._fork()
            number = process.send("experiment", *task)
        else:
            process = self._family.keeper.spawn("suite")
            number = process.send("start", self._settings(task))
        notes = process.notes
        with contextlib.ExitStack() as rival:
            log = None
            # After the call, the rest of a test that has met a fault may never end.
            while process.wait(
                lambda: notes["rival"] or notes["seen"] or number in process.replies,
                _AFTER_THE_CALL if log is not None and fault != "none" else _TEST_PATIENCE,
            ):
                if request := process.take_note("rival"):
                    process.send("answer", self._serve(rival, *request))
                elif notes["seen"]:
                    log = process.take_note("seen")
                else:
                    break
            seen = process.reply(number) if number in process.replies else log
            process.end()
        if seen is None or "problem" in seen:
            return Run(obstacle="its process ended or hung")
        return Run(**seen)

    def _serve(self, rival: contextlib.ExitStack, request: str, *arguments: str) -> object:
        """Take or release a hold on a SQLite file, for the experiment that is waiting."""
        if request == "release":
            is_defeated = self._is_defeated()
            rival.close()
            return is_defeated
        fault, path = arguments
        if not path:
            return "the table is in memory"
        engine = SQLite(Database("sqlite", Path(path)), self._family)
        self._is_defeated = lambda: False
        try:
            rival.enter_context(self._hold(engine, fault))
        except RequestFailed as error:
            return "the test itself holds the lock" if "Busy" in error.reason else error.reason
        except OSError:
            return "the database's file is gone"
        return ""

    @contextlib.contextmanager
    def _hold(self, engine: SQLite, fault: str) -> Iterator[None]:
        if fault in ("lock", "brief"):
            with engine.write_held(commit=fault == "brief" and is_wal(engine.database.file), patience=0.05):
                yield
            return
        if fault == "defeat" and not is_wal(engine.database.file):
            raise RequestFailed("the database is not in WAL mode, so it has no log to checkpoint")
        with engine.snapshot_held():
            if fault == "defeat":
                engine.lengthen_log(1)
                before = engine.log()
                self._is_defeated = lambda: not engine.log().has_copied(before)
            yield

    def _fork(self) -> Process:
        if self._nursery is None:
            raise LookupError("this suite cannot be forked")
        return self._nursery.spawn("test")

    def _settings(self, task: tuple[Any, ...] | None) -> dict[str, Any]:
        source = self._source
        return {
            "names": list(source.names),
            "root": str(source.root.absolute()),
            "folder": str((source.pytest_folder or source.root).absolute()),
            "arguments": list(source.pytest_args),
            "scratch": str(self._family.scratch),
            "timeout": source.timeout or _HANG,
            "task": task,
        }


def _last_line(output: str) -> str:
    lines = [line for line in output.splitlines() if line.strip()]
    errors = [line for line in lines if "rror" in line]
    return (errors or lines or ["it printed nothing"])[-1].strip()
