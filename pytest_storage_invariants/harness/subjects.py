"""Supplies a new process with the adapter imported, as often as a check asks."""

from __future__ import annotations

import contextlib
import os
import signal
from dataclasses import dataclass, field
from pathlib import Path

from .findings import Gone, Inconclusive, first_line
from .processes import Family, Process

DEFAULT_TIMEOUT = 30.0
_LEAST_IMPORT_TIMEOUT = 10.0
"""A subject's timeout is chosen with its calls in mind, and a library can take seconds to import."""
_STACK_PATIENCE = 2.0


@dataclass(frozen=True)
class Target:
    """An adapter, and how to run it."""

    adapter: str
    root: Path
    """What the adapter's path is relative to, and its working folder."""
    timeout: float | None = None
    path: tuple[str, ...] = ()
    """More places to import from."""
    shortcuts: bool = field(default_factory=lambda: os.environ.get("STORAGE_INVARIANTS_SHORTCUTS") != "off")
    """False turns off the two speed-ups: forking after the import, and hurrying a busy timeout."""


class Subjects:
    def __init__(self, family: Family, target: Target) -> None:
        self.timeout = target.timeout or DEFAULT_TIMEOUT
        self._family = family
        self._target = target
        self._nursery: Process | None = None
        first, forkable = self._import()
        self._spare: Process | None = first
        if forkable and target.shortcuts:
            first.send("nurse")
            first.role = "nursery"
            self._nursery, self._spare = first, None

    def new(self) -> Process:
        if self._nursery:
            return self._nursery.spawn("subject")
        process, self._spare = self._spare or self._import()[0], None
        process.send("serve")
        return process

    def _import(self) -> tuple[Process, bool]:
        target = self._target
        process = self._family.keeper.spawn("subject")
        path = [os.path.abspath(entry) for entry in target.path]
        timeout = max(self.timeout, _LEAST_IMPORT_TIMEOUT)
        try:
            reply = process.ask("load", target.adapter, str(target.root.absolute()), path, timeout=timeout)
        except Gone as gone:
            if gone.hung:
                dump_stacks(process)
            raise Inconclusive(f"importing {target.adapter} {gone.reason}", process.output) from None
        if "error" in reply:
            reason = f"{target.adapter} cannot be imported: {first_line(reply['error'])}"
            raise Inconclusive(reason, reply["traceback"])
        return process, reply["forkable"]


def dump_stacks(process: Process) -> None:
    """Make a process print its stacks, which it does even while native code holds the interpreter."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(process.pid, signal.SIGWINCH)
    process.wait(lambda: "(most recent call first)" in process.output, _STACK_PATIENCE)
    # The dump has no end mark, and is written line by line.
    printed = None
    for _ in range(10):
        if printed != process.output:
            printed = process.output
            process.wait(lambda: False, 0.05)


def stacks(process: Process) -> str:
    """Where a hung subject stands. If it cannot say, the stacks end up in its output."""
    try:
        return str(process.ask("stacks", timeout=_STACK_PATIENCE))
    except Gone:
        dump_stacks(process)
        return ""
