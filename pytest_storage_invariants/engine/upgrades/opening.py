"""Tries one earlier store, in the tests that suit it best."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Protocol

from ...checks.upgrade_opens_earlier_stores import CHECK, opens_earlier_stores
from ...core.finding import Finding, untried
from ...core.inputs import Input
from ...core.plan import Plan
from ...core.recording import Recording, Test
from ...core.run import Run
from ...core.source_check import Upgrade
from ...runners.protocol import Runner
from ...system.progress import Progress
from ..cache.results import NoCache
from ..choose import Survey
from ..confirm import confirmed, findings
from .fillers import Filled, fill, fillers
from .kept import Store

UPGRADE_ID = CHECK.id
NO_SUCH_TEST = untried("in no test does the application make a store with its tables")

_MOST_TRIES = 3


class Releases(Protocol):
    """Earlier releases of the source, which have to be run to give their stores."""

    def has_any(self) -> bool: ...

    def stores(self, todays: Sequence[Filled], progress: Progress) -> Iterator[list[Store]]:
        """Yield the stores of one release after another. `todays` are those that the tests fill now."""


class Openings:
    def __init__(self, tests: Sequence[Test], survey: Survey, cache: NoCache) -> None:
        self._cache, self._inputs = cache, set[Input]()
        """Of every run so far, as stores share their runs."""
        self._tests, self._survey = {test.id: test for test in tests}, survey
        self._filled: dict[tuple[Runner, Test], list[Filled]] = {}
        """A filled store's path is in the scratch folder of the runner that ran the test."""

    def open(self, runner: Runner, store: Store) -> tuple[Finding, str]:
        """Return a finding and its test: the test that filled the store, or one that shares its tables."""
        key = store.file, store.test in self._tests, [test.id for test in fillers(self._survey)]
        if known := store.file and self._cache.get(key):
            return known[0], known[1]
        finding, test = self._open(runner, store)
        if store.file and finding.status == "covered":
            self._cache.put(
                key, frozenset({Input("file", store.file), *self._inputs.copy()}), (finding, test)
            )
        return finding, test

    def _run(self, runner: Runner, test: Test, plan: Plan) -> Recording:
        recording = runner.run(test, plan)
        self._inputs.update(recording.inputs)
        return recording

    def _open(self, runner: Runner, store: Store) -> tuple[Finding, str]:
        best, best_test = NO_SUCH_TEST(), ""
        for tests in ([self._tests[store.test]] if store.test in self._tests else [], fillers(self._survey)):
            for filled in self._suiting(runner, store, tests)[:_MOST_TRIES]:
                if filled.test.id == best_test:
                    continue
                finding = _try(Run(functools.partial(self._run, runner, filled.test), "setup"), store, filled)
                if finding.status == "failing":
                    return finding, filled.test.id
                if best.status == "untried":
                    best, best_test = finding, filled.test.id
                if finding.status == "covered":
                    break
        return best, best_test

    def filled(self, runner: Runner, test: Test) -> list[Filled]:
        if (runner, test) not in self._filled:
            self._filled[runner, test] = list(fill(functools.partial(self._run, runner), test))
        return self._filled[runner, test]

    def _suiting(self, runner: Runner, store: Store, tests: Sequence[Test]) -> list[Filled]:
        """Return the stores of these tests that share most tables with this one, the fullest first."""

        def shared(filled: Filled) -> int:
            if filled.snapshot.engine != store.snapshot.engine:
                return 0
            return len(filled.snapshot.tables.keys() & store.snapshot.tables.keys()) + (
                filled.test.id == store.test
            )

        found = [filled for test in tests for filled in self.filled(runner, test) if shared(filled)]
        most = max(map(shared, found), default=0)
        return sorted(
            (it for it in found if shared(it) == most), key=lambda it: it.snapshot.size, reverse=True
        )


def site_of(store: Store) -> str:
    return f"{store.name}:store"


def _try(run: Run, store: Store, filled: Filled) -> Finding:
    upgrade = Upgrade(store.snapshot, filled.database, filled.history, filled.snapshot)
    attempt = functools.partial(opens_earlier_stores.logic, upgrade)
    (found,) = findings(attempt, run)
    return confirmed(attempt, run, found) if found.finding.status == "failing" else found.finding
