"""A store in a program that the adapter starts, or behind a driver that is not watched."""

from __future__ import annotations

from ..history import History
from .adapter import AdapterSubject
from .session import Session


class ProgramSubject:
    """Its sessions are the adapter's own, with all that they start, seen through their system calls."""

    def __init__(self, adapter: AdapterSubject) -> None:
        self.name = adapter.name
        self.timeout = adapter.timeout
        self.family = adapter.family
        self._adapter = adapter

    def start(self, history: History, store: str) -> Session:
        """Raises TracingRefused if the kernel does."""
        session = self._adapter.start(history, store)
        session.view = session.trace()
        return session
