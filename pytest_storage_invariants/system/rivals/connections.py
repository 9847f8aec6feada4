"""A rival's connections, which the harness drives by number."""

from __future__ import annotations

import itertools
from typing import Any


class Connections:
    def __init__(self) -> None:
        self._connections: dict[int, Any] = {}
        self._numbers = itertools.count()

    def add(self, connection: Any) -> int:
        number = next(self._numbers)
        self._connections[number] = connection
        return number

    def run(self, number: int, sql: str) -> list[tuple[Any, ...]]:
        return list(self._connections[number].execute(sql).fetchall())

    def disconnect(self, number: int) -> None:
        self._connections.pop(number).close()
