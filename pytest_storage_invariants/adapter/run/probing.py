"""Runs many checks against one adapter, as many at a time as there are cores."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field

from ...checks.catalog import ADAPTER_CHECKS
from ...core.settings import DISK_STATES
from ...core.verdict import Verdict
from ...system.process.cutoff import Cutoff
from ...system.process.outside import cores
from ...system.progress import Countdown, Progress
from ..scene.survey import Survey
from .catalog import SCRIPTS
from .runner import Adapter, Runner, misfit

_QUICK = 1


@dataclass
class Probe:
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    unlocks: dict[str, list[str]] = field(default_factory=dict)
    """For each operation that the adapter lacks, the checks that would fit if it had it."""
    lacks_wal: bool = False
    """Whether each of the store's databases is SQLite with a rollback journal."""
    late_imports: Sequence[str] = ()
    unusable: Verdict | None = None
    """Set when the adapter cannot even be imported, or cannot open, write and list."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or the cutoff stopped the checks. `finished` has the verdicts that had come in before it."""

    def __init__(self, finished: Probe) -> None:
        self.finished = finished


def probe(
    adapter: Adapter,
    check_ids: Sequence[str],
    progress: Progress,
    cutoff: Cutoff | None = None,
    on_verdict: Callable[[Probe], object] = lambda _: None,
) -> Probe:
    """Calls `on_verdict` with the result so far as each check ends. Raises Interrupted if it ends early."""
    result, cutoff = Probe(), cutoff or Cutoff()
    try:
        with contextlib.closing(Runner(adapter, cutoff)) as runner:
            if isinstance(runner.outcome, Verdict):
                if cutoff.is_set():
                    raise KeyboardInterrupt
                return Probe(dict.fromkeys(check_ids, runner.outcome), unusable=runner.outcome)
            result = _settle_by_survey(runner.outcome, check_ids)
            fitting = [id for id in check_ids if id not in result.verdicts]
            with contextlib.closing(_run_all(runner, _in_running_order(fitting), progress, cutoff)) as ended:
                for check_id, verdict in ended:
                    result.verdicts[check_id] = verdict
                    on_verdict(result)
    except KeyboardInterrupt:
        raise Interrupted(result) from None
    finally:
        result.verdicts = {id: result.verdicts[id] for id in check_ids if id in result.verdicts}
    return result


def _run_all(
    runner: Runner, check_ids: Sequence[str], progress: Progress, cutoff: Cutoff
) -> Generator[tuple[str, Verdict], None, None]:
    def run(check_id: str) -> Verdict:
        return runner.run(check_id, progress=lambda line: progress(f"{check_id}: {line}"))

    pool, countdown, spent = ThreadPoolExecutor(cores()), Countdown(sum(map(_effort, check_ids)), cutoff), 0
    try:
        running = {pool.submit(run, check_id): check_id for check_id in check_ids}
        for done, future in enumerate(as_completed(running), 1):
            if cutoff.is_set():  # A signal may have reached the check's processes too, and ended them.
                raise KeyboardInterrupt
            check_id, verdict = running[future], future.result()
            yield check_id, verdict
            spent += _effort(check_id)
            progress(f"[{done}/{len(check_ids)}] {check_id}: {verdict.status}{countdown.after(spent)}")
    finally:
        cutoff.set()
        pool.shutdown(cancel_futures=True)


def _settle_by_survey(survey: Survey, check_ids: Sequence[str]) -> Probe:
    lacks_wal = all(each.engine == "sqlite" and not each.wal for each in survey.targets)
    result = Probe(lacks_wal=lacks_wal, late_imports=survey.late_imports)
    for check_id in check_ids:
        script = SCRIPTS[check_id]
        if verdict := misfit(script, survey):
            result.verdicts[check_id] = verdict
        if (lacking := script.lacks(survey)) and script.targets(survey):
            result.unlocks.setdefault(" and ".join(lacking), []).append(check_id)
    return result


def _in_running_order(check_ids: Sequence[str]) -> list[str]:
    """The quick checks, for early findings. Then the longest first, to keep every core busy to the end."""
    return sorted(check_ids, key=lambda id: (_effort(id) > _QUICK, -_effort(id)))


def _effort(check_id: str) -> int:
    """Its usual time, against a quick check's. Opening many states of the disk takes longest."""
    settings = ADAPTER_CHECKS[check_id].settings
    if DISK_STATES in settings:
        return 10
    counts = [each.default for each in settings if each.kind == "count"]
    return _QUICK if all(0 < count < 10 for count in counts) else 5  # A count of 0 stands for a large one.
