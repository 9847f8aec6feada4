"""What a branch does to the cells: the registry and status file of two commits, compared."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...core.assumptions import ASSUMPTIONS
from ..registry.model import UPGRADE_CHECK, Budget, Cell, CellKey, Registry, Subject
from ..text.spelling import some_of
from .sites import newly_tried
from .status_file import Entries, Entry, reconciled
from .weakening import newly_excused, relief, weakened

Kind = Literal["lost", "weakened", "gained", "changed"]
KINDS: tuple[Kind, ...] = ("lost", "weakened", "gained", "changed")
Difference = tuple[Kind, str]
Altered = Callable[[Path, str], Sequence[str]]
"""The files at or under a path, given from a folder, that were changed or deleted between the commits."""


@dataclass(frozen=True)
class Change:
    kind: Kind
    cell: CellKey
    what: str
    claim: str = ""
    """Empty where only a status file remembers the cell."""
    level: str = ""
    """Of a changed status."""
    note: str = ""
    """Of a weakened cell: why it is now tracked or exempt."""

    @property
    def needs_accepting(self) -> bool:
        return self.kind in ("lost", "weakened")


@dataclass(frozen=True)
class Snapshot:
    """One commit's cells. The registry decides what is declared, and the status file how it stood."""

    cells: Mapping[CellKey, Cell]
    entries: Entries

    @classmethod
    def of(cls, registry: Registry | None, committed: Entries) -> Snapshot:
        if registry is None:
            return cls({}, committed)
        return cls(registry.cells, reconciled(registry, committed))

    def joined(self, other: Snapshot) -> Snapshot:
        return Snapshot({**other.cells, **self.cells}, {**other.entries, **self.entries})


def compare(before: Snapshot, after: Snapshot, altered: Altered = lambda folder, path: ()) -> list[Change]:
    changes, weaker = [], weakened(before.entries, after.entries, after.cells)
    for key in {**before.entries, **after.entries}:
        was, now = before.entries.get(key), after.entries.get(key)
        old, new = before.cells.get(key), after.cells.get(key)
        claim = cell.invariant.claim if (cell := new or old) else ""
        if key in weaker:
            changes.append(Change("weakened", key, weaker[key], claim, note=new.note if new else ""))
        found = [
            *_entry_differences(was, now),
            *(_cell_differences(old, new, altered) if old and new else ()),
        ]
        changes += [Change(kind, key, what, claim) for kind, what in found]
        if was and now:
            changes += [
                Change(kind, key, what, claim, at) for kind, what, at in _status_differences(was, now)
            ]
    return sorted(changes, key=lambda change: (KINDS.index(change.kind), change.cell))


def _entry_differences(before: Entry | None, after: Entry | None) -> Iterator[Difference]:
    if after is None:
        if before and before.gate != "enforced":
            yield "changed", f"was {before.gate} and is no longer declared"
    elif before is None:
        standing = ", ".join(f"{after.statuses[level]} at {level}" for level in after.required)
        yield "gained" if after.holds else "changed", f"is new and {after.gate}{standing and ': '}{standing}"
    else:
        if before.gate not in (after.gate, "enforced"):
            yield (
                "gained" if after.gate == "enforced" else "changed",
                f"was {before.gate} and is now {after.gate}",
            )
        if before.statuses and after.statuses and relief(after, before):
            added = [level for level in after.demanded if before.requires_any or level not in before.demanded]
            yield "changed", f"now requires {(' or ' if after.requires_any else ', ').join(added)}"
        yield from _operation_differences(before, after)
        yield from _exception_differences(before, after)
        if before.sites and (tried := newly_tried(before.sites, after.sites)):
            yield "gained" if after.holds else "changed", f"is now tried at {some_of(tried, 10)} too"


def _status_differences(before: Entry, after: Entry) -> Iterator[tuple[Kind, str, str]]:
    """Each with its level."""
    for level, now in after.statuses.items():
        was = before.statuses.get(level, "missing")
        if was == now:
            continue
        kind: Kind = "gained" if now == "covered" else "changed"
        broke = was == "covered" or (before.holds and now in ("failing", "flaky"))
        another_will_do = after.holds and level in after.requires_any
        if broke and not another_will_do and "enforced" in (before.gate, after.gate):
            kind = "lost"
        yield kind, f"was {was} at {level} and is now {now}", level


def _operation_differences(before: Entry, after: Entry) -> Iterator[Difference]:
    if before.operations is None or after.operations is None or not (before.holds and after.holds):
        return
    if added := [f"{name}()" for name in after.operations if name not in before.operations]:
        yield "gained", f"is now checked through the adapter's {', '.join(added)} too"


def _exception_differences(before: Entry, after: Entry) -> Iterator[Difference]:
    """Of `except_at`. `weakened` reports what is added to that of an enforced cell."""
    removed = [site for site in before.except_at if site not in after.except_at]
    excused = newly_excused(before, after)
    if renamed := [site for site in after.except_at if site not in (*before.except_at, *excused)]:
        instead = f", in place of {some_of(removed, 10)}" if removed else ""
        yield "changed", f"lists faults that were known already as {some_of(renamed, 10)}{instead}"
    elif removed and after.gate != "exempt":
        yield "gained" if after.holds else "changed", f"may no longer fail at {some_of(removed, 10)}"
    if excused and before.gate != "enforced":
        yield "changed", f"may now fail at {some_of(excused, 10)}"


def _cell_differences(before: Cell, after: Cell, altered: Altered) -> Iterator[Difference]:
    """What only the registry shows. A looser demand is a weakening where the gate rested on it."""
    looser: Kind = "weakened" if before.gate in ("enforced", "exempt") else "changed"
    if (before.gate == "exempt") == (after.gate == "exempt"):
        for pattern in before.patterns:
            if pattern not in after.patterns:
                yield looser, f"is no longer proven by {pattern}"
        yield from (("changed", f"is now proven by {p}") for p in after.patterns if p not in before.patterns)
    if before.gate == after.gate == "exempt":
        if before.until != after.until:
            later = before.until is not None and (after.until is None or after.until > before.until)
            yield looser if later else "changed", _became("exemption's end", before.until, after.until)
        if before.patterns and after.subject.external and not before.subject.external:
            yield looser, "is now external, so pytest no longer judges its exemption"
    elif after.gate != "exempt":
        yield from _demand_differences(before, after, looser)
        if before.invariant.id == UPGRADE_CHECK and before.invariant.built_in:
            yield from _earlier_store_differences(before.subject, after.subject, altered, looser)
    if before.gate == after.gate and before.note != after.note:
        yield "changed", _became("reason", before.note, after.note)
    if before.invariant.claim != after.invariant.claim:
        yield "changed", _became("claim", before.invariant.claim, after.invariant.claim)
    if before.invariant.family != after.invariant.family:
        yield "changed", _became("family", before.invariant.family, after.invariant.family)


def _demand_differences(before: Cell, after: Cell, looser: Kind) -> Iterator[Difference]:
    old, new = before.invariant, after.invariant
    for name in {**old.settings, **new.settings}:
        was, now = (
            f"{each[name]:.15g}" if name in each else "default" for each in (old.settings, new.settings)
        )
        if was != now:
            # Whether more is stricter depends on the setting, so a reviewer decides.
            yield looser, _became(f"setting {name}", was, now)
    if old.budget != new.budget:
        yield (
            "changed" if _is_tighter(old.budget, new.budget) else looser,
            _became("budget", old.budget, new.budget),
        )
    if before.subject.external != after.subject.external:
        if not after.subject.external:
            yield "changed", "is no longer external"
        elif before.gate != "enforced":  # `weakened` reports the enforced ones.
            yield looser, "is now external, so pytest no longer judges it"
    if old.built_in and not new.built_in:
        yield looser, "has a claim of its own, so the built-in check no longer runs"
    if old.built_in and before.subject.adapter != after.subject.adapter:
        kind = "changed" if after.subject.adapter else looser
        yield kind, _became("adapter", before.subject.adapter, after.subject.adapter)
    if old.built_in and set(before.subject.source) != set(after.subject.source):
        sources = (", ".join(cell.subject.source) for cell in (before, after))
        is_kept = all(_is_within(name, after.subject.source) for name in before.subject.source)
        yield "changed" if is_kept else looser, _became("source", *sources)
    if old.built_in:
        yield from _permission_differences(before.subject, after.subject, looser)
    for name, meaning in ASSUMPTIONS.items() if old.built_in else ():
        if name in after.subject.assume and name not in before.subject.assume:
            yield looser, f"assume: it is now assumed that {meaning}"
        elif name in before.subject.assume and name not in after.subject.assume:
            yield "changed", f"assume: it is no longer assumed that {meaning}"
    if old.built_in and before.subject.timeout != after.subject.timeout:
        timeouts = (cell.subject.timeout and f"{cell.subject.timeout:g}s" for cell in (before, after))
        yield "changed", _became("timeout", *timeouts)


def _permission_differences(before: Subject, after: Subject, looser: Kind) -> Iterator[Difference]:
    for key, verb, was, now in (
        ("writable", "change", before.writable, after.writable),
        ("reachable", "reach", before.reachable, after.reachable),
    ):
        if added := [name for name in now if name not in was]:
            yield looser, f"{key}: its tests may now really {verb} {', '.join(added)}"
        if removed := [name for name in was if name not in now]:
            yield "changed", f"{key}: its tests may no longer {verb} {', '.join(removed)}"
    if before.unconfined != after.unconfined:
        permission = "start child processes and reach any server where the kernel cannot confine them"
        if after.unconfined:
            yield looser, f"unconfined: its tests may now {permission}"
        else:
            yield "changed", f"unconfined: its tests may no longer {permission}"


def _earlier_store_differences(
    before: Subject, after: Subject, altered: Altered, looser: Kind
) -> Iterator[Difference]:
    was, now = (dict.fromkeys(map(posixpath.normpath, each.upgrades_from)) for each in (before, after))
    if dropped := [path for path in was if not any(f"{path}/".startswith(f"{each}/") for each in now)]:
        yield looser, f"upgrades_from: no longer opens {some_of(dropped, 10)}"
    if files := [file for path in was if path not in dropped for file in altered(before.file.folder, path)]:
        yield looser, f"upgrades_from: changes or deletes {some_of(dict.fromkeys(files), 10)}"
    if added := [path for path in now if path not in was]:
        yield "changed", f"upgrades_from: now opens {some_of(added, 10)}"


def _is_within(name: str, sources: tuple[str, ...]) -> bool:
    """Whether the spelling alone shows that a path or an importable name is part of these sources."""
    name = posixpath.normpath(name)
    return any(
        f"{name}/".startswith(f"{source}/")
        or (source == "." and not name.startswith(("..", "/")))
        or (name.startswith(f"{source}.") and "/" not in name)
        for source in map(posixpath.normpath, sources)
    )


def _is_tighter(before: Budget | None, after: Budget | None) -> bool:
    if before is None or after is None:
        return before is None
    return (before.of, before.stat) == (after.of, after.stat) and after.at_most < before.at_most


def _became(what: str, before: object, after: object) -> str:
    return f"{what}: {before or 'none'} → {after or 'none'}"
