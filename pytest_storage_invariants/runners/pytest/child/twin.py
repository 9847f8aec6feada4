"""Runs a step as one of its twins: with its own random numbers, and with images taken and put in place."""

from __future__ import annotations

import os
import random
from typing import Any

from ....core.snapshot import Snapshot
from ....core.steps import ImageName, Run, Statement, Twin
from ....system.drivers.links import Link
from .disturbance import Disturbance
from .imaging import Imaging
from .recorder import Staging


class AsTwin(Staging):
    def __init__(self, twin: Twin, imaging: Imaging, disturbance: Disturbance) -> None:
        self._twin, self._imaging, self._disturbance = twin, imaging, disturbance
        self._link: Link | None = None
        _seed(0)  # So that every twin comes to its step with the same ids.

    def step_began(self, name: str) -> None:
        if name == self._twin.step:
            self._generators = _seed(self._twin.seed)
            self._states = [each.getstate() for each in self._generators]

    def before(self, link: Link, statement: Statement, run: Run) -> None:
        twin = self._twin
        if statement.step != twin.step:
            return
        if self._link is None and statement.connection.opened_at == twin.opened_at:
            self._link = link
            self._swap("start", twin.start, run)
            self._disturbance.watch(run.steps[twin.step], 0.5 + 3 * twin.seconds)
        if statement.address in twin.stops:
            self._swap(statement.address, twin.stops[statement.address], run)

    def step_ended(self, name: str, run: Run) -> bool:
        if name == self._twin.step:
            self._swap("end", None, run)
            run.draws_random = self._states != [each.getstate() for each in self._generators]
        return name == self._twin.step

    def _swap(self, name: ImageName, other: Snapshot | None, run: Run) -> None:
        if self._link and (image := self._imaging.take(self._link)):
            run.images[name] = image
            if other:
                self._imaging.put_back(other, self._link)


def _seed(seed: int) -> list[Any]:
    random.seed(seed)
    of_bytes = random.Random(f"bytes {seed}")
    vars(os)["urandom"] = vars(random)["_urandom"] = of_bytes.randbytes
    return [random, of_bytes]
