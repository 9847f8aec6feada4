"""The hooks with which one kind of a plan's actions is carried out."""

from __future__ import annotations

from types import FrameType
from typing import NamedTuple

from ....core.effects import Effect
from ....core.plan import Plan
from ....core.point import Phase
from ....core.recording import Recording
from ....core.statement import Statement
from ....system.drivers.links import Link, Links
from .databases import Databases
from .disturbance import Disturbance
from .file_use import FileUse
from .snapshots import Snapshots


class Tools(NamedTuple):
    """What one run of a plan works with."""

    plan: Plan
    recording: Recording
    links: Links
    databases: Databases
    file_use: FileUse
    disturbance: Disturbance
    snapshots: Snapshots


class Performer:
    """This one does nothing."""

    effect: Effect | None = None
    """Of a fault that it has injected."""

    def __init__(self, tools: Tools) -> None:
        self._recording, self._databases = tools.recording, tools.databases
        self._disturbance, self._snapshots = tools.disturbance, tools.snapshots

    def call_began(self, name: str) -> None:
        """The test has made a call, which may or may not come to a statement."""

    def entered(self, name: str, frame: FrameType) -> None:
        """The same call, with its frame. Keeping the frame would keep its variables alive."""

    def before(self, link: Link, statement: Statement) -> None:
        """A statement is about to run. If it is not the source's, it has no call."""

    def between(self, link: Link, step: str) -> None:
        """A thread is about to call the driver."""

    def opened(self, link: Link) -> None:
        """A connection was made."""

    def phase_ended(self, phase: Phase, error: str) -> None:
        """The fixtures have been set up, or the test's body has ended."""

    def used(self, link: Link, statement: Statement, path: str) -> None:
        """The source is about to copy or replace a database's file."""

    def call_ended(self, name: str) -> bool:
        """Return whether the run has shown all that it was for."""
        return False
