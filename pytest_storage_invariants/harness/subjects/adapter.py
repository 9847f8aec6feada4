"""A store in the adapter's own process, seen through the drivers."""

from __future__ import annotations

from ..history import History
from ..process.family import Family
from .importing import Importer
from .session import Session


class AdapterSubject:
    def __init__(self, family: Family, importer: Importer) -> None:
        self.name = importer.adapter.name
        self.timeout = importer.timeout
        self.family = family
        self._importer = importer

    def start(self, history: History, store: str) -> Session:
        session = Session(self._importer.process(self.family), self.family, history, store, self.timeout)
        session.may_hurry = self._importer.adapter.shortcuts
        return session
