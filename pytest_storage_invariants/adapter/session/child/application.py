"""Calls the adapter: on the main thread, on one event loop if it has coroutines, and reports each outcome."""

from __future__ import annotations

import contextvars
import os
import threading
import warnings
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, cast

from ....core.reports import ReportCollector
from ....system.observe import tracebacks
from ....system.process import native
from ....system.process.wire import Channel, later
from .hold import HELD, Hold, in_job
from .monitor import DriverMonitor

Outcome = dict[str, Any]
"""Of a call: its `value`, or its `error` and `traceback`; and `where` it was and what it `logged`."""

_CHORE = "<chore>"
_LISTINGS = ("keys", "inspect", "discover")
_PATH_ARGUMENTS = {"__init__": 1, "backup": 1, "restore": 2, "discover": 1, "inspect": 1, "create_old": 1}
_CO_COROUTINE = 0x80
_PLAIN = frozenset((type(None), bool, int, float, bytes, str))


class Application:
    def __init__(self, adapter: type, channel: Channel, monitor: DriverMonitor, log: ReportCollector) -> None:
        self._adapter = adapter
        self._channel = channel
        self._monitor = monitor
        self._log = log
        self._instance: Any = None
        self._hold: Hold | None = None
        self._pid = os.getpid()
        self._requests: native.SimpleQueue[tuple[int, str, list[Any]]] = native.SimpleQueue()
        self._loop: Any = None
        self._arrived: Any = None
        self._tasks: list[Any] = []
        """Keeps the background job and second callers alive."""
        self._second_requests: native.SimpleQueue[tuple[int, str, list[Any]]] = native.SimpleQueue()

    # These are called from the control thread.

    def call(self, operation: str, arguments: list[Any], as_second_caller: bool) -> Outcome:
        submit = self._submit_as_second_caller if as_second_caller else self._submit
        return cast(Outcome, later(lambda number: submit(number, operation, arguments)))

    def on_main_thread(self, chore: Callable[[], object]) -> Outcome:
        return self.call(_CHORE, [chore], False)

    def start_second_thread(self) -> Outcome:
        return self.on_main_thread(lambda: self._start_thread("second caller", self._serve_second_caller))

    def _submit(self, number: int, operation: str, arguments: list[Any]) -> None:
        self._requests.put((number, operation, arguments))
        if self._loop:
            self._loop.call_soon_threadsafe(self._arrived.set)

    def operations(self) -> frozenset[str]:
        """The adapter's methods, with those that __init__ assigned. A __getattr__ could offer anything."""
        members = {name: getattr(type(self._instance), name, None) for name in dir(type(self._instance))}
        members.update(getattr(self._instance, "__dict__", {}))
        return frozenset(name for name, member in members.items() if callable(member))

    def can_verify(self) -> bool:
        """Whether `verify` is the operation of that name, which needs no arguments."""
        import inspect

        try:
            inspect.signature(self._instance.verify).bind()
        except TypeError:
            return False
        except ValueError:  # A built-in with no signature.
            pass
        return True

    def _submit_as_second_caller(self, number: int, operation: str, arguments: list[Any]) -> None:
        """Make a call beside the main thread's: as a task if it is async, or else on a second thread."""
        if not (self._loop and _is_async(self._method(operation))):
            self._second_requests.put((number, operation, arguments))
        elif pending := self._call(number, operation, arguments):
            # Made from here, the task is next in line even while the loop's thread is paused.
            self._tasks.append(self._loop.create_task(pending))
            self._loop.call_soon_threadsafe(lambda: None)

    def chosen_database(self) -> str | None:
        choice = getattr(self._instance, "database", None)
        return os.fsdecode(choice) if isinstance(choice, str | os.PathLike) else None

    def release(self, number: int) -> None:
        if self._hold:
            self._hold._release(number)

    def coroutines(self) -> list[Any]:
        if self._loop is None:
            return []
        import asyncio

        return [task.get_coro() for task in asyncio.all_tasks(self._loop)]

    # The rest runs on the main thread.

    def run(self) -> None:
        if any(_is_async(getattr(self._adapter, name, None)) for name in dir(self._adapter)):
            self._start_loop()  # Before __init__, which may ask for it.
        while True:
            # The loop runs between calls, for the application's own tasks, but never around a plain method.
            if self._loop:
                self._loop.run_until_complete(self._request_arrives())
            number, operation, arguments = native.cooperatively(self._requests.get)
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
        self._hold = Hold(lambda hold, name: self._channel.note(HELD, (hold, name)), self._monitor.links)

        def job() -> None:
            in_job.set(True)
            self._call_off_main_thread(number, "background", [self._hold])

        self._start_thread("background", job)

    def _serve_second_caller(self) -> None:
        while True:
            self._call_off_main_thread(*native.cooperatively(self._second_requests.get))

    def _start_thread(self, name: str, work: Callable[[], None]) -> None:
        # Under gevent this thread is a greenlet, as the application's own would be.
        threading.Thread(target=contextvars.Context().run, args=(work,), name=name, daemon=True).start()

    def _call_off_main_thread(self, number: int, operation: str, arguments: list[Any]) -> None:
        if pending := self._call(number, operation, arguments):
            import asyncio

            if self._loop:
                self._tasks.append(asyncio.run_coroutine_threadsafe(pending, self._loop))
            else:
                asyncio.run(pending)

    def continue_in_fork(self, channel: Channel) -> None:
        """In a forked child: answer on another channel, with the same instance and a new event loop."""
        self._channel, self._pid = channel, os.getpid()
        self._requests, self._loop = native.SimpleQueue(), None

    def _call(self, number: int, operation: str, arguments: list[Any]) -> Any:
        """Make a call and reply, or give a coroutine that will."""
        self._log.take()  # What came before the call is not its report.
        self._monitor.lines.clear()
        _forget_shown_warnings()
        paths = _PATH_ARGUMENTS.get(operation, 0)
        try:
            result = self._method(operation)(*map(Path, arguments[:paths]), *arguments[paths:])
            if operation == "__init__":
                self._instance, result = result, None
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
        if operation == _CHORE:
            return lambda chore: chore()
        method: Callable[..., Any] = getattr(
            self._adapter if self._instance is None else self._instance, operation
        )
        return method

    def _reply(self, number: int, operation: str, outcome: Outcome) -> None:
        if os.getpid() != self._pid:  # A fork of the application has returned into the harness.
            os._exit(0)
        if operation == "background" and self._hold:
            self._hold._finish()
        outcome["where"] = outcome.get("where") or self._telling_line(operation)
        self._channel.send("reply", number, {**outcome, "logged": list(map(tuple, self._log.take()))})

    def _telling_line(self, operation: str) -> str:
        """Of a call that returned: the line to look at first, should it prove to be at fault."""
        kinds = ("checkpoint", "change") if operation == "checkpoint" else ("change", "checkpoint")
        if line := next(filter(None, map(self._monitor.lines.get, ("error", *kinds))), None):
            return line
        code = getattr(getattr(self._adapter, operation, None), "__code__", None)
        return f"{code.co_filename}:{code.co_firstlineno}" if code else ""


def _forget_shown_warnings() -> None:
    """Python shows a warning once for each line. Each call must be heard for itself."""
    getattr(warnings, "_filters_mutated", lambda: None)()


def _is_async(method: object) -> bool:
    return bool(getattr(getattr(method, "__code__", None), "co_flags", 0) & _CO_COROUTINE)


def _plain(value: Any) -> Any:
    """A value as built-in types, which are all that can leave the process."""
    if type(value) in _PLAIN or (type(value) is list and _PLAIN.issuperset(map(type, value))):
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
