"""The warnings and errors that a call gives inside a pytest run, whoever captures them."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any

from ...reports import Listener
from ...watch.logs import Logs
from ...watch.patches import Patches


class Hearing:
    """An observer of log records, of `warnings`, and of what is printed."""

    def __init__(self) -> None:
        self._listener = Listener()
        self._logs = Logs(self._listener.log)
        self._patches = Patches()
        self._printed_before: list[bytes] = []

    def start(self) -> None:
        self._logs.start()
        self._patches.on_import({"warnings": self._patch_warnings})

    def stop(self) -> None:
        self._logs.stop()
        self._patches.undo()

    def forget(self) -> None:
        self._listener.take()
        self._printed_before = _printed()

    def since(self) -> list[tuple[str, str]]:
        """The text and the shape of each report since `forget`."""
        for before, now in zip(self._printed_before, _printed(), strict=False):
            self._listener.output(now.removeprefix(before) + b"\n")
        return [(each.text, each.shape) for each in self._listener.take()]

    def _patch_warnings(self, warnings: Any) -> None:
        show = warnings._showwarnmsg  # pytest records warnings behind this, so they are never printed.

        def hear_and_show(message: Any) -> None:
            if not issubclass(message.category, DeprecationWarning | ResourceWarning):
                self._listener.log(str(message.message), str(message.message))
            show(message)

        self._patches.replace(warnings, "_showwarnmsg", hear_and_show)


def _printed() -> list[bytes]:
    """The text in each place that output may be going to: pytest's files, and a fixture's buffers."""
    texts = []
    for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)):
        file = buffer = b""
        with contextlib.suppress(Exception):
            stream.flush()
            file = os.pread(descriptor, os.fstat(descriptor).st_size, 0)
        with contextlib.suppress(Exception):
            held = (stream if hasattr(stream, "getvalue") else stream.buffer).getvalue()  # type: ignore[union-attr]
            buffer = held if isinstance(held, bytes) else held.encode(errors="replace")
        texts += [file, buffer]
    return texts
