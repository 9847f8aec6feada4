"""Notices when a test keeps a web framework from running the application's clean-up after a request."""

from __future__ import annotations

import inspect
import sys
from typing import Any

from ....system.observe.patches import Patches

_replaced_cleanups: list[Any] = []


def start() -> None:
    Patches().on_import({"fastapi.applications": _patch_fastapi})


def withhold_cleanup() -> bool:
    """Return whether a FastAPI dependency that yields was replaced, or the test holds Flask's context."""
    if _replaced_cleanups:
        return True
    flask = sys.modules.get("flask")
    return bool(flask and flask.has_app_context() and flask.current_app.teardown_appcontext_funcs)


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
