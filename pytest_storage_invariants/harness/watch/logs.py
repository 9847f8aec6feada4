"""Observes records at WARNING or above in `logging` and loguru, wherever their handlers send them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .patches import Patches

_WARNING = 30


class Logs:
    def __init__(self, listener: Callable[[str, str], object]) -> None:
        """The listener gets each record's text with its exception, and the template it was made from."""
        self._listener = listener
        self._patches = Patches()

    def start(self) -> None:
        self._patches.on_import({"logging": self._patch_logging, "loguru._handler": self._patch_loguru})

    def stop(self) -> None:
        self._patches.undo()

    def _patch_logging(self, logging: Any) -> None:
        # A handler on the root logger would miss loggers that do not propagate, and disarm basicConfig().
        call_handlers = logging.Logger.callHandlers

        def tell_and_call_handlers(logger: Any, record: Any) -> None:
            if record.levelno >= _WARNING:
                try:
                    text = logging.Formatter().format(logging.makeLogRecord(vars(record)))
                except Exception:
                    text = str(record.msg)
                self._listener(text, str(record.msg))
            call_handlers(logger, record)

        self._patches.replace(logging.Logger, "callHandlers", tell_and_call_handlers)

    def _patch_loguru(self, module: Any) -> None:
        emit = module.Handler.emit

        def tell_and_emit(handler: Any, record: Any, *args: Any, **kwargs: Any) -> None:
            if record["level"].no >= _WARNING:
                error = f"\n{record['exception'].value!r}" if record["exception"] else ""
                self._listener(record["message"] + error, record["message"])
            emit(handler, record, *args, **kwargs)

        self._patches.replace(module.Handler, "emit", tell_and_emit)
