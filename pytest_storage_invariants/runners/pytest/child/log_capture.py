"""The warnings and errors that are given inside a pytest run, whoever captures or filters them."""

from __future__ import annotations

import contextlib
import os
import sys
import warnings
from typing import Any

from ....core.reports import Report, ReportCollector
from ....system.observe.logs import watch_logs


class LogCapture:
    """An observer of log records, of `warnings`, and of what is printed. It is deaf until `listen`."""

    def __init__(self) -> None:
        self._listener: ReportCollector | None = None
        self._heard: list[Report] = []
        self._read: dict[object, int] = {}
        """How much has been read of each place that output goes to."""

    def start(self) -> None:
        watch_logs(self.log, whatever_the_level=True)
        plain = warnings.warn

        def warn(message: Any, category: Any = None, stacklevel: int = 1, *args: Any, **kwargs: Any) -> None:
            kind = type(message) if isinstance(message, Warning) else category or UserWarning
            if self._listener and not issubclass(kind, DeprecationWarning | ResourceWarning):
                self.log(str(message), str(message))
            plain(message, category, max(stacklevel, 1) + 1, *args, **kwargs)

        vars(warnings)["warn"] = warn

    def listen(self) -> None:
        self._printed()
        self._listener = ReportCollector()

    def log(self, text: str, template: str) -> None:
        if self._listener:
            self._listener.log(text, template)

    def mark(self) -> int:
        """A position for `since`."""
        if self._listener:
            self._listener.output(self._printed())
            self._heard += self._listener.take()
        return len(self._heard)

    def since(self, mark: int) -> tuple[Report, ...]:
        return tuple(self._heard[mark : self.mark()])

    def errors(self) -> str:
        """All that pytest has captured of standard error."""
        with contextlib.suppress(OSError):
            return os.pread(2, os.fstat(2).st_size, 0).decode(errors="replace")
        return ""

    def _printed(self) -> bytes:
        """The new text in each place that output may be going to: pytest's files, and a fixture's buffers."""
        texts = []
        for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)):
            with contextlib.suppress(Exception):
                if not hasattr(stream.flush, "call_args_list"):  # The test may assert on a mock's calls.
                    stream.flush()
                status = os.fstat(descriptor)
                start = self._start(status.st_ino, status.st_size)
                texts.append(os.pread(descriptor, status.st_size - start, start))
            with contextlib.suppress(Exception):
                held = _held_by(stream)
                text = held[self._start(stream, len(held)) :]
                texts.append(text if isinstance(text, bytes) else text.encode(errors="replace"))
        return b"\n".join(filter(None, texts))

    def _start(self, place: object, size: int) -> int:
        """pytest empties a place when it has read it."""
        start, self._read[place] = self._read.get(place, 0), size
        return start if start <= size else 0


def _held_by(stream: Any) -> Any:
    """All the text or bytes that were written to a buffer or a mock. Raises for any other stream."""
    if hasattr(stream.write, "call_args_list"):
        return "".join(call.args[0] for call in stream.write.call_args_list)
    return (stream if hasattr(stream, "getvalue") else stream.buffer).getvalue()
