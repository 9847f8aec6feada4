"""What a built-in check declares about itself."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from ...core.abilities import Ability
from ...system.engines.database import ENGINE_TITLES
from ...system.engines.files import EngineName
from .discovery import Target
from .scene import Scene
from .settings import Setting
from .survey import Survey

SQLITE: tuple[EngineName, ...] = ("sqlite",)
DUCKDB: tuple[EngineName, ...] = ("duckdb",)
BOTH = SQLITE + DUCKDB


@dataclass(frozen=True, kw_only=True)
class Check:
    id: str
    claim: str
    class_: Literal["safety", "liveness"] = "safety"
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
    requires: tuple[Ability, ...] = (Ability.SEE_USE,)
    """What its script must be able to do. The first one that is lacking gives the reason for a misfit."""
    needs_syncs: bool = False
    """Its script records or fails the application's syncs. For other scripts they are skipped."""
    cuts_writes: bool = False
    """It ends writes midway, so that half a batch or a failed `verify` means a write that is not atomic."""
    optional: bool = False
    """A promise that a sound store may choose not to make. `probe` and `init` run it only on request."""
    settings: tuple[Setting, ...] = ()

    def __call__(self, script: Callable[[Scene], str]) -> Script:
        """Decorates the check's script, which returns what it showed or raises an `Ending`."""
        return Script(self, script)

    def misfit(self, target: Target) -> str | None:
        """Why it cannot apply to this database, whatever operations the adapter has."""
        if target.engine not in self.engines:
            return f"it is not a check for {ENGINE_TITLES[target.engine]}"
        if cause := self.obstacle(target.lacks):
            return cause
        if target.file is None:
            fits = target.engine in self.in_memory
            return None if fits else "it needs a database file, and the store is in memory"
        if self.needs_wal and target.engine == "sqlite" and not target.wal:
            return "the database is not in WAL mode, so it has no log to checkpoint"
        return None

    def obstacle(self, lacks: Mapping[Ability, str]) -> str:
        """Why it cannot run without these abilities, or nothing if it can."""
        return next((lacks[ability] for ability in self.requires if ability in lacks), "")

    def fix_for(self, engines: Collection[str]) -> str:
        """The fix without its sentences about an engine that is not in use."""
        others = tuple(f"On {title}," for engine, title in ENGINE_TITLES.items() if engine not in engines)
        sentences = re.split(r"(?<=\.) (?=[A-Z])", self.fix)
        return " ".join(each for each in sentences if not each.startswith(others)) or self.fix

    def targets(self, survey: Survey) -> list[Target]:
        """The store's databases that it fits."""
        return [target for target in survey.targets if not self.misfit(target)]

    def lacks(self, survey: Survey) -> list[str]:
        return [f"{operation}()" for operation in self.needs if operation not in survey.operations]


@dataclass(frozen=True)
class Script:
    check: Check
    run: Callable[[Scene], str]
