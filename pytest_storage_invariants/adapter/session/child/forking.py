"""Finds the points of an import from which a fork is as good as a process that imports anew.

A point is the end of the import, or the end of one of the application's own `import` statements. The first
import notes an imprint at each point where the process could be forked. A later one must have the same
imprint there. A wrong "no" only costs time, so any doubt is a no.
"""

from __future__ import annotations

import builtins
import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from ....core import clock
from ....system.observe import frames
from ....system.process import native
from .fork_hazards import ForkHazards
from .imprint import imprint

Mark = tuple[int, dict[str, int]]
"""The imprint of a process, and that of each of its global random generators."""
Points = dict[str, Mark]
"""In the order in which the import reached them."""

_END = "the end"
_LEAST_GAP = 0.03
_GAP_PER_COST = 10
"""Points are so far apart that taking imprints adds a tenth to the import at most."""
_GENERATORS = {"random": ("getstate", "setstate"), "numpy.random": ("get_state", "set_state")}


class _Points:
    """Watches an import, and calls `_arrive` at each of its points."""

    def __init__(self, package: str, has_database: Callable[[], bool]) -> None:
        self.found: Points = {}
        self._package = package
        self._has_database = has_database
        self._hazards = ForkHazards()
        self._modules = set(sys.modules)
        self._libraries: set[str] = set()
        """Those that the application imports itself. One of them may be the store, installed."""
        self._passed: set[str] = set()
        self._is_over = self._notices_forks = False

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """The import runs in this block."""
        plain_import, plain_register = builtins.__import__, os.register_at_fork

        def watched_import(*args: Any, **kwargs: Any) -> Any:
            module = plain_import(*args, **kwargs)
            if not self._is_over and self._is_own((caller := sys._getframe(1)).f_globals):
                self._libraries.add(str(args[0] if args else "").partition(".")[0])
                self._reach(f"{caller.f_code.co_filename}:{caller.f_lineno}", caller)
            return module

        def watched_register(**hooks: Any) -> None:
            self._notices_forks |= self._is_own(sys._getframe(1).f_globals)
            plain_register(**hooks)

        with (
            _replaced(builtins, "__import__", watched_import),
            _replaced(os, "register_at_fork", watched_register),
        ):
            yield
        if not self._is_over:
            self._reach(_END, None)
        self._is_over = True

    def _reach(self, point: str, frame: FrameType | None) -> None:
        if point not in self._passed and native.on_main_thread():
            self._passed.add(point)
            self._arrive(point, frame)

    def _arrive(self, point: str, frame: FrameType | None) -> None:
        raise NotImplementedError

    def _mark(self, frame: FrameType | None) -> Mark | None:
        """None if the process cannot be forked here."""
        with contextlib.suppress(Exception):  # An error here must not look like one of the application's.
            if not (self._notices_forks or self._has_database() or self._hazards.are_present()):
                generators = {name: hash(repr(state)) for name, state in _generators().items()}
                return self._imprint(frame), generators
        return None

    def _is_own(self, module: dict[str, Any]) -> bool:
        """Libraries are written to be forked. The application was never asked to be."""
        name, file = module.get("__name__"), module.get("__file__")
        is_in_package = isinstance(name, str) and name.partition(".")[0] == self._package
        return is_in_package or (isinstance(file, str) and frames.is_application(file))

    def _imprint(self, frame: FrameType | None) -> int:
        own = {name for name in sys.modules.keys() - self._modules if self._is_own(_globals_of(name))}
        running = (each for each in _stack(frame) if self._is_own(each.f_globals))
        return imprint(own, running, self._libraries - sys.stdlib_module_names)


class FirstImport(_Points):
    """Finds points at which this process could be forked."""

    def __init__(self, package: str, has_database: Callable[[], bool]) -> None:
        super().__init__(package, has_database)
        self._due = clock.monotonic() + _LEAST_GAP

    def _arrive(self, point: str, frame: FrameType | None) -> None:
        began = clock.monotonic()
        if point == _END or began > self._due:
            if mark := self._mark(frame):
                self.found[point] = mark
            self._due = clock.monotonic() + max(_LEAST_GAP, _GAP_PER_COST * (clock.monotonic() - began))


class LaterImport(_Points):
    """Finds which of an earlier import's points it agrees with. At the last of them it calls `pause`."""

    def __init__(
        self,
        package: str,
        has_database: Callable[[], bool],
        earlier: Points,
        pause: Callable[[Points], None],
    ) -> None:
        """`pause` gets the points that agreed. It returns in each fork."""
        super().__init__(package, has_database)
        self._earlier = earlier
        self._pause = pause

    def _arrive(self, point: str, frame: FrameType | None) -> None:
        if point not in self._earlier:
            return
        earlier_imprint, earlier_generators = self._earlier[point]
        if (mark := self._mark(frame)) and mark[0] == earlier_imprint:
            self.found[point] = mark
        if point == list(self._earlier)[-1]:
            self._is_over = True
            states = _generators()
            self._pause(self.found)
            _reseed(states, earlier_generators)


@contextlib.contextmanager
def _replaced(module: object, name: str, value: object) -> Iterator[None]:
    """If the application puts in a replacement of its own meanwhile, as gevent does, that one stays."""
    plain = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        if getattr(module, name) is value:
            setattr(module, name, plain)


def _globals_of(name: str) -> dict[str, Any]:
    try:  # Asked in the usual way, a lazy module would be loaded.
        variables: dict[str, Any] = object.__getattribute__(sys.modules[name], "__dict__")
    except AttributeError:
        return {}
    return variables


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _generators() -> dict[str, Any]:
    modules = {name: _globals_of(name) for name in _GENERATORS.keys() & sys.modules.keys()}
    return {name: each[_GENERATORS[name][0]]() for name, each in modules.items() if "seed" in each}


def _reseed(states: dict[str, Any], earlier: dict[str, int]) -> None:
    """In a fork: a generator that both imports seeded alike goes on from there, and any other gets a seed."""
    for name, state in states.items():
        if hash(repr(state)) == earlier.get(name):
            getattr(sys.modules[name], _GENERATORS[name][1])(state)
        else:
            sys.modules[name].seed()
