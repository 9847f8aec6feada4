"""Runs one check against one adapter, and turns however it ends into a verdict."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping

from ..verdict import Tried, Verdict, VerdictStatus
from .catalog import SCRIPTS
from .check import Check, Script
from .findings import Finding, Inconclusive, Mishap, NotApplicable, Violation
from .processes import Family
from .scene import Scene
from .subjects import Target

__all__ = ["Target", "conclude", "require_fit", "run_check", "staged"]

UNSUPPORTED = Verdict("inconclusive", "the checks run on Linux and macOS only")


def run_check(
    check_id: str,
    target: Target,
    *,
    settings: Mapping[str, float] | None = None,
    progress: Callable[[str], object] | None = None,
    stop: threading.Event | None = None,
) -> Verdict:
    """Whatever the adapter does, this gives a verdict and leaves nothing behind. `stop` acts as Ctrl-C."""
    if os.name != "posix":
        return UNSUPPORTED
    script = SCRIPTS[check_id]
    with staged(target, progress, stop) as scene:
        try:
            require_fit(script.check, scene)
            scene.settings = {**_defaults(script.check, scene), **(settings or {})}
            verdict = conclude(scene, script.run(scene))
        except Mishap as mishap:
            verdict = _with_control_run(script, scene, conclude(scene, mishap))
        except (Finding, OSError) as ending:
            verdict = conclude(scene, ending)
    return dataclasses.replace(verdict, fix=script.check.fix) if verdict.status == "failing" else verdict


@contextlib.contextmanager
def staged(
    target: Target, progress: Callable[[str], object] | None = None, stop: threading.Event | None = None
) -> Iterator[Scene]:
    with contextlib.closing(Family(stop)) as family:
        yield Scene(family, target, progress)


def conclude(scene: Scene, ending: Finding | OSError | str) -> Verdict:
    """The verdict for a finding, or for the sentence that a script returned."""
    if isinstance(ending, OSError):  # Such as a file that the application took away.
        ending = Inconclusive(f"the harness could not look at the store: {ending}")
    status: VerdictStatus = "covered"
    reason, detail = (ending, "") if isinstance(ending, str) else (ending.reason, ending.detail)
    if isinstance(ending, NotApplicable):
        return Verdict("not_applicable", reason)
    if isinstance(ending, Violation) or (isinstance(ending, Mishap) and scene.disturbances):
        status = "failing"
        scene.history.blame(ending.culprit)
    elif isinstance(ending, Mishap):
        status, reason = "inconclusive", f"with no rival, {reason}"
    elif isinstance(ending, Finding):
        status = "inconclusive"
    # `init` commits reasons, so they must not change from run to run with the scratch folder.
    reason = re.sub(rf"{re.escape(str(scene.family.scratch))}(/store-\d+)?", "<store>", reason)
    tried = Tried(operations=tuple(sorted(scene.exercised)))
    return Verdict(status, reason, detail, "", scene.history.events(), tuple(scene.memory), tried=tried)


def _with_control_run(script: Script, scene: Scene, verdict: Verdict) -> Verdict:
    """Blame the rival for a mishap only if the same scenario is free of mishaps without one."""
    if verdict.status != "failing":
        return verdict
    scene.clear()
    scene.undisturbed, scene.disturbances = True, 0
    try:
        script.run(scene)
    except Mishap as mishap:
        return conclude(scene, mishap)
    except (Finding, OSError):
        pass  # A script's own judgement means nothing without its rival.
    return verdict


def require_fit(check: Check, scene: Scene) -> None:
    survey = scene.survey
    if reason := survey.misfit(check):
        raise NotApplicable(reason)
    if lacking := scene.lacks(check):
        raise NotApplicable(f"the adapter has no {' or '.join(lacking)}")
    if survey.file and survey.engine in check.reopens and not survey.durable:
        raise Inconclusive("with no rival, the keys are gone after close() and a reopening")


def _defaults(check: Check, scene: Scene) -> dict[str, float]:
    on_duckdb = scene.survey.engine == "duckdb"
    return {
        setting.name: (on_duckdb and setting.duckdb_default) or setting.default for setting in check.settings
    }
