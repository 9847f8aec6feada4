"""Finds, from syntax, the functions of a source that change rows, and every function that calls them."""

from __future__ import annotations

import ast
import collections
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..core import sql
from ..core.point import Line
from ..core.syntax import dotted, last_name
from ..core.wording import counted
from .names import Names, Scope

RUNS_SQL = re.compile(r"(?i)exec|query|sql|run")
_WRITE = re.compile(
    r"(?is)\s*(?:(?:insert(?:\s+or\s+\w+)?|replace)\s+into\s.*(?:values|select)|update\s.*\sset\s.*=|delete\s+from\s)"
)
_ORMS = re.compile(r"django|\w*sqlalchemy|sqlmodel|peewee|playhouse|tortoise")
_ORM_WRITE = re.compile(
    r"""(?x)
    \.objects\.(?:.*\.)?a?(?:create|update|delete)\(.* | _set\.(?:create|update|add|remove|clear|set)\(.*
    | \.a?(?:bulk_create|bulk_update|get_or_create|update_or_create|insert_many|delete_instance)\(.*
    | \.a?(?:save|delete)\(\) | \.(?:filter|filter_by|exclude|query)\..*\b(?:update|delete)\(.*
    | \.(?:filter|filter_by|exclude)\.update\(.* | \.[A-Z]\w*\.(?:create|insert|replace|update)\(.*
    | (?i:session|\.db|\.sess)\.(?:add|add_all|merge|delete|bulk_\w+)\(.*
    | \.sql(?:alchemy|model)\.(?:\w+\.)*(?:insert|update|delete)\(.*"""
)
"""Matches a call as `.a.b()`, or as `.a.b(x)` if it has positional arguments."""
_HANDS_ON = re.compile(r"submit|map|partial|Thread|Timer|Process|to_thread|add_task|on_commit|run_.+|.*sync")
"""Functions that call a function which they are given."""


class Writer(NamedTuple):
    """A line that may change rows."""

    line: Line
    site: str
    summary: str
    """Describes the change without naming a function, so that it is the same after a renaming."""
    call: str = ""
    """What the line calls. Empty if it has the SQL itself."""
    is_unwatched: bool = False
    """It runs, or its function is called, when a module is imported or run as a program."""


def find_writers(names: Names, seen: Iterable[tuple[str, str]]) -> list[Writer]:
    """`seen` has each function that was seen to write, with a summary of the statement."""
    imports = (it for scope in names.scopes for it in scope.bound.values() if isinstance(it, str))
    has_orm = any(map(_ORMS.match, imports))
    own: list[Writer] = []
    callers: dict[str, list[tuple[Scope, Line]]] = collections.defaultdict(list)
    unwatched: set[str] = set()
    for scope in names.scopes:
        own += _sql_writes(scope, names)
        launches = _launches(scope)
        for call in (node for node in scope.nodes if isinstance(node, ast.Call)):
            line = (scope.filename, call.lineno)
            for callee in _callees(call, scope, names):
                unwatched.update([] if scope.is_function else [callee.site])
                callers[callee.site] += [] if call in launches else [(scope, line)]
            if has_orm and _is_orm_write(call, scope, names):
                own.append(Writer(line, scope.site, "ORM write", f"{dotted(call.func).lstrip('.')}()"))
        unwatched.update([] if scope.is_function else [scope.site])
    seeds = sorted({*((summary, site) for site, summary in seen), *((it.summary, it.site) for it in own)})
    found = [*own, *_calls_of(seeds, callers, {writer.site for writer in own})]
    return [writer._replace(is_unwatched=writer.site in unwatched) for writer in found]


def _calls_of(
    seeds: list[tuple[str, str]], callers: dict[str, list[tuple[Scope, Line]]], listed: set[str]
) -> Iterator[Writer]:
    """Yield a line for each function that leads to a seed, and is not listed. Each call is followed once.

    The summary has the distance to the nearest seed. A helper that is extracted from a caller then takes
    over the caller's summary, so the gate sees a move and no new site.
    """
    pending = collections.deque((site, summary, 1) for summary, site in seeds)
    while pending:
        callee, summary, distance = pending.popleft()
        for caller, line in callers.pop(callee, ()):
            pending.append((caller.site, summary, distance + 1))
            if caller.site not in listed:
                listed.add(caller.site)
                yield Writer(line, caller.site, f"{summary} ({counted(distance, 'call')} away)", callee)


def _callees(call: ast.Call, scope: Scope, names: Names) -> Iterator[Scope]:
    hands_on = _HANDS_ON.fullmatch(last_name(call.func))
    given = [*call.args, *(keyword.value for keyword in call.keywords)] if hands_on else []
    for node in (it for it in (call.func, *given) if isinstance(it, ast.Name | ast.Attribute)):
        found = names.value(node, scope)
        if found is None and isinstance(node, ast.Attribute):
            owner = names.value(node.value, scope)
            if isinstance(owner, Scope) and owner.is_function:  # As in `task.delay()`, or a property.
                found = owner if node.attr in ("delay", "apply_async") else names.likely_method(node)
            elif not isinstance(owner, Scope) and dotted(node.value) != "super":
                found = names.likely_method(node)
        if isinstance(found, Scope) and found.is_class:
            found = names.member(found, "__init__")
        if isinstance(found, Scope) and found.is_function:
            yield found


def _launches(scope: Scope) -> set[ast.AST]:
    """Return the code under `if __name__ == ...`, if it is one expression, which catches nothing."""
    return {
        inner
        for node in (() if scope.parent else scope.nodes)
        if isinstance(node, ast.If) and dotted(getattr(node.test, "left", node.test)) == "__name__"
        if len(node.body) == 1 and isinstance(node.body[0], ast.Expr | ast.Raise)
        for inner in ast.walk(node)
    }


def _is_orm_write(call: ast.Call, scope: Scope, names: Names) -> bool:
    """A function of the source is judged by its own code, and only an ORM's function by its name."""
    found = names.value(call.func, scope)
    if isinstance(found, Scope) or (isinstance(found, str) and not _ORMS.match(found)):
        return False
    if any(it.arg == "commit" and getattr(it.value, "value", True) is False for it in call.keywords):
        return False
    return bool(_ORM_WRITE.search(f".{found or dotted(call.func)}({'x' if call.args else ''})"))


def _sql_writes(scope: Scope, names: Names) -> Iterator[Writer]:
    """Yield each INSERT, UPDATE or DELETE that code which runs SQL spells out, or names as a constant."""
    calls = [node for node in scope.nodes if isinstance(node, ast.Call)]
    if not (running := [call for call in calls if RUNS_SQL.search(last_name(call.func))]):
        return
    # Outside a function, a text may only be kept for a function to run.
    nodes = scope.nodes if scope.is_function else [argument for call in running for argument in call.args]
    said: set[ast.AST] = set()
    for node in nodes:
        if node in said:
            continue
        if isinstance(node, ast.Raise | ast.JoinedStr) or getattr(node, "arg", "") == "help":
            said.update(ast.walk(node))
        elif isinstance(node, ast.Expr):
            said.update([node.value] if isinstance(node.value, ast.Constant) else [])
        if isinstance(node, ast.expr) and _WRITE.match(text := _text(node, scope, names)):
            yield Writer((scope.filename, node.lineno), scope.site, sql.summary(text, "sqlite"))


def _text(node: ast.expr, scope: Scope, names: Names) -> str:
    found = names.value(node, scope) if isinstance(node, ast.Name | ast.Attribute) else node
    if isinstance(found, ast.JoinedStr):
        return "".join(str(part.value) if isinstance(part, ast.Constant) else "x" for part in found.values)
    return str(found.value) if isinstance(found, ast.Constant) else ""
