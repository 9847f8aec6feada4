"""How `probe` prints its findings: each cause once, with the checks that it fails."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..checks.catalog import CHECKS
from ..core.verdict import Event, Verdict
from ..ledger.text.escaping import terminal_line, terminal_text
from ..ledger.text.spelling import counted
from .progress import print_during_progress

RED = ("failing", "inconclusive")

_LOSES_DATA = (
    *("write.errors_surface", "write.survives_crash", "write.is_atomic", "failure.leaves_nothing_behind"),
    *("open.spares_unreadable_store", "callers.safe_across_threads", "callers.safe_across_processes"),
    *("callers.safe_across_fork", "power.never_corrupts", "power.keeps_acknowledged_writes"),
    *("migration.survives_crash", "backup.holds_acknowledged_writes", "restore.yields_backup"),
    *("write.survives_retry", "write.takes_repeated_key", "locks.never_dropped"),
    "upgrade.opens_earlier_stores",
)
_EVENTS_SHOWN = 8


@dataclass
class Cause:
    """Checks that fail at one place, or for one known reason. The first one's evidence stands for all."""

    title: str = ""
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    fix: str = ""
    """In place of each check's own."""
    flags: tuple[str, ...] = ()
    """What its command needs besides `--only`."""

    @property
    def identity(self) -> str:
        """The same for all verdicts that have this cause: its title, or else the line at fault."""
        check_id, first = next(iter(self.verdicts.items()))
        return self.title or (first.where if first.status == "failing" else "") or check_id


class Findings:
    """Prints each cause once. Its command is `probe`, then `arguments`, the cause's own flags and `last`."""

    def __init__(self, arguments: Sequence[str], last: Sequence[str] = ()) -> None:
        self._arguments, self._last = arguments, last
        self._shown: dict[str, Cause] = {}
        self._fixes_given: set[str] = set()

    def show(self, causes: Iterable[Cause]) -> None:
        """A cause may come again with more checks. Those are printed only if they call for another fix."""
        for cause in causes:
            if cause.identity not in self._shown:
                self._shown[cause.identity] = replace(cause, verdicts=dict(cause.verdicts))
                self._print(cause, _evidence(cause))
            shown = self._shown[cause.identity]
            more = {id: verdict for id, verdict in cause.verdicts.items() if id not in shown.verdicts}
            shown.verdicts.update(more)
            if not cause.fix and any(verdict.fix not in self._fixes_given for verdict in more.values()):
                reasons = [f"{check_id}: {verdict.reason}" for check_id, verdict in more.items()]
                heading = terminal_line(f"--- also at {cause.identity} ---")
                self._print(replace(cause, verdicts=more), [heading, *reasons])

    def print_list(self) -> None:
        """A line for each cause of failure, with all of its checks, unless only one check failed."""
        found = [cause for cause in self._shown.values() if _is_failure(cause)]
        if sum(len(cause.verdicts) for cause in found) > 1:
            print(f"\n{counted(len(found), 'finding')}{', data loss first' if found[1:] else ''}:")
            for cause in sorted(found, key=lambda cause: min(map(rank, cause.verdicts))):
                name = "" if cause.identity in cause.verdicts else f"{cause.identity}: "
                print(terminal_line(f"  {name}{', '.join(sorted(cause.verdicts, key=rank))}"))

    def _print(self, cause: Cause, evidence: Iterable[str]) -> None:
        only = [word for check_id in cause.verdicts for word in ("--only", check_id)]
        again = shlex.join(
            ["storage-invariants", "probe", *self._arguments, *only, *cause.flags, *self._last]
        )
        lines = [*evidence, "", *_fixes(cause, self._fixes_given), terminal_line(f"To repeat it: {again}")]
        print_during_progress(terminal_text("\n".join(lines)) + "\n")


def _is_failure(cause: Cause) -> bool:
    return any(verdict.status == "failing" for verdict in cause.verdicts.values())


def _evidence(cause: Cause) -> Iterator[str]:
    (first_id, first), *others = cause.verdicts.items()
    yield terminal_line(f"=== {cause.title or ', '.join(cause.verdicts)}: {first.status} ===")
    is_one_reason = not cause.title and all(verdict.reason == first.reason for _, verdict in others)
    if is_one_reason:
        yield first.reason
    else:
        for check_id, verdict in cause.verdicts.items():
            yield f"{check_id}: {verdict.reason}"
    if places := dict.fromkeys(verdict.where for verdict in cause.verdicts.values() if verdict.where):
        yield f"at {', '.join(places)}"
    history, omitted = _up_to_the_culprit(first.history)
    rest = replace(
        first, reason="", where="", fix="", history=history, omitted_events=first.omitted_events + omitted
    )
    if text := rest.describe():
        yield f"\nThe evidence of {first_id}:\n{text}" if others and not is_one_reason else f"\n{text}"


def _up_to_the_culprit(history: tuple[Event, ...]) -> tuple[tuple[Event, ...], int]:
    """The history from a few events before the call at fault, and how many that leaves out."""
    culprit = next((index for index, event in enumerate(history) if event.culprit), len(history) - 1)
    start = max(culprit + 1 - _EVENTS_SHOWN, 0)
    # A hold that lasts into what is shown is part of its story.
    holds = [e for e in history[:start] if e.outcome == "held" and e.end >= history[start].start]
    return (*holds, *history[start:]), start - len(holds)


def _fixes(cause: Cause, given: set[str]) -> Iterator[str]:
    fixes = {"": cause.fix} if cause.fix else {id: v.fix for id, v in cause.verdicts.items() if v.fix}
    for check_id, fix in fixes.items():
        of_which = f" for {check_id}" if len(fixes) > 1 else ""
        yield f"Usual fix for {check_id}: as above." if fix in given else f"Usual fix{of_which}: {fix}"
        given.add(fix)


def rank(check_id: str) -> tuple[int, bool]:
    """Sorts the checks whose failure loses data first, and then the other safety checks."""
    place = _LOSES_DATA.index(check_id) if check_id in _LOSES_DATA else len(_LOSES_DATA)
    return place, CHECKS[check_id].class_ != "safety"
