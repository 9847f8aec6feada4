"""A store in the adapter's own process, seen through the drivers."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from ..endings import Gone, Inconclusive
from ..history import History
from ..process.family import Family, Process
from ..wording import first_line
from .session import Session, dump_stacks

DEFAULT_TIMEOUT = 30.0
_LEAST_IMPORT_TIMEOUT = 10.0
"""A subject's timeout is chosen with its calls in mind, and a library can take seconds to import."""


@dataclass(frozen=True)
class Adapter:
    """Where an adapter's class is, and how to run it."""

    name: str
    """`path/to/file.py:Name` or `package.module:Name`."""
    root: Path
    """What the adapter's path is relative to, and its working folder."""
    timeout: float | None = None
    path: tuple[str, ...] = ()
    """More places to import from."""
    shortcuts: bool = field(default_factory=lambda: os.environ.get("STORAGE_INVARIANTS_SHORTCUTS") != "off")
    """False turns off the two speed-ups: forking after the import, and hurrying a busy timeout."""


class AdapterSubject:
    """Supplies a new process with the adapter imported, as often as a check asks."""

    def __init__(self, family: Family, adapter: Adapter) -> None:
        self.name = adapter.name
        self.timeout = adapter.timeout or DEFAULT_TIMEOUT
        self.family = family
        self._adapter = adapter
        self._nursery: Process | None = None
        first, forkable = self._import()
        self._spare: Process | None = first
        if forkable and adapter.shortcuts:
            first.send("nurse")
            first.role = "nursery"
            self._nursery, self._spare = first, None

    def start(self, history: History, store: str) -> Session:
        process = self._new_process()
        session = Session(process, self.family, history, store, self.timeout)
        session.may_hurry = self._adapter.shortcuts
        return session

    def _new_process(self) -> Process:
        if self._nursery:
            return self._nursery.spawn("subject")
        process, self._spare = self._spare or self._import()[0], None
        process.send("serve")
        return process

    def _import(self) -> tuple[Process, bool]:
        adapter = self._adapter
        process = self.family.keeper.spawn("subject")
        path = [os.path.abspath(entry) for entry in adapter.path]
        request = (str(self.family.scratch), adapter.name, str(adapter.root.absolute()), path)
        try:
            reply = process.ask("load", *request, timeout=max(self.timeout, _LEAST_IMPORT_TIMEOUT))
        except Gone as gone:
            if gone.hung:
                dump_stacks(process)
            raise Inconclusive(f"importing {adapter.name} {gone.reason}", process.printed()) from None
        if "error" in reply:
            reason = f"{adapter.name} cannot be imported: {first_line(reply['error'])}"
            raise Inconclusive(reason, reply["traceback"])
        return process, reply["forkable"]
