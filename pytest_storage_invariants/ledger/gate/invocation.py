"""How a run was started, so that a report can give commands that repeat a part of it."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..evidence import Result
from ..registry.model import Cell


class Invocation(NamedTuple):
    root: Path | None = None
    """The folder to run the commands in: pytest's rootdir. By default it is the current one."""
    registry: Path | None = None
    """The registry, if the run had to be told where it is."""
    configuration: Path | None = None
    """The file that pytest was given with `-c`."""
    probe: tuple[str, ...] = ()
    """Of `probe`: its arguments, without those that choose checks, sites or output."""

    def pytest(self, *arguments: str) -> str:
        return self._pytest("--invariants", *arguments)

    def pytest_at(self, cell: Cell, site: str) -> str:
        """The command that tries one site of a source, and fails if it has a fault, known or not."""
        return self._pytest(f"--invariants-site={site}", f"{self._from_root(cell.file.path)}::{cell.key}")

    def prune(self) -> str:
        file = [f"--file={self._from_root(self.registry)}"] if self.registry else []
        return shlex.join(["storage-invariants", "prune", *file])

    def _pytest(self, flag: str, *arguments: str) -> str:
        words = [f"--invariants-file={self._from_root(self.registry)}"] if self.registry else []
        words += ["-c", self._from_root(self.configuration)] if self.configuration else []
        return shlex.join(["pytest", flag, *words, *arguments])

    def pytest_on(self, cell: Cell, tests: Sequence[Result]) -> str:
        """The command that runs these tests, and shows why they did not pass."""
        is_xfail = any(
            test.status in ("failing", "inconclusive")
            and (cell.gate != "enforced" if test.kind == "check" else test.is_xfail)
            for test in tests
        )
        is_skipped = any(test.status in ("skipped", "missing") for test in tests)
        ids = dict.fromkeys(self._id(cell, test) for test in tests)
        return self.pytest(*["--runxfail"] * is_xfail, *["-rs"] * is_skipped, *ids)

    def report(self, *arguments: str) -> str:
        file = [f"--file={self._from_root(self.registry)}"] if self.registry else []
        return shlex.join(["storage-invariants", "report", "--check", *file, *arguments])

    def probe_for(self, check_id: str, site: str = "") -> str:
        end = self.probe.index("--") if "--" in self.probe else len(self.probe)
        chosen = ["--only", check_id, *(["--site", site] if site else [])]
        return shlex.join(["storage-invariants", "probe", *self.probe[:end], *chosen, *self.probe[end:]])

    def _id(self, cell: Cell, test: Result) -> str:
        """The node id of a check has no usable path if the registry is outside the rootdir."""
        is_own = test.kind == "check" and self.root
        return f"{self._from_root(cell.file.path)}::{cell.key}" if is_own else test.id

    def _from_root(self, path: Path) -> str:
        try:
            return Path(os.path.relpath(path, self.root)).as_posix()
        except ValueError:  # They are on different drives.
            return str(path)
