"""Calls the adapter: on the main thread, on one event loop if it has coroutines, and reports each outcome."""

from __future__ import annotations

import contextvars
import gc
import os
import queue
import signal
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from . import allocators, tracebacks, watch
from .hold import Hold, in_job
from .wire import Channel

_LISTINGS = ("keys", "inspect", "discover")
_PATH_ARGUMENTS = {"__init__": 1, "backup": 1, "restore": 2, "discover": 1, "inspect": 1, "create_old": 1}
_CO_COROUTINE = 0x80
# The harness's own requests that belong on the main thread: finalizers and signal handlers are bound to it.
_CHORES: dict[str, Callable[[], object]] = {
    "<collect garbage>": gc.collect,
    "<fill free pools>": allocators.fill_free_pools,
    "<return free memory>": allocators.return_free_memory,
    "<stop collecting garbage>": gc.disable,
    "<die at the file size limit>": lambda: signal.signal(signal.SIGXFSZ, signal.SIG_DFL),
}


class Application:
    def __init__(self, adapter: type, channel: Channel) -> None:
        self.instance: Any = None
        self.hold: Hold | None = None
        self._adapter = adapter
        self._channel = channel
        self._pid = os.getpid()
        self._requests: queue.SimpleQueue[tuple[int, str, list[Any]]] = queue.SimpleQueue()
        self._loop: Any = None
        self._arrived: Any = None
        self._job: Any = None

    def submit(self, number: int, operation: str, arguments: list[Any]) -> None:
        """Called from the control thread."""
        self._requests.put((number, operation, arguments))
        if self._loop:
            self._loop.call_soon_threadsafe(self._arrived.set)

    def coroutines(self) -> list[Any]:
        if self._loop is None:
            return []
        import asyncio

        return [task.get_coro() for task in asyncio.all_tasks(self._loop)]

    def run(self) -> None:
        if any(_is_async(getattr(self._adapter, name, None)) for name in dir(self._adapter)):
            self._start_loop()  # Before __init__, which may ask for it.
        while True:
            # The loop runs between calls, for the application's own tasks, but never around a plain method.
            if self._loop:
                self._loop.run_until_complete(self._request_arrives())
            number, operation, arguments = self._requests.get()
            if operation == "background":
                self._start_job(number)
            elif pending := self._call(number, operation, arguments):
                self._start_loop().run_until_complete(pending)

    def _start_loop(self) -> Any:
        if self._loop is None:
            import asyncio

            self._arrived = asyncio.Event()
            self._loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self._loop)
        return self._loop

    async def _request_arrives(self) -> None:
        while self._requests.empty():
            await self._arrived.wait()
            self._arrived.clear()

    def _start_job(self, number: int) -> None:
        self.hold = Hold(lambda *parked: self._channel.send("note", "held", parked))

        def job() -> None:
            in_job.set(True)
            if pending := self._call(number, "background", [self.hold]):
                import asyncio

                if self._loop:
                    self._job = asyncio.run_coroutine_threadsafe(pending, self._loop)
                else:
                    asyncio.run(pending)

        threading.Thread(
            target=contextvars.Context().run, args=(job,), name="background", daemon=True
        ).start()

    def _call(self, number: int, operation: str, arguments: list[Any]) -> Any:
        """Make a call and reply, or give a coroutine that will."""
        watch.warnings.clear()
        paths = _PATH_ARGUMENTS.get(operation, 0)
        try:
            result = self._method(operation)(*map(Path, arguments[:paths]), *arguments[paths:])
            if operation == "__init__":
                self.instance, result = result, None
            if hasattr(result, "__await__") or hasattr(result, "__anext__"):
                return self._finish(number, operation, result)
            outcome = {"value": _plain(list(result) if operation in _LISTINGS else result)}
        except BaseException as error:
            outcome = tracebacks.failure(error)
        result = None  # A cursor that outlives the reply could still hold a lock.
        self._reply(number, operation, outcome)
        return None

    async def _finish(self, number: int, operation: str, result: Any) -> None:
        try:
            if isinstance(result, Awaitable):
                result = await result
            if operation in _LISTINGS:
                result = [item async for item in result] if hasattr(result, "__aiter__") else list(result)
            outcome = {"value": _plain(result)}
        except BaseException as error:
            outcome = tracebacks.failure(error)
        result = None
        # Replying here acknowledges a write before any task that it merely woke can run.
        self._reply(number, operation, outcome)

    def _method(self, operation: str) -> Callable[..., Any]:
        if operation == "__init__":
            return self._adapter
        if operation in _CHORES:
            return _CHORES[operation]
        method: Callable[..., Any] = getattr(
            self._adapter if self.instance is None else self.instance, operation
        )
        return method

    def _reply(self, number: int, operation: str, outcome: dict[str, Any]) -> None:
        if os.getpid() != self._pid:  # A fork of the application has returned into the harness.
            os._exit(0)
        if operation == "background" and self.hold:
            self.hold._finish()
        self._channel.send("reply", number, {**outcome, "warnings": list(watch.warnings)})


def _is_async(method: object) -> bool:
    return bool(getattr(getattr(method, "__code__", None), "co_flags", 0) & _CO_COROUTINE)


def _plain(value: Any) -> Any:
    """A value as built-in types, which are all that can leave the process."""
    if value is None or type(value) in (bool, int, float, bytes):
        return value
    if isinstance(value, str):
        return "".join(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    for container in (list, tuple, set, frozenset):
        if isinstance(value, container):
            return container(map(_plain, value))
    if hasattr(value, "__index__"):
        return int(value)
    return f"<{type(value).__name__}>"
