"""The warnings and errors that a call gives inside a pytest run, whoever captures them."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any

from ... import reports
from ...watch.logs import Logs
from ...watch.patches import Patches


class Hearing:
    """An observer of log records, of `warnings`, and of what is printed."""

    def __init__(self) -> None:
        self._heard: list[reports.Report] = []
        self._logs = Logs(lambda text, template: self._heard.append(reports.logged(text, template)))
        self._patches = Patches()
        self._printed_before: list[str] = []

    def start(self) -> None:
        self._logs.start()
        self._patches.on_import({"warnings": self._patch_warnings})

    def stop(self) -> None:
        self._logs.stop()
        self._patches.undo()

    def forget(self) -> None:
        self._heard.clear()
        self._printed_before = _printed()

    def since(self) -> list[tuple[str, str]]:
        """The text and the shape of each report since `forget`."""
        new = (
            now.removeprefix(before) for before, now in zip(self._printed_before, _printed(), strict=False)
        )
        return [(each.text, each.shape) for each in (*self._heard, *reports.printed("\n".join(new)))]

    def _patch_warnings(self, warnings: Any) -> None:
        show = warnings._showwarnmsg  # pytest records warnings behind this, so they are never printed.

        def hear_and_show(message: Any) -> None:
            if not issubclass(message.category, DeprecationWarning | ResourceWarning):
                self._heard.append(reports.logged(str(message.message), str(message.message)))
            show(message)

        self._patches.replace(warnings, "_showwarnmsg", hear_and_show)


def _printed() -> list[str]:
    """The text in each place that output may be going to: pytest's files, and a fixture's buffers."""
    texts = []
    for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)):
        file = buffer = ""
        with contextlib.suppress(Exception):
            stream.flush()
            file = os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")
        with contextlib.suppress(Exception):
            held = (stream if hasattr(stream, "getvalue") else stream.buffer).getvalue()  # type: ignore[union-attr]
            buffer = held.decode(errors="replace") if isinstance(held, bytes) else held
        texts += [file, buffer]
    return texts
