"""Turns the way in which a script ended into a verdict."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

from ...core.abilities import Ability
from ...core.endings import Ending, Gone, Inconclusive, Mishap, NotApplicable, Violation
from ...core.history import History
from ...core.merge import union
from ...core.verdict import Tried, Verdict, VerdictStatus
from ...core.wording import listed
from ..scene.scene import Scene
from ..session.store import Store

UNSUPPORTED = Verdict("inconclusive", "the checks run on Linux and macOS only")

_LINES_SHOWN = 30
_OUTPUT_SHOWN = 4000
_ROUTINE = ("__init__", "open", "close")


def conclude(ending: Ending | OSError | str, history: History, stores: Sequence[Store]) -> Verdict:
    """The verdict for an ending, or for the sentence that a script returned."""
    if isinstance(ending, str):
        events, omitted = history.events()
        return Verdict("covered", ending, history=events, omitted_events=omitted)
    if isinstance(ending, OSError):  # Such as a file that the application took away.
        ending = Inconclusive(f"the harness could not look at the store: {ending}")
    if isinstance(ending, NotApplicable):
        return Verdict("not_applicable", ending.reason)
    reason = ending.reason
    if isinstance(ending, Gone) and not ending.culprit:
        reason = history.in_context(f"the application {reason}")
    failed = isinstance(ending, Violation) or (isinstance(ending, Mishap) and history.is_disturbed)
    status: VerdictStatus = "failing" if failed else "inconclusive"
    if isinstance(ending, Mishap) and not failed:
        reason = f"with no rival, {reason}"
    events, omitted = history.events(ending.culprit if failed else None)
    detail = "\n\n".join(filter(None, [ending.detail, _printed(stores)]))
    where = ending.where or (_likely_line(history) if failed else "")
    rows = (ending.rows,) if ending.rows else ()
    return Verdict(
        status,
        reason,
        detail,
        ending.fix,
        history=events,
        omitted_events=omitted,
        where=where,
        comparison=rows,
        cause=ending.cause,
        harm=ending.harm if failed else "",
    )


def conclude_scene(scene: Scene, ending: Ending | OSError | str) -> Verdict:
    verdict = conclude(ending, scene.history, scene.stores)
    if verdict.status == "not_applicable":
        return verdict
    if not scene.allows(Ability.SEE_STATEMENTS):  # The adapter's line only passes on what the program did.
        verdict = dataclasses.replace(verdict, where="")
    tried = Tried(
        databases=(scene.target.name,),
        operations=tuple(operation.name for operation in scene.history.operations),
        faults=tuple(each.fault.kind for each in scene.injections if each.fault.kind and each.fired),
        unreached=tuple(scene.unreached),
    )
    verdict = dataclasses.replace(verdict, tried=union(tried))
    return dataclasses.replace(verdict, memory=tuple(scene.memory), allowance=scene.allowance)


def for_users(verdict: Verdict, scratch: Path, root: Path) -> Verdict:
    """Say what a covered verdict tried, and take out the paths that differ from run to run."""
    reason = f"{verdict.reason}; {_summary(verdict.tried)}" if verdict.status == "covered" else verdict.reason
    # `init` commits reasons, so they must not name the scratch folder.
    reason = re.sub(rf"{re.escape(str(scratch))}(/store-\d+)?", "<store>", reason)
    where = verdict.where
    for folder in (root.absolute(), root.resolve()):
        where = where.removeprefix(f"{folder}/")
    return dataclasses.replace(verdict, reason=reason, where=where)


def _summary(tried: Tried) -> str:
    operations = listed(f"{name}()" for name in tried.operations if name not in _ROUTINE)
    faults = f" with {listed(tried.faults)}" if tried.faults else ""
    unreached = f"; not reached: {'; '.join(tried.unreached)}" if tried.unreached else ""
    return f"tried {operations or 'nothing'} on {listed(tried.databases) or 'no database'}{faults}{unreached}"


def _printed(stores: Sequence[Store]) -> str:
    printed = "\n".join(filter(None, (store.session.process.printed() for store in stores)))
    lines = printed.splitlines()
    shown = "\n".join(lines[-_LINES_SHOWN:])[-_OUTPUT_SHOWN:]
    cut = f" (the last {_LINES_SHOWN} lines)" if len(lines) > _LINES_SHOWN else ""
    return printed and f"The application printed{cut}:\n{shown}"


def _likely_line(history: History) -> str:
    """For a failure with no one call at fault: where the application was stopped, or last wrote."""
    stops = [each.where for each in history.disturbances()]
    writes = [each.where for each in history.operations if each.keys]
    return next(filter(None, reversed([*(each.where for each in history.operations), *writes, *stops])), "")
