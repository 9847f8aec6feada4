"""The root of a check's processes. It runs none of the application, so it always lives to clean up.

It owns the scratch folder and every descendant, and removes both when the harness hangs up or dies.
"""

from __future__ import annotations

import contextlib
import os
import resource
import signal
import socket
import sys

from .spawner import Spawner
from .wire import Channel

_PR_SET_CHILD_SUBREAPER = 36
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


def main() -> None:
    descriptor, scratch = int(sys.argv[1]), sys.argv[2]
    del sys.argv[1:]
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _adopt_orphans()
    _on_stop(lambda *_: sys.exit(1))
    os.mkdir(scratch, 0o700)
    try:
        os.environ["TMPDIR"] = os.path.join(scratch, "tmp")
        os.mkdir(os.environ["TMPDIR"])
        channel = Channel(socket.socket(fileno=descriptor))
        Spawner(channel, {"subject": _subject, "rival": _rival, "tracer": _tracer, "suite": _suite}).serve()
    finally:
        _on_stop(signal.SIG_IGN)
        _end_descendants()
        _remove(scratch)
    os._exit(0)


def _subject(channel: Channel) -> None:
    from ..child import subject

    _on_stop(signal.SIG_DFL)
    subject.main(channel)


def _rival(channel: Channel) -> None:
    from ..child import sqlite_rival

    _on_stop(signal.SIG_DFL)
    sqlite_rival.main(channel)


def _tracer(channel: Channel) -> None:
    from ..tracing import main as tracer

    _on_stop(signal.SIG_DFL)
    tracer.main(channel)


def _suite(channel: Channel) -> None:
    from ..suite.child import session

    _on_stop(signal.SIG_DFL)
    session.main(channel)


def _on_stop(handler: signal._HANDLER) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, handler)


def _adopt_orphans() -> None:
    """Keep even a daemonized descendant findable. Only Linux offers this."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _end_descendants() -> None:
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                _kill_descendants()
                os.wait()


def _kill_descendants() -> None:
    import psutil

    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            process.kill()


def _remove(folder: str) -> None:
    """As shutil.rmtree, but also through folders that the application made read-only."""
    os.chmod(folder, 0o700)
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            _remove(entry.path)
        else:
            os.unlink(entry.path)
    os.rmdir(folder)
