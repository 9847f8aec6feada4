"""Tries statements while a long suite is still being watched, so that its first finding comes early."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence

from ..core import clock
from ..runners.protocol import Runner
from .choose import Candidate, Survey
from .experiments import Experiments, Verdicts

_WORTH_IT = 10.0
"""The seconds that the watched run must have left."""
_LEAST_WATCHED = 3.0
_MOST_SECONDS = 20.0


class LookAhead:
    """Only its failures count. Each statement is tried again once its best test is known."""

    def __init__(
        self,
        survey: Survey,
        experiments: Experiments,
        checks_for: Callable[[Candidate], Sequence[str]],
        on_verdicts: Callable[[Verdicts], object],
        is_wanted: bool,
    ) -> None:
        self._survey, self._experiments = survey, experiments
        self._checks_for, self._on_verdicts = checks_for, on_verdicts
        self._began, self._seconds_left = clock.monotonic(), _MOST_SECONDS if is_wanted else 0
        self._tried: set[Candidate] = set()
        self._turn = threading.Lock()

    def take_turn(self, runner: Runner, part_watched: float) -> None:
        """A runner has watched some tests. One at a time goes on to make trials, until a check fails."""
        watched = clock.monotonic() - self._began
        is_long = watched > _LEAST_WATCHED and watched * (1 - part_watched) > _WORTH_IT * part_watched
        if not (is_long and self._seconds_left > 0 and self._turn.acquire(blocking=False)):
            return
        try:
            if self._next():
                runner.rest()
                while self._seconds_left > 0 and (candidate := self._next()):
                    self._try(runner, candidate)
                runner.rest()
        finally:
            self._turn.release()

    def _next(self) -> Candidate | None:
        """Return the quickest candidate that is new, and whose tests cannot meet another at a port."""
        new = (it for it in self._survey.candidates if it.sightings and it not in self._tried)
        fitting = (it for it in new if not any(sighting.has_fixed_port for sighting in it.sightings))
        return min(fitting, key=lambda candidate: candidate.sightings[0].seconds, default=None)

    def _try(self, runner: Runner, candidate: Candidate) -> None:
        self._tried.add(candidate)
        began, so_far = clock.monotonic(), Candidate(candidate.sightings[:1], set(candidate.functions))
        with self._experiments.hurried(self._seconds_left):
            found = self._experiments.run(runner, [so_far], {so_far: self._checks_for(so_far)})[so_far]
        self._on_verdicts(found)
        has_failed = any(verdict.status == "failing" for _, verdict in found)
        self._seconds_left = 0 if has_failed else self._seconds_left - (clock.monotonic() - began)
