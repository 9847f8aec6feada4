"""Finds where a source itself asks for a database in memory, whatever its tests configure."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

_IN_MEMORY = re.compile(r"(?:file:)?:memory:.*|file:.*mode=memory.*|(?:sqlite|duckdb)[+\w]*://(?:/:memory:)?")
_OPENS_LATER = re.compile(r"(?:create_(?:async_)?engine|Sqlite\w*Database|aiosqlite\.connect)$")
_CHOICES = (ast.If, ast.IfExp, ast.Match, ast.BoolOp, ast.ExceptHandler)


class Opening(NamedTuple):
    lines: range
    is_in_memory: bool
    is_deferred: bool
    """A library opens the database later, from other frames."""


@functools.lru_cache(maxsize=256)
def openings(module: ast.AST) -> list[Opening]:
    """Return the calls that are given a literal for memory, and those that name a database for a library."""
    stored = [it.id for it in ast.walk(module) if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)]
    stored += [it.arg for it in ast.walk(module) if isinstance(it, ast.arg)]
    constants = {
        name: node.value
        for node in ast.iter_child_nodes(module)
        if isinstance(node, ast.Assign) and stored.count(name := ast.unparse(node.targets[0])) == 1
    }
    found = []
    for call, is_chosen in _calls(module, False):
        called, given = ast.unparse(call.func), [*call.args, *(keyword.value for keyword in call.keywords)]
        first = constants.get(getattr(given[0], "id", ""), given[0]) if given else None
        is_literal = isinstance(first, ast.Constant) and bool(_IN_MEMORY.fullmatch(str(first.value)))
        is_in_memory = not is_chosen and (is_literal or (called == "duckdb.connect" and not given))
        if (is_deferred := bool(_OPENS_LATER.search(called))) or is_in_memory:
            found.append(Opening(range(call.lineno, (call.end_lineno or 0) + 1), is_in_memory, is_deferred))
    return found


def _calls(node: ast.AST, is_chosen: bool) -> Iterator[tuple[ast.Call, bool]]:
    """Yield each call, and whether a condition leads to it, as a setting for tests may."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Call):
            yield child, is_chosen
        yield from _calls(child, is_chosen or isinstance(child, _CHOICES))
