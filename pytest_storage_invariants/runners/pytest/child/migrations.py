"""Runs Django's migrations once for a runner. Its later processes get a copy of the migrated database."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

from ....core.inputs import Inputs
from ....system.observe.patches import on_import
from ..messages import Migrated
from .inputs import InputLog

are_running = False


class Migrations:
    def __init__(self, inputs: InputLog | None) -> None:
        self.given: dict[str, Migrated] | None = None
        """By the database's alias. With None, migrations run and no copy is made."""
        self.made: dict[str, Migrated] = {}
        self._inputs = inputs
        on_import({"django.core.management.commands.migrate": self._patch})

    def _patch(self, module: Any) -> None:
        plain = module.Command.handle

        def handle(command: Any, *args: Any, **options: Any) -> Any:
            global are_running
            callers = {frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe())}
            database = module.connections[alias := options["database"]]
            if "create_test_db" not in callers or database.vendor != "sqlite":
                return plain(command, *args, **options)
            if self.given and alias in self.given:
                return self._restore(database, self.given[alias])
            are_running = True
            try:
                plain(command, *args, **options)
            finally:
                are_running = False
            if self.given is not None:
                self.made[alias] = Migrated(_contents(database), self._inputs_so_far())
            return None

        module.Command.handle = handle

    def _inputs_so_far(self) -> Inputs:
        return self._inputs.keep_all() if self._inputs else frozenset()

    def _restore(self, database: Any, migrated: Migrated) -> None:
        if self._inputs:
            self._inputs.keep_all(migrated.inputs)
        database.ensure_connection()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "copy").write_bytes(migrated.contents)
            with _connect(folder) as copy:
                copy.backup(database.connection)


def _contents(database: Any) -> bytes:
    database.ensure_connection()
    with tempfile.TemporaryDirectory() as folder:
        with _connect(folder) as copy:
            database.connection.backup(copy)
        return Path(folder, "copy").read_bytes()


def _connect(folder: str) -> Any:
    driver = importlib.import_module("django.db.backends.sqlite3.base").Database
    return contextlib.closing(driver.connect(os.path.join(folder, "copy")))
