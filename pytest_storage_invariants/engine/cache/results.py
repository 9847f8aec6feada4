"""Gives back a result for as long as all that it depended on is unchanged."""

from __future__ import annotations

import io
import itertools
import pickle
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ...core.inputs import UNKNOWN, Input, Inputs
from ...core.point import Chain, Line
from ...runners.protocol import Suite
from ...runners.source import Source
from .entries import Entries
from .fingerprints import Fingerprints, Named, installation


class _Entry(NamedTuple):
    inputs: list[Named]
    digest: bytes
    versions: dict[str, str]
    """Of each file whose lines the value may name."""
    value: bytes


class NoCache:
    def get(self, key: object) -> Any:
        """Return the value, or None if there is none that is still true."""

    def has(self, key: object) -> bool:
        """Return whether a value was ever put, true or not."""
        return False

    def put(self, key: object, inputs: Inputs, value: object) -> None:
        pass

    def lasting(self, inputs: Inputs) -> Inputs:
        """Return the inputs of some tests that may have left something for later tests in their process."""
        return frozenset()

    def steady(self, chain: Chain) -> object:
        """Return a chain in a form for keys, which stays the same when its functions move."""


class Cache(NoCache):
    def __init__(self, source: Source, suite: Suite, began: float) -> None:
        self._entries = Entries(Path(suite.cache_folder), suite.clears_cache)
        self._now = Fingerprints({test.file for test in suite.tests}, self._entries, began)
        # A source that is installed as a copy may be edited there, and installed code is not followed.
        copies = {Input("file", name) for name in suite.files.every_file() if "-packages/" in name}
        self._source = ascii(source.names)
        settings = ascii(_settings(source)).encode()
        collected = self._now.digest(sorted(set(map(self._now.named, suite.inputs | copies))))
        self._common = installation() + collected + settings

    def get(self, key: object) -> Any:
        entry: _Entry | None = self._entries.read((self._source, key))
        if not entry or entry.digest != self._common + self._now.digest(entry.inputs):
            return None
        edited = {file: was for file, was in entry.versions.items() if was != self._now.version(file)}
        earlier = {file: self._now.earlier_parts(file, version) for file, version in edited.items()}

        def moved(line: Line) -> Line:
            parts = earlier[line[0]]
            if parts is None:
                raise LookupError
            return line[0], parts.moved(line[1], self._now.parts(line[0]))

        try:
            value = pickle.loads(entry.value)
            return _with_lines_replaced(value, set(edited), moved) if edited else value
        except LookupError:
            return None

    def has(self, key: object) -> bool:
        return self._entries.read((self._source, key)) is not None

    def put(self, key: object, inputs: Inputs, value: object) -> None:
        if inputs.isdisjoint(UNKNOWN):
            named = sorted(set(map(self._now.named, inputs)))
            versions = {name: self._now.version(name) for kind, name, _ in named if kind == "code"}
            entry = _Entry(named, self._common + self._now.digest(named), versions, pickle.dumps(value))
            self._entries.write((self._source, key), entry)

    def lasting(self, inputs: Inputs) -> Inputs:
        """Any data may be kept, by a library too. Of code, only what a function that keeps state calls."""
        found = {it for it in inputs if it.kind not in ("code", "unknown") and not it.name.endswith(".py")}
        due, by_name = [], defaultdict(list)
        for code in (it for it in inputs if it.kind == "code"):
            function = self._now.named(code)[2]
            part = self._now.parts(code.name)[function]
            due += [(code, part)] if part.keeps_state else []
            *classes, name = function.rstrip("'").split(".")
            by_name[classes[-1] if classes and name.startswith("__") else name].append((code, part))
        while due:
            code, part = due.pop()
            found.add(code)
            due += [called for name in part.names for called in by_name.pop(name, ())]
        return frozenset(found)

    def steady(self, chain: Chain) -> object:
        files = ((file, number, self._now.parts(file)) for file, number in chain)
        return [
            (file, name := it.part_at(n), sum(each < n for each in it[name].lines)) for file, n, it in files
        ]


def _settings(source: Source) -> Source:
    """Return what bears on a result, in the same form for `probe`, `init` and the gate."""
    folder = (source.pytest_folder or source.root).absolute()
    usual = ("--cache-clear", "--import-mode=prepend", f"--rootdir={folder}")
    # The file that `-c` names is among the inputs of the collection.
    pairs = itertools.pairwise(("", *source.pytest_args))
    arguments = tuple(word for before, word in pairs if word not in usual and "-c" not in (before, word))
    return replace(
        source,
        root=source.root.absolute(),
        pytest_folder=folder,
        pytest_args=arguments,
        part=(1, 1),
        upgrades_from=(),
    )


def cache_for(source: Source, suite: Suite, began: float) -> NoCache:
    """`began` is the time just before the tests were collected."""
    return (
        Cache(source, suite, began) if suite.cache_folder and suite.inputs.isdisjoint(UNKNOWN) else NoCache()
    )


def _with_lines_replaced(value: object, files: set[str], moved: Callable[[Line], Line]) -> Any:
    """Copy a value of any shape, with each line of these files moved."""

    class Pickler(pickle.Pickler):
        def persistent_id(self, it: Any) -> Any:
            is_line = type(it) is tuple and len(it) == 2 and type(it[0]) is str and type(it[1]) is int
            return list(moved(it)) if is_line and it[0] in files else None

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, line: Any) -> Any:
            return tuple(line)

    Pickler(copy := io.BytesIO()).dump(value)
    copy.seek(0)
    return Unpickler(copy).load()
