"""The root of a family of processes. It runs none of the application, so it always lives to clean up.

It owns a scratch folder and every descendant, and removes both when the harness hangs up or dies.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import resource
import signal
import socket
import sys

from .spawner import Birth, Spawner, adopt_orphans
from .wire import Channel, later

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
_ROLES = {
    "subject": "...adapter.session.child.subject",
    "rival": "..rivals.sqlite",
    "tracer": "..tracing.main",
    "suite": "...runners.pytest.child.main",
}
"""The module whose `main` each kind of child runs."""
_PRELOADED = {"keeper": (_ROLES["subject"], "..tracing.linux"), "tracer": (_ROLES["tracer"],)}
"""What a keeper imports before it forks for a role, once for all such forks. None of it imports an engine."""


class NewKeeper:
    """Takes the first request to a keeper that another keeper has forked."""

    scratch: str
    request: int

    def keep(self, scratch: str) -> object:
        """Name the keeper's scratch folder. The reply comes once the folder is there."""
        self.scratch = scratch
        return later(lambda request: setattr(self, "request", request))


def main() -> None:
    descriptor, scratch = int(sys.argv[1]), sys.argv[2]
    del sys.argv[1:]
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    role, channel = _keep(Channel(socket.socket(fileno=descriptor)), scratch)
    try:
        if role == "keeper":
            new = NewKeeper()
            channel.answer(new, channel.receive())
            role, channel = _keep(channel, new.scratch, new.request)
        importlib.import_module(_ROLES[role], __package__).main(channel)
    except BaseException:
        sys.__excepthook__(*sys.exc_info())
    finally:
        os._exit(1)


def _keep(channel: Channel, scratch: str, request: int | None = None) -> Birth:
    """Returns only in the processes that it forks. Answers `request` once the scratch folder is there."""
    spawner, pid = Spawner(channel, _preload), os.getpid()
    adopt_orphans()
    _on_stop(lambda *_: sys.exit(1))
    os.mkdir(scratch, 0o700)
    try:
        os.environ["TMPDIR"] = os.path.join(scratch, "tmp")
        os.mkdir(os.environ["TMPDIR"])
        if request is not None:
            channel.send("reply", request, None)
        if birth := spawner.serve():
            _on_stop(signal.SIG_DFL)
            return birth
    except (ConnectionError, ValueError):  # The harness hung up in the middle of a request.
        pass
    finally:
        if os.getpid() == pid:
            _on_stop(signal.SIG_IGN)
            spawner.end_descendants()
            remove_folder(scratch)
    os._exit(0)


def _preload(role: str) -> None:
    for module in _PRELOADED.get(role, ()):
        with contextlib.suppress(ImportError):  # A Python without ctypes can still run most checks.
            importlib.import_module(module, __package__)


def _on_stop(handler: signal._HANDLER) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, handler)


def remove_folder(folder: str) -> None:
    """As shutil.rmtree, but also through folders that the application made read-only."""
    os.chmod(folder, 0o700)
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            remove_folder(entry.path)
        else:
            os.unlink(entry.path)
    os.rmdir(folder)
