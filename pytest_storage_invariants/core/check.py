"""What a built-in check declares about itself."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from .abilities import Ability
from .assumptions import Assumption
from .engines import BOTH, ENGINE_TITLES, EngineName
from .settings import Setting


@dataclass(frozen=True, kw_only=True)
class Check:
    """The fields from `scenario` on are about its script for an adapter."""

    id: str
    claim: str
    class_: Literal["safety", "liveness"] = "safety"
    fix: str
    fix_in_program: str = ""
    """The fix for a store in another program, if `fix` names Python's API or Go has a trap of its own."""
    unfit: str = "no test reaches a function of the source that it fits"
    """The reason to give for a source in which the check finds no site."""
    engines: tuple[EngineName, ...] = BOTH
    fits_source: bool = False
    """Whether it can judge a source through the team's tests, with no adapter."""
    fits_adapter: bool = True
    needs_second_process: bool = False
    """What it finds can happen only if another process opens the database. A mere rival may be a thread."""
    scenario: str = ""
    limits: str = ""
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

    def misfit_under(self, assume: Collection[Assumption]) -> str:
        """Return why these assumptions rule the check out, or nothing if they do not."""
        is_ruled_out = self.needs_second_process and "one_process" in assume
        return "it needs a second process, and one_process is assumed" if is_ruled_out else ""

    def obstacle(self, lacks: Mapping[Ability, str]) -> str:
        """Why it cannot run without these abilities, or nothing if it can."""
        return next((lacks[ability] for ability in self.requires if ability in lacks), "")

    def fix_for(self, engines: Collection[str], in_program: bool = False) -> str:
        """The fix without its sentences about an engine that is not in use."""
        others = tuple(f"On {title}," for engine, title in ENGINE_TITLES.items() if engine not in engines)
        fix = self.fix_in_program if in_program and self.fix_in_program else self.fix
        sentences = re.split(r"(?<=\.) (?=[A-Z])", fix)
        return " ".join(each for each in sentences if not each.startswith(others)) or fix
