"""Runs checks against one adapter: the survey, then each script on each database, and any control run."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Mapping

from ...checks import write_is_atomic
from ...core.abilities import Ability
from ...core.check import Check
from ...core.endings import Ending, Inconclusive, Mishap, NotApplicable, Unused
from ...core.history import History
from ...core.merge import merge
from ...core.verdict import Verdict
from ...system.process.cutoff import Cutoff
from ...system.process.family import Family
from ...system.progress import Progress, silence
from ..scene.scene import ControlScene, Scene
from ..scene.script import Script
from ..scene.survey import Survey, take_survey
from ..session.importing import Adapter, Importer
from ..session.store import Store
from ..session.workload import Workload
from .catalog import SCRIPTS
from .conclusion import UNSUPPORTED, conclude, conclude_scene, for_users

__all__ = ["Adapter", "Runner", "Unusable", "misfit", "surveyed"]


class Unusable(Inconclusive):
    """The adapter cannot be imported, or cannot open, write and list."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.reason)
        self.verdict = verdict


class Runner:
    """Imports and surveys one adapter, once for all of its checks. Closing it leaves nothing behind.

    Checks may run in several threads at once. `stop` acts as Ctrl-C in all of them.
    """

    def __init__(self, adapter: Adapter, stop: Cutoff | None = None) -> None:
        self._adapter = adapter
        self._processes = contextlib.ExitStack()
        try:
            self.outcome: Survey | Verdict = self._survey(stop) if os.name == "posix" else UNSUPPORTED
            """The survey, or the verdict of every check if the adapter is unusable."""
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._processes.close()

    def run(
        self, check_id: str, settings: Mapping[str, float] | None = None, progress: Progress = silence
    ) -> Verdict:
        """Whatever the adapter does, this gives a verdict."""
        script = SCRIPTS[check_id]
        if isinstance(self.outcome, Survey) and (settled := misfit(script, self.outcome)):
            return settled
        try:
            with self.staged(script.check.needs_syncs) as (workload, survey):
                verdict = _on_each_database(script, workload, survey, settings or {}, progress)
                verdict = for_users(verdict, workload.family.scratch, self._adapter.root)
        except Unusable as unusable:
            return unusable.verdict
        return _with_cause_and_fix(script.check, survey, verdict)

    @contextlib.contextmanager
    def staged(self, needs_syncs: bool = True) -> Iterator[tuple[Workload, Survey]]:
        """A workload with processes and folders of its own, which end with the block. May raise Unusable."""
        survey = self.outcome
        if isinstance(survey, Verdict):
            raise Unusable(survey)
        try:
            family = Family(within=self._root)
        except Ending as ending:
            raise Unusable(conclude(ending, History(), ())) from None
        with contextlib.closing(family):
            # A kill loses nothing that was written. Where statements are unseen, syncs are steps to stop at.
            needs_syncs = needs_syncs or not survey.targets[0].allows(Ability.SEE_STATEMENTS)
            if self._adapter.shortcuts and not needs_syncs:
                family.skip_syncs()
            yield Workload(family, self._importer, survey.tracing), survey

    def _survey(self, stop: Cutoff | None) -> Survey | Verdict:
        self._root = self._processes.enter_context(contextlib.closing(Family(stop)))
        self._importer = Importer(self._root, self._adapter)
        history, stores, scratch = History(), list[Store](), self._root.scratch
        with contextlib.ExitStack() as processes:
            try:
                family = processes.enter_context(contextlib.closing(Family(within=self._root)))
                scratch = family.scratch
                survey = take_survey(Workload(family, self._importer), history, stores)
                self._importer.settle()
            except (Ending, OSError) as ending:
                return for_users(conclude(ending, history, stores), scratch, self._adapter.root)
        survey = dataclasses.replace(survey, assume=self._adapter.assume)
        # Without forks, importing a package earlier would save nothing.
        return survey if self._importer.forks else dataclasses.replace(survey, late_imports=())


@contextlib.contextmanager
def surveyed(adapter: Adapter) -> Iterator[tuple[Workload, Survey]]:
    """Import the adapter and survey it, or raise Unusable. Its processes end with the block."""
    with contextlib.closing(Runner(adapter)) as runner, runner.staged() as staged:
        yield staged


def misfit(script: Script, survey: Survey) -> Verdict | None:
    """The verdict of a check that the survey alone settles."""
    check, targets = script.check, script.targets(survey)
    if reason := check.misfit_under(survey.assume):
        return Verdict("not_applicable", reason)
    if not targets:
        first = survey.targets[0]
        return Verdict(
            "not_applicable",
            script.misfit(first) or "",
            cause="" if first.engine in check.engines else "other_engine",
        )
    if lacking := script.lacks(survey):
        return Verdict("not_applicable", f"the adapter has no {' or '.join(lacking)}")
    if not survey.durable and any(target.file and target.engine in check.reopens for target in targets):
        return Verdict("inconclusive", "with no rival, the keys are gone after close() and a reopening")
    return None


def _with_cause_and_fix(check: Check, survey: Survey, verdict: Verdict) -> Verdict:
    """A partial write gets the fix of write.is_atomic, whichever check found it."""
    if verdict.status != "failing":
        return dataclasses.replace(verdict, cause="", fix="", harm="")
    cause = verdict.cause
    if check is write_is_atomic.CHECK:
        cause = "partial_write"
    elif cause == "partial_write" and not check.cuts_writes:  # `verify` can fail for other reasons too.
        cause = ""
    usual = write_is_atomic.CHECK if cause == "partial_write" else check
    in_program = not survey.targets[0].allows(Ability.SEE_STATEMENTS)
    fix = verdict.fix or usual.fix_for([target.engine for target in survey.targets], in_program)
    return dataclasses.replace(verdict, cause=cause, fix=fix)


def _on_each_database(
    script: Script, workload: Workload, survey: Survey, settings: Mapping[str, float], progress: Progress
) -> Verdict:
    targets = script.targets(survey)
    unreached = [f"{each.name}, as {why}" for each in survey.targets if (why := script.misfit(each))]
    verdicts, passed_over = [], []
    for target in targets[:1] if script.check.whole_store else targets:
        scene = Scene(workload, survey, target, settings, progress)
        ending = _run(script, scene)
        verdict = conclude_scene(scene, ending)
        scene.clear()
        if isinstance(ending, Mishap) and verdict.status == "failing":
            verdict = _after_control_run(script, scene, verdict)
        if script.check.whole_store:
            tried = dataclasses.replace(verdict.tried, databases=tuple(each.name for each in targets))
            verdict = dataclasses.replace(verdict, tried=tried)
        elif len(survey.targets) > 1 and verdict.status in ("failing", "inconclusive"):
            verdict = dataclasses.replace(verdict, reason=f"on {target.name}, {verdict.reason}")
        if isinstance(ending, Unused | NotApplicable):
            passed_over.append(verdict)
            unreached.append(f"{target.name}, as {ending.reason}")
        else:
            verdicts.append(verdict)
        if verdict.status == "failing":
            break
    return merge(verdicts, unreached) if verdicts else merge(passed_over)


def _run(script: Script, scene: Scene) -> Ending | OSError | str:
    try:
        return script.run(scene)
    except (Ending, OSError) as ending:
        return ending


def _after_control_run(script: Script, disturbed: Scene, verdict: Verdict) -> Verdict:
    """A fault is blamed for a mishap only if the same steps with no fault get past that point."""
    control = ControlScene(disturbed)
    ending = _run(script, control)
    if isinstance(ending, Mishap):
        verdict = dataclasses.replace(conclude_scene(control, ending), tried=verdict.tried)
    elif not (isinstance(ending, str) or control.has_passed_the_mishap):
        reason = f"{verdict.reason}; but the same steps with no rival could not be finished: {ending}"
        verdict = dataclasses.replace(verdict, status="inconclusive", reason=reason)
    control.clear()
    return verdict
