"""Puts the trials in order and shares them out, so that a budget is spent where findings are."""

from __future__ import annotations

import contextlib
import itertools
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from ..checks.catalog import EXPERIMENTS
from ..core import clock
from ..core.finding import Reason
from ..runners.protocol import Runner
from ..system.progress import Countdown, Progress, roughly
from .choose import Candidate
from .experiments import Experiments, Verdicts
from .pool import Pool
from .site_verdicts import SiteVerdicts

STOPPED = Reason("untried", "the run was stopped first", "time")

Work = Mapping[Candidate, Sequence[str]]
"""The checks that are to be tried on each candidate, in order."""

_SLOW_SECONDS = 5.0
_LARGEST_SHARE = 16
"""A share's recordings all stay in memory until it is done, and one runner makes them."""


class Rounds:
    def __init__(
        self,
        pool: Pool,
        experiments: Experiments,
        verdicts: SiteVerdicts,
        progress: Progress,
        announce: Callable[[Verdicts], object],
    ) -> None:
        self._pool, self._experiments, self._verdicts = pool, experiments, verdicts
        self._progress, self._announce = progress, announce
        self._fixed_ports = threading.Lock()

    def try_all(self, work: Work) -> Verdicts:
        """What the cutoff leaves is untried."""
        first = self._first_round(work) if self._pool.cutoff.seconds_left < math.inf else {}
        rest = _without(work, first)
        found = [*first.values(), *self._to_the_cutoff(rest, "Trying statements")]
        found += self._to_the_cutoff(self._experiments.take_postponed(), "Making calls a second time")
        return list(itertools.chain(*found))

    def _first_round(self, work: Work) -> dict[Candidate, Verdicts]:
        """Give each function its quickest candidate, and that an equal part of the budget.

        The checks that find lost data most often take turns to be the first.
        """
        quickest = sorted(work, key=lambda candidate: candidate.sightings[0].seconds)
        firsts = {function: candidate for candidate in reversed(quickest) for function in candidate.functions}
        turns, chosen = {}, set(firsts.values())
        for number, candidate in enumerate(it for it in quickest if it in chosen):
            likely = [id for id in work[candidate] if EXPERIMENTS[id].finds_lost_data]
            start = number % len(likely) if likely else 0
            turns[candidate] = list(dict.fromkeys([*likely[start:], *likely, *work[candidate]]))
        seconds = self._pool.cutoff.seconds_left / max(len(turns), 1)
        with self._experiments.hurried(seconds):
            return self._round([[candidate] for candidate in turns], turns, "Trying each site once")

    def _to_the_cutoff(self, work: Work, title: str) -> Iterator[Verdicts]:
        shares = list(_by_first_test(work))
        shares.sort(key=self._urgency)
        done = self._round(shares, work, title)
        for it, ids in work.items():
            yield (
                done[it]
                if it in done
                else [(id, self._verdicts.of(id, it, it.sightings[0], STOPPED())) for id in ids]
            )

    def _urgency(self, share: list[Candidate]) -> float:
        """Earlier failures come first, the quickest first, as one trial stands for the rest of its site."""
        has_failed = any(map(self._experiments.has_failed_before, share))
        return share[0].sightings[0].seconds if has_failed else math.inf

    def _round(self, shares: list[list[Candidate]], work: Work, title: str) -> dict[Candidate, Verdicts]:
        done: dict[Candidate, Verdicts] = {}
        running: dict[Candidate, float] = {}
        countdown = Countdown(len(work), self._pool.cutoff)

        def try_some(runner: Runner, share: list[Candidate]) -> None:
            has_fixed_port = any(it.has_fixed_port for candidate in share for it in candidate.sightings)
            with self._fixed_ports if has_fixed_port else contextlib.nullcontext():
                running[share[0]] = clock.monotonic()
                found = self._experiments.run(runner, share, work)
                del running[share[0]]
                if has_fixed_port:
                    runner.rest()
            self._announce(list(itertools.chain(*found.values())))
            done.update(found)

        def tell() -> None:
            line = f"{title}: {len(done)}/{len(work)}{countdown.after(len(done))}"
            for candidate, began in list(running.items())[:1]:
                if (seconds := clock.monotonic() - began) > _SLOW_SECONDS:
                    line += f"; {self._verdicts.site_of(candidate.statement)} has taken {roughly(seconds)}"
            self._progress(line)

        self._pool.share(shares, try_some, len(shares), tell)
        return done


def _without(work: Work, found: Mapping[Candidate, Verdicts]) -> Work:
    done = {(candidate, check_id) for candidate in found for check_id, _ in found[candidate]}
    rest = {candidate: [id for id in ids if (candidate, id) not in done] for candidate, ids in work.items()}
    return {candidate: ids for candidate, ids in rest.items() if ids}


def _by_first_test(candidates: Iterable[Candidate]) -> Iterator[list[Candidate]]:
    """Group candidates in the suite's order, in which neighbours share fixtures."""

    def position(candidate: Candidate) -> int:
        return candidate.sightings[0].test.position

    for _, group in itertools.groupby(sorted(candidates, key=position), position):
        while share := list(itertools.islice(group, _LARGEST_SHARE)):
            yield share
