"""How a run was started, so that a report can give commands that repeat a part of it."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..evidence import Result
from ..registry.model import Cell
from ..text.files import shown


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
        return self._pytest(f"--invariants-site={site}", f"{shown(cell.file.path, self.root)}::{cell.key}")

    def prune(self) -> str:
        file = [f"--file={shown(self.registry, self.root)}"] if self.registry else []
        return shlex.join(["storage-invariants", "prune", *file])

    def _pytest(self, flag: str, *arguments: str) -> str:
        words = [f"--invariants-file={shown(self.registry, self.root)}"] if self.registry else []
        words += ["-c", shown(self.configuration, self.root)] if self.configuration else []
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
        file = [f"--file={shown(self.registry, self.root)}"] if self.registry else []
        return shlex.join(["storage-invariants", "report", "--check", *file, *arguments])

    def probe_for(self, *check_ids: str, site: str = "") -> str:
        end = self.probe.index("--") if "--" in self.probe else len(self.probe)
        chosen = [word for check_id in check_ids for word in ("--only", check_id)]
        chosen += ["--site", site] if site else []
        return shlex.join(["storage-invariants", "probe", *self.probe[:end], *chosen, *self.probe[end:]])

    def _id(self, cell: Cell, test: Result) -> str:
        """The node id of a check has no usable path if the registry is outside the rootdir."""
        is_own = test.kind == "check" and self.root
        return f"{shown(cell.file.path, self.root)}::{cell.key}" if is_own else test.id
