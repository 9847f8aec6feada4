"""The start of a process that runs a team's tests. It is confined before any of their code is imported."""

from __future__ import annotations

import os
import socket
import sys
import tempfile

from ....system.confinement.confined import Confinement
from ....system.process.wire import Channel
from ..messages import Settings, unpack

_INHERITED = ("PYTEST_XDIST_", "PYTEST_CURRENT_TEST", "COV_CORE_", "COVERAGE_PROCESS_")


def main(channel: Channel) -> None:
    number, _, (packed,) = channel.receive()
    settings: Settings = unpack(packed)
    (supervisor,) = socket.recv_fds(channel.socket, 1, 1)[1]
    os.chdir(settings.folder)
    if settings.stands_for:
        _import_from_the_copy(*settings.stands_for)
    sys.path.insert(0, settings.folder)  # As `python -m pytest` does.
    for name in [name for name in os.environ if name.startswith(_INHERITED)]:
        del os.environ[name]
    tempfile.tempdir = os.environ["TMPDIR"] = f"{settings.scratch}/tmp"
    os.makedirs(tempfile.tempdir, exist_ok=True)
    confinement = Confinement(settings.scratch, settings.permissions, socket.socket(fileno=supervisor))

    from .session import Session

    Session(channel, number, settings, confinement).run_pytest()


def _import_from_the_copy(working_tree: str, copy: str) -> None:
    """An editable install, or PYTHONPATH, leads to the working tree."""
    paths = [os.path.realpath(path) + "/" for path in sys.path]
    moved = [copy + path.removeprefix(working_tree) for path in paths if path.startswith(working_tree + "/")]
    sys.path[:0] = filter(os.path.isdir, [*moved, os.path.abspath("src")])
