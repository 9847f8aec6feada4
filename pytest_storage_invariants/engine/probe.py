"""Finds a source's statements in one watched run of its tests, and tries them on every core."""

from __future__ import annotations

import contextlib
import gc
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence

from ..checks.catalog import EXPERIMENTS
from ..core.endings import ChildDied
from ..core.errors import BadInput
from ..core.merge import one_for_each_site
from ..core.recording import Recording, Test
from ..core.refusal import likeliest
from ..core.verdict import SiteVerdict
from ..core.wording import counted
from ..runners.protocol import Runner
from ..runners.source import Source
from ..system.process.cutoff import Cutoff
from ..system.progress import Progress, silence
from .cache.results import NoCache
from .choose import Candidate
from .experiments import Experiments, Faults, Verdicts
from .look_ahead import LookAhead
from .observations import Observations
from .pool import Pool
from .record import NothingToTry, StoppedEarly, Watched, collect, watch
from .rounds import STOPPED, Rounds
from .site_verdicts import SiteVerdicts
from .upgrades.fillers import Filled, as_stores, counterparts, fill, fillers
from .upgrades.kept import Store, read_stores
from .upgrades.opening import UPGRADE_ID, Openings, Releases, site_of

__all__ = ["NothingToTry", "Source", "StoppedEarly", "filled_stores", "find_and_try_sites", "stores_like"]

BySite = dict[str, tuple[SiteVerdict, ...]]
"""For each check, its sites."""


def find_and_try_sites(
    source: Source,
    check_ids: Sequence[str],
    progress: Progress,
    only_sites: Sequence[str] = (),
    warn: Progress = silence,
    cutoff: Cutoff | None = None,
    on_findings: Callable[[BySite], object] = lambda _failing: None,
    releases: Releases | None = None,
    keep: Callable[[list[Store]], list[Store]] | None = None,
    looks_ahead: bool = False,
    known_faults: Faults = (),
) -> BySite:
    """What `cutoff` leaves is untried. `on_findings` gets the sites that fail, as each becomes certain.

    `keep` gets the stores that the tests fill today, and returns those to open as earlier ones. The stores of
    `releases` are opened last, since running old code costs most. With `looks_ahead`, trials begin during a
    long watched run. The cache may answer for `known_faults`, while other failures are always run again.
    """
    stores = list(read_stores(source.root, source.upgrades_from)) if UPGRADE_ID in check_ids else []
    releases = releases if UPGRADE_ID in check_ids else None
    is_only_upgrades = list(check_ids) == [UPGRADE_ID]
    if is_only_upgrades and not (stores or keep or (releases and releases.has_any())):
        return {UPGRADE_ID: ()}
    with _pool(source, cutoff) as pool:
        watched = collect(pool, progress, warn)
        probe = _Probe(pool, watched, check_ids, only_sites, progress, on_findings)
        early = probe.watch(warn, looks_ahead and not only_sites)
        observed = probe.observed()
        if keep:
            stores += keep(_fill_stores(pool, watched, progress))
        opened = probe.open_stores(stores)
        found = observed + opened
        found += probe.try_sites(known_faults, may_have_none=bool(stores or observed or releases))
        if releases and releases.has_any():
            found += probe.open_releases(releases)
        if releases and not (found or watched.survey.candidates or is_only_upgrades):
            raise NothingToTry(probe.why_nothing())
        return probe.by_check(found + early)


def filled_stores(source: Source, progress: Progress, warn: Progress) -> list[Store]:
    """Return a few of the stores that the tests fill: the fullest one for each schema."""
    with _pool(source, None) as pool:
        found = _fill_stores(pool, watch(pool, collect(pool, progress, warn), progress, warn), progress)
    if not found:
        raise NothingToTry(
            "no test fills a store whose tables the application makes. Tables that a test or a fixture makes "
            "say nothing of how users upgrade."
        )
    return found


def stores_like(source: Source, todays: Sequence[Test], progress: Progress, cutoff: Cutoff) -> list[Store]:
    """Return the stores that an earlier release fills in these tests, or in others where it lacks them."""
    with _pool(source, cutoff) as pool:
        collected = collect(pool, progress, silence)
        same, fallbacks = counterparts(todays, collected.tests)
        found = _fill(pool, same, progress)
        for tests in fallbacks:
            survey = watch(pool, collected._replace(tests=tests), progress, silence).survey
            found += _fill(pool, fillers(survey), progress)
            if found:
                break
    if not found:
        raise NothingToTry("its tests fill no store whose tables the application makes.")
    return as_stores(found)


def _fill_stores(pool: Pool, watched: Watched, progress: Progress) -> list[Store]:
    return as_stores(_fill(pool, fillers(watched.survey), progress))


def _fill(pool: Pool, tests: Sequence[Test], progress: Progress) -> list[Filled]:
    found: list[Filled] = []
    progress(f"Filling stores in {counted(len(tests), 'test')}")
    pool.share(tests, lambda runner, test: found.extend(fill(runner.run, test)), len(tests))
    if pool.cutoff.is_set():
        raise StoppedEarly
    return found


@contextlib.contextmanager
def _pool(source: Source, cutoff: Cutoff | None) -> Iterator[Pool]:
    if os.name != "posix":
        raise BadInput("the checks need Linux or macOS.")
    # The syntax of a source is millions of objects that stay, and each collection would visit them all.
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000, 50, 1000)
    try:
        with contextlib.closing(Pool(source, cutoff or Cutoff())) as pool:
            yield pool
    except ChildDied as death:
        raise BadInput(f"the tests could not be repeated: {death.reason}.") from None
    finally:
        gc.set_threshold(*thresholds)


class _Probe:
    def __init__(
        self,
        pool: Pool,
        watched: Watched,
        check_ids: Sequence[str],
        only_sites: Sequence[str],
        progress: Progress,
        on_findings: Callable[[BySite], object],
    ) -> None:
        self._pool, self._source, self._watched = pool, pool.source, watched
        self._check_ids, self._only_sites = check_ids, set(only_sites)
        self._progress, self._on_findings = progress, on_findings
        self._verdicts = SiteVerdicts(watched.source_index, pool.source.root)
        is_first_part = pool.source.part[0] == 1
        self._observations = Observations(
            check_ids if is_first_part else (), watched.source_index, self._verdicts
        )
        self._openings = Openings(watched.tests, watched.survey, watched.cache)
        self._turn = threading.Lock()

    def by_check(self, found: Verdicts) -> BySite:
        by_id: dict[str, list[SiteVerdict]] = {check_id: [] for check_id in self._check_ids}
        for check_id, verdict in found:
            if not self._only_sites or self._only_sites.intersection(verdict.through):
                by_id[check_id].append(verdict)
        return {check_id: one_for_each_site(verdicts) for check_id, verdicts in by_id.items()}

    def watch(self, warn: Progress, looks_ahead: bool) -> Verdicts:
        """Return the failures that are certain before the watched run has ended."""
        early: Verdicts = []

        def add(found: Iterable[tuple[str, SiteVerdict]]) -> None:
            early.extend(failing := _failing(found))
            self._announce(failing)

        def observe(test: Test, recording: Recording) -> None:
            add(self._observations.add(test, recording))

        experiments = Experiments(self._watched.source_index, self._verdicts, NoCache())
        ahead = LookAhead(self._watched.survey, experiments, self._checks_for, add, looks_ahead)
        try:
            watch(self._pool, self._watched, self._progress, warn, observe, ahead.take_turn)
        except StoppedEarly:
            raise StoppedEarly({id: sites for id, sites in self.by_check(early).items() if sites}) from None
        return early

    def observed(self) -> Verdicts:
        self._announce(found := list(self._observations.verdicts()))
        return found

    def open_releases(self, releases: Releases) -> Verdicts:
        todays: list[Filled] = []
        tests = fillers(self._watched.survey)
        self._pool.share(
            tests, lambda runner, test: todays.extend(self._openings.filled(runner, test)), len(tests)
        )
        return [
            pair for stores in releases.stores(todays, self._progress) for pair in self.open_stores(stores)
        ]

    def open_stores(self, stores: Sequence[Store]) -> Verdicts:
        part, parts = self._source.part
        stores = [it for it in stores if not self._only_sites or site_of(it) in self._only_sites][
            part - 1 :: parts
        ]
        found = {
            store.name: self._verdicts.at_site(UPGRADE_ID, site_of(store), STOPPED()) for store in stores
        }

        def try_one(runner: Runner, store: Store) -> None:
            finding, test = self._openings.open(runner, store)
            found[store.name] = self._verdicts.at_site(
                UPGRADE_ID, site_of(store), finding, test, store.snapshot.engine
            )
            self._announce([(UPGRADE_ID, found[store.name])])

        if stores:
            self._progress(f"Opening {counted(len(stores), 'earlier store')}")
        self._pool.share(stores, try_one, len(stores))
        return [(UPGRADE_ID, verdict) for verdict in found.values()]

    def try_sites(self, known_faults: Faults, may_have_none: bool) -> Verdicts:
        survey = self._watched.survey
        if not (survey.candidates or may_have_none):
            raise NothingToTry(self.why_nothing())
        checks = {candidate: ids for candidate in survey.candidates if (ids := self._checks_for(candidate))}
        chosen = {candidate: checks[candidate] for candidate in self._chosen(list(checks))}
        experiments = Experiments(
            self._watched.source_index, self._verdicts, self._watched.cache, known_faults
        )
        found = Rounds(self._pool, experiments, self._verdicts, self._progress, self._announce).try_all(
            chosen
        )
        if self._source.part[0] == 1:
            fitting = {check_id for check_ids in checks.values() for check_id in check_ids}
            on_rows = [
                id
                for id in self._check_ids
                if id in fitting and "rows" in EXPERIMENTS[id].on and not EXPERIMENTS[id].only_if
            ]
            found += self._verdicts.never_tried(on_rows, survey) if on_rows else []
        return found

    def _checks_for(self, candidate: Candidate) -> list[str]:
        return [
            id
            for id, check in EXPERIMENTS.items()
            if id in self._check_ids
            and any(check.fits(it.statement, self._watched.source_index.place) for it in candidate.sightings)
        ]

    def _chosen(self, candidates: list[Candidate]) -> list[Candidate]:
        """Return those that may bear on the sites that were asked for, and that are in this shard's share."""
        functions = {site for site in self._only_sites if not site.endswith(":store")}
        unreached = functions.difference(
            *(candidate.functions for candidate in self._watched.survey.candidates)
        )
        for site in sorted(unreached - self._watched.source_index.catching_functions() if unreached else ()):
            raise BadInput(
                f"no test reaches the site {site!r}. Write it as probe prints it: path:qualified.name."
            )
        if self._only_sites and not unreached:
            candidates = [candidate for candidate in candidates if candidate.functions & self._only_sites]
        part, parts = self._source.part
        return candidates[part - 1 :: parts]

    def _announce(self, found: Iterable[tuple[str, SiteVerdict]]) -> None:
        if failing := _failing(found):
            with self._turn:
                self._on_findings(self.by_check(failing))

    def why_nothing(self) -> str:
        survey = self._watched.survey
        if refusal := likeliest(sorted(survey.refusals)):
            return f"no test reaches a write in the source, and {refusal.way_out(self._source.root)}."
        if not survey.has_database:
            return "no test opened a database with sqlite3, apsw or duckdb, so there is nothing to try."
        return (
            "the tests use a database, but none reaches a function of the source that changes rows or "
            "checkpoints. If the code lives elsewhere, name it with --source, or in the registry."
        )


def _failing(found: Iterable[tuple[str, SiteVerdict]]) -> Verdicts:
    return [pair for pair in found if pair[1].status == "failing"]
