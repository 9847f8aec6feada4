"""Observes records at WARNING or above in `logging` and loguru, wherever their handlers send them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .patches import on_import

Listener = Callable[[str, str], object]
"""Gets each record's text with its exception, and the template that the record was made from."""

_WARNING = 30


def watch_logs(listener: Listener, whatever_the_level: bool = False) -> None:
    """`whatever_the_level` adds the records of `logging` that a logger's level would have dropped."""
    on_import(
        {
            "logging": lambda module: _patch_logging(module, listener, whatever_the_level),
            "loguru._handler": lambda module: _patch_loguru(module, listener),
        }
    )


def _patch_logging(logging: Any, listener: Listener, whatever_the_level: bool) -> None:
    # A handler on the root logger would miss loggers that do not propagate, and disarm basicConfig().
    plain = logging.Logger.callHandlers, logging.Logger.isEnabledFor, logging.Logger.handle
    call_handlers, is_enabled, handle = plain

    def tell(record: Any) -> None:
        if record.levelno >= _WARNING:
            try:
                text = logging.Formatter().format(logging.makeLogRecord(vars(record)))
            except Exception:
                text = str(record.msg)
            listener(text, str(record.msg))

    def tell_and_call_handlers(logger: Any, record: Any) -> None:
        tell(record)
        call_handlers(logger, record)

    def handle_or_tell(logger: Any, record: Any) -> None:
        is_dropped = record.levelno >= _WARNING and not is_enabled(logger, record.levelno)
        tell(record) if is_dropped else handle(logger, record)

    logging.Logger.callHandlers = tell_and_call_handlers
    if whatever_the_level:
        logging.Logger.handle = handle_or_tell
        logging.Logger.isEnabledFor = lambda logger, level: level >= _WARNING or is_enabled(logger, level)


def _patch_loguru(module: Any, listener: Listener) -> None:
    emit = module.Handler.emit

    def tell_and_emit(handler: Any, record: Any, *args: Any, **kwargs: Any) -> None:
        if record["level"].no >= _WARNING:
            error = f"\n{record['exception'].value!r}" if record["exception"] else ""
            listener(record["message"] + error, record["message"])
        emit(handler, record, *args, **kwargs)

    module.Handler.emit = tell_and_emit
