"""`status.yaml`: each cell's gate and last committed statuses. It is a record, never evidence."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby

from . import yaml_tree
from .registry import Cell, CellKey, Registry
from .statuses import GATES, STATUSES, Gate, Status, holds
from .yaml_reader import Field, Reader

VERSION = 1
_SAFE_UNQUOTED = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z_].*", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    gate: Gate
    requires: tuple[str, ...]
    statuses: Mapping[str, Status]
    """In the order of the registry's levels."""
    requires_any: tuple[str, ...] = ()

    @property
    def demanded(self) -> tuple[str, ...]:
        """The levels that must prove the cell: all of them or, with `requires_any`, one."""
        return self.requires or self.requires_any or tuple(self.statuses)[:1]

    @property
    def required(self) -> tuple[str, ...]:
        """The levels that the cell rests on. With `requires_any`, those that cover it, if any does."""
        covering = tuple(level for level in self.requires_any if self.statuses.get(level) == "covered")
        return covering or self.demanded

    @property
    def holds(self) -> bool:
        return self.gate != "exempt" and holds(self.statuses.items(), self.required)


Entries = Mapping[CellKey, Entry]
Statuses = Mapping[CellKey, Mapping[str, Status]]


def entries_for(registry: Registry, statuses: Statuses) -> dict[CellKey, Entry]:
    """An entry for each cell of the registry, with these statuses and `missing` for the rest."""
    entries = {}
    for key, cell in registry.cells.items():
        if cell.gate == "exempt":
            entries[key] = Entry("exempt", (), {})
        else:
            known = statuses.get(key, {})
            levels = {level: known.get(level, "missing") for level in registry.levels}
            entries[key] = Entry(cell.gate, _requires(cell, registry), levels, cell.invariant.requires_any)
    return entries


def _requires(cell: Cell, registry: Registry) -> tuple[str, ...]:
    """An included file may have another first level than the whole, which the entry must then spell out."""
    invariant = cell.invariant
    if invariant.requires_any or invariant.required == registry.levels[:1]:
        return invariant.requires
    return invariant.required


def statuses_in(entries: Entries) -> dict[CellKey, Mapping[str, Status]]:
    return {key: entry.statuses for key, entry in entries.items()}


def render_status(entries: Entries) -> str:
    # Sorted, and one line to a cell, so that a flip is a one-line diff and a reordered registry is none.
    keys = sorted(entries, key=lambda key: (key.subject, key.invariant))
    blocks = [
        f"  {_name(subject)}:\n" + "".join(f"    {_name(k.invariant)}: {_entry(entries[k])}\n" for k in group)
        for subject, group in groupby(keys, key=lambda key: key.subject)
    ]
    subjects = "\n" + "\n".join(blocks) if blocks else " {}\n"
    return f"version: {VERSION}\nsubjects:{subjects}"


def _entry(entry: Entry) -> str:
    parts = [f"gate: {entry.gate}"]
    if entry.requires:
        parts.append(f"requires: [{', '.join(map(_name, entry.requires))}]")
    if entry.requires_any:
        parts.append(f"requires_any: [{', '.join(map(_name, entry.requires_any))}]")
    parts += [f"{_name(level)}: {status}" for level, status in entry.statuses.items()]
    return "{" + ", ".join(parts) + "}"


def _name(name: str) -> str:
    return name if _SAFE_UNQUOTED.fullmatch(name) else f'"{name}"'


def parse_status(text: str, label: str) -> dict[CellKey, Entry]:
    read = Reader(label)
    top = read.mapping(Field("the status file", 1, yaml_tree.parse(text, label)), ("version", "subjects"))
    read.version(top, VERSION)
    if "subjects" not in top:
        read.complain(1, "the status file has no 'subjects:' section.")
    entries = {
        CellKey(invariant, subject): _read_entry(read, field)
        for subject, cells in read.mapping(top.get("subjects")).items()
        for invariant, field in read.mapping(cells).items()
    }
    read.finish()
    return entries


def _read_entry(read: Reader, field: Field) -> Entry:
    fields = read.mapping(field)
    if "gate" not in fields:
        read.complain(field.line, f"{field.key} has no gate.")
    gate = read.choice(fields.pop("gate", None), GATES, "gate") or "enforced"
    requires = tuple(read.name(item) for item in read.items(fields.pop("requires", None)))
    # A level may have this name, and its value is then no list.
    listed = "requires_any" in fields and fields["requires_any"].node.kind == "list"
    requires_any = tuple(map(read.name, read.items(fields.pop("requires_any")))) if listed else ()
    statuses = {level: read.choice(given, STATUSES, "status") or "missing" for level, given in fields.items()}
    return Entry(gate, requires, statuses, requires_any)
