"""What the harness asks of whichever observer sees a subject use its databases."""

from __future__ import annotations

from typing import Any, Literal

from ...core.engines import EngineName
from ..process.wire import Topic

Sighting = tuple[EngineName, str | None, str, int, bool]
"""A database in use, as (engine, path, catalog, family, written)."""
TripwireName = Literal[
    "stop", "commit", "yield", "pause", "tear", "fail statement", "fail row", "fail commit", "fail sync"
]

STOPPED = Topic[tuple[str, bool, str]]("stopped")
"""The application stands at a tripwire: the step, whether on its main thread, and its line."""


class Monitor:
    """Lives in the observer's process, and answers while the application runs."""

    def focus(self, engine: str, path: str | None) -> None:
        """Start a new count of the activity on one database, or with no path on all of an engine's."""
        self._engine, self._path = engine, path
        self.tally: dict[str, Any] = {
            **dict.fromkeys(("statements", "changes", "refusals", "disk_faults"), 0),
            **dict.fromkeys(("checkpoint", "refusal", "disk_error", "injected"), ""),
            "attempts": None,
            "refused_for": {},
        }

    def activity(self) -> dict[str, Any]:
        """The fields of an `Activity`."""
        raise NotImplementedError

    def databases(self) -> list[Sighting]:
        raise NotImplementedError

    def arm(self, tripwire: TripwireName, nth: int) -> None:
        """Stop or fail the application once, at its Nth step of that kind."""
        raise NotImplementedError

    def disarm(self) -> int:
        """Let a stopped application go on. Gives the number of steps that the tripwire counted."""
        raise NotImplementedError

    def hurry(self, holds: int) -> None:
        """Count in (+1) or out (-1) a hold under which busy timeouts may be run down quickly."""
        raise NotImplementedError
