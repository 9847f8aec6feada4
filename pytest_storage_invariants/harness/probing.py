"""Runs many checks against one adapter, as many at a time as there are cores."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field

from ..verdict import Verdict
from .catalog import CATALOG
from .discovery import Place
from .process.outside import cores
from .progress import Progress
from .runner import Adapter, Runner, misfit
from .settings import DISK_STATES
from .survey import Survey


@dataclass
class Probe:
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    unlocks: dict[str, list[str]] = field(default_factory=dict)
    """For each operation that the adapter lacks, the checks that would fit if it had it."""
    places: Sequence[Place] = ()
    late_imports: Sequence[str] = ()
    unusable: Verdict | None = None
    """Set when the adapter cannot even be imported, or cannot open, write and list."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped the checks. `finished` has the verdicts that had come in before it."""

    def __init__(self, finished: Probe) -> None:
        self.finished = finished


def probe(adapter: Adapter, check_ids: Sequence[str], progress: Progress) -> Probe:
    stop = threading.Event()
    with contextlib.closing(Runner(adapter, stop)) as runner:
        if isinstance(runner.outcome, Verdict):
            return Probe(dict.fromkeys(check_ids, runner.outcome), unusable=runner.outcome)
        result = _settle_by_survey(runner.outcome, check_ids)
        # Starting the longest first keeps every core busy to the end.
        fitting = sorted(
            (id for id in check_ids if id not in result.verdicts), key=_likely_length, reverse=True
        )

        def run(check_id: str) -> Verdict:
            return runner.run(check_id, progress=lambda line: progress(f"{check_id}: {line}"))

        pool = ThreadPoolExecutor(cores())
        try:
            running = {pool.submit(run, check_id): check_id for check_id in fitting}
            for done, future in enumerate(as_completed(running), 1):
                verdict = result.verdicts[running[future]] = future.result()
                progress(f"[{done}/{len(fitting)}] {running[future]}: {verdict.status}")
        except KeyboardInterrupt:
            raise Interrupted(result) from None
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
            result.verdicts = {id: result.verdicts[id] for id in check_ids if id in result.verdicts}
    return result


def _settle_by_survey(survey: Survey, check_ids: Sequence[str]) -> Probe:
    result = Probe(places=survey.places, late_imports=survey.late_imports)
    for check in map(CATALOG.__getitem__, check_ids):
        if verdict := misfit(check, survey):
            result.verdicts[check.id] = verdict
        if (lacking := check.lacks(survey)) and check.places(survey):
            result.unlocks.setdefault(" and ".join(lacking), []).append(check.id)
    return result


def _likely_length(check_id: str) -> tuple[bool, float]:
    """Opening many states of the disk takes longest. Soaks and sweeps follow, by their counts."""
    settings = CATALOG[check_id].settings
    counts = [each.default for each in settings if each.kind == "count"]
    return DISK_STATES in settings, max(counts, default=0)
