"""Finds the text that defines a project's schema, so that releases can be compared without running them."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterable, Iterator, Mapping

from ...core.syntax import Function, parsed

_NOT_THE_APPLICATIONS = re.compile(
    r"(^|/)(tests?/|docs?/|site-packages/|node_modules/|\.|conftest\.py$|test_[^/]*$|[^/]*_test\.py$)"
)
_MIGRATION = re.compile(r"(?i)migrat|alembic|schema|(^|/)versions/|\.(sql|ddl)$")
_DEFINES = re.compile(
    r"(?i:\b(create|alter|drop)\s+(\w+\s+){0,3}(table|index|view|trigger|macro|type|sequence)\b"
    r"|user_version|\bdef \w*(migrat|upgrade|schema))"
    r"|\b(Column|mapped_column|Table|Index|\w*Field|ForeignKey\w*|UniqueConstraint)\("
    r"|\.(create_(table|index|view)s?|add_(column|foreign_key)|transform|enable_fts)\(|\]\.create\("
)


def may_define_schema(path: str) -> bool:
    return path.endswith((".py", ".sql", ".ddl")) and not _NOT_THE_APPLICATIONS.search(path)


def schema_text(files: Mapping[str, str]) -> frozenset[str]:
    """Return the migration files, the code that defines tables, and the constants that this code names.

    Comments and layout in Python do not count. Where no such code is recognised, all code counts.
    """
    found = {
        definition
        for path, text in files.items()
        for definition in _definitions(text, bool(_MIGRATION.search(path)))
    }
    if not found:
        return frozenset(files.values())
    names = set(re.findall(r"\w+", " ".join(found)))
    constants = {
        code
        for text in files.values()
        if not names.isdisjoint(re.findall(r"(?m)^(_?[A-Z]\w*) *[:=]", text))
        for name, code in _constants(text)
        if name in names
    }
    return frozenset(found | constants)


@functools.cache
def _definitions(text: str, is_migration: bool) -> list[str]:
    if not (is_migration or _DEFINES.search(text)):
        return []
    if not (module := parsed(text)):
        return [text]
    if is_migration:
        return [ast.unparse(module)]
    return [code for code in map(ast.unparse, _parts(module.body)) if _DEFINES.search(code)]


def _parts(statements: Iterable[ast.stmt]) -> Iterator[ast.AST]:
    """Yield each function and top-level statement. A class gives its methods, and then the rest of it."""
    for statement in statements:
        if isinstance(statement, ast.ClassDef):
            methods = [it for it in statement.body if isinstance(it, Function)]
            yield from methods
            statement.body = [it for it in statement.body if it not in methods]
        yield statement


@functools.cache
def _constants(text: str) -> list[tuple[str, str]]:
    module = parsed(text)
    assignments = [it for it in module.body if isinstance(it, ast.Assign | ast.AnnAssign)] if module else []
    return [(re.split(r"\W", code, maxsplit=1)[0], code) for code in map(ast.unparse, assignments)]
