"""What every observer offers."""

from __future__ import annotations

from typing import Protocol


class Observer(Protocol):
    """Watches one kind of thing, and tells a listener that it was given when it was made."""

    def start(self) -> None: ...

    def stop(self) -> None:
        """Undo whatever `start` changed. The listener hears nothing more."""
