"""What the command line of a child process says of the files that the process reads and writes."""

from __future__ import annotations

import glob
import os
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

_TARGET_IS_LAST = frozenset(("cp", "mv", "install", "rsync", "scp", "ditto"))
_COPIERS = _TARGET_IS_LAST | {"dd", "cat", "tar", "zip", "7z", "gzip", "bzip2", "xz", "zstd"}
_SHELLS = ("sh", "bash", "dash", "zsh")
_HINT = re.compile(r"(?i)back_?up|dump|vacuum|copy|clone|export|snapshot|archive|\.save|rsync|restic|borg")


class Command(NamedTuple):
    paths: tuple[str, ...]
    """Each of its words, taken as a path."""
    only_copies: bool
    """It is one program that copies bytes, and knows nothing of databases."""
    may_copy: bool
    names_a_backup: bool
    target: str = ""
    """The file that it writes, if it only copies and that is known."""


def read_command(arguments: Sequence[str], folder: str) -> Command:
    is_script = os.path.basename(arguments[0]) in _SHELLS and list(arguments[1:2]) == ["-c"]
    script = " ".join(arguments[2:]) if is_script else ""
    words = _split(script) if script else list(arguments)
    program = os.path.basename(words[0]) if words else ""
    only_copies = program in _COPIERS and not re.search(r"[;&|\n$`]|exclude", script or " ".join(words))
    if not only_copies:  # A word may be a command in itself, as in `sqlite3 a.db ".backup b.db"`.
        words += [piece for word in words for piece in re.split(r"""[\s'";&|<>(),]+""", word)]
    names = [os.path.basename(word) for word in words]
    may_copy = any(name in _COPIERS or _HINT.search(name) for name in names)

    def expand(word: str) -> list[str]:
        path = os.path.join(folder, re.sub(r"^(?:if=|of=|--[\w-]+=|>+)", "", word))
        return [os.path.realpath(found) for found in (glob.glob(path) if script else []) or [path]]

    operands = [word for word in words[1:] if word.strip(">") and "\0" not in word]
    targets = [word for word in operands if word.startswith("of=")]
    targets += operands[-1:] if program in _TARGET_IS_LAST or ">" in script else []
    paths = tuple(dict.fromkeys(path for word in operands for path in expand(word)))
    names_a_backup = any("backup" in name.lower() for name in names)
    return Command(
        paths, only_copies, may_copy, names_a_backup, expand(targets[0])[0] if only_copies and targets else ""
    )


def _split(script: str) -> list[str]:
    try:
        return shlex.split(script)
    except ValueError:
        return script.split()
