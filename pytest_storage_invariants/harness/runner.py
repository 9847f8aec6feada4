"""Runs one check against one adapter: the survey, the script on each database, and any control run."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple

from ..verdict import Verdict
from .catalog import SCRIPTS
from .check import Check, Script
from .conclusion import UNSUPPORTED, combine, conclude, conclude_scene, for_users
from .endings import Ending, Inconclusive, Mishap, NotApplicable, Unused
from .history import History
from .process.family import Family
from .scene import ControlScene, Scene
from .store import Store
from .subjects.adapter import Adapter, AdapterSubject
from .subjects.program import ProgramSubject
from .subjects.protocol import Subject
from .survey import Survey, take_survey

__all__ = ["Adapter", "Surveyed", "Unusable", "misfit", "run_check", "surveyed"]

Progress = Callable[[str], object]


class Unusable(Inconclusive):
    """The adapter cannot be imported, or cannot open, write and list."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.reason)
        self.verdict = verdict


class Surveyed(NamedTuple):
    subject: Subject
    survey: Survey


def run_check(
    check_id: str,
    adapter: Adapter,
    *,
    settings: Mapping[str, float] | None = None,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
) -> Verdict:
    """Whatever the adapter does, this gives a verdict and leaves nothing behind. `stop` acts as Ctrl-C."""
    script = SCRIPTS[check_id]
    try:
        with surveyed(adapter, stop) as (subject, survey):
            verdict = misfit(script.check, survey) or _on_each_database(
                script, subject, survey, settings or {}, progress or (lambda _line: None)
            )
            verdict = for_users(verdict, subject.family.scratch, adapter.root)
    except Unusable as unusable:
        return unusable.verdict
    return dataclasses.replace(verdict, fix=script.check.fix) if verdict.status == "failing" else verdict


@contextlib.contextmanager
def surveyed(adapter: Adapter, stop: threading.Event | None = None) -> Iterator[Surveyed]:
    """Import the adapter and survey it, or raise Unusable. Its processes end with the block."""
    if os.name != "posix":
        raise Unusable(UNSUPPORTED)
    history = History()
    stores: list[Store] = []
    with contextlib.closing(Family(stop)) as family:
        try:
            subject = AdapterSubject(family, adapter)
            survey = take_survey(subject, history, stores)
        except (Ending, OSError) as ending:
            verdict = conclude(ending, history, stores)
            raise Unusable(for_users(verdict, family.scratch, adapter.root)) from None
        place = survey.places[0]
        is_traced = survey.needs_guard or (place.in_program and not place.untraceable)
        yield Surveyed(ProgramSubject(subject, place.in_program) if is_traced else subject, survey)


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
