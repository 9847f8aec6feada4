"""Finds out what confinement has refused."""

from __future__ import annotations

import json
import os
import posix  # A test may fake the file system that `os` shows.
import re
from collections.abc import Sequence
from pathlib import Path

from ...core.refusal import Refusal

_REFUSED = re.compile(r"^.*(?:Permission denied|Invalid cross-device link).*$", re.MULTILINE)
_QUOTED = re.compile(r"""["'‘`]([^"'’`]+)["'’]""")  # noqa: RUF001
_BEFORE_THE_ERROR = re.compile(r"([^\s:]+): Permission denied")
_CHANGES_THE_FOLDER = re.compile(r"(?i)\b(?:rm|mv|ln)\b|remov|unlink|renam|delet|\bmove|link|->")


class RefusalLog:
    """A file in the scratch folder, to which the supervisor and every confined process append."""

    def __init__(self, scratch: str) -> None:
        self._path = f"{scratch}/refusals"
        self._read = 0

    def add(self, refusal: Refusal) -> None:
        descriptor = posix.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        try:
            posix.write(descriptor, f"{json.dumps(refusal)}\n".encode())
        finally:
            posix.close(descriptor)

    def clear(self) -> None:
        if self.size:
            posix.unlink(self._path)

    @property
    def size(self) -> int:
        return posix.stat(self._path).st_size if posix.access(self._path, os.F_OK) else 0

    def take(self) -> list[Refusal]:
        """Return each different refusal that was added since the last call."""
        start, self._read = self._read, self.size
        if self._read <= start:
            return []
        descriptor = posix.open(self._path, os.O_RDONLY)
        try:
            lines = posix.pread(descriptor, self._read - start, start).splitlines()
        finally:
            posix.close(descriptor)
        return [Refusal(*json.loads(line)) for line in dict.fromkeys(lines)]


def refused_writes(text: str, writable: Sequence[str] = ()) -> list[Refusal]:
    """Find the last write that Landlock refused. Only what the test printed or raised tells of it."""
    for line in reversed(_REFUSED.findall(text)):
        for name in reversed(_QUOTED.findall(line) or _BEFORE_THE_ERROR.findall(line)):
            if os.path.isdir(os.path.dirname(path := os.path.abspath(name))):
                changes_folder = path in writable or bool(_CHANGES_THE_FOLDER.search(line.replace(name, "")))
                return [Refusal("write", path, narrowest(path, changes_folder))]
    return []


def narrowest(path: str, changes_folder: bool = False) -> str:
    """Return the path to make writable. To make, remove or rename a file is to change its folder."""
    candidates = [Path(path), *Path(path).parents][changes_folder:]
    return str(next(candidate for candidate in candidates if posix.access(candidate, os.F_OK)))
