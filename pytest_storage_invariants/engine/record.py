"""Collects a team's tests, and runs each once to record which of the source's statements it reaches."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ..core.errors import BadInput
from ..core.inputs import Input, Inputs
from ..core.recording import Recording, Test
from ..core.verdict import SiteVerdict
from ..runners.protocol import Runner
from ..system.progress import Countdown, Progress
from .cache.results import NoCache, cache_for
from .choose import Survey
from .pool import Pool
from .source_index import SourceIndex

UNGUARDED = (
    "This system cannot confine the extra runs of your tests (that needs Landlock and seccomp, from "
    "Linux 6.2). What Python and the drivers of SQLite and DuckDB write is kept from your files. "
)
_REFUSING = "Tests are refused child processes and running servers. Other native code is not confined."
_UNCONFINED = "Child processes, connections and other native code are not confined."
_UNSEEN = "The tests load {}. Statements that run through such a driver are not seen, and so not tried."
_TESTS_FOR_A_RUNNER = 20
"""With fewer, collecting the tests once more costs more than it saves."""


class NothingToTry(BadInput):
    """There are no tests, or none of them reaches a change or a checkpoint in the source."""


class StoppedEarly(Exception):
    """The cutoff came before all sites were known."""

    def __init__(self, failing: Mapping[str, Sequence[SiteVerdict]] | None = None) -> None:
        self.failing = failing or {}
        """For each check, the sites that had failed by then."""


class Watched(NamedTuple):
    tests: list[Test]
    source_index: SourceIndex
    survey: Survey
    cache: NoCache


def collect(pool: Pool, progress: Progress, warn: Progress) -> Watched:
    """Return the tests, with a survey that is still empty."""
    progress("Collecting the tests")
    began = time.time()
    if not (suite := pool.collect()):
        raise StoppedEarly
    if not suite.is_confined_by_kernel:
        warn(UNGUARDED + (_UNCONFINED if pool.source.unconfined else _REFUSING))
    if not (tests := suite.tests):
        raise NothingToTry(
            "pytest found no tests here. Run this where you run pytest, or give its arguments after `--`."
        )
    index = SourceIndex(suite.files)
    return Watched(tests, index, Survey(index), cache_for(pool.source, suite, began))


def watch(
    pool: Pool,
    collected: Watched,
    progress: Progress,
    warn: Progress,
    on_recording: Callable[[Test, Recording], object] = lambda _test, _recording: None,
    after_batch: Callable[[Runner, float], object] = lambda _runner, _part_done: None,
) -> Watched:
    """Fill in the survey. The tests of one class or module stay together, in their order."""
    tests, _, survey, cache = collected
    failed, done = list[Test](), set[Test]()
    countdown, turn = Countdown(len(tests), pool.cutoff), threading.Lock()

    lasting: dict[Runner, Inputs] = {}

    def tell() -> None:
        progress(f"Watching the tests: {len(done)}/{len(tests)}{countdown.after(len(done))}")

    def add(test: Test, recording: Recording) -> None:
        with turn:
            survey.add(test, recording)
            on_recording(test, recording)
            failed.extend([] if recording.test_passed else [test])
            done.add(test)

    def watch_some(runner: Runner, batch: Sequence[Test]) -> None:
        recordings = []
        for test, recording in runner.watch(batch):
            add(test, recording)
            recordings.append(recording)
        if not recordings:
            return
        own, recordings[-1].inputs = recordings[-1].inputs, frozenset()
        earlier = lasting.get(runner, frozenset())
        lasting[runner] = earlier | cache.lasting(own)
        # A test that fails may not fail next time, so its batch is always run again.
        if len(recordings) == len(batch) and all(recording.has_no_failure for recording in recordings):
            cache.put([test.id for test in batch], own | earlier | {Input("file", batch[0].file)}, recordings)

    batches = []
    for batch in (list(batch) for _, batch in itertools.groupby(tests, lambda test: test.parent)):
        known = cache.get([test.id for test in batch]) or []
        batches += [] if known else [batch]
        for test, recording in zip(batch, known, strict=False):
            add(test, recording)
    reused, due = len(done), sum(map(len, batches))

    def watch_a_batch(runner: Runner, batch: Sequence[Test]) -> None:
        watch_some(runner, batch)
        after_batch(runner, (len(done) - reused) / due)

    pool.share(batches, watch_a_batch, min(len(batches), due // _TESTS_FOR_A_RUNNER), tell)
    if survey.has_fixed_port and len(pool.runners) > 1:  # They may have met at that port.
        pool.share([list(failed)], watch_some, 1)
    if pool.cutoff.is_set():
        raise StoppedEarly
    if survey.unseen_drivers:
        warn(_UNSEEN.format(", ".join(sorted(survey.unseen_drivers))))
    return collected
