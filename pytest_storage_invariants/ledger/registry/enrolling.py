"""Adding a subject and its built-in checks to a registry's text, with every other cell left as it was."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from ...core.check import Check
from ...core.errors import BadInput
from ..text.yaml_editor import Editor, Place
from .loader import parse_registry
from .model import Cell, CellKey, Registry


@dataclass(frozen=True)
class Enrolment:
    subject: str
    declaration: Mapping[str, object]
    """Its keys under `subjects`. Unused if it is declared already."""
    gaps: Mapping[str, str]
    """For each check that is to apply to it, why the cell is tracked. Empty for one to enforce."""
    except_at: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each check, the sites of its source that fail today."""


def enrol(text: str, path: Path, built_ins: Mapping[str, Check], new: Enrolment) -> tuple[str, Registry]:
    """The registry's new text, and what it declares. Raises BadInput if no edit has just that effect."""
    before = parse_registry(text, path, built_ins)
    try:
        edited = _Edit(Editor(text), before, built_ins, new).apply()
        after = parse_registry(edited, path, built_ins)
        if _is_as_meant(before, after, new):
            return edited, after
    except (BadInput, yaml.YAMLError):
        pass
    raise BadInput(
        f"{before.label}: {new.subject} cannot be added without changing other cells, as happens when "
        "invariants share a YAML anchor. Nothing was written. Add it by hand, then run `pytest --invariants`."
    )


@dataclass
class _Edit:
    editor: Editor
    before: Registry
    built_ins: Mapping[str, Check]
    new: Enrolment

    def __post_init__(self) -> None:
        root = self.before.files[0]
        self._is_declared = self.new.subject in self.before.subjects
        self._others = [
            s for s in self.before.subjects.values() if s.file is root and s.name != self.new.subject
        ]
        self._cells: dict[str, list[Cell]] = {}
        for cell in self.before.cells.values():
            if cell.file is root:
                self._cells.setdefault(cell.invariant.id, []).append(cell)

    def apply(self) -> str:
        root, new = self.editor.root, self.new
        section = root.child("invariants")
        for name, cells in self._cells.items():
            if section and (place := section.child(name)):
                self._amend(place, cells)
        additions: dict[str, Mapping[str, object]] = {
            "subjects": {} if self._is_declared else {new.subject: dict(new.declaration)},
            "invariants": {name: self._declaration(name) for name in new.gaps if name not in self._cells},
        }
        claims = {name: self.built_ins[name].claim for name in new.gaps}
        absent = {}
        for key, entries in additions.items():
            if entries and (place := root.child(key)):
                self.editor.add_keys(place, entries, claims if key == "invariants" else {})
            elif entries:
                absent[key] = entries
        if absent:
            self.editor.add_keys(root, absent, {})
        return self.editor.result()

    def _declaration(self, check_id: str) -> dict[str, object]:
        fields: dict[str, object] = {}
        if any(subject.is_checkable for subject in self._others):
            fields["applies_to"] = [self.new.subject]
        if gap := self.new.gaps[check_id]:
            fields["tracked"] = {self.new.subject: gap}
        if sites := self.new.except_at.get(check_id):
            fields["except_at"] = {self.new.subject: list(sites)}
        return fields

    def _amend(self, place: Place, cells: list[Cell]) -> None:
        """Bring the subject into an invariant of the file, or keep it out."""
        subject, invariant = self.new.subject, cells[0].invariant
        names = [cell.subject.name for cell in cells]
        joins, applies_to = invariant.id in self.new.gaps, place.child("applies_to")
        misfits = invariant.built_in and not self.built_ins[invariant.id].fits_source
        if not joins and (self._is_declared or (misfits and "source" in self.new.declaration)):
            return
        fields: dict[str, object] = {}
        if not joins:
            if applies_to is None:
                fields["applies_to"] = names
        elif applies_to is None:
            if place.is_alias or place.child("<<"):  # It may inherit an applies_to.
                fields["applies_to"] = [*names, subject]
        elif applies_to.is_alias:
            self.editor.set_list(applies_to, [*names, subject])
        else:
            self.editor.add_item(applies_to, subject)
        if gap := self.new.gaps.get(invariant.id):
            tracked = place.child("tracked")
            if tracked is None:
                inherited = {cell.subject.name: cell.note for cell in cells if cell.gate == "tracked"}
                fields["tracked"] = {**inherited, subject: gap}
            elif not tracked.is_text:
                self.editor.add_keys(tracked, {subject: gap}, {})
        if sites := self.new.except_at.get(invariant.id):
            if except_at := place.child("except_at"):
                self.editor.add_keys(except_at, {subject: list(sites)}, {})
            else:
                fields["except_at"] = {subject: list(sites)}
        if fields:
            self.editor.add_keys(place, fields, {})


def _is_as_meant(before: Registry, after: Registry, new: Enrolment) -> bool:
    added = {CellKey(check_id, new.subject): gap for check_id, gap in new.gaps.items()}
    if after.cells.keys() != before.cells.keys() | added.keys():
        return False
    if any(_without_lines(cell) != _without_lines(after.cells[key]) for key, cell in before.cells.items()):
        return False
    return all(after.cells[key].gate == "tracked" for key, gap in added.items() if gap)


def _without_lines(cell: Cell) -> Cell:
    return replace(
        cell, line=0, invariant=replace(cell.invariant, line=0), subject=replace(cell.subject, line=0)
    )
