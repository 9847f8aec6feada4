"""The application's tracebacks and stacks, without the harness's frames."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable
from typing import Any

from ..process.native import get_ident
from ..watch import frames

_OURS = (frames.HARNESS, "<string>", "<frozen importlib", threading.__file__)


def failure(error: BaseException) -> dict[str, Any]:
    import traceback

    described = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = described
    while link:
        link.stack[:] = _theirs(link.stack)
        link = link.__cause__ or link.__context__
    return {
        "error": f"{type(error).__name__}: {described}".removesuffix(": "),
        "traceback": "".join(described.format()).rstrip(),
        "where": _line(described.stack),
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
        f"{name} (most recent call last):\n{''.join(traceback.format_list(_theirs(stack)))}"
        for name, stack in found
        if _theirs(stack)
    )
    return text.rstrip(), next(filter(None, (_line(stack) for _, stack in found)), "")


def _line(stack: Iterable[Any]) -> str:
    return frames.innermost_line((frame.filename, frame.lineno) for frame in stack)


def _theirs(stack: Iterable[Any]) -> list[Any]:
    return [frame for frame in stack if not frame.filename.startswith(_OURS)]
