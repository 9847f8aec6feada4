"""What every fault offers."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Protocol

from ..history import Actor
from ..store import Store


class Fault(Protocol):
    actor: Actor = "rival"

    @property
    def kind(self) -> str:
        """A noun phrase, for the list of what a verdict tried. Empty for a fault that only stages another."""

    def label(self, store: Store) -> str:
        """A clause in the past tense, for a history and a reason. Empty if neither is to show the fault."""

    def apply(self, store: Store, undo: ExitStack) -> None:
        """Bring the fault about, and put its undoing on the stack."""

    def fired(self, store: Store) -> bool:
        """Whether the application has met the fault so far. Asked before it is undone."""

    def stand_in(self, store: Store) -> None:
        """What the control run does instead. For most faults that is nothing."""
        return
