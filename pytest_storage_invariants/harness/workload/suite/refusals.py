"""Finds a write that confinement refused in what a test printed or raised, and words the way out."""

from __future__ import annotations

import json
import os
import re
import shlex
from pathlib import Path

_REFUSED = re.compile(r"^.*(?:Permission denied|Invalid cross-device link).*$", re.MULTILINE)
_QUOTED = re.compile(r"""["'‘`]([^"'’`]+)["'’]""")  # noqa: RUF001
_BEFORE_THE_ERROR = re.compile(r"([^\s:]+): Permission denied")


def refused_file(text: str) -> str:
    """The absolute path that the last refusal names, or nothing. Call it in the process that met it."""
    for line in reversed(_REFUSED.findall(text)):
        for name in reversed(_QUOTED.findall(line) or _BEFORE_THE_ERROR.findall(line)):
            if os.path.isdir(os.path.dirname(path := os.path.abspath(name))):
                return str(path)
    return ""


def way_out(file: str, root: Path) -> str:
    """Making or removing a file is a change to its folder, so the folder is what must be allowed."""
    folder = _shown(Path(file).parent, root)
    return (
        f"a test was refused a write to {_shown(Path(file), root)}. To let the tests really change that "
        f"folder, pass --writable {shlex.quote(folder)}, or add `writable: [{json.dumps(folder)}]` "
        "to the subject"
    )


def _shown(path: Path, root: Path) -> str:
    if path.is_relative_to(root):
        return str(path.relative_to(root))
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)
