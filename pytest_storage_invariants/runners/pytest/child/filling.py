"""Follows each database of a test from its opening, and may first put another store in its place."""

from __future__ import annotations

import os

from ....core.steps import Change, Filling, Phase, Run, Statement, Stores
from ....system.drivers.links import Link
from .databases import Databases
from .imaging import Imaging
from .recorder import Staging

_MOST_IMAGES = 30


class Following(Staging):
    def __init__(self, stores: Stores, databases: Databases, imaging: Imaging) -> None:
        self._stores, self._databases, self._imaging = stores, databases, imaging
        self._fillings: dict[str, tuple[Filling, Link]] = {}
        self._statements: list[tuple[Filling, Statement, Change]] = []
        self._changed: set[str] = set()
        self._first_steps: dict[str, str] = {}

    def step_began(self, name: str) -> None:
        """The application may look for the file before it opens it."""
        file, image = self._stores.file, self._stores.image
        is_due = image and image.engine == "sqlite" and len(self._fillings) <= self._stores.database
        if image and is_due and self._databases.is_private(file) and os.path.isdir(os.path.dirname(file)):
            self._imaging.make_file(image, file)

    def opened(self, link: Link, run: Run) -> None:
        file = self._databases.of(link).file
        if file not in self._fillings:
            filling = Filling(file, is_given=len(self._fillings) == self._stores.database)
            self._fillings[file] = filling, link
            run.fillings.append(filling)
            if filling.is_given and self._stores.image:
                self._imaging.put_back(self._stores.image, link)
                filling.obstacle = run.obstacle

    def before(self, link: Link, statement: Statement, run: Run) -> None:
        file = statement.connection.file or next(
            reversed(self._fillings), ""
        )  # A relation has no connection.
        if file not in self._fillings:
            return
        filling, stack = self._fillings[file][0], self._databases.stacks.current()
        self._first_steps.setdefault(file, statement.step)
        line = stack.outside or next(iter(stack.chain), None)
        self._statements.append((filling, statement, Change(statement.text, statement.table, line)))
        if statement.address.kind in ("rows", "schema"):
            self._changed.add(file)
        if statement.address.kind == "schema":  # Django's migrations have no frame of the project.
            filling.is_made_by_application |= (
                bool(line) and not stack.is_by_test
            ) or "django_migrations" in statement.text

    def step_ended(self, name: str, run: Run) -> bool:
        if run.steps[name].outcome == "returned":
            self._take(name)
        return False

    def phase_ended(self, phase: Phase, error: str, run: Run) -> None:
        self._take("" if error else phase)
        for file, (filling, _) in self._fillings.items():
            first = run.steps.get(self._first_steps.get(file, ""))
            filling.opening_error = filling.opening_error or (
                first.detail if first else error * (phase == "setup")
            )
            filling.errors += [error, *(step.detail for step in run.steps.values())]
            filling.changes = [
                change._replace(error=statement.error)
                for owner, statement, change in self._statements
                if owner is filling
                and (
                    statement.error
                    or statement.address.kind == "schema"
                    or change.text[:6].lower() in ("delete", "trunca")
                )
            ]

    def _take(self, step: str) -> None:
        for file, (filling, link) in self._fillings.items():
            filling.reached.update([step] if step else [])
            is_due = file in self._changed or (filling.is_given and not filling.images)
            if is_due and (image := self._imaging.take(link)):
                del filling.images[_MOST_IMAGES:], filling.steps[_MOST_IMAGES:]
                filling.images.append(image)
                filling.steps.append(step)
        self._changed.clear()
