"""Supplies processes that have imported an adapter, and imports it as seldom as is safe."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ...core.assumptions import Assumption
from ...core.endings import Gone, Inconclusive
from ...core.wording import first_line
from ...system.process.family import Family, Process
from ...system.process.remote import Request, proxy, start
from .session import dump_stacks

if TYPE_CHECKING:
    from .child.forking import State
    from .child.importing import Import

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
    assume: tuple[Assumption, ...] = ()
    shortcuts: bool = field(default_factory=lambda: os.environ.get("STORAGE_INVARIANTS_SHORTCUTS") != "off")
    """False turns off the speed-ups that docs/adapters.md lists."""


class Importer:
    """The first process imports for itself. A second import runs beside it, and becomes the `seed`.

    Call `settle` after the first process. From then on, any thread may ask for processes.
    """

    def __init__(self, root: Family, adapter: Adapter) -> None:
        self.adapter = adapter
        self.timeout = adapter.timeout or DEFAULT_TIMEOUT
        self._patience = max(self.timeout, _LEAST_IMPORT_TIMEOUT)
        self._root = root
        self._wants_seed = adapter.shortcuts
        self._comparing: tuple[Process, Request[Any]] | None = None
        self._seed: Process | None = None
        """The second import, if it ended like the first. Each family's nursery is a fork of it."""

    @property
    def forks(self) -> bool:
        """Whether processes share the import."""
        return self._seed is not None

    def process(self, family: Family) -> Process:
        """Raises Inconclusive if the adapter cannot be imported."""
        self.settle()
        if self._seed:
            process = family.nursery(self._seed).spawn("subject")
            request = start(self._import_in(process).finish, str(family.scratch))
        else:
            process, request = self._load(family, self._wants_seed)
        wants_seed, self._wants_seed = self._wants_seed, False
        state = self._outcome(process, request)["state"]
        if wants_seed and state:
            self._comparing = self._load(self._root, True, state)
        return process

    def settle(self) -> None:
        """Wait for the second import, and keep its process only if it ended like the first."""
        if self._comparing:
            (process, request), self._comparing = self._comparing, None
            try:
                reply = request.result()
            except Gone:
                reply = {}
            if reply.get("is seed"):
                process.role, self._seed = "nursery", process
            else:
                process.end()

    def _load(self, family: Family, watch: bool, first: State | None = None) -> tuple[Process, Request[Any]]:
        adapter, process = self.adapter, family.keeper.spawn("subject")
        path = [os.path.abspath(entry) for entry in adapter.path]
        target = (adapter.name, str(adapter.root.absolute()), path)
        return process, start(self._import_in(process).load, str(family.scratch), target, watch, first)

    def _import_in(self, process: Process) -> Import:
        return cast("Import", proxy(process, self._patience))

    def _outcome(self, process: Process, request: Request[Any]) -> dict[str, Any]:
        try:
            reply: dict[str, Any] = request.result()
        except Gone as gone:
            if gone.hung:
                dump_stacks(process)
            raise Inconclusive(f"importing {self.adapter.name} {gone.reason}", process.printed()) from None
        if "error" in reply:
            reason = f"{self.adapter.name} cannot be imported: {first_line(reply['error'])}"
            raise Inconclusive(reason, reply["traceback"])
        return reply
