"""Reads the flags that decide what a function does with an error, such as its argument `ignore_errors`."""

from __future__ import annotations

import ast
import enum
import functools
import inspect
import sys
import traceback
from collections.abc import Iterable, Iterator

from ....core.point import Chain, Condition, Line
from ....core.syntax import Function
from ...source_files import parse


def flags_of(conditions: Iterable[Condition]) -> tuple[str, ...]:
    """Return `name=value` for each of these flags that a frame of this thread has."""
    if not (wanted := {condition.line: condition for condition in conditions}):
        return ()
    found = []
    for frame, number in traceback.walk_stack(sys._getframe()):
        if not (flags := wanted.get((frame.f_code.co_filename, number))):
            continue
        for name, *attributes in flags.paths:
            value = frame.f_locals.get(name, frame.f_globals.get(name))
            for attribute in attributes:
                value = inspect.getattr_static(value, attribute, None)
            found.append(f"{'.'.join([name, *attributes])}={_shown(value, flags.words)}")
    return tuple(found)


def _shown(value: object, words: frozenset[str]) -> str:
    """Only a few values of a flag can make a difference. The others would each cost a trial."""
    if issubclass(type(value), enum.Enum) or (type(value) is str and value in words):
        return str(value)
    return str(bool(value) if type(value) in (bool, int, str, type(None)) else True)


@functools.lru_cache(maxsize=4096)
def conditions_of(chain: Chain) -> tuple[Condition, ...]:
    return tuple(condition for condition in map(_condition_at, chain) if condition.paths)


@functools.cache
def _condition_at(line: Line) -> Condition:
    around = [it for it in _functions(line[0]) if it.lineno <= line[1] <= (it.end_lineno or 0)]
    if not around:
        return Condition(line)
    function = max(around, key=lambda function: function.lineno)
    conditions = [node for condition in _conditions(function, line[1]) for node in ast.walk(condition)]
    assigned = {
        it.id for it in ast.walk(function) if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)
    }
    assigned -= {argument.arg for argument in ast.walk(function.args) if isinstance(argument, ast.arg)}
    paths = {
        tuple(ast.unparse(it).split(".")) for it in conditions if isinstance(it, ast.Name | ast.Attribute)
    }
    kept = (path for path in paths if all(map(str.isidentifier, path)) and path[0] not in assigned)
    words = (it.value for it in conditions if isinstance(it, ast.Constant) and isinstance(it.value, str))
    return Condition(line, tuple(sorted(kept)), frozenset(words))


def _conditions(function: ast.AST, number: int) -> Iterator[ast.expr]:
    """Yield the conditions of the `with` blocks around a line, and those from its first handler on."""
    around = [it for it in ast.walk(function) if isinstance(it, ast.Try | ast.With | ast.AsyncWith)]
    around = [it for it in around if it.lineno <= number <= (it.body[-1].end_lineno or 0)]
    first = min(
        (it.handlers[0].lineno for it in around if isinstance(it, ast.Try) and it.handlers), default=None
    )
    headers = {it.lineno for it in around}
    for node in ast.walk(function):
        if isinstance(node, ast.If | ast.IfExp) and (
            node.lineno in headers or (first and node.lineno >= first)
        ):
            yield node.test
        elif isinstance(node, ast.Match) and first and node.lineno >= first:
            yield node.subject


@functools.lru_cache(maxsize=64)
def _functions(filename: str) -> list[Function]:
    return [node for node in ast.walk(parse(filename)) if isinstance(node, Function)]
