"""Finds what a test's mock or function stands for, in the records of `mock.patch` and `monkeypatch`."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Iterator
from types import FrameType, FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import pytest

from ....system.observe.patches import on_import

MOCK_MODULES = ("unittest.mock", "mock.mock")


class Replaced(NamedTuple):
    owner: object
    name: str
    original: object
    stand_in: Any


class Original(NamedTuple):
    replaced: Replaced
    path: tuple[str, ...] = ()
    """The attributes that lead from the stand-in to what was called."""


class StandIns:
    def __init__(self) -> None:
        self._patchers: weakref.WeakSet[Any] = weakref.WeakSet()
        self._note_calls(pytest.MonkeyPatch, "__init__")
        on_import(dict.fromkeys(MOCK_MODULES, lambda module: self._note_calls(module._patch, "__enter__")))

    def _note_calls(self, patcher_class: type, name: str) -> None:
        plain = getattr(patcher_class, name)

        @functools.wraps(plain)
        def noting(patcher: object) -> Any:
            self._patchers.add(patcher)
            return plain(patcher)

        setattr(patcher_class, name, noting)

    def in_place(self) -> dict[int, Replaced]:
        """Return what is replaced at present, by the id of its stand-in."""
        records = [record for patcher in list(self._patchers) for record in _records(patcher)]
        replaced = [Replaced(*record, inspect.getattr_static(*record[:2], None)) for record in records]
        # Of two patches of one name, the first has the real code. The second has the first's stand-in.
        replaced.sort(key=lambda it: not _is_a_fake(it.original))
        return {id(it.stand_in): it for it in replaced if it.stand_in is not None}


def _records(patcher: Any) -> list[tuple[object, str, object]]:
    if isinstance(patcher, pytest.MonkeyPatch):
        return list(patcher._setattr)
    is_active = hasattr(patcher, "temp_original") and hasattr(patcher, "target")
    return [(patcher.target, patcher.attribute, patcher.temp_original)] if is_active else []


def _is_a_fake(value: object) -> bool:
    if isinstance(value, FunctionType):
        return "<" in value.__qualname__
    return inspect.getattr_static(value, "_mock_new_name", None) is not None


def lineage(mock: Any) -> Iterator[tuple[Any, tuple[str, ...]]]:
    """Yield a mock and each mock that it came from, with the attributes that lead from there to it."""
    path: tuple[str, ...] = ()
    while mock is not None:
        yield mock, path
        name = mock._mock_new_name
        path = path if name in ("", "()", "__enter__", "__aenter__") else (name, *path)
        mock = mock._mock_new_parent


def original_of_mock(mock: object, in_place: dict[int, Replaced]) -> Original | None:
    for ancestor, path in lineage(mock):
        for replaced in in_place.values():
            # With `autospec`, a function is put in place, which passes its calls on to the mock.
            if ancestor is replaced.stand_in or ancestor is _attributes(replaced.stand_in).get("mock"):
                return Original(replaced, path)
    return None


def original_of_function(frame: FrameType, in_place: dict[int, Replaced]) -> Original | None:
    """The frame runs a stand-in, or a method of a stand-in for a class, an object or a module."""
    code = frame.f_code
    instance = frame.f_locals.get("self")
    for replaced in in_place.values():
        stand_in = replaced.stand_in
        if _code_of(stand_in) is code:
            return Original(replaced)
        if instance is not None and (stand_in is instance or stand_in is type(instance)):
            return Original(replaced, () if code.co_name in ("__init__", "__call__") else (code.co_name,))
        for name, member in _attributes(stand_in).items():
            if _code_of(member) is code:
                return Original(replaced, (name,))
    return None


def _attributes(value: object) -> dict[str, object]:
    return dict(vars(value)) if issubclass(type(value), FunctionType | SimpleNamespace | type) else {}


def _code_of(value: object) -> object:
    function = value.__func__ if inspect.ismethod(value) or isinstance(value, staticmethod) else value
    return function.__code__ if type(function) is FunctionType else None
