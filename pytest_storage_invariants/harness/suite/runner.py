"""Finds a source's sites in one watched run of its tests, and tries each on every core."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import os
import queue
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ...errors import BadInput
from ...verdict import SiteVerdict
from ..conclusion import UNSUPPORTED
from ..endings import ChildDied
from ..process.outside import cores
from ..progress import Progress, now_and_then
from .checks import SITE_CHECKS
from .runs import Address, FaultName, Reach, Run, Spot
from .trials import try_spot
from .workers import Source, Worker

__all__ = ["NothingToTry", "Source", "find_and_try_sites"]

_MOST_CHAINS = 4
"""Of one line and entry point. A recursive or generic helper can be reached in any number of ways."""
_WORST_FIRST = ("failing", "covered", "untried")


class NothingToTry(BadInput):
    """There are no tests, or none of them reaches a change or a checkpoint in the source."""


def find_and_try_sites(
    source: Source,
    check_ids: Sequence[str],
    progress: Progress,
    only_sites: Sequence[str] = (),
) -> dict[str, tuple[SiteVerdict, ...]]:
    if os.name != "posix":
        raise BadInput(f"{UNSUPPORTED.reason}.")
    stop = threading.Event()
    try:
        with contextlib.ExitStack() as workers:
            first = workers.enter_context(contextlib.closing(Worker(source, stop)))
            spots = _spots(_watch(first, progress), check_ids, only_sites)
            others = [Worker(source, stop) for _ in range(min(cores(), len(spots)) - 1)]
            team = [first, *(workers.enter_context(contextlib.closing(each)) for each in others)]
            found = _try_all(team, spots, check_ids, progress, stop)
    except ChildDied as death:
        raise BadInput(f"the tests could not be repeated: {death.reason}.") from None
    return {check_id: _by_site(found[check_id]) for check_id in check_ids}


def _watch(worker: Worker, progress: Progress) -> list[Reach]:
    progress("Collecting the tests")
    worker.collect()
    if not worker.tests:
        raise NothingToTry(
            "pytest found no tests here. Run this where you run pytest, or give its arguments after `--`."
        )
    reaches, has_database = worker.watch(now_and_then(progress))
    if not any(reach.spots for reach in reaches):
        if not has_database:
            raise NothingToTry(
                "no test opened a database with sqlite3, apsw or duckdb, so there is nothing to try."
            )
        raise NothingToTry(
            "the tests use a database, but none reaches a function of the source that changes rows or "
            "checkpoints. If the code lives elsewhere, name it with --source, or in the registry."
        )
    return reaches


def _spots(
    reaches: list[Reach], check_ids: Sequence[str], only_sites: Sequence[str]
) -> list[tuple[Spot, list[Reach]]]:
    """Each statement to try, with the tests that reach it: those with a file first, then the smallest."""
    by_chain: dict[tuple[Any, str], list[tuple[Spot, Reach]]] = collections.defaultdict(list)
    for reach in reaches:
        for spot in reach.spots:
            is_chosen = not only_sites or spot.site in only_sites
            if is_chosen and any(SITE_CHECKS[each].faults_at(spot) for each in check_ids):
                by_chain[spot.chain, spot.kind].append((spot, reach))
    for site in only_sites:
        if not any(spot.site == site for reach in reaches for spot in reach.spots):
            raise BadInput(
                f"no test reaches the site {site!r}. Write it as probe prints it: path:qualified.name."
            )
    chains: collections.Counter[tuple[str, str, str]] = collections.Counter()
    spots = []
    for place in sorted(by_chain, key=lambda place: (len(place[0]), place[0])):  # The shortest chains first.
        found = by_chain[place]
        found.sort(key=lambda each: (not each[0].is_on_file, each[1].statements, each[1].test))
        spot = found[0][0]
        chains[key := (spot.where, spot.entry_point, spot.kind)] += 1
        if chains[key] <= _MOST_CHAINS:
            spots.append((spot, [reach for _, reach in found]))
    return spots


def _try_all(
    team: list[Worker],
    spots: list[tuple[Spot, list[Reach]]],
    check_ids: Sequence[str],
    progress: Progress,
    stop: threading.Event,
) -> dict[str, list[SiteVerdict]]:
    waiting: queue.SimpleQueue[int] = queue.SimpleQueue()
    for index in range(len(spots)):
        waiting.put(index)
    results: dict[int, list[tuple[str, SiteVerdict]]] = {}
    fixed_paths, tell = threading.Lock(), now_and_then(progress)

    def work(worker: Worker) -> None:
        def run(reach: Reach, address: Address, fault: FaultName) -> Run:
            with fixed_paths if reach.has_fixed_path else contextlib.nullcontext():
                return worker.run(reach.test, address, fault)

        if not worker.tests:
            with fixed_paths:
                worker.collect()
        with contextlib.suppress(queue.Empty):
            while True:
                index = waiting.get_nowait()
                results[index] = list(try_spot(*spots[index], check_ids, run))
                tell(f"Trying statements: {len(results)}/{len(spots)}")

    with ThreadPoolExecutor(len(team)) as pool:
        try:
            list(pool.map(work, team))
        finally:
            stop.set()
    found: dict[str, list[SiteVerdict]] = collections.defaultdict(list)
    for index in sorted(results):
        for check_id, verdict in results[index]:
            found[check_id].append(verdict)
    return found


def _by_site(verdicts: list[SiteVerdict]) -> tuple[SiteVerdict, ...]:
    """For each function its worst statement, with every entry point that has the same status."""
    by_site: dict[str, list[SiteVerdict]] = collections.defaultdict(list)
    for verdict in verdicts:
        by_site[verdict.site].append(verdict)
    merged = []
    for _, alike in sorted(by_site.items()):
        worst = min(alike, key=lambda each: _WORST_FIRST.index(each.status))
        entry_points = {entry for each in alike if each.status == worst.status for entry in each.entry_points}
        left = next((each for each in alike if each.status == "untried" and worst.status == "covered"), None)
        reason = f"{worst.reason}; untried at {left.where}, as {left.reason}" if left else worst.reason
        merged.append(dataclasses.replace(worst, reason=reason, entry_points=tuple(sorted(entry_points))))
    return tuple(merged)
