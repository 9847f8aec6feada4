"""Counts, durations, sizes and ratios, as a registry spells them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Literal, NamedTuple

Kind = Literal["count", "duration", "size", "ratio"]


class Quantity(NamedTuple):
    example: str
    units: Mapping[str, str]
    whole: bool = False

    @property
    def pattern(self) -> str:
        """A regular expression that means the same in Python and in JSON Schema."""
        fraction = "" if set(self.units) == {""} else r"(?:\.[0-9]{1,15})?"
        return rf"([0-9][0-9_]{{0,18}}{fraction}) ?({'|'.join(self.units)})"

    def parse(self, text: str) -> float | None:
        """The value in seconds, bytes or times, or None when the text is not one."""
        match = re.fullmatch(self.pattern, text)
        if match is None:
            return None
        value = Decimal(match[1].replace("_", "")) * Decimal(self.units[match[2]])
        return int(value) if self.whole else float(value)


_SECONDS = {"ns": "1e-9", "us": "1e-6", "µs": "1e-6", "ms": "1e-3", "s": "1", "m": "60", "h": "3600"}
_BYTES = {
    "": "1",
    "B": "1",
    "kB": "1e3",
    "KB": "1e3",
    "MB": "1e6",
    "GB": "1e9",
    "KiB": str(2**10),
    "MiB": str(2**20),
    "GiB": str(2**30),
}

QUANTITIES: Mapping[Kind, Quantity] = {
    "count": Quantity("a whole number, such as 200", {"": "1"}, whole=True),
    "duration": Quantity("a duration with its unit, such as 50ms, 30s or 2m", _SECONDS),
    "size": Quantity("a size, such as 512 or 2KiB", _BYTES, whole=True),
    "ratio": Quantity("a ratio, such as 3x", {"x": "1"}),
}


def duration_text(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= scale:
            return f"{seconds / scale:.4g}{unit}"
    return f"{seconds / 1e-9:.4g}ns"
