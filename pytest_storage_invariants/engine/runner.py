"""Finds a source's statements in one watched run of its tests, and tries them on every core."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from ..adapter.run.conclusion import UNSUPPORTED
from ..checks.catalog import CHECKS
from ..checks.upgrade_opens_earlier_stores import CHECK as UPGRADE
from ..core.endings import ChildDied
from ..core.errors import BadInput
from ..core.merge import one_for_each_site
from ..core.verdict import SiteVerdict
from ..core.wording import counted
from ..runners.pytest.runner import Worker
from ..runners.source import Source
from ..system.confinement.refusals import likeliest
from ..system.process.cutoff import Cutoff
from ..system.progress import Countdown, Progress, now_and_then, silence
from .checks import SITE_CHECKS
from .jobs import Found, Jobs
from .old.judge_steps import Judgement
from .pool import Crew
from .sites import Sites
from .source_index import Outline
from .targets import Survey, Target
from .upgrades.fillers import Filled, as_stores, fill, fillers
from .upgrades.kept import Store, read_stores
from .upgrades.opening import Openings, site_of, untried
from .watching import NothingToTry, StoppedEarly, Watched, watch

__all__ = ["NothingToTry", "Source", "StoppedEarly", "filled_stores", "find_and_try_sites"]

BySite = dict[str, tuple[SiteVerdict, ...]]
"""For each check, its sites."""
_STOPPED = Judgement("untried", "the run was stopped first", limit="time")


def find_and_try_sites(
    source: Source,
    check_ids: Sequence[str],
    progress: Progress,
    only_sites: Sequence[str] = (),
    warn: Progress = silence,
    cutoff: Cutoff | None = None,
    on_findings: Callable[[BySite], object] = lambda _failing: None,
    earlier_stores: Sequence[Store] = (),
) -> BySite:
    """What `cutoff` leaves is untried. `on_findings` gets the sites that fail, as each becomes certain."""
    stores = (
        [*earlier_stores, *read_stores(source.root, source.upgrades_from)] if UPGRADE.id in check_ids else []
    )
    if list(check_ids) == [UPGRADE.id] and not stores:
        return {UPGRADE.id: ()}
    with _crew(source, cutoff) as crew:
        watched = watch(crew, progress, warn)
        probe = _Probe(
            source, [id for id in check_ids if id in SITE_CHECKS], only_sites, crew, progress, on_findings
        )
        upgrades = probe.open_stores(stores, watched)
        found = {UPGRADE.id: upgrades, **probe.try_sites(watched, bool(stores))}
    return {id: tuple(_described(id, site) for site in found[id]) for id in check_ids}


def _described(check_id: str, site: SiteVerdict) -> SiteVerdict:
    fix = CHECKS[check_id].fix_for([site.engine]) if site.status == "failing" else ""
    faults = SITE_CHECKS[check_id].faults if check_id in SITE_CHECKS else ("an earlier store",)
    return dataclasses.replace(site, fix=fix, faults=faults)


def filled_stores(source: Source, progress: Progress, warn: Progress, cutoff: Cutoff | None) -> list[Store]:
    """A few of the stores that the tests fill: the fullest one for each schema."""
    found: list[Filled] = []
    with _crew(source, cutoff) as crew:
        tests = fillers(watch(crew, progress, warn).survey)
        progress(f"Filling stores in {counted(len(tests), 'test')}")
        crew.share(tests, lambda worker, test: found.extend(fill(worker, test)), len(tests))
        if crew.cutoff.is_set():
            raise StoppedEarly
    if not found:
        raise NothingToTry(
            "no test fills a store whose tables the application makes. Tables that a test or a fixture makes "
            "say nothing of how users upgrade."
        )
    return as_stores(found)


@contextlib.contextmanager
def _crew(source: Source, cutoff: Cutoff | None) -> Iterator[Crew]:
    if os.name != "posix":
        raise BadInput(f"{UNSUPPORTED.reason}.")
    try:
        with contextlib.closing(Crew(source, cutoff or Cutoff())) as crew:
            yield crew
    except ChildDied as death:
        raise BadInput(f"the tests could not be repeated: {death.reason}.") from None


class _Probe:
    def __init__(
        self,
        source: Source,
        check_ids: Sequence[str],
        only_sites: Sequence[str],
        crew: Crew,
        progress: Progress,
        on_findings: Callable[[BySite], object],
    ) -> None:
        self._source, self._check_ids, self._only_sites = source, check_ids, set(only_sites)
        self._crew, self._on_findings = crew, on_findings
        self._progress, self._tell = progress, now_and_then(progress)
        self._turn, self._fixed_ports = threading.Lock(), threading.Lock()

    def open_stores(self, stores: Sequence[Store], watched: Watched) -> tuple[SiteVerdict, ...]:
        part, parts = self._source.part
        stores = [each for each in stores if not self._only_sites or site_of(each) in self._only_sites][
            part - 1 :: parts
        ]
        openings = Openings(watched.outline, watched.tests, fillers(watched.survey))
        found = {
            each.name: dataclasses.replace(untried(each, _STOPPED.reason), limit="time") for each in stores
        }

        def try_one(worker: Worker, store: Store) -> None:
            verdict = found[store.name] = openings.verdict(worker, store)
            with self._turn:
                self._on_findings({UPGRADE.id: (verdict,)})

        if stores:
            self._progress(f"Opening {counted(len(stores), 'earlier store')}")
        self._crew.share(stores, try_one, len(stores))
        return tuple(found.values())

    def try_sites(self, watched: Watched, may_have_none: bool) -> BySite:
        outline, survey = watched.outline, watched.survey
        jobs = Jobs(outline, self._source.root)
        refused = likeliest(sorted(survey.refusals))
        refusal = refused.way_out(self._source.root) if refused else ""
        if not (survey.targets or may_have_none):
            raise NothingToTry(_why_nothing(survey, refusal))
        fitting = [
            each for each in survey.targets if any(SITE_CHECKS[id].fits(each.spot) for id in self._check_ids)
        ]
        targets = self._chosen(fitting, survey, outline)
        found = self._try_each_site_once(targets, jobs) if self._crew.cutoff.seconds_left < math.inf else []
        found += self._try(dict.fromkeys(targets, self._check_ids), jobs, "Trying statements")
        found += self._try(jobs.chosen_twins(), jobs, "Making calls as twins")
        if self._source.part[0] == 1:
            checks = [id for id in self._check_ids if "rows" in SITE_CHECKS[id].kinds]
            checks = [id for id in checks if any(SITE_CHECKS[id].fits(each.spot) for each in fitting)]
            found += itertools.product(checks, Sites(outline).never_tried(survey, refusal))
        return self._by_check(found)

    def _chosen(self, targets: list[Target], survey: Survey, outline: Outline) -> list[Target]:
        """Those that may bear on the sites that were asked for, and that are in this shard's share."""
        functions = {site for site in self._only_sites if not site.endswith(":store")}
        unreached = functions.difference(*(each.functions for each in survey.targets))
        for site in sorted(unreached - outline.catching_functions() if unreached else ()):
            raise BadInput(
                f"no test reaches the site {site!r}. Write it as probe prints it: path:qualified.name."
            )
        if self._only_sites and not unreached:
            targets = [each for each in targets if each.functions & self._only_sites]
        part, parts = self._source.part
        return targets[part - 1 :: parts]

    def _try_each_site_once(self, targets: list[Target], jobs: Jobs) -> Found:
        """With the first check that fits it, so that a budget is not all spent on a few sites."""
        firsts: dict[str, Target] = {}
        for target in targets:
            for function in target.functions:
                firsts.setdefault(function, target)
        fitting = {
            each: [id for id in self._check_ids if SITE_CHECKS[id].fits(each.spot)]
            for each in firsts.values()
        }
        return _failing(
            self._try({each: ids[:1] for each, ids in fitting.items()}, jobs, "Trying each site once")
        )

    def _try(self, check_ids: Mapping[Target, Sequence[str]], jobs: Jobs, title: str) -> Found:
        """What the cutoff leaves is untried."""
        done: dict[Target, Found] = {}
        countdown = Countdown(len(check_ids), self._crew.cutoff)

        def try_some(worker: Worker, share: list[Target]) -> None:
            has_fixed_port = any(way.has_fixed_port for each in share for way in each.ways)
            with self._fixed_ports if has_fixed_port else contextlib.nullcontext():
                found = jobs.run(worker, share, check_ids)
                if has_fixed_port:
                    worker.rest()
            with self._turn:
                done.update(found)
                if failing := _failing(itertools.chain(*found.values())):
                    self._on_findings(self._by_check(failing))
                self._tell(f"{title}: {len(done)}/{len(check_ids)}{countdown.after(len(done))}")

        shares = list(_by_first_test(check_ids))
        self._crew.share(shares, try_some, len(shares))
        for target in check_ids.keys() - done.keys():
            done[target] = jobs.untried(target, target.ways[0], check_ids[target], _STOPPED)
        return [pair for target in check_ids for pair in done[target]]

    def _by_check(self, found: Found) -> BySite:
        wanted = [
            pair for pair in found if not self._only_sites or self._only_sites.intersection(pair[1].through)
        ]
        return {
            id: one_for_each_site(each for check_id, each in wanted if check_id == id)
            for id in self._check_ids
        }


def _failing(found: Iterable[tuple[str, SiteVerdict]]) -> Found:
    return [pair for pair in found if pair[1].status == "failing"]


def _by_first_test(targets: Iterable[Target]) -> Iterator[list[Target]]:
    """In the suite's order, in which neighbours share fixtures."""

    def position(target: Target) -> int:
        return target.ways[0].test.position

    return (list(share) for _, share in itertools.groupby(sorted(targets, key=position), position))


def _why_nothing(survey: Survey, refusal: str) -> str:
    if refusal:
        return f"no test reaches a write in the source, and {refusal}."
    if not survey.has_database:
        return "no test opened a database with sqlite3, apsw or duckdb, so there is nothing to try."
    return (
        "the tests use a database, but none reaches a function of the source that changes rows or "
        "checkpoints. If the code lives elsewhere, name it with --source, or in the registry."
    )
