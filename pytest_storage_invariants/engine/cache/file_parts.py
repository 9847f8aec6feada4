"""Divides a Python file into its functions and the rest, so that a change to one leaves the others alone."""

from __future__ import annotations

import ast
import bisect
import hashlib
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

MODULE = ""
"""The name of the part that runs at import: all but the bodies of functions, and but the tests."""


class Part(NamedTuple):
    digest: bytes
    lines: Sequence[int]


class FileParts(dict[str, Part]):
    """By the names of its parts."""

    def part_at(self, line: int) -> str:
        return next((name for name, part in self.items() if name != MODULE and line in part.lines), MODULE)

    def moved(self, line: int, to: FileParts) -> int:
        """Return where a line is in a later version of the file, in which its part is the same."""
        name = self.part_at(line)
        return to[name].lines[bisect.bisect_left(self[name].lines, line)]


def parts_of(source: bytes) -> FileParts:
    """A file that is not Python, such as a template that was compiled, is one part."""
    lines = source.splitlines()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            body = ast.parse(source).body
    except (SyntaxError, ValueError):
        return FileParts({MODULE: Part(hashlib.sha256(source).digest(), range(1, len(lines) + 1))})
    functions: dict[str, Sequence[int]] = {}
    at_import = sorted(set(_lines_at_import(body, "", functions)))
    return FileParts(
        (name, Part(hashlib.sha256(b"\n".join(lines[n - 1] for n in numbers)).digest(), numbers))
        for name, numbers in {**functions, MODULE: at_import}.items()
    )


def _lines_at_import(body: list[ast.stmt], scope: str, functions: dict[str, Sequence[int]]) -> Iterator[int]:
    """Also add each function's lines to `functions`."""
    for node in body:
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield from range(node.lineno, (node.end_lineno or 0) + 1)
            continue
        decorators = node.decorator_list
        whole = range(min(it.lineno for it in (node, *decorators)), (node.end_lineno or 0) + 1)
        heading = range(whole.start, max(node.body[0].lineno, node.lineno + 1))
        if isinstance(node, ast.ClassDef):
            yield from heading
            yield from _lines_at_import(node.body, f"{scope}{node.name}.", functions)
            continue
        name = scope + node.name
        while name in functions:  # Such as a property's setter.
            name += "'"
        functions[name] = whole
        spelt = " ".join(map(ast.unparse, decorators))
        # What such a function keeps serves later tests, in which it does not seem to run.
        if "cache" in spelt or any(isinstance(it, ast.Global) for it in node.body):
            yield from whole
        elif not node.name.startswith("test") or "fixture" in spelt:
            yield from heading
