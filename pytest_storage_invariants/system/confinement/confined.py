"""Confines the present process, by the kernel if that passes a self-test, and otherwise in Python."""

from __future__ import annotations

import os
import socket
import sys
from typing import Any

from ...core.refusal import Refusal
from ..process import audit_events
from . import audit, in_python, kernel
from .copies import Copies
from .permissions import Address, Permissions
from .redirection import redirect
from .refusals import RefusalLog, narrowest, refused_writes


class Confinement:
    """Make it before any thread starts. It cannot be undone."""

    def __init__(self, scratch: str, permissions: Permissions, supervisor: socket.socket) -> None:
        allowed = [os.path.realpath(path) for path in (scratch, *permissions.writable)]
        sys.dont_write_bytecode = True
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
        with supervisor:
            is_wanted = os.environ.get("STORAGE_INVARIANTS_LANDLOCK") != "off"
            self.by_kernel = is_wanted and kernel.passes_self_test(scratch, supervisor)
            if self.by_kernel:
                kernel.restrict(allowed, supervisor)
        self.copies = Copies(f"{scratch}/copies", allowed)
        self.log = RefusalLog(scratch)
        self.log.clear()  # The self-test was refused on purpose.
        self._permissions = permissions
        redirect(self.copies)
        if self.by_kernel:
            self._name_refused_lookups()
        else:
            audit.refuse_changes(self.copies, self.log)
            in_python.refuse_signals(self.log)
        if not (self.by_kernel or permissions.unconfined):
            in_python.refuse_programs(self.log)
            in_python.refuse_connections(scratch, permissions, self.log)
        audit_events.listen(in_python.STARTS_A_PROGRAM, self._note_unseen_copy)

    def take_refusals(self, failure: str = "") -> list[Refusal]:
        """Return what was refused since the last call. `failure` is what a failed test printed and raised."""
        return [*self.log.take(), *refused_writes(failure, self._permissions.writable)]

    def check_unknown_write(self) -> None:
        """Raise if native code is about to write a file that neither the kernel nor a copy can protect."""
        if not (self.by_kernel or self._permissions.unconfined):
            self.log.add(Refusal("unconfined", "an export to a file whose name DuckDB computes"))
            raise PermissionError("storage-invariants cannot confine this export here")

    def _name_refused_lookups(self) -> None:
        """The supervisor sees only the name server, where the team needs to hear of the host."""
        plain = socket.getaddrinfo

        def getaddrinfo(host: Any, port: Any, *args: Any, **kwargs: Any) -> Any:
            size = self.log.size
            try:
                return plain(host, port, *args, **kwargs)
            except socket.gaierror:
                if self.log.size > size:
                    address = Address(os.fsdecode(host), int(port) if str(port).isdigit() else None)
                    self.log.add(Refusal("server", str(address)))
                raise

        socket.getaddrinfo = getaddrinfo

    def _note_unseen_copy(self, _event: str, arguments: tuple[Any, ...]) -> None:
        """A child process sees the real files. Note the copy that its command names, or else the latest."""
        changed, command = self.copies.changed_files(), str(arguments[:2])
        named = [path for path in changed if os.path.basename(path) in command]
        for path in (named or changed)[-1:]:
            self.log.add(Refusal("copy", path, narrowest(path, path in self.copies.databases)))
