"""A second caller of the application's own code. The script makes its calls; these mark when it does."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass

from ..store import Store
from .protocol import Fault


@dataclass(frozen=True)
class SecondCaller(Fault):
    who: str
    """Such as `a second thread`."""
    did: str
    """The rest of the label."""

    @property
    def kind(self) -> str:
        return self.who

    def label(self, store: Store) -> str:
        return f"{self.who} {self.did}"

    def apply(self, store: Store, undo: ExitStack) -> None:
        pass

    def fired(self, store: Store) -> bool:
        return True


@dataclass(frozen=True)
class Fork(SecondCaller):
    who: str = "a forked child"
    did: str = "inherited the open store"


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
