"""What `probe` prints first: each cause once, with the checks that it fails. Data loss leads."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ..harness.catalog import CATALOG
from ..harness.discovery import Place
from ..ledger.render.escaping import terminal_line, terminal_text
from ..verdict import Event, SiteVerdict, Verdict

RED = ("failing", "inconclusive")

_LOSES_DATA = (
    *("write.errors_surface", "write.survives_crash", "write.is_atomic", "failure.leaves_nothing_behind"),
    *("open.spares_unreadable_store", "callers.safe_across_threads", "callers.safe_across_processes"),
    *("callers.safe_across_fork", "power.never_corrupts", "power.keeps_acknowledged_writes"),
    *("migration.survives_crash", "backup.holds_acknowledged_writes", "restore.yields_backup"),
    "locks.never_dropped",
)
_NEEDS_WAL = ("writer.survives_readers", "reader.survives_writer", "open.converts_rollback_journal")
_ROLLBACK_JOURNAL = "a rollback journal, with which readers and writers block each other"
_USE_WAL = "Run `PRAGMA journal_mode=WAL` on every open, outside any transaction."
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


def causes_in_adapter(verdicts: Mapping[str, Verdict], places: Sequence[Place]) -> list[Cause]:
    """`places` are the store's databases."""
    lacks_wal = all(each.engine == "sqlite" and not each.wal for each in places)
    causes: dict[str, Cause] = {}
    for check_id in sorted(verdicts, key=lambda id: (verdicts[id].status != "failing", _rank(id))):
        verdict = verdicts[check_id]
        if verdict.status == "failing" and lacks_wal and check_id in _NEEDS_WAL:
            cause = causes.setdefault(_ROLLBACK_JOURNAL, Cause(_ROLLBACK_JOURNAL, fix=_USE_WAL))
        elif verdict.status == "failing":
            cause = causes.setdefault(verdict.where or check_id, Cause())
        elif verdict.status == "inconclusive":
            cause = causes.setdefault(verdict.reason, Cause())
        else:
            continue
        cause.verdicts[check_id] = verdict
    return list(causes.values())


def causes_in_source(sites: Mapping[str, Sequence[SiteVerdict]]) -> list[Cause]:
    """One for each function that fails."""
    causes: dict[str, Cause] = {}
    for check_id in sorted(sites, key=_rank):
        for each in (each for each in sites[check_id] if each.status == "failing"):
            others = [name for name in each.entry_points if name != each.site]
            through = f", through {', '.join(others)}" if others else ""
            detail = "\n\n".join(filter(None, [f"Reached by {each.test}{through}", each.detail]))
            cause = causes.setdefault(each.site, Cause(each.site, flags=("--site", each.site)))
            fix = CATALOG[check_id].fix_for([each.engine])
            cause.verdicts[check_id] = Verdict(
                "failing", each.reason, detail, fix, each.history, where=each.where
            )
    return list(causes.values())


def print_causes(causes: Iterable[Cause], arguments: Sequence[str], last: Sequence[str] = ()) -> None:
    """A cause's command is `probe`, then `arguments`, its own flags and `last`."""
    fixes_given: set[str] = set()
    for cause in causes:
        only = [word for check_id in cause.verdicts for word in ("--only", check_id)]
        again = shlex.join(["storage-invariants", "probe", *arguments, *only, *cause.flags, *last])
        lines = [*_evidence(cause), "", *_fixes(cause, fixes_given), terminal_line(f"To repeat it: {again}")]
        print(terminal_text("\n".join(lines)) + "\n")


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
    rest = Verdict(first.status, "", first.detail, "", history, omitted_events=first.omitted_events + omitted)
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


def _rank(check_id: str) -> tuple[int, bool]:
    place = _LOSES_DATA.index(check_id) if check_id in _LOSES_DATA else len(_LOSES_DATA)
    return place, CATALOG[check_id].class_ != "safety"
