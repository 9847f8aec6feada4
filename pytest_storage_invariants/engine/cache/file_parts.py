"""Divides a Python file into its functions and the rest, so that a change to one leaves the others alone."""

from __future__ import annotations

import ast
import bisect
import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.syntax import Function, parsed
from .kept_state import keeps_state, names_in

MODULE = ""
"""The name of the part that runs at import: all but the bodies of functions, and but the tests."""


class Part(NamedTuple):
    digest: bytes
    lines: Sequence[int]
    keeps_state: bool = False
    names: frozenset[str] = frozenset()
    """All that the function spells, among which are the functions that it calls."""


class FileParts(dict[str, Part]):
    """By the names of its parts."""

    def part_at(self, line: int) -> str:
        return next((name for name, part in self.items() if name != MODULE and line in part.lines), MODULE)

    def moved(self, line: int, to: FileParts) -> int:
        """Return where a line is in a later version of the file, in which its part is the same."""
        name = self.part_at(line)
        return to[name].lines[bisect.bisect_left(self[name].lines, line)]


def parts_of(source: bytes, has_tests: bool) -> FileParts:
    """A file that is not Python, such as a template that was compiled, is one part."""
    lines = source.splitlines()
    if not (module := parsed(source)):
        return FileParts({MODULE: Part(hashlib.sha256(source).digest(), range(1, len(lines) + 1))})
    functions: dict[str, Function] = {}
    at_import = sorted(set(_lines_at_import(module.body, "", functions, has_tests)))

    def digest(numbers: Sequence[int]) -> bytes:
        return hashlib.sha256(b"\n".join(lines[n - 1] for n in numbers)).digest()

    parts = FileParts({MODULE: Part(digest(at_import), at_import)})
    for name, node in functions.items():
        is_kept = not _is_test(node, has_tests) and keeps_state(node)
        parts[name] = Part(digest(_lines(node)), _lines(node), is_kept, names_in(node))
    return parts


def _lines(node: Function | ast.ClassDef) -> range:
    return range(min(it.lineno for it in (node, *node.decorator_list)), (node.end_lineno or 0) + 1)


def _is_test(node: Function, has_tests: bool) -> bool:
    is_fixture = any("fixture" in ast.unparse(decorator) for decorator in node.decorator_list)
    return has_tests and node.name.startswith("test") and not is_fixture


def _lines_at_import(
    body: list[ast.stmt], scope: str, functions: dict[str, Function], has_tests: bool
) -> Iterator[int]:
    """Also add each function to `functions`."""
    for node in body:
        if not isinstance(node, Function | ast.ClassDef):
            yield from range(node.lineno, (node.end_lineno or 0) + 1)
            continue
        heading = range(_lines(node).start, max(node.body[0].lineno, node.lineno + 1))
        if isinstance(node, ast.ClassDef):
            yield from heading
            yield from _lines_at_import(node.body, f"{scope}{node.name}.", functions, has_tests)
            continue
        name = scope + node.name
        while name in functions:  # Such as a property's setter.
            name += "'"
        functions[name] = node
        if not _is_test(node, has_tests):
            yield from heading
