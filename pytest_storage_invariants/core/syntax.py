"""Parses a team's Python, and reads the names in its expressions."""

from __future__ import annotations

import ast
import warnings

Function = ast.FunctionDef | ast.AsyncFunctionDef


def parsed(source: str | bytes) -> ast.Module | None:
    """Return None if it is not Python. The warnings about a team's code are not ours to give."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None


def last_name(node: ast.AST) -> str:
    """Return `b` for the expressions `a.b` and `b`, and nothing for any other."""
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def dotted(node: ast.AST) -> str:
    """Return the names in a chain of attributes and calls: `a.b.c` for `a.b(1).c`, and `.c` for `a[1].c`."""
    match node:
        case ast.Attribute(owner, name):
            return f"{dotted(owner)}.{name}"
        case ast.Call(inner) | ast.Await(inner):
            return dotted(inner)
    return last_name(node)
