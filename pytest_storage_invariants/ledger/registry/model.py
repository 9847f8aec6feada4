"""What a registry declares, once it is loaded and known to be sound."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...core.assumptions import Assumption
from ...core.errors import BadInput
from ..statuses import Gate
from ..text.quantities import duration_text
from ..text.spelling import quoted, suggestion
from .patterns import PatternIndex

FILE_NAME = "invariants.yaml"
UPGRADE_CHECK = "upgrade.opens_earlier_stores"
"""The check that reads a subject's `upgrades_from`."""
STATS = ("min", "q1", "median", "mean", "q3", "max", "iqr", "stddev")
"""The statistics of pytest-benchmark that a budget may judge."""


class CellKey(NamedTuple):
    invariant: str
    subject: str

    def __str__(self) -> str:
        return f"{self.invariant}[{self.subject}]"


class Claim(NamedTuple):
    """A test's offer to prove one cell at one level."""

    cell: CellKey
    level: str


@dataclass(frozen=True)
class RegistryFile:
    """The registry, or one of the files that it includes."""

    path: Path
    label: str
    """The file's name in messages."""
    levels: tuple[str, ...]
    """Its own, or else those of the file that includes it. The first is the default for its cells."""

    @property
    def folder(self) -> Path:
        return self.path.parent


@dataclass(frozen=True)
class Subject:
    name: str
    file: RegistryFile = field(compare=False)
    line: int
    kind: str = ""
    adapter: str = ""
    timeout: float | None = None
    external: bool = False
    source: tuple[str, ...] = ()
    """Paths and importable names of the code that the team's own tests drive."""
    writable: tuple[str, ...] = ()
    """Files and folders that those tests may really change when they are run again, as they are spelled."""
    reachable: tuple[str, ...] = ()
    """Running servers that those tests may really reach: each `HOST[:PORT]`, or a socket's path."""
    unconfined: bool = False
    """Where the kernel cannot confine those tests, they may start child processes and reach any server."""
    upgrades_from: tuple[str, ...] = ()
    """Stores that earlier releases filled, and folders of them, relative to the registry file."""
    assume: tuple[Assumption, ...] = ()
    """A built-in check that one of these rules out does not fit the subject."""
    has_cells: bool = True
    """False for a test double or the like: no invariant applies to it, and claims on it are ignored."""

    @property
    def is_checkable(self) -> bool:
        """Whether a built-in check has a way to reach it."""
        return bool(self.adapter or self.source)


class Budget(NamedTuple):
    at_most: float
    """Seconds or, with `of`, times that benchmark."""
    of: str = ""
    stat: str = "median"

    def __str__(self) -> str:
        limit = f"{self.at_most:g}x of {self.of}" if self.of else duration_text(self.at_most)
        return f"{self.stat} at most {limit}"


@dataclass(frozen=True)
class Invariant:
    """One file's declaration of an invariant. Included files may each declare it for their own subjects."""

    id: str
    file: RegistryFile = field(compare=False)
    line: int
    claim: str
    requires: tuple[str, ...] = ()
    requires_any: tuple[str, ...] = ()
    named_family: str = ""
    class_: str = ""
    built_in: bool = False
    settings: Mapping[str, float] = field(default_factory=dict)
    budget: Budget | None = None
    violated_once: tuple[str, ...] = ()
    usual_fix: str = ""
    """Of a built-in check."""

    @property
    def family(self) -> str:
        return self.named_family or self.id.partition(".")[0] or self.id

    @property
    def required(self) -> tuple[str, ...]:
        """The levels that must prove it: all of them or, with `requires_any`, one."""
        return self.requires or self.requires_any or self.file.levels[:1]


@dataclass(frozen=True)
class Cell:
    invariant: Invariant
    subject: Subject
    gate: Gate
    line: int
    patterns: tuple[str, ...] = ()
    """Its `proven_by`; on an exempt cell, the exemption's."""
    note: str = ""
    """Why it is tracked or exempt."""
    until: date | None = None
    except_at: tuple[str, ...] = ()
    """The sites of its source that are known to fail its check, sorted."""
    fault_reasons: Mapping[str, str] = field(default_factory=dict, hash=False)
    """For each entry of `except_at` that gives a reason, why the team keeps the fault."""

    @cached_property
    def key(self) -> CellKey:
        return CellKey(self.invariant.id, self.subject.name)

    @property
    def file(self) -> RegistryFile:
        """The file that `line` is in."""
        return self.subject.file

    @property
    def place(self) -> str:
        return f"{self.file.label}:{self.line}"

    @property
    def has_check(self) -> bool:
        return self.invariant.built_in and self.subject.is_checkable and self.gate != "exempt"

    @property
    def home_level(self) -> str:
        """Where its check counts, and any pytest test that claims it only by name."""
        return self.invariant.required[0]


@dataclass(frozen=True)
class Registry:
    files: tuple[RegistryFile, ...]
    """The registry itself, then all that it includes."""
    levels: tuple[str, ...]
    output: Path
    issue_url: str
    subjects: Mapping[str, Subject]
    invariants: Mapping[str, Invariant]
    cells: Mapping[CellKey, Cell]

    @property
    def path(self) -> Path:
        return self.files[0].path

    @property
    def label(self) -> str:
        return self.files[0].label

    @property
    def folder(self) -> Path:
        return self.path.parent

    @cached_property
    def cells_by_pattern(self) -> PatternIndex[Cell]:
        return PatternIndex((pattern, cell) for cell in self.cells.values() for pattern in cell.patterns)

    @cached_property
    def _subjects_by_invariant(self) -> Mapping[str, list[str]]:
        found: dict[str, list[str]] = {name: [] for name in self.invariants}
        for key in self.cells:
            found[key.invariant].append(key.subject)
        return found

    def subjects_of(self, invariant: str) -> list[str]:
        return self._subjects_by_invariant[invariant]

    def ignores(self, subject: str | None) -> bool:
        """Whether claims on this subject count for nothing."""
        declared = self.subjects.get(subject or "")
        return declared is not None and not declared.has_cells

    def level(self, name: str | None) -> str:
        """The level of this name, or the first for None."""
        if name is None:
            return self.levels[0]
        if name not in self.levels:
            raise BadInput(f"{self.label} has no level {quoted(name)}. {suggestion(name, self.levels)}")
        return name

    def chosen_levels(self, names: Iterable[str]) -> tuple[str, ...]:
        """These levels in the registry's order, or all when none is named."""
        chosen = {self.level(name) for name in names}
        return tuple(level for level in self.levels if level in chosen or not chosen)

    def claim(self, invariant: str, subject: str | None = None, level: str | None = None) -> Claim:
        """A claim on a declared cell. Any other is bad input, for the caller to give a place."""
        spelling = (invariant, subject, level)
        return self._claims.get(spelling) or self._claims.setdefault(spelling, self._new_claim(*spelling))

    @cached_property
    def _claims(self) -> dict[tuple[str, str | None, str | None], Claim]:
        return {}

    def _new_claim(self, invariant: str, subject: str | None, level: str | None) -> Claim:
        if invariant not in self.invariants:
            hint = suggestion(invariant, self.invariants)
            raise BadInput(f"{self.label} declares no invariant {quoted(invariant)}. {hint}")
        subjects = self.subjects_of(invariant)
        if subject is None:
            if len(subjects) > 1:
                raise BadInput(f"{invariant} has several subjects, so name one. {suggestion('', subjects)}")
            subject = subjects[0]
        cell = self.cells.get(CellKey(invariant, subject))
        if cell is None:
            hint = suggestion(subject, subjects)
            raise BadInput(f"{invariant} does not apply to {quoted(subject)} in {self.label}. {hint}")
        return Claim(cell.key, cell.file.levels[0] if level is None else self.level(level))
