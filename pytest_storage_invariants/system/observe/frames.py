"""Tells the application's stack frames from those of libraries and of the harness."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterable
from types import FrameType

HARNESS = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

_installed_application: list[str] = []


def count_as_application(places: Iterable[str]) -> None:
    """These folders and files are the application's, even if they are installed among the libraries."""
    _installed_application.extend(place + os.sep if os.path.isdir(place) else place for place in places)
    is_application.cache_clear()


@functools.cache
def is_application(filename: str) -> bool:
    if filename.startswith(tuple(_installed_application)):
        return True
    return not (filename.startswith(("<", HARNESS, _STANDARD_LIBRARY)) or "-packages" + os.sep in filename)


def current_line() -> str:
    """The innermost line of the application on this thread's stack, as `path:line`. Empty if it has none."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not is_application(frame.f_code.co_filename):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else ""
