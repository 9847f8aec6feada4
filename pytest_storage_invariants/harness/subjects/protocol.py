"""What the checks need of any kind of subject."""

from __future__ import annotations

from typing import Protocol

from ..history import History
from ..process.family import Family
from .session import Session


class Subject(Protocol):
    name: str
    timeout: float
    """The longest that one call may take."""
    family: Family
    """Owns its processes and its scratch folder."""

    def start(self, history: History, store: str) -> Session:
        """A new process that has not opened a store yet. Its calls go into the history under `store`."""
