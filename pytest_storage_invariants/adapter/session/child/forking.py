"""Decides whether a fork of a finished import is as good as a process that imports anew.

It is if two imports leave the same state, and nothing that a fork would share or lose. A wrong "no" only
costs time, so any doubt is a no.
"""

from __future__ import annotations

import builtins
import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

from ....system.observe import frames
from .fingerprint import fingerprint
from .fork_hazards import ForkHazards

State = tuple[int, dict[str, int]]
"""The fingerprint of a process, and that of each of its global random generators."""

_GENERATORS = {"random": ("getstate", "setstate"), "numpy.random": ("get_state", "set_state")}


class ImportWatcher:
    """Watches the import of an adapter, to describe the state that the import leaves."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._hazards = ForkHazards()
        self._modules = set(sys.modules)
        self._libraries: set[str] = set()
        """Those that the application imports itself. One of them may be the store, installed."""
        self._notices_forks = False

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """The import runs in this block."""
        plain_import, plain_register = builtins.__import__, os.register_at_fork

        def watched_import(*args: Any, **kwargs: Any) -> Any:
            module = plain_import(*args, **kwargs)
            if self._is_own(sys._getframe(1).f_globals):
                self._libraries.add(str(args[0] if args else "").partition(".")[0])
            return module

        def watched_register(**hooks: Any) -> None:
            self._notices_forks |= self._is_own(sys._getframe(1).f_globals)
            plain_register(**hooks)

        with (
            _replaced(builtins, "__import__", watched_import),
            _replaced(os, "register_at_fork", watched_register),
        ):
            yield

    def state(self) -> State | None:
        """Return the state after the import, or None if this process cannot be forked."""
        with contextlib.suppress(Exception):  # An error here must not look like one of the application's.
            if not (self._notices_forks or self._hazards.are_present()):
                own = {name for name in sys.modules.keys() - self._modules if self._is_own(_globals_of(name))}
                generators = {name: hash(repr(state)) for name, state in generator_states().items()}
                return fingerprint(own, self._libraries - sys.stdlib_module_names), generators
        return None

    def _is_own(self, module: dict[str, Any]) -> bool:
        """Libraries are written to be forked. The application was never asked to be."""
        name, file = module.get("__name__"), module.get("__file__")
        is_in_package = isinstance(name, str) and name.partition(".")[0] == self._package
        return is_in_package or (isinstance(file, str) and frames.is_application(file))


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


def generator_states() -> dict[str, Any]:
    modules = {name: _globals_of(name) for name in _GENERATORS.keys() & sys.modules.keys()}
    return {name: module[_GENERATORS[name][0]]() for name, module in modules.items() if "seed" in module}


def reseed(states: dict[str, Any], earlier: dict[str, int]) -> None:
    """In a fork: a generator that both imports seeded alike goes on from there, and any other gets a seed."""
    for name, state in states.items():
        if hash(repr(state)) == earlier.get(name):
            getattr(sys.modules[name], _GENERATORS[name][1])(state)
        else:
            sys.modules[name].seed()
