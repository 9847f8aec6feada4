"""The ways in which a check ends early. The runner turns each into a verdict."""

from __future__ import annotations


class Finding(Exception):
    def __init__(self, reason: str, detail: str = "", *, culprit: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail
        self.culprit = culprit
        """The operation whose latest call returned normally, and should not have as it did."""


class Violation(Finding):
    """The claim is false."""


class Inconclusive(Finding):
    """The scenario proved nothing."""


class NotApplicable(Finding):
    """The check does not fit this adapter."""


class Mishap(Finding):
    """The application raised, hung, died, stalled or lost keys.

    That is a violation if a rival or a fault caused it, and inconclusive if it happens undisturbed too.
    """


class Refused(Mishap):
    """An adapter call raised. `error` is the exception's type and text."""

    def __init__(self, reason: str, detail: str = "", error: str = "") -> None:
        super().__init__(reason, detail)
        self.error = error


class Gone(Mishap):
    """The subject's process died, or hung and was killed."""

    def __init__(self, reason: str, detail: str = "", *, hung: bool = False) -> None:
        super().__init__(reason, detail)
        self.hung = hung


def first_line(text: str, width: int = 240) -> str:
    """Enough of an error or a statement for a one-line reason."""
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 3] + "..."


def some_of(keys: list[str], most: int = 5) -> str:
    shown = ", ".join(first_line(key, 24) for key in keys[:most])
    return shown if len(keys) <= most else f"{shown} and {len(keys) - most} more"
