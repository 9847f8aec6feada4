"""SQLite stores that tell of a skipped checkpoint in many ways, or only seem to."""

import json
import logging
import sqlite3
import sys
import warnings

from . import caught_by, expect, passes
from .sqlite_store import Store

SILENT = "checkpoint.never_silently_noops"
log = logging.getLogger(__name__)
PROGRESS = "copied another page of the log\n" * 10_000


class Tells(Store):
    def checkpoint(self):
        try:
            if self.wal_checkpoint()[0]:
                self.tell("checkpoint skipped")
        except sqlite3.Error as error:
            self.tell(f"checkpoint failed: {error}")


@passes(SILENT, "checkpoint.errors_surface")
class TellsLoguruWhichPrintsNothing(Tells):
    def tell(self, text):
        from loguru import logger

        logger.remove()
        logger.add(lambda message: None)
        logger.warning(text)


@passes(SILENT, "checkpoint.errors_surface")
class TellsStructlog(Tells):
    def tell(self, text):
        import structlog

        structlog.get_logger().warning(text)


@passes(SILENT)
class WarnsFromWritesToo(Tells):
    """Python shows a warning once for each line, and this one has been shown by the time that it counts."""

    def write(self, key):
        super().write(key)
        self.checkpoint()

    def tell(self, text):
        warnings.warn(text, RuntimeWarning, stacklevel=1)


@passes(SILENT, "checkpoint.errors_surface")
class PrintsJson(Tells):
    def tell(self, text):
        print(json.dumps({"info": text, "level": "error"}))


@passes(SILENT)
class WarnsOfTheSkipBesidesItsUsualWarning(Tells):
    def checkpoint(self):
        log.warning("maintenance has no schedule configured")
        super().checkpoint()

    tell = staticmethod(log.warning)


@passes(SILENT, "checkpoint.errors_surface")
class PrintsMuchAroundItsError(Tells):
    def tell(self, text):
        print(f"{PROGRESS}ERROR {text}\n{PROGRESS}")


@passes(SILENT, "checkpoint.errors_surface")
class LogsManyUsualWarningsAfterItsOwn(Tells):
    def checkpoint(self):
        super().checkpoint()
        for table in range(100):
            log.warning("table %d has no statistics", table)

    tell = staticmethod(log.warning)


@caught_by(SILENT, "as it does when it completes")
class PrintsMuchAfterItsUsualWarningUnlessItSkips(Store):
    def checkpoint(self):
        print("WARNING maintenance has no schedule configured")
        if not self.wal_checkpoint()[0]:
            print(PROGRESS)


@caught_by(SILENT, "as it does when it completes")
class LogsItsUsualWarningsInAnotherOrderWhenItSkips(Store):
    def checkpoint(self):
        texts = ["maintenance has no schedule configured", *["a table has no statistics"] * 100]
        for text in reversed(texts) if self.wal_checkpoint()[0] else texts:
            log.warning(text)


@caught_by(SILENT, "reported nothing")
@caught_by("checkpoint.errors_surface", "logged nothing")
class PrintsAtInfo(Tells):
    def tell(self, text):
        print(f"INFO no error so far: {text}", file=sys.stderr)


@caught_by(SILENT, "as it does when it completes")
class PrintsTheSameWarningWithOtherNumbers(Store):
    def checkpoint(self):
        print("WARNING checkpoint answered", self.wal_checkpoint())


@caught_by(SILENT, "reported nothing")
@caught_by(SILENT, "2 times in a row", refusals=2)
@expect(SILENT, "covered", "logged a warning", refusals=3)
class WarnsOnTheThirdSkipInARow(Store):
    skips = 0

    def checkpoint(self):
        self.skips = self.skips + 1 if self.wal_checkpoint()[0] else 0
        if self.skips == 3:
            log.warning("three checkpoints were skipped")


@caught_by("checkpoint.errors_surface", "the disk was full")
class IgnoresAFullDisk(Store):
    def checkpoint(self):
        try:
            self.wal_checkpoint()
        except sqlite3.OperationalError as error:
            if "full" not in str(error):
                raise
