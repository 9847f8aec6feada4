"""Runs many checks against one adapter, as many at a time as there are cores."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field

from ..verdict import Verdict
from .catalog import CATALOG
from .findings import Finding
from .runner import UNSUPPORTED, conclude, require_fit, run_check, staged
from .subjects import Target


@dataclass
class Probe:
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    unlocks: dict[str, list[str]] = field(default_factory=dict)
    """For each operation that the adapter lacks, the checks that would fit if it had it."""
    unusable: Verdict | None = None
    """Set when the adapter cannot even be imported, or cannot open, write and list."""


def probe(target: Target, check_ids: Sequence[str], progress: Callable[[str], object]) -> Probe:
    result = _look_first(target, check_ids)
    # The soak and the sweeps have the largest counts. Starting them first keeps every core busy.
    fitting = sorted(set(check_ids) - set(result.verdicts), key=lambda id: (-_length(id), id))
    stop = threading.Event()

    def run(check_id: str) -> Verdict:
        return run_check(check_id, target, progress=lambda line: progress(f"{check_id}: {line}"), stop=stop)

    pool = ThreadPoolExecutor(_cores())
    try:
        running = {pool.submit(run, check_id): check_id for check_id in fitting}
        for done, future in enumerate(as_completed(running), 1):
            verdict = result.verdicts[running[future]] = future.result()
            progress(f"[{done}/{len(fitting)}] {running[future]}: {verdict.status}")
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    result.verdicts = {check_id: result.verdicts[check_id] for check_id in check_ids}
    return result


def _look_first(target: Target, check_ids: Sequence[str]) -> Probe:
    """Settle what one look can, so that an adapter that hangs on opening costs one timeout in all."""
    if os.name != "posix":
        return Probe(dict.fromkeys(check_ids, UNSUPPORTED), unusable=UNSUPPORTED)
    result = Probe()
    with staged(target) as scene:
        try:
            survey = scene.survey
        except (Finding, OSError) as ending:
            unusable = conclude(scene, ending)
            return Probe(dict.fromkeys(check_ids, unusable), unusable=unusable)
        for check in map(CATALOG.__getitem__, check_ids):
            try:
                require_fit(check, scene)
            except Finding as finding:
                result.verdicts[check.id] = conclude(scene, finding)
            if (lacking := scene.lacks(check)) and not survey.misfit(check):
                result.unlocks.setdefault(" and ".join(lacking), []).append(check.id)
    return result


def _length(check_id: str) -> float:
    return max(
        (setting.default for setting in CATALOG[check_id].settings if setting.kind == "count"), default=0
    )


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
