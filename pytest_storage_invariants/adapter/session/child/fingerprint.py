"""Reduces all that an import has computed to one number, so that two imports can be compared.

Two processes that were forked from one keeper give the same number unless a value differs between them, as a
process id, a time or a random token does. Addresses and the order of sets are left out.
"""

from __future__ import annotations

import functools
import gc
import itertools
import os
import re
import sys
import time
from collections.abc import Callable, Collection
from types import ModuleType
from typing import Any

_HOLDS_OBJECTS = 1 << 14
"""The flag of a type whose members the garbage collector can list."""
_LONG_NUMBER = re.compile(r"0x[0-9a-f]{10,16}|\d{13,16}")
_HEAPS = (id([]), id(type("Large", (), {})))
"""Small objects and large ones lie in two regions of memory."""
_HEAP_SPAN = 2**36
_RECENT = 3600
_CONSTANTS = frozenset(("int", "float", "str", "bytes", "UUID", "datetime", "PosixPath"))


def fingerprint(own: Collection[str], packages: Collection[str]) -> int:
    """Hash all that the `own` modules and the environment hold, and the constants of the packages."""
    modules = {name: module for name, module in list(sys.modules.items()) if type(module) is ModuleType}
    stack: list[Any] = [vars(modules[name]) for name in own if name in modules]
    stack += [_constants(module) for name, module in modules.items() if name.partition(".")[0] in packages]
    stack.append({name: value for name, value in os.environ.items() if name != "TMPDIR"})
    # The standard generator has a new seed in every process, and `forking` sees to it in every fork.
    passed_over = [os.environ, sys.modules, getattr(sys.modules.get("random"), "_inst", None)]
    seen = {id(each): each for each in (*passed_over, *modules.values(), *map(vars, modules.values()))}
    total = 0
    while stack:
        holder = stack.pop()
        members = [*holder, *holder.values()] if type(holder) is dict else gc.get_referents(holder)
        kinds: list[Any] = list(map(type, members))  # isinstance() would wake lazy objects.
        values = [_reader(kind)(member) for member, kind in zip(members, kinds, strict=True)]
        is_ordered = type(holder) in (list, tuple)
        total += hash(tuple(values)) if is_ordered else sum(hash((value,)) for value in values)
        for member, kind in zip(members, kinds, strict=True):
            if kind.__flags__ & _HOLDS_OBJECTS and id(member) not in seen:
                seen[id(member)] = member
                if not issubclass(kind, type) or vars(member).get("__module__") in own:
                    stack.append(member)
    return total


def _constants(module: ModuleType) -> dict[str, object]:
    return {name: value for name, value in vars(module).items() if type(value).__name__ in _CONSTANTS}


@functools.cache
def _reader(kind: Any) -> Callable[[Any], object]:
    """Gives the part of an object's value that is not in other objects, without running Python's methods."""
    base: Any = next(each for each in kind.__mro__ if not each.__flags__ & _HOLDS_OBJECTS)
    base = kind if kind is itertools.count else base  # It keeps its number natively, beside other objects.
    if base is object:
        return lambda _holder: 0
    if base is str:
        return lambda text: _without_addresses(str.__str__(text))
    if base in (int, float):
        return lambda number: _number(base.__add__(number, 0))
    return functools.partial(_native_state, base)


def _number(number: float) -> object:
    if any(abs(number - time.time() * unit) < _RECENT * unit for unit in (1, 1000) if abs(number) < 2**64):
        return os.getpid()  # It is the time, which two imports may have read in the same second.
    return 0 if number != number or _is_address(number) else number


def _native_state(base: Any, value: Any) -> object:
    """Of bytes, an array, a random generator, a date and the like."""
    for read in (lambda: memoryview(value).tobytes(), lambda: base.getstate(value)):
        try:
            return hash(read())
        except Exception:
            pass
    try:
        return _without_addresses(base.__repr__(value))
    except Exception:
        return 0


def _without_addresses(text: str) -> str:
    def replace(match: re.Match[str]) -> str:
        return "" if _is_address(int(match[0], 16 if "x" in match[0] else 10)) else match[0]

    return _LONG_NUMBER.sub(replace, text)


def _is_address(number: float) -> bool:
    return any(heap - _HEAP_SPAN < number < heap + _HEAP_SPAN for heap in _HEAPS if heap > 2 * _HEAP_SPAN)
