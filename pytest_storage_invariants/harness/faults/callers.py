"""A second caller of the application's own code. The script makes its calls; these mark when it does."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass

from ..store import Store
from .protocol import Fault


@dataclass(frozen=True)
class SecondOpener(Fault):
    ahead_of: str
    """The step before which the first opener stands."""
    kind = "a second opener"

    def label(self, store: Store) -> str:
        return f"a second process opened the store ahead of {self.ahead_of}"

    def apply(self, store: Store, undo: ExitStack) -> None:
        pass

    def fired(self, store: Store) -> bool:
        return True


@dataclass(frozen=True)
class EmptyFile(Fault):
    """The database's file as another opener has just created it."""

    kind = ""

    def label(self, store: Store) -> str:
        return ""

    def apply(self, store: Store, undo: ExitStack) -> None:
        store.database.file.touch()

    def fired(self, store: Store) -> bool:
        return True
