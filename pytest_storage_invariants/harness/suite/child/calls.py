"""How one call from a test into the source ends, seen through its frame's trace function."""

from __future__ import annotations

import dis
import inspect
import re
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

_AWAITS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_ITERABLE_COROUTINE
_MOST_ITEMS = 200


class SourceCall:
    """Becomes a frame's `f_trace`. It keeps no reference to the frame, so it changes no object's lifetime."""

    def __init__(self) -> None:
        self.on_end: Callable[[FrameType, str, str], None] | None = None
        """Gets the frame, `returned` or `raised`, and the shape of the value or the text of the error."""
        self.changes_rows = False
        self._error = ""
        self._is_unwinding = False
        self._line: int | None = None

    @classmethod
    def of(cls, frame: FrameType) -> SourceCall:
        if not isinstance(frame.f_trace, cls):
            frame.f_trace = cls()
        return frame.f_trace

    def __call__(self, frame: FrameType, event: str, argument: Any) -> SourceCall:
        if event == "exception" and not issubclass(argument[0], StopIteration | StopAsyncIteration):
            self._error, self._is_unwinding = f"{argument[0].__name__}: {argument[1]}", True
        elif event == "line":
            self._is_unwinding, self._line = False, frame.f_lineno
        elif event == "return" and self.on_end:
            instruction = dis.opname[frame.f_code.co_code[frame.f_lasti]]
            if instruction.startswith("RETURN"):
                self._end(frame, "returned", shape(argument))
            elif not self._is_yielding(frame, instruction, argument):
                self._end(frame, "raised", self._error)
            elif not frame.f_code.co_flags & _AWAITS:  # A generator has handed a value to the test.
                self._end(frame, "returned", shape(argument))
        return self

    def _is_yielding(self, frame: FrameType, instruction: str, value: object) -> bool:
        """An error that leaves through `with` or `finally` puts the frame back at the line that raised it."""
        if not frame.f_code.co_flags & (_AWAITS | inspect.CO_GENERATOR):
            return False
        is_raising = self._is_unwinding or instruction in ("RERAISE", "RAISE_VARARGS")
        return value is not None or not self._error or (not is_raising and frame.f_lineno == self._line)

    def _end(self, frame: FrameType, outcome: str, detail: str) -> None:
        on_end, self.on_end = self.on_end, None
        if on_end:
            on_end(frame, outcome, detail)


def shape(value: Any, depth: int = 3) -> str:
    """A value without what may differ between two runs: times, ids and addresses. None of its code is run."""
    kind = type(value)
    if value is None or kind is bool or (issubclass(kind, int) and abs(value) < 10**6):
        return repr(value if value is None or kind is bool else int.__int__(value))
    if kind in (str, bytes):
        words = re.findall(r"\w+", str(value[:2000]))
        return " ".join(word for word in words if len(word) < 4 or not re.search(r"\d", word))[:300]
    members = (
        ", ".join(f"{name}: {shape(each, depth - 1)}" for name, each in _members(value)) if depth else ""
    )
    return f"{kind.__name__}({members})"


def counters(holders: list[Any], depth: int = 3, path: str = "") -> dict[str, float]:
    """The numbers, flags and lengths that these objects hold, by the path that leads to each."""
    found: dict[str, float] = {}
    for holder in holders:
        for name, value in _members(holder):
            if type(value) in (int, bool, float):
                found[f"{path}{name}"] = value
            elif type(value) is list:
                found[f"{path}{name}"] = len(value)
            elif depth and not (callable(value) or inspect.ismodule(value)):
                found.update(counters([value], depth - 1, f"{path}{name}."))
    return found


def _members(value: Any) -> Iterator[tuple[str, Any]]:
    kind = type(value)
    if issubclass(kind, list | tuple):
        items: Any = enumerate((list if issubclass(kind, list) else tuple).__iter__(value))
    elif issubclass(kind, dict):
        items = list(dict.items(value))
    else:
        try:
            items = list(object.__getattribute__(value, "__dict__").items())
        except AttributeError:
            slots = [name for name in getattr(kind, "__slots__", ()) if isinstance(name, str)]
            items = [(name, getattr(value, name, None)) for name in slots]
    named = (
        (str(name), each) for name, each in items if isinstance(name, str | int) and str(name)[:2] != "__"
    )
    return (item for _, item in zip(range(_MOST_ITEMS), named, strict=False))
