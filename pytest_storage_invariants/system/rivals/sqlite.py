"""The SQLite rival's process. Two SQLite builds in one process cannot see each other's locks."""

from __future__ import annotations

import fcntl
import zlib

import apsw

from ..process.wire import Channel
from .connections import Connections

# The header's change counters and library version, which move without any change to the data.
_VOLATILE_HEADER = (slice(24, 28), slice(92, 100))


class SQLiteRival(Connections):
    def connect(self, uri: str, read_only: bool, patience: float) -> int:
        """Only as a URI can apsw be given a name that is not UTF-8."""
        flags = apsw.SQLITE_OPEN_READONLY if read_only else apsw.SQLITE_OPEN_READWRITE
        connection = apsw.Connection(uri, flags=flags | apsw.SQLITE_OPEN_URI)
        connection.set_busy_timeout(round(patience * 1000))
        return self.add(connection)

    def lock_file(self, path: str) -> int:
        """Take the lock that a process holds on a DuckDB file, until `disconnect`."""
        file = open(path, "r+b")  # noqa: SIM115
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return self.add(file)

    def spill(self, number: int) -> None:
        self._connections[number].cache_flush()

    def fingerprint(self, number: int) -> int:
        image = bytearray(self._connections[number].serialize("main"))
        for field in _VOLATILE_HEADER:
            image[field] = bytes(field.stop - field.start)
        return zlib.crc32(image)


def main(channel: Channel) -> None:
    rival = SQLiteRival()
    while (request := channel.receive()) is not None:
        channel.answer(rival, request)
