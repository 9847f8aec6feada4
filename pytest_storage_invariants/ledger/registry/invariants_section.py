"""The `invariants:` section of one registry file, as cells."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date

from ...core.check import Check
from ..statuses import Gate
from ..text import limits
from ..text.spelling import nearest, quoted, suggestion
from ..text.yaml_reader import Field, Reader
from .model import STATS, Budget, Cell, CellKey, Invariant, RegistryFile, Subject
from .site_names import canonical

INVARIANT_KEYS = (
    *("claim", "class", "family", "applies_to", "enforced", "requires", "requires_any", "proven_by"),
    *("tracked", "exempt", "except_at", "violated_once", "with", "budget"),
)
EXEMPTION_KEYS = ("reason", "proven_by", "until")
KNOWN_FAULT_KEYS = ("site", "reason")
BUDGET_KEYS = ("at_most", "of", "stat")
CLASSES = ("safety", "liveness")
SITE_PATTERN = r"[^\x00-\x1f]+:[^\s:/\\]+"
_SOURCES_ONLY = "It fits only a subject with a source."

Fields = Mapping[str, Field]


@dataclass
class InvariantsSection:
    """Reads the `invariants:` section, given what the rest of its file declares."""

    read: Reader
    built_ins: Mapping[str, Check]
    file: RegistryFile
    subjects: Mapping[str, Subject]
    has_includes: bool

    def __post_init__(self) -> None:
        self._groups: dict[str, list[Subject]] = {}
        for subject in self.subjects.values():
            for name in {subject.name, subject.kind} - {""}:
                self._groups.setdefault(name, []).append(subject)
        self._checkable = {name: subject for name, subject in self.subjects.items() if subject.is_checkable}
        self._scope_hint = " An invariant applies only to the subjects of its own file." * self.has_includes

    def cells(self, section: Field | None) -> dict[CellKey, Cell]:
        cells: dict[CellKey, Cell] = {}
        for field in self.read.mapping(section).values():
            fields = self.read.mapping(field, INVARIANT_KEYS)
            cells.update((cell.key, cell) for cell in self._cells_of(self._invariant(field, fields), fields))
            if len(cells) * len(self.file.levels) > limits.CELLS_TIMES_LEVELS:
                limit = f"{limits.CELLS_TIMES_LEVELS:,}"
                self.read.complain(field.line, f"cells times levels is over the limit of {limit}.")
                break
        return cells

    def _invariant(self, field: Field, fields: Fields) -> Invariant:
        # A claim makes the invariant the team's own, so a new built-in check never takes over its id.
        read, built_in = self.read, None if "claim" in fields else self.built_ins.get(field.key)
        if "requires_any" in fields:
            line = fields["requires_any"].line
            if "requires" in fields:
                read.complain(line, f"{field.key} has both requires and requires_any. Keep one.")
            elif "requires_any" in self.file.levels:
                read.complain(line, "the status file needs the word 'requires_any' here. Rename that level.")
        return Invariant(
            id=field.key,
            file=self.file,
            line=field.line,
            claim=built_in.claim if built_in else self._own_claim(field, fields),
            requires=self._levels(fields.get("requires")),
            requires_any=self._levels(fields.get("requires_any")),
            named_family=read.prose(fields.get("family")),
            class_=read.choice(fields.get("class"), CLASSES, "class")
            or (built_in.class_ if built_in else ""),
            built_in=built_in is not None,
            usual_fix=built_in.fix if built_in else "",
            settings=self._settings(field.key, built_in, fields.get("with")),
            budget=self._budget(field.key, built_in, fields["budget"]) if "budget" in fields else None,
            violated_once=tuple(read.prose(item) for item in read.items(fields.get("violated_once"))),
        )

    def _levels(self, field: Field | None) -> tuple[str, ...]:
        named = self.read.some_items(field) if field else []
        chosen = [self.read.choice(item, self.file.levels, "level") for item in named]
        return tuple(dict.fromkeys(level for level in chosen if level))

    def _own_claim(self, field: Field, fields: Fields) -> str:
        if "claim" not in fields:
            near = nearest(field.key, self.built_ins)
            hint = f"Did you mean the built-in {near!r}?" if near else "Say in a sentence what must hold."
            self.read.complain(field.line, f"{field.key} is not built in, so it needs a claim. {hint}")
        return self.read.prose(fields.get("claim"))

    def _settings(self, invariant: str, built_in: Check | None, field: Field | None) -> dict[str, float]:
        known = {setting.name: setting for setting in built_in.settings} if built_in else {}
        if field and not known:
            if self.read.mapping(field):
                message = f"{invariant} takes no settings. Remove 'with'."
                if not built_in and invariant in self.built_ins:
                    message += " Or remove its claim, which makes it your own and not the built-in check."
                self.read.complain(field.line, message)
            return {}
        values = {
            name: self.read.quantity(given, known[name].kind, minimum=known[name].minimum)
            for name, given in self.read.mapping(field, known).items()
        }
        return {name: value for name, value in values.items() if value is not None}

    def _budget(self, invariant: str, built_in: Check | None, field: Field) -> Budget | None:
        read, fields = self.read, self.read.mapping(field, BUDGET_KEYS)
        if built_in:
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
        proven_by = self._per_subject(invariant, fields.get("proven_by"), scope)
        except_at = self._per_subject(invariant, fields.get("except_at"), scope)
        exempt = self._per_subject(invariant, fields.get("exempt"), scope)
        if "tracked" in fields and fields["tracked"].node.kind == "text":
            tracked: Fields = {name: fields["tracked"] for name in subjects if name not in exempt}
        else:
            tracked = self._per_subject(invariant, fields.get("tracked"), scope)
        gate: Gate = "enforced" if read.boolean(fields.get("enforced"), default=True) else "advisory"
        cells = []
        for name, subject in subjects.items():
            patterns = self._patterns(proven_by.get(name))
            faults = self._known_faults(invariant, subject, except_at[name]) if name in except_at else {}
            sites, reasons = tuple(sorted(faults)), {site: why for site, why in faults.items() if why}
            if name in exempt and name in tracked:
                read.complain(exempt[name].line, f"{name} is both tracked and exempt. Keep one.")
            if name in exempt:
                cells.append(self._exempt_cell(invariant, subject, exempt[name]))
            elif gap := tracked.get(name):
                note = read.prose(gap)
                cells.append(
                    Cell(invariant, subject, "tracked", gap.line, patterns, note, None, sites, reasons)
                )
            else:
                cells.append(
                    Cell(invariant, subject, gate, invariant.line, patterns, "", None, sites, reasons)
                )
        return cells

    def _known_faults(self, invariant: Invariant, subject: Subject, field: Field) -> dict[str, str]:
        """Return each site of a subject's `except_at` with its reason, which may be empty."""
        if not (invariant.built_in and subject.source):
            lack = f"{subject.name} has no source" if invariant.built_in else f"{invariant.id} is your own"
            message = f"except_at is for a built-in check on a source, and {lack}. Use 'tracked' for a gap."
            self.read.complain(field.line, message)
        shape = "a list of sites, each path:qualified.name"
        faults: dict[str, str] = {}
        for item in self.read.items(field):
            is_mapping = item.node.kind == "mapping"
            fields = self.read.mapping(item, KNOWN_FAULT_KEYS) if is_mapping else {"site": item}
            if "site" not in fields:
                message = "an entry of except_at has no site. Write {site: path:qualified.name, reason: ...}."
                self.read.complain(item.line, message)
            expected = "path:qualified.name" if is_mapping else shape
            site = canonical(self.read.shaped(fields.get("site"), SITE_PATTERN, expected))
            faults[site] = self.read.prose(fields.get("reason")) or faults.get(site, "")
        return faults

    def _fits(self, invariant: Invariant, subject: Subject) -> bool:
        if not invariant.built_in:
            return True
        check = self.built_ins[invariant.id]
        fits_its_form = check.fits_source if subject.source else check.fits_adapter
        return fits_its_form and not check.misfit_under(subject.assume)

    def _ruled_out(self, invariant: Invariant, subjects: Iterable[Subject]) -> str:
        """Return the complaint about a subject whose assumption rules the check out, if there is one."""
        for subject in subjects if invariant.built_in else ():
            if reason := self.built_ins[invariant.id].misfit_under(subject.assume):
                return f"It does not fit {subject.name}: {reason}. Remove it, or the subject's 'assume'."
        return ""

    def _applies_to(self, invariant: Invariant, field: Field | None) -> Mapping[str, Subject]:
        if field is None:
            subjects = {name: each for name, each in self.subjects.items() if each.has_cells}
            if invariant.built_in:
                subjects = {n: each for n, each in self._checkable.items() if self._fits(invariant, each)}
            if not subjects:
                fix = "Declare a subject."
                if invariant.built_in:
                    fits_source = self.built_ins[invariant.id].fits_source
                    fix = f"Give a subject an adapter{' or a source' * fits_source}."
                if invariant.built_in and self._checkable:
                    fix = _SOURCES_ONLY if fits_source else f"It does not fit a source. {fix}"
                fix = self._ruled_out(invariant, self._checkable.values()) or fix
                self.read.complain(
                    invariant.line, f"{invariant.id} applies to no subject. {fix}{self._scope_hint}"
                )
            return subjects
        found = {}
        for name, line in {self.read.text(item): item.line for item in self.read.some_items(field)}.items():
            if name and name not in self._groups:
                hint = suggestion(name, self._groups) + self._scope_hint
                self.read.complain(line, f"applies_to {quoted(name)} matches no kind or subject. {hint}")
            group = self._groups.get(name, [])
            if group and not any(subject.has_cells for subject in group):
                self.read.complain(line, f"{group[0].name} has 'cells: false'. Leave it out of applies_to.")
            group = [subject for subject in group if subject.has_cells]
            fitting = {subject.name: subject for subject in group if self._fits(invariant, subject)}
            if not fitting and (complaint := self._ruled_out(invariant, group)):
                self.read.complain(line, f"{invariant.id} cannot apply to {name}. {complaint}")
            elif group and not fitting and self.built_ins[invariant.id].fits_source:
                self.read.complain(line, f"{invariant.id} does not apply to {group[0].name}. {_SOURCES_ONLY}")
            elif group and not fitting:
                self.read.complain(
                    line,
                    f"{invariant.id} needs an adapter, and {group[0].name} has a source. Leave it out. "
                    "`storage-invariants explain` says which checks fit a source.",
                )
            found.update(fitting)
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
