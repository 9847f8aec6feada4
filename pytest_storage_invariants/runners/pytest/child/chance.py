"""Seeds the random numbers of Python and of SQL, so that two runs of a test differ only when asked to."""

from __future__ import annotations

import contextlib
import os
import random

from ....system.drivers.links import Link

_of_sql = random.Random()
_of_bytes = random.Random()


def seed(number: int) -> None:
    """Seed `random`, and the functions that `take_over_sql` defines."""
    random.seed(number)
    _of_sql.seed(f"sql {number}")


def seed_the_system(number: int) -> None:
    """Seed `os.urandom`, and so `uuid` and `secrets`."""
    _of_bytes.seed(f"bytes {number}")
    vars(os)["urandom"] = vars(random)["_urandom"] = _of_bytes.randbytes


def states() -> list[object]:
    """These change when anything seeded is drawn."""
    return [generator.getstate() for generator in (random, _of_sql, _of_bytes)]


def take_over_sql(link: Link) -> None:
    """Have a SQLite connection draw from our generator, in defaults and triggers too."""
    connection = link.connection()
    if link.engine == "duckdb" or getattr(connection, "is_async", False):
        return
    define = getattr(connection, "create_scalar_function", None) or (
        lambda name, function, arguments: connection.create_function(name, arguments, function)
    )
    with contextlib.suppress(Exception):  # SQLite refuses while a statement is running.
        define("random", lambda: _of_sql.getrandbits(64) - 2**63, 0)
        define("randomblob", lambda size: _of_sql.randbytes(max(int(size or 0), 1)), 1)
