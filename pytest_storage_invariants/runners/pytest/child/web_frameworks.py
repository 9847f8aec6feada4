"""Notices when a test keeps the clean-up that follows a request in the application from running."""

from __future__ import annotations

import functools
import inspect
import sys
import weakref
from typing import Any

from ....system.observe.patches import on_import
from .stacks import Stacks

_replaced_cleanups: list[Any] = []


_sessions_of_tests: weakref.WeakSet[Any] = weakref.WeakSet()


def start(stacks: Stacks) -> None:
    patch_sessions = functools.partial(_patch_sessions, stacks)
    on_import({"fastapi.applications": _patch_fastapi, "sqlalchemy.orm.session": patch_sessions})


def withhold_cleanup() -> bool:
    """Return whether a FastAPI dependency that yields was replaced, or the test holds Flask's context.

    So does a test that leaves open a SQLAlchemy session of its own: whoever makes one rolls it back.
    """
    if _replaced_cleanups or any(session.in_transaction() for session in list(_sessions_of_tests)):
        return True
    flask = sys.modules.get("flask")
    return bool(flask and flask.has_app_context() and flask.current_app.teardown_appcontext_funcs)


def _patch_sessions(stacks: Stacks, module: Any) -> None:
    plain = module.Session.__init__

    @functools.wraps(plain)
    def make(session: Any, *args: Any, **kwargs: Any) -> None:
        plain(session, *args, **kwargs)
        if stacks.current().is_by_test:
            _sessions_of_tests.add(session)

    module.Session.__init__ = make


def _patch_fastapi(module: Any) -> None:
    plain = module.FastAPI.__call__

    async def serve(app: Any, scope: Any, receive: Any, send: Any) -> None:
        _replaced_cleanups[:] = [
            dependency
            for dependency in app.dependency_overrides
            if inspect.isgeneratorfunction(dependency) or inspect.isasyncgenfunction(dependency)
        ]
        await plain(app, scope, receive, send)

    module.FastAPI.__call__ = serve
