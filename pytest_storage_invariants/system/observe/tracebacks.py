"""The application's tracebacks and stacks, without the harness's frames and with libraries' folded."""

from __future__ import annotations

import itertools
import os
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..process.native import get_ident
from . import frames

_OURS = (frames.HARNESS, "<string>", "<frozen importlib", threading.__file__)


def failure(error: BaseException) -> dict[str, Any]:
    import traceback

    described = traceback.TracebackException.from_exception(error)
    where = _line(described.stack)
    links: list[Any] = [described]
    while links:
        link = links.pop()
        link.stack = _Shown(link.stack, keeps_innermost=link is described)
        links += filter(None, [link.__cause__, link.__context__, *(getattr(link, "exceptions", None) or ())])
    return {
        "error": f"{type(error).__name__}: {described}".removesuffix(": "),
        "traceback": "".join(described.format()).rstrip(),
        "where": where,
    }


def stacks(coroutines: Iterable[Any]) -> tuple[str, str]:
    """Where every thread and unfinished coroutine stands, and the line at which the current call does."""
    import traceback

    names = {thread.ident: thread.name for thread in threading.enumerate()}
    found = [
        (f"Thread {names.get(ident, ident)}", traceback.extract_stack(frame))
        for ident, frame in sys._current_frames().items()
        if ident != get_ident()
    ]
    found.sort(key=lambda thread: thread[0] != "Thread MainThread")
    for coroutine in coroutines:
        stack = []
        while frame := getattr(coroutine, "cr_frame", None):
            stack.append((frame, frame.f_lineno))
            coroutine = coroutine.cr_await
        found.append(("Task", traceback.StackSummary.extract(stack)))
    text = "\n".join(
        f"{name} (most recent call last):\n{''.join(shown.format())}"
        for name, stack in found
        if (shown := _Shown(stack))
    )
    return text.rstrip(), next(filter(None, (_line(stack) for _, stack in found)), "")


def _line(stack: Sequence[Any]) -> str:
    """Return the application's innermost line, as `path:line`, or nothing."""
    own = (frame for frame in reversed(stack) if frames.is_application(frame.filename))
    return next((f"{frame.filename}:{frame.lineno}" for frame in own), "")


class _Shown(list[Any]):
    """Stands in for a `traceback.StackSummary`. Each run of library frames is formatted as one line."""

    def __init__(self, stack: Iterable[Any], keeps_innermost: bool = True) -> None:
        super().__init__(frame for frame in stack if not frame.filename.startswith(_OURS))
        self._keeps_innermost = keeps_innermost

    def format(self, **_options: object) -> Iterator[str]:
        import traceback

        def is_shown(frame: Any) -> bool:
            return frames.is_application(frame.filename) or (self._keeps_innermost and frame is self[-1])

        for shown, group in itertools.groupby(self, is_shown):
            run = list(group)
            if shown:
                yield from traceback.format_list(run)
            else:
                libraries = ", ".join(dict.fromkeys(_library(frame.filename) for frame in run))
                yield f"  ... {len(run)} frame{'s' if len(run) > 1 else ''} in {libraries}\n"


def _library(filename: str) -> str:
    _, is_installed, rest = filename.rpartition(f"-packages{os.sep}")
    return rest.partition(os.sep)[0].removesuffix(".py") if is_installed else "Python"
