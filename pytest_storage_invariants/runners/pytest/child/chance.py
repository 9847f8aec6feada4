"""Seeds the random numbers of Python and of SQL, so that two runs of a test differ only when asked to."""

from __future__ import annotations

import contextlib
import os
import random
import weakref
from typing import Any

from ....system.drivers.links import Link

_of_sql = random.Random()
_of_bytes = random.Random()
_plain_seed = random.Random.seed
_unseeded: weakref.WeakValueDictionary[int, random.Random] = weakref.WeakValueDictionary()
"""The generators that were given no seed, so that each real process has other numbers from them."""


def follow_generators() -> None:
    """From now on, note each `random.Random()`. Forks would otherwise all draw the same numbers from it."""

    def seed_generator(self: random.Random, a: Any = None, version: int = 2) -> None:
        _unseeded.pop(id(self), None)
        if a is None:
            _unseeded[id(self)] = self
        _plain_seed(self, os.urandom(32) if a is None else a, version)

    random.Random.seed = seed_generator  # type: ignore[method-assign]


def seed(number: int) -> None:
    """Seed `random`, the generators that have no seed, and the functions that `take_over_sql` defines."""
    random.seed(number)
    _of_sql.seed(f"sql {number}")
    for index, generator in enumerate(list(_unseeded.values())):
        _plain_seed(generator, f"generator {index} {number}")


def seed_the_system(number: int) -> None:
    """Seed `os.urandom`, and so `uuid` and `secrets`."""
    _of_bytes.seed(f"bytes {number}")
    vars(os)["urandom"] = vars(random)["_urandom"] = _of_bytes.randbytes


def states() -> list[object]:
    """These change when anything seeded is drawn."""
    return [random.getstate(), *(it.getstate() for it in (_of_sql, _of_bytes, *_unseeded.values()))]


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
