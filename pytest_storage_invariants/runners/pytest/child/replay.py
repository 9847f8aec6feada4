"""Makes a call of the test once more, in the same process and on the same objects."""

from __future__ import annotations

import asyncio
import copy
import inspect
import io
import sys
import types
from collections.abc import Iterator
from typing import Any

from .results import members
from .stacks import AS_THE_TEST

_CALLERS: dict[str, Any] = {}
exec(
    compile(
        "def call(function, args, kwargs): return function(*args, **kwargs)\n"
        "async def wait_for(function, args, kwargs): return await function(*args, **kwargs)",
        AS_THE_TEST,
        "exec",
    ),
    _CALLERS,
)


class Replay:
    """Make it from a frame that has just been entered, whose variables are still its arguments."""

    def __init__(self, frame: types.FrameType, instead: dict[str, Any] | None = None) -> None:
        code, given = frame.f_code, inspect.getargvalues(frame)
        given = given._replace(locals={**given.locals, **(instead or {})})
        cells = tuple(types.CellType(*_if_bound(name, given.locals)) for name in code.co_freevars)
        self.function = types.FunctionType(code, frame.f_globals, closure=cells)
        named = [(name, _copied(given.locals[name])) for name in given.args]
        self.args = [value for _, value in named[: code.co_argcount]]
        self.args += map(_copied, given.locals[given.varargs]) if given.varargs else ()
        self.kwargs = dict(named[code.co_argcount :])
        self.kwargs |= _copied(given.locals[given.keywords]) if given.keywords else {}

    @property
    def is_possible(self) -> bool:
        """False for a generator, and for a call that uses up an argument."""
        is_generator = inspect.isgeneratorfunction(self.function) or inspect.isasyncgenfunction(self.function)
        return not (is_generator or _is_used_up([*self.args, *self.kwargs.values()]))

    def call(self) -> BaseException | None:
        """Make the call, traced. A coroutine gets an event loop of its own, while the test's stands still."""
        try:
            sys.call_tracing(self._call_traced, ())
        except (Exception, SystemExit) as error:
            return error
        return None

    def call_untraced(self) -> str:
        """Make the call with no trace function, at full speed. Return the text of any error."""
        try:
            sys.call_tracing(self._call_without_trace, ())  # Or the cache would not see which functions run.
        except (Exception, SystemExit) as error:
            return f"{type(error).__name__}: {error}"
        return ""

    def awaited(self) -> Any:
        """Return a coroutine that makes the call, for a task of the test's own event loop."""
        return _CALLERS["wait_for"](self.function, self.args, self.kwargs)

    def _call_traced(self) -> None:
        sys.settrace(sys.gettrace())  # Python 3.11 does not turn tracing on again by itself.
        self._call()

    def _call_without_trace(self) -> None:
        trace = sys.gettrace()
        sys.settrace(None)
        try:
            self._call()
        finally:
            sys.settrace(trace)

    def _call(self) -> None:
        if inspect.iscoroutinefunction(self.function):
            _CALLERS["call"](self._await, (), {})
        else:
            _CALLERS["call"](self.function, self.args, self.kwargs)

    def _await(self) -> None:
        running, loop = asyncio._get_running_loop(), asyncio.new_event_loop()
        task = asyncio.current_task(running) if running else None
        if running and task:
            asyncio.tasks._leave_task(running, task)
        asyncio._set_running_loop(None)
        try:
            loop.run_until_complete(self.awaited())
        finally:
            asyncio._set_running_loop(running)
            if running and task:
                asyncio.tasks._enter_task(running, task)


def _if_bound(name: str, variables: dict[str, Any]) -> list[Any]:
    return [variables[name]] if name in variables else []


def _copied(value: Any) -> Any:
    """The first call may empty or extend a plain container."""
    if type(value) is dict:
        return {key: copy.copy(it) if type(it) in (dict, list, set) else it for key, it in value.items()}
    return copy.copy(value) if type(value) in (list, set) else value


def _is_used_up(value: Any, depth: int = 4) -> bool:
    if issubclass(type(value), Iterator | io.IOBase):
        return True
    is_container = issubclass(type(value), list | tuple | dict)
    return depth > 0 and is_container and any(_is_used_up(member, depth - 1) for _, member in members(value))
