"""Where the kernel cannot confine a process: refuses the changes that Python's audit events report.

These are the ones that go around the redirected functions, as `io.FileIO` and `_sqlite3.connect` do.
"""

from __future__ import annotations

import errno
import os
import sys
from typing import Any

from ...core.refusal import Refusal
from ..drivers.links import file_of
from ..process import audit_events
from .copies import Copies
from .redirection import WRITING, open_file, path_of
from .refusals import RefusalLog, narrowest

_CHANGES: dict[str, tuple[tuple[int, int | None], ...]] = {
    **dict.fromkeys(("os.remove", "os.rmdir"), ((0, 1),)),
    **dict.fromkeys(("os.mkdir", "os.chmod"), ((0, 2),)),
    **dict.fromkeys(("os.chown", "os.utime"), ((0, 3),)),
    **dict.fromkeys(("os.rename", "os.link"), ((0, 2), (1, 3))),
    **dict.fromkeys(("os.truncate", "os.setxattr", "os.removexattr", "os.chflags", "open"), ((0, None),)),
    "os.symlink": ((1, 2),),
    "sqlite3.connect": ((0, None),),
}
"""For each event, the positions of each path that it changes and of the descriptor of that path's folder."""
_IN_PLACE = ("open", "os.truncate", "os.chmod", "os.chown", "os.utime")
_FOLLOW_LINKS = ("open", "sqlite3.connect", "os.truncate", "os.chmod", "os.link")


def refuse_changes(copies: Copies, log: RefusalLog) -> None:
    def judge(event: str, arguments: tuple[Any, ...]) -> None:
        if not _is_a_change(event, arguments):
            return
        for position, of_folder in _CHANGES[event]:
            path, folder = arguments[position], None if of_folder is None else arguments[of_folder]
            if event == "sqlite3.connect":
                path = file_of(os.fsdecode(path), "sqlite")
            elif isinstance(path, int):
                path = None if event == "open" else path_of(path)
            if path and not copies.is_allowed(real := _real(copies, path, folder, event in _FOLLOW_LINKS)):
                log.add(Refusal("write", real, narrowest(real, event not in _IN_PLACE)))
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fsdecode(path))

    audit_events.listen(_CHANGES, judge)


def _is_a_change(event: str, arguments: tuple[Any, ...]) -> bool:
    if event == "open":  # `open` reports the name that it was given, before its opener is called.
        return bool(arguments[2] & WRITING) and sys._getframe(3).f_code is not open_file.__code__
    return event != "sqlite3.connect" or "mode=ro" not in os.fsdecode(arguments[0])


def _real(copies: Copies, path: Any, folder: int | None, follow: bool) -> str:
    """Return the file that the system would reach, since it knows nothing of the copies."""
    name = os.fsdecode(path)
    if folder is not None and folder >= 0:
        name = os.path.join(path_of(folder), name)
    return copies.real(name, follow)
