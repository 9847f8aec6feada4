"""Whether the function that a site names is still in the code. Nothing is imported to find out."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ...core.syntax import Function, parsed
from ..registry.model import Cell
from ..registry.site_names import path_and_name


def has_function(cell: Cell, site: str) -> bool:
    """Also true if the site's file cannot be read, which does not show that anything was deleted."""
    path, name = path_and_name(site)
    # The site of an installed package is named from the folder that the package is in.
    installed = [each for each in sys.path if each.endswith(("site-packages", "dist-packages"))]
    files = (folder / path for folder in (cell.file.folder, *map(Path, installed)))
    file = next(filter(os.path.isfile, files), None)
    try:
        names = _names_in(file.read_bytes()) if file else set()
    except OSError:
        return True
    return names is None or name in names


@cache
def _names_in(source: bytes) -> set[str] | None:
    module = parsed(source)
    return {"<module>", *_qualified_names(module, "")} if module else None


def _qualified_names(scope: ast.AST, prefix: str) -> Iterator[str]:
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, Function | ast.ClassDef):
            yield prefix + node.name
            yield from _qualified_names(node, f"{prefix}{node.name}.")
        elif not isinstance(node, ast.expr):
            yield from _qualified_names(node, prefix)
