"""Collects a team's tests, and runs each once to see which of the source's statements it reaches."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Sequence
from typing import NamedTuple

from ..core.errors import BadInput
from ..runners.pytest.messages import Test
from ..runners.pytest.runner import Worker
from ..system.progress import Countdown, Progress, now_and_then
from .pool import Crew
from .source_index import Outline
from .targets import Survey

UNGUARDED = (
    "This system cannot confine the extra runs of your tests (that needs Landlock and seccomp, from "
    "Linux 6.2). What Python and the drivers of SQLite and DuckDB write is kept from your files. "
)
_REFUSING = "Tests are refused child processes and running servers. Other native code is not confined."
_UNCONFINED = "Child processes, connections and other native code are not confined."
_TESTS_FOR_A_WORKER = 20
"""With fewer, collecting the tests once more costs more than it saves."""


class NothingToTry(BadInput):
    """There are no tests, or none of them reaches a change or a checkpoint in the source."""


class StoppedEarly(Exception):
    """The cutoff came before any site was known."""


class Watched(NamedTuple):
    tests: list[Test]
    outline: Outline
    survey: Survey


def watch(crew: Crew, progress: Progress, warn: Progress) -> Watched:
    """The tests of one class or module stay together, in their order."""
    progress("Collecting the tests")
    collected = crew.collect()
    if collected is None or collected.files is None:
        raise StoppedEarly
    if not collected.by_kernel:
        warn(UNGUARDED + (_UNCONFINED if crew.source.unconfined else _REFUSING))
    if not (tests := collected.tests):
        raise NothingToTry(
            "pytest found no tests here. Run this where you run pytest, or give its arguments after `--`."
        )
    outline = Outline(collected.files)
    survey, failed, count = Survey(outline), list[Test](), itertools.count(1)
    countdown, tell, turn = Countdown(len(tests), crew.cutoff), now_and_then(progress), threading.Lock()

    def watch_some(worker: Worker, batch: Sequence[Test]) -> None:
        for reach in worker.watch(batch):
            with turn:
                survey.add(reach)
                failed.extend([] if reach.passed else [reach.test])
                done = min(next(count), len(tests))
                tell(f"Watching the tests: {done}/{len(tests)}{countdown.after(done)}")

    batches = [list(batch) for _, batch in itertools.groupby(tests, lambda test: test.parent)]
    crew.share(batches, watch_some, min(len(batches), len(tests) // _TESTS_FOR_A_WORKER))
    if survey.has_fixed_port and len(crew.workers) > 1:  # They may have met at that port.
        crew.share([list(failed)], watch_some, 1)
    if crew.cutoff.is_set():
        raise StoppedEarly
    return Watched(tests, outline, survey)
