"""From the text of `invariants.yaml` to a Registry, or to every problem in it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ..errors import BadInput
from . import limits, yaml_tree
from .files import read_text, shown
from .registry import FILE_NAME, STATS, Budget, BuiltIn, Cell, CellKey, Invariant, Registry, Subject
from .spelling import nearest, quoted, suggestion
from .statuses import Gate
from .yaml_reader import Field, Reader

VERSION = 1
TOP_KEYS = ("version", "levels", "output", "issue_url", "subjects", "invariants")
SUBJECT_KEYS = ("kind", "adapter", "timeout", "external")
INVARIANT_KEYS = (
    *("claim", "class", "applies_to", "enforced", "requires", "proven_by"),
    *("tracked", "exempt", "violated_once", "with", "budget"),
)
EXEMPTION_KEYS = ("reason", "proven_by", "until")
BUDGET_KEYS = ("at_most", "of", "stat")
CLASSES = ("safety", "liveness")
RESERVED_LEVELS = ("gate", "requires")
"""A status entry has these keys beside its levels."""
ADAPTER_PATTERN = r"[^\x00-\x1f]+:[^\s:/\\]+"
ISSUE_URL_PATTERN = r"https?://\S*\{\}\S*"

Fields = Mapping[str, Field]


def find_registry(folders: Iterable[Path], *, option: str) -> Path:
    """The registry in the first of these folders that has one. `option` is how a user names another."""
    folders = list(folders)
    for folder in folders:
        for name in (FILE_NAME, "invariants.yml"):
            if (folder / name).exists():
                return folder / name
    where = f"{folders[0]}{' or above it' if len(folders) > 1 else ''}"
    raise BadInput(
        f"There is no {FILE_NAME} in {where}. Create one with `storage-invariants init`, "
        f"or name yours with {option}."
    )


def load_registry(path: Path, built_ins: Mapping[str, BuiltIn]) -> Registry:
    text = read_text(path)
    if text is None:
        raise BadInput(f"{shown(path)}: no such file. Create it with `storage-invariants init`.")
    return parse_registry(text, path, built_ins)


def parse_registry(text: str, path: Path, built_ins: Mapping[str, BuiltIn], *, label: str = "") -> Registry:
    """The registry that `text` would be at `path`, which need not exist."""
    path, label = Path(os.path.abspath(path)), label or shown(path)
    read = Reader(label)
    top = read.mapping(Field("the registry", 1, yaml_tree.parse(text, label)), TOP_KEYS)
    read.version(top, VERSION)
    for key in ("subjects", "invariants"):
        if key not in top:
            read.complain(1, f"the registry has no '{key}:' section. Add one.")
    levels = _levels(read, top.get("levels"))
    subjects = {name: _subject(read, field) for name, field in read.mapping(top.get("subjects")).items()}
    cells = _Invariants(read, built_ins, levels, subjects).cells(top.get("invariants"))
    output = _shaped(read, top.get("output"), r"[^\x00-\x1f]+", "a folder, such as docs/coverage")
    issue_url = _shaped(read, top.get("issue_url"), ISSUE_URL_PATTERN, "a web address with {} for the number")
    read.finish()
    return Registry(
        path=path,
        label=label,
        levels=levels,
        output=path.parent / (output or "docs/coverage"),
        issue_url=issue_url,
        subjects=subjects,
        invariants={cell.invariant.id: cell.invariant for cell in cells.values()},
        cells=cells,
    )


def _shaped(read: Reader, field: Field | None, pattern: str, shape: str) -> str:
    text = read.text(field)
    if field and text and (len(text) > 2000 or not re.fullmatch(pattern, text)):
        read.complain(field.line, f"{field.key} must be {shape}, not {quoted(text)}.")
    return text


def _levels(read: Reader, field: Field | None) -> tuple[str, ...]:
    levels: list[str] = []
    for item in read.some_items(field) if field else ():
        name = read.name(item)
        if len(levels) == limits.LEVELS:
            read.complain(item.line, f"levels is over the limit of {limits.LEVELS}.")
            break
        if name in RESERVED_LEVELS:
            read.complain(item.line, f"the status file keeps the word {name!r} for itself. Rename the level.")
        elif name in levels:
            read.complain(item.line, f"the level {name!r} is listed twice. Keep one.")
        elif name:
            levels.append(name)
    return tuple(levels) or ("unit",)


def _subject(read: Reader, field: Field) -> Subject:
    fields = read.mapping(field, SUBJECT_KEYS)
    subject = Subject(
        name=field.key,
        line=field.line,
        kind=read.name(fields.get("kind")),
        adapter=_shaped(read, fields.get("adapter"), ADAPTER_PATTERN, "path/file.py:Name or module:Name"),
        timeout=read.quantity(fields.get("timeout"), "duration"),
        external=read.boolean(fields.get("external"), default=False),
    )
    if subject.external and subject.adapter:
        read.complain(field.line, f"{field.key} is external, so its adapter would never be judged. Keep one.")
    return subject


@dataclass
class _Invariants:
    """Reads the `invariants:` section, given what the rest of the registry declares."""

    read: Reader
    built_ins: Mapping[str, BuiltIn]
    levels: tuple[str, ...]
    subjects: Mapping[str, Subject]

    def __post_init__(self) -> None:
        self._groups: dict[str, list[Subject]] = {}
        for subject in self.subjects.values():
            for name in {subject.name, subject.kind} - {""}:
                self._groups.setdefault(name, []).append(subject)
        self._adapted = {name: subject for name, subject in self.subjects.items() if subject.adapter}

    def cells(self, section: Field | None) -> dict[CellKey, Cell]:
        cells: dict[CellKey, Cell] = {}
        for field in self.read.mapping(section).values():
            fields = self.read.mapping(field, INVARIANT_KEYS)
            cells.update((cell.key, cell) for cell in self._cells_of(self._invariant(field, fields), fields))
            if len(cells) * len(self.levels) > limits.CELLS_TIMES_LEVELS:
                limit = f"{limits.CELLS_TIMES_LEVELS:,}"
                self.read.complain(field.line, f"cells times levels is over the limit of {limit}.")
                break
        return cells

    def _invariant(self, field: Field, fields: Fields) -> Invariant:
        read, built_in = self.read, self.built_ins.get(field.key)
        named = read.some_items(fields["requires"]) if "requires" in fields else []
        chosen = [read.choice(item, self.levels, "level") for item in named]
        requires = tuple(dict.fromkeys(level for level in chosen if level))
        return Invariant(
            id=field.key,
            line=field.line,
            claim=self._claim(field, fields),
            required=requires or self.levels[:1],
            requires=requires,
            class_=read.choice(fields.get("class"), CLASSES, "class")
            or (built_in.class_ if built_in else ""),
            built_in=built_in is not None,
            settings=self._settings(field.key, fields.get("with")),
            budget=self._budget(field.key, fields["budget"]) if "budget" in fields else None,
            violated_once=tuple(read.prose(item) for item in read.items(fields.get("violated_once"))),
        )

    def _claim(self, field: Field, fields: Fields) -> str:
        if built_in := self.built_ins.get(field.key):
            if "claim" in fields:
                message = f"{field.key} is built in and brings its claim. Remove yours, or choose another id."
                self.read.complain(fields["claim"].line, message)
            return built_in.claim
        if "claim" not in fields:
            near = nearest(field.key, self.built_ins)
            hint = f"Did you mean the built-in {near!r}?" if near else "Say in a sentence what must hold."
            self.read.complain(field.line, f"{field.key} is not built in, so it needs a claim. {hint}")
        return self.read.prose(fields.get("claim"))

    def _settings(self, invariant: str, field: Field | None) -> dict[str, float]:
        built_in = self.built_ins.get(invariant)
        known = {setting.name: setting for setting in built_in.settings} if built_in else {}
        if field and not known:
            if self.read.mapping(field):
                self.read.complain(field.line, f"{invariant} takes no settings. Remove 'with'.")
            return {}
        values = {
            name: self.read.quantity(given, known[name].kind, minimum=known[name].minimum)
            for name, given in self.read.mapping(field, known).items()
        }
        return {name: value for name, value in values.items() if value is not None}

    def _budget(self, invariant: str, field: Field) -> Budget | None:
        read, fields = self.read, self.read.mapping(field, BUDGET_KEYS)
        if invariant in self.built_ins:
            read.complain(field.line, f"{invariant} is a check, not a benchmark. Remove the budget.")
        elif "at_most" not in fields:
            read.complain(field.line, "a budget needs at_most, such as 50ms, or 3x together with 'of'.")
        elif fields["at_most"].node.text.endswith("x") and "of" not in fields:
            read.complain(field.line, "a ratio needs 'of', a pattern that names the other benchmark.")
        elif at_most := read.quantity(fields["at_most"], "ratio" if "of" in fields else "duration"):
            stat = read.choice(fields.get("stat"), STATS, "stat")
            return Budget(at_most, read.text(fields.get("of")), stat or "median")
        return None

    def _cells_of(self, invariant: Invariant, fields: Fields) -> list[Cell]:
        read = self.read
        before = read.complaints
        subjects = self._applies_to(invariant, fields.get("applies_to"))
        # After a mistake in applies_to, blaming each subject that it left out would only be noise.
        scope = subjects if read.complaints == before else self.subjects
        proven_by, tracked, exempt = (
            self._per_subject(invariant, fields.get(key), scope) for key in ("proven_by", "tracked", "exempt")
        )
        gate: Gate = "enforced" if read.boolean(fields.get("enforced"), default=True) else "advisory"
        cells = []
        for name, subject in subjects.items():
            patterns = self._patterns(proven_by.get(name))
            if name in exempt and name in tracked:
                read.complain(exempt[name].line, f"{name} is both tracked and exempt. Keep one.")
            if name in exempt:
                cells.append(self._exempt_cell(invariant, subject, exempt[name]))
            elif gap := tracked.get(name):
                cells.append(Cell(invariant, subject, "tracked", gap.line, patterns, read.prose(gap)))
            else:
                cells.append(Cell(invariant, subject, gate, invariant.line, patterns))
        return cells

    def _applies_to(self, invariant: Invariant, field: Field | None) -> Mapping[str, Subject]:
        if field is None:
            subjects = self._adapted if invariant.built_in else self.subjects
            if not subjects:
                fix = "Give a subject an adapter." if invariant.built_in else "Declare a subject."
                self.read.complain(invariant.line, f"{invariant.id} applies to no subject. {fix}")
            return subjects
        found = {}
        for name, line in {self.read.text(item): item.line for item in self.read.some_items(field)}.items():
            if name and name not in self._groups:
                hint = suggestion(name, self._groups)
                self.read.complain(line, f"applies_to {quoted(name)} matches no kind or subject. {hint}")
            found.update({subject.name: subject for subject in self._groups.get(name, ())})
        return found

    def _per_subject(self, invariant: Invariant, field: Field | None, scope: Mapping[str, Subject]) -> Fields:
        entries = self.read.mapping(field)
        for name, entry in entries.items():
            if name not in scope:
                hint = suggestion(name, scope)
                self.read.complain(entry.line, f"{invariant.id} does not apply to {name!r}. {hint}")
        return entries

    def _patterns(self, field: Field | None) -> tuple[str, ...]:
        items = self.read.some_items(field) if field else []
        return tuple(dict.fromkeys(self.read.text(item) for item in items))

    def _exempt_cell(self, invariant: Invariant, subject: Subject, field: Field) -> Cell:
        fields = self.read.mapping(field, EXEMPTION_KEYS) if field.node.kind == "mapping" else {}
        if "reason" not in fields:
            message = f"the exemption of {field.key} has no reason. Write it as {field.key}: {{reason: ...}}."
            self.read.complain(field.line, message)
        patterns, reason = self._patterns(fields.get("proven_by")), self.read.prose(fields.get("reason"))
        return Cell(
            invariant, subject, "exempt", field.line, patterns, reason, self._day(fields.get("until"))
        )

    def _day(self, field: Field | None) -> date | None:
        if field is None or not (text := self.read.text(field)):
            return None
        try:
            # Newer Pythons read more forms than this one, and a registry must mean the same on each.
            return date.fromisoformat(text if re.fullmatch(r"\d{4}-\d\d-\d\d", text) else "")
        except ValueError:
            self.read.complain(field.line, f"until must be a day such as 2027-06-30, not {quoted(text)}.")
            return None
