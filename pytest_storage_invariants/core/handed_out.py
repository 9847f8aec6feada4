"""Decides whether the results of two racing calls hold data that they read, such as the same job."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from .compare import LOCATION, OUTPUTS, PRINTED, InTurn, joined
from .recording import STATUS, Call, Result
from .snapshot import Row, State

_PLAIN = ("bool", "NoneType", "Response")
_ID = re.compile(r"\b(?=\w*\d)(?=\w*[a-z])\w{6,}")
_DASHES_IN_HEX = re.compile(r"(?<=[0-9a-f]{4})-(?=[0-9a-f]{4})")


def ids_in(text: str) -> frozenset[str]:
    """Return the long words that mix letters and digits. A UUID is one word, as some libraries store it."""
    return frozenset(_ID.findall(_DASHES_IN_HEX.sub("", text.lower())))


def holds_what_was_read(calls: Sequence[Call], usual: InTurn, removes: bool, reads_back: bool) -> bool:
    """Return whether the calls gave a stored value more often than two calls in turn give it.

    A small number, or a word of a web page, is in some row by chance. It counts only if it is in a row that
    the calls changed. A page that names what was deleted hands nothing out.
    """
    before, once, twice = map(_rows, (usual.before, usual.once.state, usual.twice.state))
    readable = _words(before | once | twice if reads_back else before)
    changed = _words(before ^ once | before ^ twice)
    counts = {str(n) for rows in (once - before, before - once) for n in Counter(t for t, _ in rows).values()}
    in_turn = (usual.once.call, usual.twice.call)
    # A request or a command that deletes a row often answers with the id that it was given.
    is_echo = removes and any(STATUS in call.result for call in calls)
    if not is_echo and _ids_of_rows(before - once).intersection(_ids(calls) - _ids(in_turn)):
        return True
    for path, word in _given(calls) - _given(in_turn):
        if path.endswith("?"):
            if before - once and word not in _PLAIN and any(_is_opaque(it.result, path) for it in calls):
                return True
        elif any(_is_page(it.result, path) for it in calls):
            if word in readable & changed and not removes:
                return True
        elif not word.isdigit():
            if word in readable:
                return True
        elif word in readable & changed:
            is_a_count = word in counts and "0" in usual.twice.call.result.get(path, ())
            may_be_an_echo = removes and path.endswith(OUTPUTS)
            if not (is_a_count or may_be_an_echo):
                return True
    return False


def _given(calls: Sequence[Call]) -> Counter[tuple[str, str]]:
    results = (item for call in calls for item in call.result.items())
    return Counter((path, word) for path, words in results if path != STATUS for word in words)


def _ids(calls: Sequence[Call]) -> Counter[str]:
    return Counter(id for call in calls for id in call.ids)


def _ids_of_rows(rows: Iterable[tuple[str, Row]]) -> set[str]:
    return {id for _, row in rows for value in row for id in ids_in(value)}


def _is_page(result: Result, path: str) -> bool:
    is_html = path.endswith(".body") and not result.get(path, frozenset()).isdisjoint(("html", "div"))
    return is_html or (path.endswith(LOCATION) and min(result.get(STATUS, "0")).startswith("3"))


def _is_opaque(result: Result, type_path: str) -> bool:
    """Return whether a value could not be taken apart, as a driver's row or a token cannot."""
    paths = (path for path in result if path.startswith(type_path[:-1]) and not path.endswith(("?", PRINTED)))
    return type_path in result and not any(result[path] for path in paths)


def _rows(state: State) -> set[tuple[str, Row]]:
    return {(name, row) for name, table in joined(state).tables.items() for row in table.rows}


def _words(rows: Iterable[tuple[str, Row]]) -> set[str]:
    return {word for _, row in rows for value in row for word in re.findall(r"\w+", value)}
