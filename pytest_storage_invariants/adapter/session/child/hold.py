"""The `hold` that an adapter's `background` receives."""

from __future__ import annotations

import contextvars
import itertools
import sys
from collections.abc import Awaitable, Callable, Generator
from typing import Any, TypeVar

from ....system.drivers.links import Links
from ....system.process import native
from ....system.process.wire import Topic

_Connection = TypeVar("_Connection")

HELD = Topic[tuple[int, str]]("held")
"""The job waits at a hold: the number with which to release it, and its name."""
in_job: contextvars.ContextVar[bool] = contextvars.ContextVar("in_job", default=False)


class _Done:
    def __await__(self) -> Generator[None, None, None]:
        yield from ()


class Hold:
    """Parks a background job where production would wait for slow I/O."""

    def __init__(self, announce: Callable[[int, str], None], links: Links) -> None:
        self._links = links
        self._announce = announce
        self._numbers = itertools.count()
        self._parked: dict[int, Callable[[], object]] = {}
        self._over = False

    def __call__(self, name: str) -> Awaitable[None]:
        """Wait until the check lets the job go on. A coroutine awaits the result; other code ignores it."""
        asyncio = sys.modules.get("asyncio")
        if asyncio and native.on_main_thread() and asyncio._get_running_loop():
            return self._park_task(name, asyncio.get_running_loop())
        self._park_thread(name)
        return _Done()

    def before_commit(self, connection: _Connection) -> _Connection:
        """Give a DuckDB connection whose commits wait at a hold named `commit`. SQLite's do not wait."""
        link = self._links.open.get(id(connection))
        if link and link.engine == "duckdb":
            link.before_commit = self._park_commit
        return connection

    def _park_commit(self) -> None:
        if in_job.get() or not native.on_main_thread():
            self._park_thread("commit")

    def _park_thread(self, name: str) -> None:
        released: native.SimpleQueue[None] = native.SimpleQueue()
        self._park(name, lambda: released.put(None))
        native.cooperatively(released.get)

    async def _park_task(self, name: str, loop: Any) -> None:
        released = sys.modules["asyncio"].Event()
        self._park(name, lambda: loop.call_soon_threadsafe(released.set))
        await released.wait()

    def _park(self, name: str, release: Callable[[], object]) -> None:
        if self._over:
            release()
            return
        number = next(self._numbers)
        self._parked[number] = release
        self._announce(number, str(name))

    def _release(self, number: int) -> None:
        self._parked.pop(number)()

    def _finish(self) -> None:
        self._over = True
