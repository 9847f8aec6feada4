"""Finds the code that decided how a connection is set up, which may be long before it is opened."""

from __future__ import annotations

import contextvars
import functools
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from ....system.observe.frames import HARNESS, is_application
from ....system.observe.patches import on_import

Files = tuple[str, ...]
_decided: contextvars.ContextVar[Files | None] = contextvars.ContextVar("maker", default=None)


def start() -> None:
    """SQLAlchemy makes one dialect for each engine, and the dialect opens the engine's connections."""
    on_import(
        {
            "sqlalchemy.engine.default": lambda module: _follow(module.DefaultDialect),
            "peewee": lambda module: _follow(module.Database),
            "aiosqlite.core": _follow_aiosqlite,
        }
    )


def current() -> Files:
    """Return the files on the maker's stack, the innermost first, and none if Django's settings decide.

    Whose files they are is not known until the tests have been collected.
    """
    if (decided := _decided.get()) is not None:
        return decided
    files: dict[str, None] = {}
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if frame.f_globals.get("__name__") == "django.db.backends.base.base":
            return ()
        if not (filename := frame.f_code.co_filename).startswith((HARNESS, "<")):
            files[filename] = None
            if is_application(filename):
                break
        frame = frame.f_back
    return tuple(files)


def _made_in(files: Files | None, connect: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    token = _decided.set(files)
    try:
        return connect(*args, **kwargs)
    finally:
        _decided.reset(token)


def _follow(opener: Any) -> None:
    plain_init, plain_connect = opener.__init__, opener.connect

    @functools.wraps(plain_init)
    def init(self: Any, /, *args: Any, **kwargs: Any) -> None:
        self._invariants_maker = current()
        plain_init(self, *args, **kwargs)

    @functools.wraps(plain_connect)
    def connect(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return _made_in(getattr(self, "_invariants_maker", None), plain_connect, self, *args, **kwargs)

    opener.__init__ = init
    opener.connect = connect


def _follow_aiosqlite(module: Any) -> None:
    plain = module.Connection.__init__

    def init(self: Any, connector: Callable[[], Any], *args: Any, **kwargs: Any) -> None:
        plain(self, functools.partial(_made_in, current(), connector), *args, **kwargs)

    module.Connection.__init__ = init
