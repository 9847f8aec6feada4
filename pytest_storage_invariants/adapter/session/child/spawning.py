"""Notices that the application is about to use a store that the drivers' observer would not see."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

from ....system.process.wire import Topic

OTHER_PROGRAMS = Topic[None]("other programs")
_EVENTS = frozenset(("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.exec", "os.fork"))
_MODULES = (
    "multiprocessing.popen_",
    "pysqlcipher3",
    "libsql",
    "adbc_driver",
    "turso",
)


def exit_before_other_programs(announce: Callable[[], object]) -> None:
    """Announce it and end this process, before any such program or driver can open a database."""

    def leave() -> None:
        announce()
        os._exit(0)

    def audit(event: str, arguments: tuple[object, ...]) -> None:
        if event in _EVENTS or (event == "import" and str(arguments[0]).startswith(_MODULES)):
            leave()

    if any(name.startswith(_MODULES) for name in list(sys.modules)):
        leave()
    sys.addaudithook(audit)
