"""A rival's connections, which the harness drives by number."""

from __future__ import annotations

import itertools
import zlib
from typing import Any

_LONGEST_VALUE = 200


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

    def texts(self, number: int, sql: str) -> list[tuple[str, ...]]:
        """A query's rows with each value as a short text, which is the same for equal values."""
        return [tuple(map(_text, row)) for row in self.run(number, sql)]

    def disconnect(self, number: int) -> None:
        self._connections.pop(number).close()


def _text(value: object) -> str:
    text = repr(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:40]}...{zlib.crc32(text.encode()):08x}"
