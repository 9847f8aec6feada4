"""Observes records at WARNING or above in `logging` and loguru, wherever their handlers send them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .patches import Patches

_WARNING = 30


class Logs:
    def __init__(self, listener: Callable[[str, str], object], whatever_the_level: bool = False) -> None:
        """The listener gets each record's text with its exception, and the template it was made from.

        `whatever_the_level` adds the records of `logging` that a logger's level would have dropped.
        """
        self._whatever_the_level = whatever_the_level
        self._listener = listener
        self._patches = Patches()

    def start(self) -> None:
        self._patches.on_import({"logging": self._patch_logging, "loguru._handler": self._patch_loguru})

    def stop(self) -> None:
        self._patches.undo()

    def _patch_logging(self, logging: Any) -> None:
        # A handler on the root logger would miss loggers that do not propagate, and disarm basicConfig().
        plain = logging.Logger.callHandlers, logging.Logger.isEnabledFor, logging.Logger.handle
        call_handlers, is_enabled, handle = plain

        def tell(record: Any) -> None:
            if record.levelno >= _WARNING:
                try:
                    text = logging.Formatter().format(logging.makeLogRecord(vars(record)))
                except Exception:
                    text = str(record.msg)
                self._listener(text, str(record.msg))

        def tell_and_call_handlers(logger: Any, record: Any) -> None:
            tell(record)
            call_handlers(logger, record)

        def handle_or_tell(logger: Any, record: Any) -> None:
            is_dropped = record.levelno >= _WARNING and not is_enabled(logger, record.levelno)
            tell(record) if is_dropped else handle(logger, record)

        self._patches.replace(logging.Logger, "callHandlers", tell_and_call_handlers)
        if self._whatever_the_level:
            self._patches.replace(logging.Logger, "handle", handle_or_tell)
            self._patches.replace(
                logging.Logger,
                "isEnabledFor",
                lambda logger, level: level >= _WARNING or is_enabled(logger, level),
            )

    def _patch_loguru(self, module: Any) -> None:
        emit = module.Handler.emit

        def tell_and_emit(handler: Any, record: Any, *args: Any, **kwargs: Any) -> None:
            if record["level"].no >= _WARNING:
                error = f"\n{record['exception'].value!r}" if record["exception"] else ""
                self._listener(record["message"] + error, record["message"])
            emit(handler, record, *args, **kwargs)

        self._patches.replace(module.Handler, "emit", tell_and_emit)
