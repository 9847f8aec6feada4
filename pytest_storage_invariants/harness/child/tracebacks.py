"""The application's tracebacks and stacks, without the harness's frames."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterable
from typing import Any

_OURS = (os.path.dirname(__file__), "<string>", "<frozen importlib", threading.__file__)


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
    }


def stacks(coroutines: Iterable[Any]) -> str:
    """Where every thread and every unfinished coroutine stands."""
    import traceback

    names = {thread.ident: thread.name for thread in threading.enumerate()}
    found = [
        (f"Thread {names.get(ident, ident)}", traceback.extract_stack(frame))
        for ident, frame in sys._current_frames().items()
        if ident != threading.get_ident()
    ]
    for coroutine in coroutines:
        frames = []
        while frame := getattr(coroutine, "cr_frame", None):
            frames.append((frame, frame.f_lineno))
            coroutine = coroutine.cr_await
        found.append(("Task", traceback.StackSummary.extract(frames)))
    return "\n".join(
        f"{name} (most recent call last):\n{''.join(traceback.format_list(_theirs(stack)))}"
        for name, stack in found
        if _theirs(stack)
    ).rstrip()


def _theirs(frames: Iterable[Any]) -> list[Any]:
    return [frame for frame in frames if not frame.filename.startswith(_OURS)]
