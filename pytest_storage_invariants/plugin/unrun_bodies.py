"""Tests that pass because calling them only made a coroutine or a generator, which nothing then ran.

An `async def` method of a plain `unittest.TestCase` is the usual case. Frameworks such as Django do run such
methods, so this looks at what the call returned, not at how the test is written.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Generator
from typing import Any

import pytest

from .notes import attach_doubt


class UnrunBodies:
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        # A hook around every call costs time, so a suite gets one only if it has such tests.
        if watched := {id(item) for item in session.items if _may_not_run(item)}:
            session.config.pluginmanager.register(_Watcher(watched))


def _may_not_run(item: pytest.Item) -> bool:
    """pytest itself refuses an undecorated generator, and any plain function that returns a coroutine."""
    if not isinstance(item, pytest.Function):
        return False
    if hasattr(test := item.obj, "__wrapped__") and inspect.isgeneratorfunction(inspect.unwrap(test)):
        return True
    return type(item) is not pytest.Function and _is_unittest(item)


def _is_unittest(item: pytest.Function) -> bool:
    unittest, parent = sys.modules.get("unittest"), item.parent
    return bool(unittest and isinstance(parent, pytest.Class) and issubclass(parent.obj, unittest.TestCase))


class _Watcher:
    def __init__(self, watched: set[int]) -> None:
        self._watched = watched

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        if id(item) not in self._watched or not isinstance(item, pytest.Function):
            return (yield)
        with pytest.MonkeyPatch.context() as patch:
            if not _is_unittest(item):
                patch.setattr(item, "obj", _observed(item, item.obj))
            elif case := item.instance:
                patch.setitem(vars(case), "_callTestMethod", functools.partial(_call_method, item, case))
            return (yield)


def _call_method(item: pytest.Item, case: Any, test: Callable[..., object]) -> object:
    __tracebackhide__ = True
    call, unittest = type(case)._callTestMethod, sys.modules["unittest"]
    if call is unittest.TestCase._callTestMethod:
        return call(case, _observed(item, test))
    # IsolatedAsyncioTestCase awaits a coroutine function and, from Python 3.11 on, nothing else.
    # What other classes do with a result is not known.
    is_isolated = call is unittest.IsolatedAsyncioTestCase._callTestMethod and sys.version_info >= (3, 11)
    return call(
        case, _observed(item, test) if is_isolated and not inspect.iscoroutinefunction(test) else test
    )


def _observed(item: pytest.Item, test: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(test)
    def observed(*args: Any, **kwargs: Any) -> object:
        __tracebackhide__ = True
        returned = test(*args, **kwargs)
        if inspect.iscoroutine(returned) and inspect.getcoroutinestate(returned) == inspect.CORO_CREATED:
            attach_doubt(
                item,
                "was never awaited, so its body did not run. Use IsolatedAsyncioTestCase",
            )
        elif inspect.isasyncgen(returned) or (
            inspect.isgenerator(returned) and inspect.getgeneratorstate(returned) == inspect.GEN_CREATED
        ):
            attach_doubt(item, "is a generator, so its body did not run. Remove the yield")
        return returned

    return observed
