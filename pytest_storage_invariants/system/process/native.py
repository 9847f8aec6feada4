"""Threads, locks and sleeps of the operating system, for harness code in the application's process.

gevent replaces these in the standard library when the application is imported. The names here are bound
before that, so the harness's threads still run while the application is blocked inside an engine.
"""

from __future__ import annotations

import sys
from _queue import SimpleQueue
from _thread import RLock, allocate_lock, get_ident, get_native_id, start_new_thread
from collections.abc import Callable
from time import sleep
from typing import TypeVar

__all__ = ["RLock", "SimpleQueue", "allocate_lock", "get_ident", "get_native_id", "sleep", "start_new_thread"]

_Result = TypeVar("_Result")
_MAIN_THREAD = get_ident()

watchers: set[int] = set()
"""The native ids of the threads that watch the application, and do none of its work."""


def start_watcher(watch: Callable[[], None]) -> None:
    def run() -> None:
        watchers.add(get_native_id())
        try:
            watch()
        finally:
            watchers.remove(get_native_id())

    start_new_thread(run, ())


def on_main_thread() -> bool:
    return get_ident() == _MAIN_THREAD


def uses_gevent() -> bool:
    monkey = sys.modules.get("gevent.monkey")
    return bool(monkey and monkey.saved)


def cooperatively(block: Callable[[], _Result]) -> _Result:
    """Make a blocking call. Under gevent, the application's other greenlets run meanwhile."""
    if uses_gevent():
        result: _Result = sys.modules["gevent"].get_hub().threadpool.apply(block)
        return result
    return block()
