"""A check's script for an adapter, and which of a store's databases it fits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ...core.check import Check
from ...core.engines import ENGINE_TITLES
from .discovery import Target
from .scene import Scene
from .survey import Survey


@dataclass(frozen=True)
class Script:
    check: Check
    run: Callable[[Scene], str]
    """Returns what it showed, or raises an `Ending`."""

    def misfit(self, target: Target) -> str | None:
        """Why it cannot apply to this database, whatever operations the adapter has."""
        if target.engine not in self.check.engines:
            return f"it is not a check for {ENGINE_TITLES[target.engine]}"
        if cause := self.check.obstacle(target.lacks):
            return cause
        if target.file is None:
            fits = target.engine in self.check.in_memory
            return None if fits else "it needs a database file, and the store is in memory"
        if self.check.needs_wal and target.engine == "sqlite" and not target.wal:
            return "the database is not in WAL mode, so it has no log to checkpoint"
        return None

    def targets(self, survey: Survey) -> list[Target]:
        """The store's databases that it fits."""
        return [target for target in survey.targets if not self.misfit(target)]

    def lacks(self, survey: Survey) -> list[str]:
        return [f"{operation}()" for operation in self.check.needs if operation not in survey.operations]


def script(check: Check) -> Callable[[Callable[[Scene], str]], Script]:
    """Decorate the function that is a check's script."""
    return lambda run: Script(check, run)
