"""Runs checks against one adapter: the survey, then each script on each database, and any control run."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import threading
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from ..verdict import Verdict
from .catalog import SCRIPTS
from .check import Check, Script
from .conclusion import UNSUPPORTED, combine, conclude, conclude_scene, for_users
from .endings import Ending, Inconclusive, Mishap, NotApplicable, Unused
from .history import History
from .process.family import Family
from .progress import Progress, silence
from .scene import ControlScene, Scene
from .store import Store
from .subjects.adapter import AdapterSubject
from .subjects.importing import Adapter, Importer
from .subjects.program import ProgramSubject
from .subjects.protocol import Subject
from .survey import Survey, take_survey

__all__ = ["Adapter", "Runner", "Surveyed", "Unusable", "misfit", "run_check", "surveyed"]


class Unusable(Inconclusive):
    """The adapter cannot be imported, or cannot open, write and list."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.reason)
        self.verdict = verdict


class Surveyed(NamedTuple):
    subject: Subject
    survey: Survey


class Runner:
    """Imports and surveys one adapter, once for all of its checks. Closing it leaves nothing behind.

    Checks may run in several threads at once. `stop` acts as Ctrl-C in all of them.
    """

    def __init__(self, adapter: Adapter, stop: threading.Event | None = None) -> None:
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
        if isinstance(self.outcome, Survey) and (settled := misfit(script.check, self.outcome)):
            return settled
        try:
            with self.staged(script.check.needs_syncs) as (subject, survey):
                verdict = _on_each_database(script, subject, survey, settings or {}, progress)
                verdict = for_users(verdict, subject.family.scratch, self._adapter.root)
        except Unusable as unusable:
            return unusable.verdict
        fix = script.check.fix_for([place.engine for place in survey.places])
        return dataclasses.replace(verdict, fix=fix) if verdict.status == "failing" else verdict

    @contextlib.contextmanager
    def staged(self, needs_syncs: bool = True) -> Iterator[Surveyed]:
        """A subject with processes and folders of its own, which end with the block. May raise Unusable."""
        survey = self.outcome
        if isinstance(survey, Verdict):
            raise Unusable(survey)
        try:
            family = Family(within=self._root)
        except Ending as ending:
            raise Unusable(conclude(ending, History(), ())) from None
        with contextlib.closing(family):
            subject, place = AdapterSubject(family, self._importer), survey.places[0]
            # A kill loses nothing that was written. In a program, the syncs are steps to stop at.
            if self._adapter.shortcuts and not (needs_syncs or place.in_program):
                family.skip_syncs()
            is_traced = survey.needs_guard or (place.in_program and not place.untraceable)
            yield Surveyed(ProgramSubject(subject, place.in_program) if is_traced else subject, survey)

    def _survey(self, stop: threading.Event | None) -> Survey | Verdict:
        self._root = self._processes.enter_context(contextlib.closing(Family(stop)))
        self._importer = Importer(self._root, self._adapter)
        history, stores, scratch = History(), list[Store](), self._root.scratch
        with contextlib.ExitStack() as processes:
            try:
                family = processes.enter_context(contextlib.closing(Family(within=self._root)))
                scratch = family.scratch
                survey = take_survey(AdapterSubject(family, self._importer), history, stores)
                self._importer.settle()
            except (Ending, OSError) as ending:
                return for_users(conclude(ending, history, stores), scratch, self._adapter.root)
        # Without forks, importing a package earlier would save nothing.
        return survey if self._importer.forks else dataclasses.replace(survey, late_imports=())


def run_check(
    check_id: str,
    adapter: Adapter,
    *,
    settings: Mapping[str, float] | None = None,
    progress: Progress = silence,
) -> Verdict:
    with contextlib.closing(Runner(adapter)) as runner:
        return runner.run(check_id, settings, progress)


@contextlib.contextmanager
def surveyed(adapter: Adapter) -> Iterator[Surveyed]:
    """Import the adapter and survey it, or raise Unusable. Its processes end with the block."""
    with contextlib.closing(Runner(adapter)) as runner, runner.staged() as staged:
        yield staged


def misfit(check: Check, survey: Survey) -> Verdict | None:
    """The verdict of a check that the survey alone settles."""
    places = check.places(survey)
    if not places:
        return Verdict("not_applicable", check.misfit(survey.places[0]) or "")
    if lacking := check.lacks(survey):
        return Verdict("not_applicable", f"the adapter has no {' or '.join(lacking)}")
    if not survey.durable and any(place.file and place.engine in check.reopens for place in places):
        return Verdict("inconclusive", "with no rival, the keys are gone after close() and a reopening")
    return None


def _on_each_database(
    script: Script, subject: Subject, survey: Survey, settings: Mapping[str, float], progress: Progress
) -> Verdict:
    places = script.check.places(survey)
    unreached = [f"{each.name}, as {why}" for each in survey.places if (why := script.check.misfit(each))]
    verdicts, passed_over = [], []
    for place in places[:1] if script.check.whole_store else places:
        scene = Scene(subject, survey, place, settings, progress)
        verdict, ending = _run(script, scene)
        scene.clear()
        if script.check.whole_store:
            tried = dataclasses.replace(verdict.tried, databases=tuple(each.name for each in places))
            verdict = dataclasses.replace(verdict, tried=tried)
        elif len(survey.places) > 1 and verdict.status in ("failing", "inconclusive"):
            verdict = dataclasses.replace(verdict, reason=f"on {place.name}, {verdict.reason}")
        if isinstance(ending, Unused | NotApplicable):
            passed_over.append(verdict)
            unreached.append(f"{place.name}, as {ending.reason}")
        else:
            verdicts.append(verdict)
        if verdict.status == "failing":
            break
    return combine(verdicts, unreached) if verdicts else combine(passed_over, ())


def _run(script: Script, scene: Scene) -> tuple[Verdict, Exception | None]:
    try:
        return conclude_scene(scene, script.run(scene)), None
    except (Ending, OSError) as ending:
        verdict = conclude_scene(scene, ending)
        if not (isinstance(ending, Mishap) and verdict.status == "failing"):
            return verdict, ending
    scene.clear()
    control = ControlScene(scene)
    outcome, trouble = _control_run(script, control)
    if outcome == "reproduced":
        verdict = dataclasses.replace(conclude_scene(control, trouble), tried=verdict.tried)
    elif outcome == "incomplete":
        reason = f"{verdict.reason}; but the same steps with no rival could not be finished: {trouble}"
        verdict = dataclasses.replace(verdict, status="inconclusive", reason=reason)
    control.clear()
    return verdict, None


def _control_run(
    script: Script, control: ControlScene
) -> tuple[Literal["clean", "reproduced", "incomplete"], Ending]:
    """Only a clean control run lets the fault be blamed for a mishap."""
    try:
        script.run(control)
    except Mishap as mishap:
        return "reproduced", mishap
    except (Ending, OSError) as ending:
        return "clean" if control.has_passed_the_mishap else "incomplete", Inconclusive(str(ending))
    return "clean", Ending("")
