"""The ways in which a script ends early. The runner turns each into a verdict."""

from __future__ import annotations

import re

from .history import Operation
from .verdict import FailureCause, Harm, Rows

_DAMAGE = re.compile(r"disk image is malformed|file is not a database|Corrupt database file")


class Ending(Exception):
    def __init__(
        self,
        reason: str,
        detail: str = "",
        *,
        culprit: Operation | None = None,
        where: str = "",
        rows: Rows | None = None,
        fix: str = "",
        cause: FailureCause = "",
        harm: Harm = "outage",
    ) -> None:
        super().__init__(reason)
        self.fix = fix
        """The advice for the cause that was seen, in place of the check's usual one."""
        self.reason = reason
        self.detail = detail
        self.culprit = culprit
        """The operation that is at fault."""
        self.rows = rows
        self.cause = cause
        self.harm = harm
        """What was seen, should this ending make the check fail."""
        self.where = where or (culprit.where if culprit else "")


class Violation(Ending):
    """The claim is false."""


class NotApplicable(Ending):
    """The check does not fit this subject."""


class TracingRefused(NotApplicable):
    """This machine does not let the harness see a subject's system calls."""


class Inconclusive(Ending):
    """The script proved nothing."""


class Unused(Inconclusive):
    """The operation under test does not use this database. It may use another of the store's."""


class RequestFailed(Inconclusive):
    """One of the harness's processes answered a request with an error, such as the engine's to a rival."""

    def __init__(self, reason: str, error_type: str) -> None:
        super().__init__(reason)
        self.error_type = error_type
        """The name of the exception's class."""


class ChildDied(Inconclusive):
    """One of the harness's own processes died or hung, so nothing that it should have done is evidence."""


class Mishap(Ending):
    """The application raised, hung, died, stalled or lost keys.

    That is a violation if a fault caused it, and inconclusive if it happens in the control run too.
    """

    def as_violation(self, prefix: str = "") -> Violation:
        """Return the same evidence as a violation, for a script that has already made its own control run."""
        return Violation(
            prefix + self.reason, self.detail, culprit=self.culprit, rows=self.rows, harm=self.harm
        )


class Refused(Mishap):
    """An adapter call raised. `error` is the exception's type and text."""

    def __init__(
        self, reason: str, detail: str = "", error: str = "", *, culprit: Operation | None = None
    ) -> None:
        super().__init__(reason, detail, culprit=culprit, harm="data" if _DAMAGE.search(error) else "outage")
        self.error = error


class Gone(Mishap):
    """The subject's process died, or hung and was killed."""

    def __init__(
        self, reason: str, detail: str = "", *, hung: bool = False, culprit: Operation | None = None
    ) -> None:
        super().__init__(reason, detail, culprit=culprit)
        self.hung = hung
