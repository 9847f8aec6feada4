"""Whether the function that a site names is still in the code. Nothing is imported to find out."""

from __future__ import annotations

import ast
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..registry.model import Cell, CellKey
from ..registry.site_names import path_and_name


class Functions:
    """Reads each file of the working tree once."""

    def __init__(self, cells: Mapping[CellKey, Cell]) -> None:
        self._cells = cells
        self._names: dict[Path, set[str] | None] = {}

    def has(self, key: CellKey, site: str) -> bool:
        if key not in self._cells:
            return False
        path, name = path_and_name(site)
        # The site of an installed package is named from the folder that the package is in.
        installed = [each for each in sys.path if each.endswith(("site-packages", "dist-packages"))]
        files = (folder / path for folder in (self._cells[key].file.folder, *map(Path, installed)))
        file = next(filter(os.path.isfile, files), None)
        if file is None:
            return False
        if file not in self._names:
            self._names[file] = _names_in(file)
        names = self._names[file]
        return names is None or name in names


def _names_in(file: Path) -> set[str] | None:
    """None if the file cannot be read, which does not show that anything was deleted."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return {"<module>", *_qualified_names(ast.parse(file.read_bytes()), "")}
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None


def _qualified_names(scope: ast.AST, prefix: str) -> Iterator[str]:
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield prefix + node.name
            yield from _qualified_names(node, f"{prefix}{node.name}.")
        elif not isinstance(node, ast.expr):
            yield from _qualified_names(node, prefix)
