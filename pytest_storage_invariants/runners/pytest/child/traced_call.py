"""How one call ends, seen through its frame's trace function."""

from __future__ import annotations

import dis
import inspect
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, Literal

from ....core import clock
from .results import names_the_fault

_AWAITS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_ITERABLE_COROUTINE
_RESUMES = _AWAITS | inspect.CO_GENERATOR

Outcome = Literal["returned", "raised"]


def _file_of(kind: type) -> str:
    """Django makes these classes in each model's module, so the project did not choose to raise them."""
    if kind.__name__.endswith(("DoesNotExist", "MultipleObjectsReturned")):
        return ""
    return getattr(sys.modules.get(kind.__module__), "__file__", None) or ""


def _has_4xx_status(error: BaseException) -> bool:
    statuses = (inspect.getattr_static(error, name, None) for name in ("status_code", "code"))
    return any(isinstance(status, int) and 400 <= status < 500 for status in statuses)


class TracedCall:
    """Becomes a frame's `f_trace`. It keeps no reference to the frame, so it changes no object's lifetime.

    A generator's call ends each time that it gives a value.
    """

    def __init__(
        self,
        frame: FrameType,
        on_error: Callable[[TracedCall, FrameType, BaseException], None],
        on_end: Callable[[TracedCall, FrameType, Any], None],
        name: str = "",
    ) -> None:
        self.name = name
        self.began = clock.monotonic()
        self.is_from_test = bool(name)
        self.outcome: Outcome | None = None
        self.error, self.raises_the_fault = "", False
        self.also: Callable[[FrameType, str, Any], object] | None = None
        """The test's own trace function for the frame."""
        self.error_file, self.has_4xx_error = "", False
        """The file that defines the error's class, and whether the error stands for such an HTTP status."""
        self._on_error, self._on_end = on_error, on_end
        self._is_unwinding = self._is_clean_exit = False
        self._line: int | None = None
        frame.f_trace_lines = bool(frame.f_code.co_flags & _RESUMES)

    def __call__(self, frame: FrameType, event: str, argument: Any) -> TracedCall:
        if self.also:
            self.also(frame, event, argument)
        if event == "exception" and not issubclass(argument[0], StopIteration | StopAsyncIteration):
            kind, error, _ = argument
            self.error, self._is_unwinding = f"{kind.__name__}: {error}", True
            self.raises_the_fault = self.is_from_test and names_the_fault((error.__cause__ or error).args)
            if self.is_from_test:
                self.error_file, self.has_4xx_error = _file_of(kind), _has_4xx_status(error)
            self._is_clean_exit = issubclass(kind, SystemExit) and getattr(error, "code", error) in (0, None)
            self._on_error(self, frame, error)
        elif event == "line":
            self._is_unwinding, self._line = False, frame.f_lineno
        elif event == "return" and not self.outcome:
            instruction = dis.opname[frame.f_code.co_code[frame.f_lasti]]
            if instruction.startswith("RETURN"):
                self.outcome = "returned"
            elif not self._is_yielding(frame, instruction, argument):
                self.outcome = "returned" if self._is_clean_exit else "raised"
            elif (
                not frame.f_code.co_flags & _AWAITS
                or type(argument).__name__ == "async_generator_wrapped_value"
            ):
                self.outcome = "returned"
            if self.outcome:
                self._on_end(self, frame, argument)
        return self

    def _is_yielding(self, frame: FrameType, instruction: str, value: object) -> bool:
        """An error that leaves through `with` or `finally` puts the frame back at the line that raised it."""
        if not frame.f_code.co_flags & _RESUMES:
            return False
        is_raising = self._is_unwinding or instruction in ("RERAISE", "RAISE_VARARGS")
        return value is not None or not self.error or (not is_raising and frame.f_lineno == self._line)
