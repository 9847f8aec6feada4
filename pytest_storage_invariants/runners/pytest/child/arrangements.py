"""Looks at what the running test arranged, so that the source is not blamed for it."""

from __future__ import annotations

import functools
import inspect
import re
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType
from typing import Any

from . import pools
from .stacks import CALLERS, Stack, Stacks

_MAY_ONLY_COMMIT = ("commit", "flush", "save", "sync", "close", "aclose", "__exit__", "__aexit__")
_EXPECTS_AN_ERROR = re.compile(r"raises|assertRaises\w*")
_SHARED_SESSIONS = ("scoped_session", "async_scoped_session", "SQLAlchemy")


class Arrangements:
    def __init__(self, stacks: Stacks) -> None:
        self.item: Any = None
        """The pytest item that is running."""
        self._roles = stacks.roles

    def can_commit(self, connection: object, stack: Stack) -> bool:
        """Return whether the test has the connection, or called an object that has a way to commit."""
        given = _variables(stack.root) if stack.root else {}
        owner: type = type(given.get("self"))
        if _offers_commit(owner) or self._uses_shared_session(stack.root):
            return True
        held = list((getattr(self.item, "funcargs", None) or {}).values())
        held += getattr(getattr(self.item, "instance", None), "__dict__", {}).values()
        held += self._arguments(stack)
        for frame in self._frames():
            held += _variables(frame).values()
        return any(pools.leads_to(value, connection) for value in _with_members(held))

    def expects_an_error(self) -> bool:
        return any(_EXPECTS_AN_ERROR.fullmatch(name) for code in self._codes() for name in code.co_names)

    def gives_name(self, name: str, stack: Stack) -> bool:
        """Return whether the test spells out this name, alone or in SQL, or passed it to the source."""
        in_sql = re.compile(rf"(?is)\s*(?:insert|update|delete|drop|alter)\b.*\b{re.escape(name)}\b")
        values: list[Any] = [code.co_consts for code in self._codes()]
        values += getattr(getattr(self.item, "callspec", None), "params", {}).values()
        values += self._arguments(stack)
        return any(text.lower() == name or in_sql.match(text) for text in _texts(values))

    def _arguments(self, stack: Stack) -> list[Any]:
        """Return what the source was called with, if the test called it directly."""
        if not (stack.root and stack.root.f_back and self._is_callers(stack.root.f_back)):
            return []
        arguments, given = inspect.getargs(stack.root.f_code), _variables(stack.root)
        return [given.get(name) for name in (*arguments.args, arguments.varkw or "")]

    def _uses_shared_session(self, root: FrameType | None) -> bool:
        """A test that calls such a function directly stands where a view would commit."""
        if not (root and root.f_back and self._is_callers(root.f_back)):
            return False
        return any(
            type(root.f_globals.get(name)).__name__ in _SHARED_SESSIONS for name in root.f_code.co_names
        )

    def _is_callers(self, frame: FrameType) -> bool:
        return self._roles[frame.f_code.co_filename] in CALLERS

    def _frames(self) -> Iterator[FrameType]:
        frame: FrameType | None = sys._getframe()
        while frame and self._roles[frame.f_code.co_filename] != "pytest":
            if self._is_callers(frame):
                yield frame
            frame = frame.f_back
        yield from filter(self._is_callers, pools.waiting_frames())

    def _codes(self) -> list[CodeType]:
        own = getattr(getattr(self.item, "function", None), "__code__", None)
        return [*filter(None, [own]), *(frame.f_code for frame in self._frames())]


def _variables(frame: FrameType) -> dict[str, Any]:
    """Before Python 3.13 a frame keeps the copy that it hands out, which would keep its objects alive."""
    found = dict(shared := frame.f_locals)
    if sys.version_info < (3, 13) and frame.f_code.co_flags & inspect.CO_OPTIMIZED and not frame.f_trace:
        shared.clear()
    return found


def _with_members(values: Iterable[Any]) -> Iterator[Any]:
    """A fixture may give several things as a tuple."""
    for value in values:
        yield from value[:10] if type(value) is tuple else [value]


@functools.lru_cache(maxsize=256)
def _offers_commit(owner: type) -> bool:
    methods = (vars(base).get(name) for base in owner.__mro__ for name in _MAY_ONLY_COMMIT)
    codes = (method.__code__ for method in methods if inspect.isfunction(method))
    return any(
        (code.co_argcount == 1 or code.co_name.endswith("exit__"))
        and any("commit" in word.lower() for word in (*code.co_names, *_texts(code.co_consts[1:])))
        for code in codes
    )


def _texts(values: Iterable[Any], depth: int = 3) -> Iterator[str]:
    for value in values:
        if type(value) is str:
            yield value
        elif depth and type(value) in (tuple, list, set, frozenset, dict):
            yield from _texts([*value, *(value.values() if type(value) is dict else ())], depth - 1)
