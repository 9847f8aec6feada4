"""An adapter that starts other programs, or uses a driver that is not watched."""

from __future__ import annotations

from ..history import History
from .adapter import AdapterSubject
from .session import Session


class ProgramSubject:
    """Its sessions are the adapter's own, traced with all that they start.

    If the store is `in_program`, its system calls are all that is seen of it. Otherwise the drivers' watchers
    see the store, and the tracer only keeps the other programs from databases outside the scratch folder.
    """

    def __init__(self, adapter: AdapterSubject, in_program: bool) -> None:
        self.name = adapter.name
        self.timeout = adapter.timeout
        self.family = adapter.family
        self._adapter = adapter
        self._in_program = in_program

    def start(self, history: History, store: str) -> Session:
        """Raises TracingRefused if the kernel does."""
        session = self._adapter.start(history, store)
        tracer = session.trace()
        if self._in_program:
            session.view = tracer
        return session
