"""Starts the sessions of one adapter, whether its store is in its own process or in a program."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ...core.history import History
from ...system.process.family import Family
from .importing import Importer
from .session import Session

Tracing = Literal["none", "guard", "observer"]
"""The tracer's part. As `guard` it only keeps the adapter's programs from databases outside the scratch
folder, and the drivers' observer sees the store. As `observer` it is all that sees the store.
"""


@dataclass(frozen=True)
class Workload:
    family: Family
    importer: Importer
    tracing: Tracing = "none"

    def start(self, history: History, store: str) -> Session:
        """A new process that has not opened a store yet. Its calls go into the history under `store`."""
        importer = self.importer
        session = Session(importer.process(self.family), self.family, history, store, importer.timeout)
        session.may_hurry = importer.adapter.shortcuts
        if self.tracing != "none":
            tracer = session.trace()
            session.view = tracer if self.tracing == "observer" else session.view
        return session
