"""Which files are the team's source, and what a line of one is called."""

from __future__ import annotations

import ast
import functools
import importlib.util
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...watch.frames import HARNESS

_TEST_FOLDERS = {"test", "tests"}
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


class NoSuchSource(Exception):
    pass


class SourceFiles:
    def __init__(self, names: Sequence[str], root: str, test_files: Iterable[str]) -> None:
        self._root = Path(root).resolve()
        self._test_files = {os.path.realpath(file) for file in test_files}
        self._places: dict[Path, Path] = {}
        """Each file or folder of the source, with the path that it is shown as."""
        for name in names or ["."]:
            self._add(name)
        self.shown = functools.cache(self._shown)

    def _add(self, name: str) -> None:
        path = (self._root / name).resolve()
        if path.is_file() or path == self._root or (path.is_dir() and next(path.rglob("*.py"), None)):
            self._places[path] = Path(os.path.relpath(path, self._root))
            # The tests may import an installed copy of a package that the project keeps here.
            for each in (path, *path.glob("*"), *path.glob("src/*")):
                module = sys.modules.get(each.name.removesuffix(".py"))
                file = Path(getattr(module, "__file__", None) or "")
                if not _LIBRARY_FOLDERS.isdisjoint(file.parts) and (
                    each.is_file() or (each / "__init__.py").exists()
                ):
                    installed = file.parent if file.name == "__init__.py" else file
                    self._places[installed.resolve()] = Path(os.path.relpath(each, self._root))
            return
        try:
            spec = importlib.util.find_spec(name)
        except (ImportError, ValueError, AttributeError):
            spec = None
        if spec is None or not (spec.submodule_search_locations or spec.has_location):
            raise NoSuchSource(name)
        for location in (
            Path(each).resolve() for each in spec.submodule_search_locations or [str(spec.origin)]
        ):
            is_ours = location.is_relative_to(self._root) and _LIBRARY_FOLDERS.isdisjoint(location.parts)
            base = self._root if is_ours else location.parents[name.count(".")]
            self._places[location] = location.relative_to(base)

    def _shown(self, filename: str) -> str:
        """A source file's path for people. Empty for any other file, tests and libraries included."""
        path = Path(os.path.realpath(filename))
        if filename.startswith(("<", HARNESS)) or str(path) in self._test_files or path.name == "conftest.py":
            return ""
        for place, shown in self._places.items():
            if path.is_relative_to(place):
                parts = path.relative_to(place).parts
                is_test = not _TEST_FOLDERS.isdisjoint(parts) or path.name.startswith("test_")
                is_library = not _LIBRARY_FOLDERS.isdisjoint(parts) or any(each[0] == "." for each in parts)
                if not (is_test or is_library or (parts and _is_in_environment(path, place))):
                    return shown.joinpath(*parts).as_posix()
        return ""

    def site(self, filename: str, line: int) -> str:
        """`path:qualified.name` of the function around a line."""
        names = [name for first, last, name in _functions(filename) if first <= line <= last]
        return f"{self.shown(filename)}:{'.'.join(names) or '<module>'}"


def _is_in_environment(path: Path, place: Path) -> bool:
    """A virtual environment inside the project has scripts outside its site-packages."""
    prefix = Path(sys.prefix).resolve()
    return path.is_relative_to(prefix) and not place.is_relative_to(prefix)


@functools.cache
def _functions(filename: str) -> list[tuple[int, int, str]]:
    """Each class and function with its lines, an outer one before those inside it."""
    try:
        tree = ast.parse(Path(filename).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return []
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    return [
        (node.lineno, node.end_lineno or 0, node.name) for node in ast.walk(tree) if isinstance(node, kinds)
    ]
