"""Whose each Python file is: the source's, the tests', the rest of the project's, or a library's."""

from __future__ import annotations

import ast
import functools
import importlib.util
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from ..core.syntax import parsed
from ..system.observe.frames import HARNESS

Role = Literal["source", "test", "project", "library"]

_real_file = functools.partial(io.FileIO)  # A test may mock `open`, or fake the file system.
_TEST_FOLDERS = {"test", "tests"}
_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "node_modules"}
_HOLDS_TESTS = re.compile(rb"(?m)^\s*(?:async\s+)?def test")


class NoSuchSource(Exception):
    pass


class SourceFiles:
    """Make it in the process that has collected the tests, since that can import the source."""

    def __init__(self, names: Sequence[str], root: str, test_files: Iterable[str]) -> None:
        self._root = Path(root).resolve()
        self._test_files = {os.path.realpath(file) for file in test_files}
        self._test_folders = set(map(os.path.dirname, self._test_files))
        self._library_folders: dict[str, bool] = {}
        self._roles: dict[str, Role] = {}
        self._places: dict[Path, Path] = {}
        """Each file or folder of the source, with the path that it is shown as."""
        for name in names or ["."]:
            self._add(name)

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

    def role(self, filename: str) -> Role:
        if filename not in self._roles:
            self._roles[filename] = self._find_role(filename)
        return self._roles[filename]

    def _find_role(self, filename: str) -> Role:
        if filename.startswith(("<", HARNESS)):
            return "library"
        if self._holds_only_libraries(os.path.dirname(filename)) and not os.path.islink(filename):
            return "library"
        path = Path(os.path.realpath(filename))
        if str(path) in self._test_files:
            return "test"
        place = self._place_of(path)
        if place is None and not _is_under(path, self._root):
            return "library"
        is_named_so = path.name.startswith("test") or "test" in path.stem.split("_")
        if path.name == "conftest.py" or not _TEST_FOLDERS.isdisjoint(
            path.relative_to(place or self._root).parts
        ):
            return "test"
        if is_named_so and path.is_file() and _HOLDS_TESTS.search(path.read_bytes()):
            return "test"
        return "source" if place else "project"

    def _holds_only_libraries(self, folder: str) -> bool:
        """A suite loads thousands of such files, and a folder is quicker to judge than each of them."""
        if folder not in self._library_folders:
            path = Path(os.path.realpath(folder))
            has_ours = str(path) in self._test_folders or any(it.parent == path for it in self._places)
            self._library_folders[folder] = not (
                has_ours or self._place_of(path) or _is_under(path, self._root)
            )
        return self._library_folders[folder]

    def shown(self, filename: str) -> str:
        """The path of one of the project's files, for people."""
        path = Path(os.path.realpath(filename))
        if place := self._place_of(path):
            return (self._places[place] / path.relative_to(place)).as_posix()
        return Path(os.path.relpath(path, self._root)).as_posix()

    def every_file(self) -> Iterator[str]:
        """Of the source. A file with an installed copy is given twice."""
        for place in self._places:
            names = [str(place)] if place.is_file() else []
            for folder, folders, files in os.walk(place):
                is_environment = "pyvenv.cfg" in files and folder != str(place)
                kept = (
                    name for name in folders if name[0] != "." and name not in {"build", *_LIBRARY_FOLDERS}
                )
                folders[:] = [] if is_environment else sorted(kept)
                names += [os.path.join(folder, name) for name in sorted(files) if name.endswith(".py")]
            yield from (name for name in names if os.path.isfile(name) and self.role(name) == "source")

    def _place_of(self, path: Path) -> Path | None:
        return next((place for place in self._places if _is_under(path, place)), None)


def _is_under(path: Path, place: Path) -> bool:
    """Libraries and hidden folders inside a place are not part of it."""
    if not path.is_relative_to(place):
        return False
    parts = path.relative_to(place).parts
    is_library = not _LIBRARY_FOLDERS.isdisjoint(parts) or any(each[0] == "." for each in parts)
    return not (is_library or (parts and _is_in_environment(path, place)))


def _is_in_environment(path: Path, place: Path) -> bool:
    """A virtual environment inside the project has scripts outside its site-packages."""
    prefix = Path(sys.prefix).resolve()
    return path.is_relative_to(prefix) and not place.is_relative_to(prefix)


def parse(filename: str) -> ast.AST:
    """Return a file's syntax, which is empty if the file cannot be read."""
    try:
        with _real_file(filename) as file:
            module = parsed(file.readall())
    except OSError:
        module = None
    return module or ast.Module([], [])
