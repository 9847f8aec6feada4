"""Takes apart what a call gave, so that two runs can be compared. Little of the value's own code is run."""

from __future__ import annotations

import contextlib
import enum
import inspect
import itertools
import re
import uuid
from collections.abc import Iterator
from typing import Any

from ....core.engines import is_refusal
from ....core.handed_out import ids_in
from ....core.recording import STATUS, Result
from ....core.times import without_times
from ....system.drivers.links import INJECTED

_MOST_ITEMS = 200
_LONGEST_TEXT = 100_000
_UUIDS_AND_TIMES = re.compile(r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|\d+(?:[-:/.,T]\d+)+Z?")
_IDS = re.compile(r"(?=.*\d).{4}|.{24}")


def result_of(value: Any, keeps_long_numbers: bool = False) -> Result:
    """What may differ by chance is left out: times, ids, addresses and fractions."""
    found: dict[str, frozenset[str]] = {}
    _take_apart(value, "", 3, found, 10**40 if keeps_long_numbers else 10**6)
    return found


def ids_of(value: Any, depth: int = 3) -> frozenset[str]:
    """Return the ids that `result_of` leaves out."""
    if issubclass(type(value), str | bytes | uuid.UUID):
        return ids_in(_text(value if isinstance(value, str | bytes) else value.hex))
    parts = _answer(value).items() or (members(value) if depth else ())
    return frozenset(id for _, part in parts for id in ids_of(part, depth - 1))


def answer_of(value: Any, depth: int = 2) -> str:
    """Spell a value for people without its own `__repr__`, which may run a query."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str, bytes):
        return repr(value[:200] if kind in (str, bytes) else value)
    if status := _answer(value).get(STATUS[1:]):
        return f"status {status!s}"
    parts = [answer_of(member, depth - 1) for _, member in itertools.islice(members(value), 3 * bool(depth))]
    return f"{'' if kind in (list, tuple) else kind.__name__}({', '.join(parts)})"


def _take_apart(value: Any, path: str, depth: int, found: dict[str, frozenset[str]], largest: int) -> None:
    kind = type(value)
    found[f"{path}?"] = frozenset([kind.__name__])
    if issubclass(kind, enum.Enum):
        found[path] = frozenset([value._name_ or ""])
    elif issubclass(kind, int):
        found[path] = frozenset([without_times(int.__repr__(value), False)] if abs(value) < largest else [])
    elif issubclass(kind, str | bytes):
        found[path] = _words(value) if value else frozenset(["nothing"])
    elif parts := _answer(value):
        found.update({f"{path}.{name}": _words(text) for name, text in parts.items()})
        found[path + STATUS] = frozenset([_text(parts[STATUS[1:]])])
        if "location" in parts:
            found[f"{path}.location"] |= {str(parts["location"] == "/")}
    elif depth:
        if issubclass(kind, list | tuple | dict | set | frozenset):
            found[path] = frozenset([str(len(value))])
        for name, member in members(value):
            _take_apart(member, f"{path}.{name}", depth - 1, found, largest)


def _answer(value: Any) -> dict[str, str | bytes]:
    """The parts of an HTTP response, or of the result of click's test runner."""

    def has(name: str) -> bool:
        return inspect.getattr_static(value, name, None) is not None

    parts: dict[str, str | bytes] = {}
    with contextlib.suppress(Exception):
        if has("exit_code") and has("output"):
            parts.update({"<status>": str(value.exit_code), "output": _text(value.output)})
        elif has("status_code"):
            parts["<status>"] = str(value.status_code)
            parts["location"] = _text(value.headers.get("location", ""))
            is_whole = has("get_data") and "content-length" in value.headers
            parts["body"] = _text(value.get_data() if is_whole else value.content)
    return parts


def _text(text: str | bytes) -> str:
    start = text[:_LONGEST_TEXT]
    return start if isinstance(start, str) else start.decode("latin-1")


def _words(text: str | bytes) -> frozenset[str]:
    words = re.findall(r"\w+", _UUIDS_AND_TIMES.sub(" ", _text(text)))
    return frozenset(word for word in set(words) if not _IDS.match(word))


def names_the_fault(value: Any, depth: int = 3) -> bool:
    """Whether a value is or holds a fault's error, an error that followed from it, or its text."""
    kind = type(value)
    if issubclass(kind, str):
        return INJECTED in value or is_refusal(value)
    if issubclass(kind, BaseException):
        error, chain = value, list[tuple[Any, ...]]()
        while error is not None and len(chain) < _MOST_ITEMS:
            chain.append(error.args)
            error = error.__cause__ or error.__context__
        return depth > 0 and any(names_the_fault(each, depth - 1) for args in chain for each in args)
    return depth > 0 and any(names_the_fault(member, depth - 1) for _, member in members(value))


def counters(holders: list[Any], depth: int = 3, path: str = "") -> dict[str, float]:
    """The numbers, flags and lengths that these objects hold, by the path that leads to each."""
    found: dict[str, float] = {}
    for holder in holders:
        for name, value in members(holder):
            if type(value) in (int, bool, float):
                found[f"{path}{name}"] = value
            elif type(value) is list:
                found[f"{path}{name}"] = len(value)
            elif depth and not callable(value):
                found.update(counters([value], depth - 1, f"{path}{name}."))
    return found


def members(value: Any) -> Iterator[tuple[str, Any]]:
    kind = type(value)
    if issubclass(kind, list | tuple):
        items: Any = list(
            zip(range(_MOST_ITEMS), (list if issubclass(kind, list) else tuple).__iter__(value), strict=False)
        )
    elif issubclass(kind, dict):
        items = list(dict.items(value))
    elif issubclass(kind, type | type(re)):
        items = []
    else:
        try:
            items = list(object.__getattribute__(value, "__dict__").items())
        except AttributeError:
            slots = [name for name in getattr(kind, "__slots__", ()) if isinstance(name, str)]
            items = [(name, getattr(value, name, None)) for name in slots]
    # SQLAlchemy empties a stored object at each commit, so only its key says the same every time.
    if key := next((each.key for name, each in items if name == "_sa_instance_state"), None):
        items = list(enumerate(key[1]))
    named = (
        (str(name), each) for name, each in items if isinstance(name, str | int) and str(name)[:2] != "__"
    )
    return (item for _, item in zip(range(_MOST_ITEMS), named, strict=False))
