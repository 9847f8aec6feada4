"""A state of the disk that a record of system calls allows, put in place of an ended store's directory."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass

from ..power.model import State
from ..power.recording import Recording
from ..store import Store
from .protocol import Fault


@dataclass(frozen=True)
class PowerCut(Fault):
    recording: Recording
    state: State
    when: str
    kind = "a power cut"

    def label(self, store: Store) -> str:
        return f"the power was cut {self.when}"

    def apply(self, store: Store, undo: ExitStack) -> None:
        self.recording.restore(self.state)

    def fired(self, store: Store) -> bool:
        return True

    def stand_in(self, store: Store) -> None:
        self.recording.restore(State(len(self.recording.record.entries)))


@dataclass(frozen=True)
class KillBetweenWrites(PowerCut):
    """A kill keeps all that was written before it, synced or not."""

    kind = "a kill between page writes"

    def label(self, store: Store) -> str:
        return f"the process was killed {self.when}"
