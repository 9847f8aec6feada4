"""Something that confinement refused a test, and the way out."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

DNS_PORT = 53
Kind = Literal["write", "mode", "copy", "server", "signal", "unconfined"]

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


def likeliest(refusals: Sequence[Refusal]) -> Refusal | None:
    """Choose the refusal that most likely made a test fail."""

    def is_incidental(refusal: Refusal) -> tuple[bool, bool]:
        is_lookup = refusal.target.endswith((f":{DNS_PORT}", "/nscd/socket", "io.systemd.Resolve"))
        return refusal.kind == "copy", is_lookup

    return min(refusals, key=is_incidental, default=None)


def _flag_or_key(name: str, value: str) -> str:
    return f"pass --{name} {shlex.quote(value)}, or add `{name}: [{json.dumps(value)}]` to the subject"


def _shown(target: str, root: Path) -> str:
    path = Path(target)
    if path.is_relative_to(root):
        return str(path.relative_to(root))
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else target
