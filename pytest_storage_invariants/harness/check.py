"""What a built-in check declares about itself."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from .discovery import Place
from .engines.database import ENGINE_TITLES
from .engines.files import EngineName
from .scene import Scene
from .settings import Setting
from .survey import Survey

SQLITE: tuple[EngineName, ...] = ("sqlite",)
DUCKDB: tuple[EngineName, ...] = ("duckdb",)
BOTH = SQLITE + DUCKDB
NO_OUTSIDE_RIVAL: dict[EngineName, str] = {"duckdb": "DuckDB admits no connection from a second process"}


@dataclass(frozen=True, kw_only=True)
class Check:
    id: str
    claim: str
    class_: Literal["safety", "liveness"]
    scenario: str
    limits: str
    fix: str
    engines: tuple[EngineName, ...] = BOTH
    in_memory: tuple[EngineName, ...] = ()
    """The engines on which it also fits a store in memory."""
    needs: tuple[str, ...] = ()
    """The optional operations without which it does not fit."""
    needs_wal: bool = False
    """On SQLite, it is about the write-ahead log."""
    reopens: tuple[EngineName, ...] = ()
    """The engines on which it compares keys in a fresh process, and so needs them to survive a close."""
    whole_store: bool = False
    """Its script runs once, and not once for each of the store's databases."""
    not_for_programs: Mapping[EngineName, str] = field(default_factory=dict)
    """The engines on which it is not sound for a store in another program, each with the cause."""
    watches: bool = True
    """Whether its script must see the application use the database. In a program that takes tracing."""
    needs_syncs: bool = False
    """Its script records or fails the application's syncs. For other scripts they are skipped."""
    optional: bool = False
    """A promise that a sound store may choose not to make. `probe` and `init` run it only on request."""
    settings: tuple[Setting, ...] = ()

    def __call__(self, script: Callable[[Scene], str]) -> Script:
        """Decorates the check's script, which returns what it showed or raises an `Ending`."""
        return Script(self, script)

    def misfit(self, place: Place) -> str | None:
        """Why it cannot apply to this database, whatever operations the adapter has."""
        if place.engine not in self.engines:
            return f"it is not a check for {ENGINE_TITLES[place.engine]}"
        if place.in_program and (cause := self.not_for_programs.get(place.engine)):
            return f"the store is in another program, and {cause}"
        if place.in_program and self.watches and (place.untraceable or place.file is None):
            cause = place.untraceable or "in memory, where it cannot be seen"
            return f"the store is in another program, and {cause}"
        if place.file is None:
            fits = place.engine in self.in_memory
            return None if fits else "it needs a database file, and the store is in memory"
        if self.needs_wal and place.engine == "sqlite" and not place.wal:
            return "the database is not in WAL mode, so it has no log to checkpoint"
        return None

    def fix_for(self, engines: Collection[str]) -> str:
        """The fix without its sentences about an engine that is not in use."""
        others = tuple(f"On {title}," for engine, title in ENGINE_TITLES.items() if engine not in engines)
        sentences = re.split(r"(?<=\.) (?=[A-Z])", self.fix)
        return " ".join(each for each in sentences if not each.startswith(others)) or self.fix

    def places(self, survey: Survey) -> list[Place]:
        """The store's databases that it fits."""
        return [place for place in survey.places if not self.misfit(place)]

    def lacks(self, survey: Survey) -> list[str]:
        return [f"{operation}()" for operation in self.needs if operation not in survey.operations]


@dataclass(frozen=True)
class Script:
    check: Check
    run: Callable[[Scene], str]
