"""Leaves a commit in a database's log as a step begins, and sees what its copy or its restore makes of it."""

from __future__ import annotations

import contextlib

from ....core.faults import PlantedCommit, Reader, Writer
from ....core.steps import Address, Firing, Run, Statement
from ....system.drivers.links import Link
from ..messages import MARKER
from .databases import Databases
from .disturbance import Disturbance
from .imaging import Imaging
from .recorder import Staging


class Planting(Staging):
    def __init__(
        self,
        address: Address,
        fault: PlantedCommit,
        databases: Databases,
        imaging: Imaging,
        disturbance: Disturbance,
    ) -> None:
        self._address, self._fault, self._ask = address, fault, disturbance.ask
        self._databases, self._imaging, self._disturbance = databases, imaging, disturbance
        self._link: Link | None = None

    def step_began(self, name: str) -> None:
        if name != self._fault.step:
            return
        self.firing = firing = self._disturbance.begin(0)
        filled = self._databases.filled
        link = self._link = filled.get(self._fault.file) or next(reversed(filled.values()), None)
        if link is None:
            firing.obstacle = "the call itself makes the database"
        elif link.engine == "duckdb":
            self._plant_on_duckdb(link, firing)
        else:
            firing.obstacle = self._ask("plant", self._databases.of(link).file, self._address.kind == "copy")
            if self._address.kind == "copy" and not firing.obstacle:
                self._disturbance.is_holding(Reader())

    def _plant_on_duckdb(self, link: Link, firing: Firing) -> None:
        if not self._databases.is_private(self._databases.of(link).file):
            firing.obstacle = "the database is a writable file, and not a copy"
            return
        with contextlib.suppress(Exception), self._imaging.beside(link) as query:
            query(f"CREATE TABLE {MARKER} (x INT)")
        if self._imaging.open_connection(link):
            self._disturbance.hold(Writer(), link, "", "copy")

    def used(self, statement: Statement, path: str) -> None:
        """`path` is what is being copied, or what is being put in the database's place."""
        if not self.firing or statement.step != self._fault.step:
            return
        if statement.address == self._address:
            self.firing.lacks_commit = not self._ask("has_marker", path)
        self.firing.has_copied_log |= statement.address.kind == "log copy"

    def step_ended(self, name: str, run: Run) -> bool:
        if name == self._fault.step and self.firing and self._link and self._address.kind == "replace":
            image = self._imaging.take(self._link)
            self.firing.has_stale_commit = MARKER in image.tables if image else "malformed" in run.obstacle
            run.obstacle = ""
        return False
