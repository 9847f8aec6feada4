"""Tries one earlier store, in the test that suits it best."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from ...core.snapshot import Snapshot
from ...core.steps import Filling, Plan, Stores
from ...core.verdict import SiteVerdict
from ...runners.pytest.messages import Test
from ...runners.pytest.runner import Worker
from ..old import judge_upgrades as upgrades
from ..source_index import Outline
from .fillers import Filled, fill
from .kept import Store

_MOST_TRIES = 3


class Openings:
    def __init__(self, outline: Outline, tests: Sequence[Test], fillers: Sequence[Test]) -> None:
        self._outline, self._tests, self._fillers = outline, {test.id: test for test in tests}, fillers
        self._filled: dict[tuple[Worker, Test], list[Filled]] = {}
        """A filled store's path is in the scratch folder of the worker that ran the test."""

    def verdict(self, worker: Worker, store: Store) -> SiteVerdict:
        """The store is the site. The test that filled it is tried first, and one whose tables it shares."""
        verdict = untried(store, "in no test does the application make a store with its tables")
        tried = 0
        for tests in ([self._tests[store.test]] if store.test in self._tests else [], self._fillers):
            for filled in self._suiting(worker, store, tests)[:_MOST_TRIES]:
                if tried and filled.test.id == verdict.test:
                    continue
                found = self._try(worker, store, filled)
                if found.status == "failing":
                    return found
                verdict = found if verdict.status == "untried" else verdict
                tried += 1
                if found.status == "covered":
                    break
        return verdict

    def _suiting(self, worker: Worker, store: Store, tests: Sequence[Test]) -> list[Filled]:
        def likeness(filled: Filled) -> tuple[int, tuple[int, int]]:
            is_same_engine = filled.image.engine == store.image.engine
            shared = len(filled.image.tables.keys() & store.image.tables.keys()) + (
                filled.test.id == store.test
            )
            return is_same_engine * shared, filled.image.size

        for test in tests:
            if (worker, test) not in self._filled:
                self._filled[worker, test] = list(fill(worker, test))
        found = [each for test in tests for each in self._filled[worker, test] if likeness(each)[0]]
        best = max((likeness(each)[0] for each in found), default=0)
        return sorted((each for each in found if likeness(each)[0] == best), key=likeness, reverse=True)

    def _try(self, worker: Worker, store: Store, filled: Filled) -> SiteVerdict:
        def given(image: Snapshot) -> Filling:
            plan = Plan(phase="setup", stores=Stores(filled.database, filled.filling.file, image))
            run = worker.run_whole(filled.test, plan)
            found = next((each for each in run.fillings if each.is_given), None)
            return found or Filling(obstacle=run.obstacle or "the test did not open it")

        own = given(filled.image)
        judgement, change, rows, cause = upgrades.opens(
            store.image, given(store.image), filled.image, own, filled.filling
        )
        if judgement.status == "failing":
            again = upgrades.opens(store.image, given(store.image), filled.image, own, filled.filling)
            if again.judgement.status != "failing":
                return dataclasses.replace(
                    untried(store, "a failure could not be repeated"), test=filled.test.id
                )
        line = change.line if change else None
        return dataclasses.replace(
            untried(store, judgement.reason),
            status=judgement.status,
            where=self._outline.place(line).where if line else "",
            test=filled.test.id,
            engine=store.image.engine,
            comparison=rows,
            cause=cause,
        )


def site_of(store: Store) -> str:
    return f"{store.name}:store"


def untried(store: Store, reason: str) -> SiteVerdict:
    site = site_of(store)
    return SiteVerdict(site, "untried", reason, "", (), "", through=(site,))
