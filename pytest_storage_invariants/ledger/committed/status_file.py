"""`status.yaml`: each cell's gate and last committed statuses. It is a record, never evidence."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from ..registry.model import Cell, CellKey, Registry
from ..registry.site_names import canonical
from ..statuses import GATES, STATUSES, Gate, Status, holds
from ..text import yaml_tree
from ..text.yaml_reader import Field, Reader
from .scalars import name_list, plain_name, text_list
from .site_section import read_sites, render_sites
from .sites import Sites

VERSION = 4
_OPERATIONS = "optional operations"
_EXCEPT_AT = "except at"
"""A level's name has no space, so these keys never clash with one."""
_UNKNOWN = "unknown"


@dataclass(frozen=True)
class Entry:
    gate: Gate
    requires: tuple[str, ...]
    statuses: Mapping[str, Status]
    """In the order of the registry's levels."""
    requires_any: tuple[str, ...] = ()
    operations: tuple[str, ...] | None = ()
    """The adapter's optional operations that its check exercised when it last held. None if unknown."""
    external: bool = False
    """Whether its subject is external."""
    except_at: tuple[str, ...] = ()
    sites: Sites = dataclasses.field(default_factory=dict)

    @cached_property
    def demanded(self) -> tuple[str, ...]:
        """The levels that must prove the cell: all of them or, with `requires_any`, one."""
        return self.requires or self.requires_any or tuple(self.statuses)[:1]

    @cached_property
    def required(self) -> tuple[str, ...]:
        """The levels that the cell rests on. With `requires_any`, those that cover it, if any does."""
        covering = tuple(level for level in self.requires_any if self.statuses.get(level) == "covered")
        return covering or self.demanded

    @cached_property
    def holds(self) -> bool:
        return self.gate != "exempt" and holds(self.statuses.items(), self.required)


Entries = Mapping[CellKey, Entry]
Statuses = Mapping[CellKey, Mapping[str, Status]]


class StatusFile(NamedTuple):
    version: int
    entries: Entries


def entries_for(
    registry: Registry,
    statuses: Statuses,
    operations: Mapping[CellKey, tuple[str, ...]] = {},
    sites: Mapping[CellKey, Sites] = {},
    before: Mapping[CellKey, Entry] = {},
) -> dict[CellKey, Entry]:
    """An entry for each cell of the registry. A result that is not given is as `before`, or `missing`."""
    entries = {}
    for key, cell in registry.cells.items():
        if cell.gate == "exempt":
            entries[key] = Entry("exempt", (), {}, external=cell.subject.external)
            continue
        was = before.get(key) or Entry(cell.gate, (), {})
        known = {**was.statuses, **statuses.get(key, {})}
        levels = {level: known.get(level, "missing") for level in registry.levels}
        exercised = operations.get(key, was.operations) if cell.has_check else ()
        if exercised is None and levels[cell.home_level] != "covered":
            exercised = ()
        record = sites.get(key, was.sites) if cell.has_check and cell.subject.source else {}
        requires, choices = _requires(cell, registry), cell.invariant.requires_any
        entries[key] = Entry(
            cell.gate, requires, levels, choices, exercised, cell.subject.external, cell.except_at, record
        )
    return entries


def _requires(cell: Cell, registry: Registry) -> tuple[str, ...]:
    """An included file may have another first level than the whole, which the entry must then spell out."""
    invariant = cell.invariant
    if invariant.requires_any or invariant.required == registry.levels[:1]:
        return invariant.requires
    return invariant.required


def committed_sites(entries: Entries, key: CellKey) -> Sites:
    return entries[key].sites if key in entries else {}


def reconciled(registry: Registry, entries: Entries) -> dict[CellKey, Entry]:
    """An entry for each cell of the registry, with the results that these entries hold."""
    return entries_for(registry, {}, before=entries)


def render_status(entries: Entries) -> str:
    # Sorted, and one line to a cell, so that a flip is a one-line diff and a reordered registry is none.
    keys = sorted(entries, key=lambda key: (key.subject, key.invariant))
    blocks = [
        f"  {plain_name(subject)}:\n"
        + "".join(f"    {plain_name(k.invariant)}: {_entry(entries[k])}\n" for k in group)
        for subject, group in groupby(keys, key=lambda key: key.subject)
    ]
    subjects = "\n" + "\n".join(blocks) if blocks else " {}\n"
    names = dict.fromkeys(key.subject for key in keys if entries[key].external)
    external = "".join(["external:\n", *(f"  - {plain_name(name)}\n" for name in names)]) if names else ""
    sites = render_sites((key, entries[key].sites) for key in keys)
    return f"version: {VERSION}\n{external}subjects:{subjects}{sites}"


def _entry(entry: Entry) -> str:
    parts = [f"gate: {entry.gate}"]
    if entry.requires:
        parts.append(f"requires: {name_list(entry.requires)}")
    if entry.requires_any:
        parts.append(f"requires_any: {name_list(entry.requires_any)}")
    parts += [f"{plain_name(level)}: {status}" for level, status in entry.statuses.items()]
    if entry.operations != ():
        parts.append(
            f"{_OPERATIONS}: {_UNKNOWN if entry.operations is None else name_list(entry.operations)}"
        )
    if entry.except_at:
        parts.append(f"{_EXCEPT_AT}: {text_list(entry.except_at)}")
    return "{" + ", ".join(parts) + "}"


def parse_status(text: str, label: str) -> StatusFile:
    read = Reader(label)
    document = Field("the status file", 1, yaml_tree.parse(text, label))
    top = read.mapping(document, ("version", "external", "subjects", "sites"))
    version = read.version(top, VERSION)
    if "subjects" not in top:
        read.complain(1, "the status file has no 'subjects:' section.")
    external = set(map(read.name, read.items(top.get("external"))))
    entries = {
        CellKey(invariant, subject): _read_entry(read, field, external=subject in external)
        for subject, cells in read.mapping(top.get("subjects")).items()
        for invariant, field in read.mapping(cells).items()
    }
    for key, sites in read_sites(read, top.get("sites")).items():
        if key in entries:
            entries[key] = replace(entries[key], sites=sites)
    read.finish()
    return StatusFile(version, entries)


def _read_entry(read: Reader, field: Field, *, external: bool) -> Entry:
    fields = read.mapping(field, also=(_OPERATIONS, _EXCEPT_AT))
    if "gate" not in fields:
        read.complain(field.line, f"{field.key} has no gate.")
    gate = read.choice(fields.pop("gate", None), GATES, "gate") or "enforced"
    requires = tuple(read.name(item) for item in read.items(fields.pop("requires", None)))
    # A level may have this name, and its value is then no list.
    listed = "requires_any" in fields and fields["requires_any"].node.kind == "list"
    requires_any = tuple(map(read.name, read.items(fields.pop("requires_any")))) if listed else ()
    exercised = fields.pop(_OPERATIONS, None)
    is_unknown = exercised and exercised.node.text == _UNKNOWN
    operations = None if is_unknown else tuple(map(read.name, read.items(exercised)))
    sites = tuple(sorted({canonical(read.text(item)) for item in read.items(fields.pop(_EXCEPT_AT, None))}))
    statuses = {level: read.choice(given, STATUSES, "status") or "missing" for level, given in fields.items()}
    return Entry(gate, requires, statuses, requires_any, operations, external, sites)
