"""Finds the points of an import from which a fork is as good as a process that imports anew.

A point is the end of the import, or the end of one of the application's own `import` statements. The first
import notes an imprint at each point where the process could be forked. A second one must have the same
imprint there. A wrong "no" only costs time, so any doubt is a no.
"""

from __future__ import annotations

import builtins
import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from ..process import native
from ..watch import frames
from .imprint import imprint

Points = dict[str, tuple[int, dict[str, int]]]
"""For each point, in order: its imprint, and that of each global random generator."""

_END = "the end"
_LEAST_GAP = 0.03
_GAP_PER_COST = 10
"""Points are so far apart that taking imprints adds a tenth to the import at most."""
_GENERATORS = {"random": ("getstate", "setstate"), "numpy.random": ("get_state", "set_state")}


class ForkPoints:
    def __init__(
        self, package: str, has_database: Callable[[], bool], first: Points | None, pause: Callable[[], None]
    ) -> None:
        """`first` has the first import's points, if this is a later one. At their last, `pause` is called."""
        self.found: Points = {}
        """The points at which this process could be forked, and agrees with the first."""
        self._package = package
        self._has_database = has_database
        self._first = first
        self._pause = pause
        self._surroundings = _surroundings()
        self._modules = set(sys.modules)
        self._libraries: set[str] = set()
        """Those that the application imports itself. One of them may be the store, installed."""
        self._passed: set[str] = set()
        self._due = time.monotonic() + _LEAST_GAP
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
        if point in self._passed or not native.on_main_thread():
            return
        self._passed.add(point)
        first, began = self._first, time.monotonic()
        if not (point in first if first else point == _END or began > self._due):
            return
        with contextlib.suppress(Exception):  # An error here must not look like one of the application's.
            if self._could_fork() and (mark := self._imprint(frame)) == (first[point][0] if first else mark):
                self.found[point] = mark, {name: hash(repr(state)) for name, state in _generators().items()}
        self._due = time.monotonic() + max(_LEAST_GAP, _GAP_PER_COST * (time.monotonic() - began))
        if first and point == list(first)[-1]:
            self._is_over = True
            states = _generators()
            self._pause()
            _reseed(states, first[point][1])

    def _is_own(self, module: dict[str, Any]) -> bool:
        """Libraries are written to be forked. The application was never asked to be."""
        name, file = module.get("__name__"), module.get("__file__")
        is_in_package = isinstance(name, str) and name.partition(".")[0] == self._package
        return is_in_package or (isinstance(file, str) and frames.is_application(file))

    def _imprint(self, frame: FrameType | None) -> int:
        own = {name for name in sys.modules.keys() - self._modules if self._is_own(_globals_of(name))}
        running = (each for each in _stack(frame) if self._is_own(each.f_globals))
        return imprint(own, running, self._libraries - sys.stdlib_module_names)

    def _could_fork(self) -> bool:
        if sys.platform != "linux" or native.uses_gevent() or self._notices_forks or self._has_database():
            return False
        if _surroundings() != self._surroundings or os.listdir(os.environ["TMPDIR"]):
            return False
        return not (_has_shared_memory() or _has_children() or _has_threads())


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
        return dict(object.__getattribute__(sys.modules[name], "__dict__"))
    except AttributeError:
        return {}


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _surroundings() -> tuple[object, ...]:
    """What a fork would share, lose or disturb, if the import has changed it."""
    has_alarm = bool(signal.getitimer(signal.ITIMER_REAL)[0])
    return set(os.listdir("/dev/fd")), os.environ.get("TMPDIR"), signal.getsignal(signal.SIGCHLD), has_alarm


def _has_shared_memory() -> bool:
    """Forks would share a writable mapping or a semaphore, where new processes have one each."""
    with open("/proc/self/maps", "rb") as maps:
        return b" rw-s " in maps.read()


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _has_threads() -> bool:
    """A native library that ends its threads before a fork, as NumPy's OpenBLAS does, has none that count."""
    if len(os.listdir("/proc/self/task")) > 1 and len(sys._current_frames()) == 1:
        import warnings

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            pid = os.fork()
        if pid == 0:
            os._exit(0)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(pid, 0)
    return len(os.listdir("/proc/self/task")) > 1


def _generators() -> dict[str, Any]:
    modules = {name: _globals_of(name) for name in _GENERATORS.keys() & sys.modules.keys()}
    return {name: each[_GENERATORS[name][0]]() for name, each in modules.items() if "seed" in each}


def _reseed(states: dict[str, Any], first: dict[str, int]) -> None:
    """In a fork: a generator that both imports seeded alike goes on from there, and any other gets a seed."""
    for name, state in states.items():
        if hash(repr(state)) == first.get(name):
            getattr(sys.modules[name], _GENERATORS[name][1])(state)
        else:
            sys.modules[name].seed()
