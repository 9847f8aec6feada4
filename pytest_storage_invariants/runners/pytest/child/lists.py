"""Finds the lists among a call's arguments, and makes longer ones with distinct items of the same shape."""

from __future__ import annotations

import copy
import dataclasses
import inspect
import itertools
import re
import uuid
from collections.abc import Iterator
from pathlib import PurePath
from types import FrameType
from typing import Any

_ALWAYS_SHORT = re.compile(
    r"(?i)(^|_)(col|column|field|attr|status|state|kind|type|role|level|categorie|tag|label|scope|table|order"
    r"|by|sort|term|word|keyword|filter|condition|clause|pattern|prefix|extension|param|parameter|binding|arg"
    r"|argv|header|option|choice|flag|migration)(e?s)?(_(list|names))?$"
)
"""The names of lists that a programmer writes or a person types, and that do not grow with the data."""
_LISTS = (list, tuple, set, frozenset)
_HEX = re.compile(r"[0-9a-f-]{24,}[0-9a-f]{8}")
_DEEPEST = 3
_FIRST_NEW = 1_000_000

Path = tuple[str, ...]
"""An argument's name, and the keys that lead from it to a list."""


def arguments_of(frame: FrameType) -> dict[str, Any]:
    given = inspect.getargvalues(frame)
    names = (*given.args, given.varargs, given.keywords)
    return {name: given.locals[name] for name in names if name and name in given.locals}


def lists_in(values: dict[Any, Any], path: Path = ()) -> Iterator[Path]:
    """Yield the path of each list that could be long. A tuple of mixed types is a record, and not a list."""
    for name, value in itertools.islice(values.items(), 50):
        if type(name) is not str or _ALWAYS_SHORT.search(name):
            continue
        if type(value) is dict and len(path) < _DEEPEST:
            yield from lists_in(value, (*path, name))
        elif type(value) in _LISTS and len(set(map(type, value))) == 1 and _can_vary(next(iter(value))):
            yield (*path, name)


def lengthened(
    values: dict[str, Any], paths: list[Path], length: int, numbers: Iterator[int]
) -> dict[str, Any]:
    """Return the values with each of these lists replaced by so many new items."""
    result = dict(values)
    for name in dict.fromkeys(path[0] for path in paths):
        if deeper := [path[1:] for path in paths if path[0] == name and path[1:]]:
            result[name] = lengthened(values[name], deeper, length, numbers)
        else:
            models = itertools.islice(itertools.cycle(values[name]), length)
            result[name] = type(values[name])(_varied(model, _FIRST_NEW + next(numbers)) for model in models)
    return result


def _fields(item: Any) -> dict[Any, Any]:
    """Return the parts of a record: a row, a dict, a dataclass, or a model of Django or pydantic."""
    kind = type(item)
    if kind is dict:
        return dict(item)
    if issubclass(kind, list | tuple):
        return dict(enumerate(item))
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(item, field.name, None) for field in dataclasses.fields(kind)}
    return dict(vars(item)) if hasattr(kind, "pk") or hasattr(kind, "__pydantic_fields__") else {}


def _is_plain(value: Any) -> bool:
    return type(value) in (int, str, bytes, uuid.UUID) or issubclass(type(value), PurePath)


def _can_vary(item: Any) -> bool:
    return _is_plain(item) or any(map(_is_plain, _fields(item).values()))


def _varied(item: Any, number: int) -> Any:
    """Return an item like this one that no other number gives. Of a record, only the key changes."""
    kind = type(item)
    if kind is int:
        return number
    if kind is uuid.UUID:
        return uuid.UUID(int=item.int >> 32 << 32 | number)
    if kind is bytes:
        return item[:-4] + number.to_bytes(4, "big")
    if kind is str and _HEX.fullmatch(item):
        return f"{item[:-8]}{number:08x}"
    if kind is str:  # Before any extension or domain, which the call may check.
        return re.sub(r"(?=@|\.\w+$|$)", str(number), item, count=1)
    if isinstance(item, PurePath):
        return item.with_name(f"{number}{item.name}")
    fields = _fields(item)
    plain = [name for name, value in fields.items() if _is_plain(value)]
    if not plain:
        return item
    key = next((name for name in plain if name in ("id", "key")), plain[0])
    fields[key] = _varied(fields[key], number)
    if kind is dict:
        return fields
    if isinstance(item, list | tuple):
        return getattr(kind, "_make", kind)(fields.values())
    object.__setattr__(record := copy.copy(item), key, fields[key])
    return record
