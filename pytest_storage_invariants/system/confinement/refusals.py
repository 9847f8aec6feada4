"""What confinement has refused, and the way out of each refusal."""

from __future__ import annotations

import json
import os
import posix  # A test may fake the file system that `os` shows.
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from .permissions import DNS_PORT

Kind = Literal["write", "mode", "copy", "server", "signal", "unconfined"]

_REFUSED = re.compile(r"^.*(?:Permission denied|Invalid cross-device link).*$", re.MULTILINE)
_QUOTED = re.compile(r"""["'‘`]([^"'’`]+)["'’]""")  # noqa: RUF001
_BEFORE_THE_ERROR = re.compile(r"([^\s:]+): Permission denied")
_CHANGES_THE_FOLDER = re.compile(r"(?i)\b(?:rm|mv|ln)\b|remov|unlink|renam|delet|\bmove|link|->")
_ALLOW = {
    "write": "a test was refused a write to {}",
    "mode": "a test was refused a change to the mode, owner or times of {}",
    "copy": "a test's child process cannot see the test's private copy of {}",
}


class Refusal(NamedTuple):
    kind: Kind
    """`copy` is no refusal in itself: a child process started while a file had a private copy."""
    target: str
    """A file, a server's address, a process, or what cannot be confined."""
    needs: str = ""
    """For a file, the narrowest path that would have to be writable."""

    def way_out(self, root: Path) -> str:
        """Say what was refused, and how the team can allow it."""
        target = _shown(self.target, root)
        if self.kind in _ALLOW:
            allow = _flag_or_key("writable", _shown(self.needs or self.target, root))
            return f"{_ALLOW[self.kind].format(target)}. To let the tests really change it, {allow}"
        if self.kind == "server":
            allow = _flag_or_key(
                "reachable", target if "/" in target or target == self.target else f"./{target}"
            )
            return (
                f"a test was refused a connection to {target}, which it did not start. To let the tests "
                f"really reach it, under faults too, {allow}"
            )
        if self.kind == "unconfined":
            return (
                f"a test was refused {target}, which this system cannot confine. To run the tests "
                "unconfined, pass --unconfined, or add `unconfined: true` to the subject"
            )
        return f"a test was refused a signal to {target}, which it did not start"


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


def likeliest(refusals: Sequence[Refusal]) -> Refusal | None:
    """Choose the refusal that most likely made a test fail."""

    def is_incidental(refusal: Refusal) -> tuple[bool, bool]:
        is_lookup = refusal.target.endswith((f":{DNS_PORT}", "/nscd/socket", "io.systemd.Resolve"))
        return refusal.kind == "copy", is_lookup

    return min(refusals, key=is_incidental, default=None)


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


def _flag_or_key(name: str, value: str) -> str:
    return f"pass --{name} {shlex.quote(value)}, or add `{name}: [{json.dumps(value)}]` to the subject"


def _shown(target: str, root: Path) -> str:
    path = Path(target)
    if path.is_relative_to(root):
        return str(path.relative_to(root))
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else target
